import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { parseDocuments } from './documents.js';
import { decodeText } from './files.js';
import { describeProblem } from './problem.js';
import { MERGES, SCALARS } from './testing/scalars.js';

const values = (text: string) => parseDocuments(text, 'f').documents.map(({ value }) => value);
const problems = (text: string) => parseDocuments(text, 'f').problems.map(describeProblem);
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

describe('values', () => {
  test.each(SCALARS)('%s is read as kubectl reads it', (word, value) => {
    expect(values(`- ${word}`)).toEqual([[value]]);
  });

  test('merges apply in the order written', () => {
    expect(values(MERGES)).toEqual([
      {
        base: { p: 1, q: 2 },
        keyAfter: { p: 9, q: 2 },
        keyBefore: { p: 1, q: 2 },
        several: { p: 1, q: 2, z: 1 },
        twice: { p: 7, q: 2 },
        quoted: { '<<': 1 },
      },
    ]);
  });

  test('an alias is a copy, a null field is absent, and __proto__ is a key like any other', () => {
    const [value] = values('a: &x {k: 1}\nb: *x\nc:\n__proto__: {d: 1}\n') as Record<string, unknown>[];
    expect(Object.keys(value!)).toEqual(['a', 'b', '__proto__']);
    expect(value!.a).not.toBe(value!.b);
    expect(value!.d).toBeUndefined();
  });

  test.each([
    ['empty documents', '---\n# none\n---\na: 1\n--- # next\n\n---\na: 2\n...\n---\n'],
    ['a comment that touches the separator', '---# one\na: 1\n---# Source: b.yaml\na: 2\n---#'],
    ['other spaces after the separator', 'a: 1\n---\u00A0\n---\t# next\na: 2\n'],
    ['content after the separator', '--- {a: 1}\n--- {a: 2}\n'],
    ['JSON documents with a comment', '{"a":1}\n---#\n{"a":2}'],
    ['directives', '%YAML 1.1\n---\na: 1\n...\n%YAML 1.2\n---\na: 2'],
    ['no space after an anchor or before a comment', '&x{a: 1}\n---\n{a: 2,# c\n}'],
    ['a JSON stream', '{"a":1}{\n\t"a": 2\n}\n'],
    ['JSON documents', '{"a":1}\n---\n{"a":2}'],
  ])('%s', (_name, text) => {
    expect(parseDocuments(text, 'f').problems).toEqual([]);
    expect(values(text)).toEqual([{ a: 1 }, { a: 2 }]);
  });

  test('inside quotes and brackets any indentation will do, as for kubectl', () => {
    expect(values('a:\n  b: "one\n  two"\n  c: [\n1, x\ny,\n]\n  d: |\n   e\n')).toEqual([
      { a: { b: 'one two', c: [1, 'x y'], d: 'e\n' } },
    ]);
  });

  test.each([
    ['YAML', (value: object) => stringify(value, { indentSeq: false })],
    ['JSON', (value: object) => JSON.stringify(value, null, 1)],
  ])('a long %s list keeps its values, aliases and lines', (_name, write) => {
    const shared = { labels: { app: 'a' } };
    const items = Array.from({ length: 1000 }, (_, index) => ({
      name: `n${index}`,
      shared,
      ports: [[index]],
    }));
    const text = write({ items, last: shared });
    const [document] = parseDocuments(text, 'f').documents;
    expect(document!.value).toEqual({ items, last: shared });
    expect(text.split('\n')[document!.lineOf('items[500].name') - 1]).toContain('n500');
  });

  test('any JSON value survives being written as JSON or as YAML', () => {
    const key = fc.stringMatching(/^[a-z][\w./-]{0,8}$/);
    const { tree } = fc.letrec((tie) => ({
      tree: fc.dictionary(key, tie('value'), { maxKeys: 4, noNullPrototype: true }),
      value: fc.oneof(
        { maxDepth: 3 },
        fc.string(),
        fc.integer(),
        fc.boolean(),
        tie('tree'),
        fc.array(tie('tree')),
      ),
    }));
    fc.assert(
      fc.property(tree, (value) => {
        expect(values(JSON.stringify(value, null, '\t').repeat(2))).toEqual([value, value]);
        expect(values(stringify(value, { defaultStringType: 'QUOTE_DOUBLE' }))).toEqual([value]);
      }),
    );
  });

  test('no text makes it throw', () => {
    const piece = fc.constantFrom(
      ...'a|: |- |\n|  |\t|{|}|[|]|,|&x |*x|<<: |? |"|\'|---|...|#|!t |>|%|{{|\0'.split('|'),
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 25, size: 'max' }), (pieces) => {
        const parsed = parseDocuments(pieces.join(''), 'f');
        const lines = [
          ...parsed.documents.map((each) => each.lineOf('a.a[0]')),
          ...parsed.problems.map(({ line }) => line),
        ];
        for (const line of lines) expect(line).toBeGreaterThan(0);
      }),
      { numRuns: 3000 },
    );
  });
});

