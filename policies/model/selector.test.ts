import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { LabelIndex, SelectorIndex, selects } from './selector.js';

test.each([
  [{}, true],
  [undefined, false],
  [{ matchLabels: { app: 'api' } }, true],
  [{ matchLabels: { app: 'api', tier: 'db' } }, false],
  [{ matchExpressions: [{ key: 'zone', operator: 'NotIn', values: ['a'] }] }, true],
  [{ matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] }, false],
  [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }, false],
  [{ matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] }, false],
])('%j selects app=api, tier=web: %s', (selector, expected) => {
  expect(selects(selector, { app: 'api', tier: 'web' })).toBe(expected);
});

const key = fc.constantFrom('app', 'tier', 'constructor');
const value = fc.constantFrom('a', 'b', '');
const labels = fc.dictionary(key, value);
const expression = fc.record({
  key,
  operator: fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist'),
  values: fc.array(value),
});
const selector = fc.option(
  fc.record(
    { matchLabels: labels, matchExpressions: fc.array(expression, { maxLength: 2 }) },
    { requiredKeys: [] },
  ),
  { nil: undefined },
);

test('a large selector selects what its terms do, one by one', () => {
  const padding = Array.from({ length: 40 }, (_, index) => ({ key: `k${index}`, operator: 'DoesNotExist' }));
  fc.assert(
    fc.property(labels, fc.array(expression, { maxLength: 4 }), labels, (matchLabels, terms, set) => {
      const expected =
        selects({ matchLabels }, set) && terms.every((term) => selects({ matchExpressions: [term] }, set));
      expect(selects({ matchLabels, matchExpressions: [...terms, ...padding] }, set)).toBe(expected);
    }),
    { numRuns: 2000 },
  );
});

test.each([
  ['Exists', (index) => [{ key: `k${index}`, operator: 'Exists' }], 1],
  ['a shared Exists', (index) => ['team', `k${index}`].map((key) => ({ key, operator: 'Exists' })), 1],
  ['DoesNotExist', (index) => [`k${index}`, 'team'].map((key) => ({ key, operator: 'DoesNotExist' })), 0],
  ['NotIn', (index) => [{ key: 'team', operator: 'NotIn', values: [`t${index}`, 'a'] }], 0],
])('with %s, neither index tries every pair', (_name, termsOf, matches) => {
  const all = Array.from({ length: 500 }, (_, index) => index);
  let reads = 0;
  const selectorOf = (index) => (reads++, { matchExpressions: termsOf(index) });
  const labelsOf = (index) => (reads++, { team: 'a', [`k${index}`]: 'v' });
  const [bySelector, byLabels] = [new SelectorIndex(all, selectorOf), new LabelIndex(all, labelsOf)];
  for (const index of all) {
    expect(bySelector.selecting(labelsOf(index))).toHaveLength(matches);
    expect(byLabels.selectedBy(selectorOf(index))).toHaveLength(matches);
  }
  expect(reads).toBeLessThanOrEqual(6 * all.length);
});

test('both indexes find just what trying every pair finds', () => {
  fc.assert(
    fc.property(fc.array(selector), fc.array(labels), (selectors, labelSets) => {
      const bySelector = new SelectorIndex(selectors.keys(), (index) => selectors[index]);
      const byLabels = new LabelIndex([...labelSets.keys()], (index) => labelSets[index]);
      for (const set of labelSets) {
        expect(bySelector.selecting(set).sort()).toEqual(
          [...selectors.keys()].filter((it) => selects(selectors[it], set)).sort(),
        );
      }
      for (const one of selectors) {
        expect(byLabels.selectedBy(one).sort()).toEqual(
          [...labelSets.keys()].filter((it) => selects(one, labelSets[it])).sort(),
        );
      }
    }),
    { numRuns: 300 },
  );
});
