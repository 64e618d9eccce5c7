import { expect, test } from '@jest/globals';
import { intersect, requirementOf, toSelectors } from './requirement.js';
import { nodeAlternatives, Requirements } from './requirements.js';
import fc from 'fast-check';

const value = fc.constantFrom('1', '2', '3', 'a');
const expressionOn = (...keys: string[]) =>
  fc.record({
    key: fc.constantFrom(...keys),
    operator: fc.constantFrom('In', 'NotIn', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt'),
    values: fc.array(value, { minLength: 1, maxLength: 4 }),
  });

test('many requirements on one key give what intersecting them one by one gives', () => {
  fc.assert(
    fc.property(fc.array(expressionOn('k'), { minLength: 1, maxLength: 5 }), (written) => {
      expect(Requirements.of(written).toSelectors()).toEqual(
        toSelectors(written.map(requirementOf).reduce(intersect)),
      );
    }),
    { numRuns: 2000 },
  );
});

test('past the limit on terms, the one alternative takes every node that a term takes, and keeps what all share', () => {
  const exclusions = { key: 'karpenter.sh/capacity-type', operator: 'NotIn', values: ['spot'] };
  const terms = fc.array(fc.array(expressionOn('a', 'b'), { maxLength: 2 }), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(terms, fc.dictionary(fc.constantFrom('a', 'b'), value), (few, labels) => {
      const nodeSelectorTerms = Array.from({ length: 99 }, (_, index) => ({
        matchExpressions: [...few[index % few.length], exclusions],
      }));
      const affinity = {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      };
      const [outline, ...others] = nodeAlternatives({ containers: [], affinity });
      expect(others).toEqual([]);
      expect(outline.allows(exclusions.key, 'spot')).toBe(false);
      if (few.some((term) => !Requirements.of(term).unmetBy(labels)))
        expect(outline.unmetBy(labels)).toBeUndefined();
    }),
    { numRuns: 500 },
  );
});
