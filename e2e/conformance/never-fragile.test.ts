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

test('300 replicas get three zones, and no node has more than a third', async () => {
  const plan = await planOf('one-huge-node');
  expect(zonesOf(plan)).toBe(3);
  expect(Math.max(...plan.nodeClaims.map(({ pods }) => pods.length))).toBeLessThanOrEqual(100);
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
