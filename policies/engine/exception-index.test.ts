import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { namespace } from '../testing/objects.js';
import { ExceptionIndex } from './exception-index.js';
import { FactIndex } from './fact-index.js';
import { UNKNOWN } from './facts.js';
import { exceptionMatches } from './match.js';

const facts = FactIndex.of([namespace('ab', { team: 'a' }), namespace('b')]);
const globs = fc.array(fc.constantFrom('a', 'ab', 'abc', 'a*', '*b', '?b', 'a*bc', '*b*', 'c'), {
  minLength: 1,
  maxLength: 2,
});
const value = fc.constantFrom('a', 'ab');
const key = fc.constantFrom('team', 'kubernetes.io/metadata.name');
const selector = fc.record({
  matchExpressions: fc.array(
    fc.record({
      key,
      operator: fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist'),
      values: fc.array(value),
    }),
    { maxLength: 2 },
  ),
});
const kind = fc.constantFrom('Pod', 'Job');
const match = fc.record(
  {
    names: globs,
    namespaces: globs,
    excludeNamespaces: globs,
    kinds: fc.array(kind, { minLength: 1 }),
    objectSelector: selector,
    namespaceSelector: selector,
  },
  { requiredKeys: [] },
);
const name = fc.constantFrom('a', 'ab', 'abc', 'b');
const target = fc.record({
  namespace: fc.option(name, { nil: undefined }),
  labels: fc.dictionary(key, value),
  identities: fc.array(fc.record({ kind, name }), { minLength: 1, maxLength: 2 }),
});

test('answers as trying every exception does', () => {
  const others = Array.from({ length: 10 }, (_, index) => ({
    match: { names: [`x${index}`] },
    expiresAt: 2,
  }));
  const exception = fc.record({ match, expiresAt: fc.constantFrom(0, 2, 2, 2) });
  const seen = new Set();
  fc.assert(
    fc.property(fc.array(exception, { maxLength: 3 }), target, (exceptions, object) => {
      const answers = exceptions.map((it) => it.expiresAt > 1 && exceptionMatches(it.match, object, facts));
      const expected = answers.includes(true) || (answers.includes(UNKNOWN) && UNKNOWN);
      seen.add(expected);
      expect(new ExceptionIndex([...others, ...exceptions]).lifts(object, facts, 1)).toBe(expected);
    }),
    { numRuns: 5000 },
  );
  expect(seen.size).toBe(3);
});

test.each([
  ['name', (id) => ({ namespaces: ['shop'], names: [`${id}-web-${id}`] })],
  ['the start of a name', (id) => ({ kinds: ['Pod'], names: [`${id}-*`] })],
  ['the end of a name', (id) => ({ names: [`*-${id}`] })],
  ['label', (id) => ({ namespaces: ['*'], objectSelector: { matchLabels: { id } } })],
])('tries only the one of 500 that matches by %s', (_by, matchOf) => {
  let tried = 0;
  const index = new ExceptionIndex(
    Array.from({ length: 500 }, (_, id) => ({
      match: matchOf(String(id)),
      get expiresAt() {
        tried++;
        return 2;
      },
    })),
  );
  const identities = [{ kind: 'Pod', name: '321-web-321' }];
  expect(index.lifts({ namespace: 'shop', labels: { id: '321' }, identities }, facts, 1)).toBe(true);
  expect(tried).toBe(1);
});
