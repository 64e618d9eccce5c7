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
