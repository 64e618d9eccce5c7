import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseList } from './list-parser.js';

const metadata = { resourceVersion: '7', continue: 'next' };
const awkward = fc.constantFrom('__proto__', 'items', 'metadata', '1', '\uFEFFa', '"\\\n', '😀é', '<\u2028');
const text = fc.oneof(awkward, fc.string({ unit: 'binary' }));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.jsonValue({ maxDepth: 1 }),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));
const lists = fc
  .tuple(fc.array(fc.record({ metadata: value, items: value })), fc.boolean(), fc.boolean(), fc.nat(1))
  .map(([items, isCustom, escapes, indent]) => {
    const list = isCustom ? { items, kind: 'List', metadata } : { kind: 'List', metadata, items };
    const json = JSON.stringify(list, null, indent);
    const escaped = json.replace(/[^\n -~]/g, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`);
    return Buffer.from(escapes ? escaped : json);
  });
const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const wholePageBytes = fc.constantFrom(0, 100, Infinity);

function* cut(body: Buffer, lengths: number[]) {
  for (let at = 0, turn = 0; at < body.length; turn++)
    yield body.subarray(at, (at += lengths[turn % lengths.length]));
}

async function read(...input: Parameters<typeof parseList>) {
  const batches = [];
  for await (const batch of parseList(...input)) batches.push(batch);
  return batches;
}

test('any chunking gives what JSON.parse gives', async () => {
  await fc.assert(
    fc.asyncProperty(lists, sizes, wholePageBytes, async (body, lengths, most) => {
      const batches = await read(cut(Buffer.concat([body, Buffer.from('\n')]), lengths), most);
      const expected = JSON.parse(body.toString());
      expect(JSON.stringify(batches.flatMap(({ items }) => items))).toBe(JSON.stringify(expected.items));
      expect(batches.map((batch) => batch.metadata).filter(Boolean)).toEqual([metadata]);
      expect(batches.at(-1)?.metadata).toEqual(metadata);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a list that is cut short anywhere is an error', async () => {
  await fc.assert(
    fc.asyncProperty(lists, sizes, wholePageBytes, fc.nat(), async (body, lengths, most, end) => {
      await expect(read(cut(body.subarray(0, end % body.length), lengths), most)).rejects.toThrow();
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([0, Infinity])('what is not one list is an error, with %d bytes parsed at once', async (most) => {
  for (const body of ['{}', '<html>', '{"metadata":{},"items":[]}{"kind":"Status"}'])
    await expect(read([Buffer.from(body)], most)).rejects.toThrow();
  expect(await read([Buffer.from('{"metadata":{},"items":null}')], most)).toEqual([
    { metadata: {}, items: [] },
  ]);
});

test('an item of a large page is handed over before the next is read', async () => {
  const item = JSON.stringify({ data: 'x'.repeat(2 ** 20) });
  let sent = 0;
  function* body() {
    yield Buffer.from('{"metadata":{},"items":[');
    while (sent < 12) yield Buffer.from(sent++ === 0 ? item : `,${item}`);
    yield Buffer.from(']}');
  }
  const sentBefore = [];
  for await (const { items } of parseList(body())) sentBefore.push(...items.map(() => sent));
  expect(sentBefore).toEqual([4, 4, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
});
