import { expect, test } from '@jest/globals';
import { banister } from '../../cli/testing/banister.js';

test.each([
  { pods: 50, lowerBound: 0.855, most: 1.1 },
  { pods: 500, lowerBound: 21.887, most: 1.02 },
  { pods: 5000, lowerBound: 202.281, most: 1.01 },
])('$pods pods cost at most $most times their lower bound', async ({ pods, lowerBound, most }) => {
  const plan = JSON.parse(
    (await banister(['plan', '-o', 'json', `../shared/cases/packing/${pods}-pods.yaml`])).stdout,
  );
  expect(plan.nodeClaims.flatMap((claim: { pods: string[] }) => claim.pods)).toHaveLength(pods);
  expect(plan.lowerBound).toBeCloseTo(lowerBound, 2);
  expect(plan.pricePerHour / lowerBound).toBeLessThanOrEqual(most);
  expect(pods / plan.nodeClaims.length).toBeGreaterThanOrEqual(8);
});