describe('encodings', () => {
  const text = 'a: é\nb: 2\n';
  const utf16 = (content: string) => Buffer.from(content, 'utf16le');
  test.each([
    ['CRLF', Buffer.from(text.replaceAll('\n', '\r\n'))],
    ['CR', Buffer.from(text.replaceAll('\n', '\r'))],
    ['a mark on each joined file', Buffer.from('\uFEFFa: é\n\uFEFFb: 2\n')],
    ['UTF-16LE', utf16(`\uFEFF${text}`)],
    ['UTF-16BE', utf16(`\uFEFF${text}`).swap16()],
    ['UTF-16LE with no mark', utf16(text)],
    ['UTF-16BE with no mark', utf16(text).swap16()],
  ])('%s', (_name, bytes) => expect(decodeText(bytes)).toBe(text));
});

describe('lines', () => {
  const text = `# comment
first: 1
---
defaults: &defaults
  cpu: 1
spec:
  items:
  -
  - name: a

    labels:
      example.com/team: x
  - {name: b,
     size: 2}
  merged:
    <<: *defaults
`;
  test.each([
    ['', 4],
    ['spec', 6],
    ['spec.items[1]', 9],
    ['spec.items[1].labels["example.com/team"]', 12],
    ['spec.items[1].labels.example.com/team', 12],
    ['spec.items[1].labels.missing.deeper', 11],
    ['spec.items[2].size', 14],
    ['spec.items[7].size', 7],
    ['spec.merged.cpu', 5],
    ['spec.constructor', 6],
  ])('"%s" is on line %i', (path, line) => {
    expect(parseDocuments(text, 'f').documents[1]!.lineOf(path)).toBe(line);
  });

  test('in a JSON stream', () => {
    const { documents } = parseDocuments('{"a": "}"}\n\n{\n "a": [\n  {"b": 1}\n ]\n}', 'f');
    expect(documents[1]!.lineOf('a[0].b')).toBe(5);
  });
});

describe('problems', () => {
  test.each([
    ['a:\n\tb: 1\n', /^f:2: a tab/],
    ['a:\n  b: 1\n\tc: 1\n', /^f:3: a tab/],
    ['a: 1\n---\nb: 1\nc: 1\nb: 2\n', /^f:5: duplicate key "b"/],
    ['{"a": 1,\n "a": 2}', /^f:2: duplicate key "a"/],
    ['a: 1\nb: {{ .Values.b }}\n', /^f:2: an unrendered template/],
    ['a: 1\nb: {{ .Release.Name }}-web\n', /^f:2: an unrendered template/],
    ['a: 1\nb: "{{ include "name" . }}-test"\n', /^f:2: an unrendered template/],
    ['{{- if .Values.on }}\na: 1\n{{- end }}\n', /^f:1: an unrendered template/],
    ['a:\n  {{- toYaml .Values.a | nindent 2 }}\nb: 1\n', /^f:[12]: an unrendered template/],
    ['a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n', /^f:2: an unresolved merge conflict/],
    ['a:\n\u00A0\u00A0b: 1\n', /^f:2: indented with a non-breaking/],
    ['```yaml\na: 1\n```\n', /^f:1: a Markdown code fence/],
    ['a: 1\nb:\u00A02\nc: 3\n', /^f:2: a non-breaking space/],
    ['a: 1\n: 2\n', /^f:2: .*no key before it/],
    ['a: *missing\n', /^f:1: .*alias "missing"/],
    ['a:\n  <<: 5\n', /^f:1: << can merge only mappings/],
    ['{"a": [1,\n2', /^f:2: not valid YAML or JSON/],
    [nested(201), /nested more than 200 deep/],
    [nested(100_000), /nested more than 200 deep/],
    ['a: &a [*a]', /nested more than 200 deep/],
    ['a: &a {<<: *a}', /nested more than 200 deep/],
  ])('case %#', (text, message) => expect(problems(text)).toEqual([expect.stringMatching(message)]));

  test('200 levels and templates inside strings are fine', () => {
    expect(problems(`${nested(200)}\n---\na: "{{ x }}"\nb: |\n  {{ y }}\n  \tz\n`)).toEqual([]);
  });

  test('aliases may not multiply without bound', () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(10)}]`);
    expect(problems(`a0: &a0 x\n${levels.join('\n')}\n---\n`.repeat(50))).toEqual([
      expect.stringContaining('aliases expand to more than'),
    ]);
  });

  test('a file is given up after 100 broken documents', () => {
    expect(problems('---\n]\n'.repeat(5000)).slice(100)).toEqual([
      expect.stringContaining('f:201: not read'),
    ]);
  });

  test.each(['---b: 2', '----', '-------- next'])('%s is no separator, as for kubectl', (line) => {
    const text = `a: 1\n${line}\nc: 3\n---\nd: 4\n`;
    expect(problems(text)).toEqual([expect.stringContaining('f:2: a document separator is')]);
    expect(values(text)).toEqual([{ a: 1 }, { d: 4 }]);
  });

  test('a broken document does not hide the others', () => {
    expect(values('a: 1\n---\nb: [\n---\nc: 1\n')).toEqual([{ a: 1 }, { c: 1 }]);
  });
});
