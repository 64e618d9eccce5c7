import { expect, test } from '@jest/globals';
import { allowedDisruptions, blocksAtAnySize } from './pdbs.js';
import fc from 'fast-check';

test.each([
  [{ minAvailable: '90%' }, 9, 0],
  [{ minAvailable: '90%' }, 10, 1],
  [{ minAvailable: '7%' }, 100, 93],
  [{ minAvailable: 3 }, 3, 0],
  [{ minAvailable: 0 }, 1, 1],
  [{ maxUnavailable: '1%' }, 3, 1],
  [{ maxUnavailable: '0%' }, 50, 0],
  [{ maxUnavailable: 5 }, 2, 2],
  [{}, 5, 0],
])('%j over %i pods allows %i', (spec, pods, allowed) =>
  expect(allowedDisruptions({ spec }, pods)).toBe(allowed),
);

test('unhealthy pods use the budget up', () => {
  expect(allowedDisruptions({ spec: { maxUnavailable: 2 } }, 5, 4)).toBe(1);
});

test('a budget blocks at any size just when no number of pods helps, and more pods never hurt', () => {
  const amount = fc.oneof(
    fc.nat(20),
    fc.nat(100).map((percent) => `${percent}%`),
  );
  fc.assert(
    fc.property(
      fc.constantFrom('minAvailable', 'maxUnavailable'),
      amount,
      fc.nat(200),
      (field, value, pods) => {
        const budget = { spec: { [field]: value } };
        expect(blocksAtAnySize(budget)).toBe(allowedDisruptions(budget, 100) === 0);
        expect(allowedDisruptions(budget, pods + 1)).toBeGreaterThanOrEqual(allowedDisruptions(budget, pods));
      },
    ),
    { numRuns: 1000 },
  );
});
