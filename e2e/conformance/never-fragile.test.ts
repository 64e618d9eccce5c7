import { expect, test } from '@jest/globals';
import { banister } from '../../cli/testing/banister.js';

interface Plan {
  nodeClaims: { instanceType: string; zone: string; pods: string[] }[];
  unschedulable: unknown[];
  warnings: unknown[];
}

const planOf = async (name: string): Promise<Plan> =>
  JSON.parse(
    (await banister(['plan', '-o', 'json', `../shared/cases/faults/controller/${name}.yaml`])).stdout,
  );
const zonesOf = ({ nodeClaims }: Plan) => new Set(nodeClaims.map(({ zone }) => zone)).size;

test('300 replicas get three zones, no node has most of them, and one with over a third is warned of', async () => {
  const plan = await planOf('one-huge-node');
  expect(zonesOf(plan)).toBe(3);
  const counts = plan.nodeClaims.map(({ pods }) => pods.length);
  expect(Math.max(...counts)).toBeLessThan(150);
  expect(plan.warnings).toHaveLength(counts.filter((count) => count > 100).length);
});

test.each(['limit-and-spread', 'limit-and-tiny-nodes'])(
  '%s gets three zones within its limit',
  async (name) => {
    const plan = await planOf(name);
    expect(plan.unschedulable).toEqual([]);
    expect(zonesOf(plan)).toBe(3);
    expect(plan.nodeClaims.length).toBeLessThan(8);
  },
);

test('busy pods get no burstable type', async () => {
  const { nodeClaims } = await planOf('burstable');
  expect(nodeClaims.flatMap(({ pods }) => pods)).toHaveLength(10);
  expect(nodeClaims.filter(({ instanceType }) => /^t\d/.test(instanceType))).toEqual([]);
});
