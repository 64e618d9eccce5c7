import { describe, expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import { createdAt } from '../../../policies/model/objects.js';
import { disrupt } from '../../plan/disrupt.js';
import { largeCluster, loseHalfThePods } from './testing/large-cluster.js';
import { generalPool, grow, oversizedNode } from './testing/scenes.js';
import { seedOr, Simulation } from './testing/simulation.js';

// With seed 2, kube-scheduler leaves pods over from the tight plans.
test('a cluster that loses half its pods comes to rest', async () => {
  const simulation = await largeCluster(seedOr(2), 24, [2, 4, 8]);
  const { cluster } = simulation;
  cluster.timings.disruptionPoll = MINUTE;
  loseHalfThePods(simulation);
  const before = simulation.price;
  await simulation.runFor(16 * MINUTE);
  const commands = cluster.started.length;
  await simulation.runFor(8 * MINUTE);

  expect(cluster.started.slice(commands)).toEqual([]);
  expect(simulation.isAtRest).toBe(true);
  expect(simulation.price).toBeLessThan(before * 0.65);
  expect(cluster.evictions).toBeLessThan(cluster.pods.size);
}, 120_000);

test('a replacement is consolidated again when demand falls again', async () => {
  const simulation = await oversizedNode({ replicas: 4 });
  await simulation.runFor(5 * MINUTE);
  const afterFirst = simulation.price;
  simulation.scale('api', 2);
  await simulation.runFor(5 * MINUTE);
  expect(simulation.price).toBeCloseTo(afterFirst / 2);
});

/** Four workloads of random sizes on a few nodes, which then lose half their pods. */
async function smallCluster(seed: number) {
  const simulation = new Simulation(seed);
  const pick = <Item>(items: Item[]) => items[Math.floor(simulation.random() * items.length)];
  simulation.setPool(
    generalPool('default', { cpus: pick([[2, 4], [4], [8], [2, 4, 8], [4, 8]]), makers: ['amd'] }),
  );
  await grow(simulation, () => {
    for (const app of ['a', 'b', 'c', 'd']) {
      const cpu = pick([100, 250, 500, 700, 1000, 1500, 2000, 3000]);
      const replicas = 3 + Math.floor(simulation.random() * 8);
      const memory = `${cpu * pick([1, 2, 2, 4, 4, 8])}Mi`;
      simulation.deploy(app, replicas, { cpu: `${cpu}m`, memory }, { maxUnavailable: 2 });
    }
  });
  loseHalfThePods(simulation);
  return simulation;
}

// With each of these seeds, a plan leaves a pod over, and the node for that pod invites the same plan again.
test.each([19, 28, 32, 43])(
  'small cluster %i does not repeat a consolidation that did not help',
  async (seed) => {
    const simulation = await smallCluster(seed);
    const { cluster } = simulation;
    cluster.timings.disruptionPoll = 2 * MINUTE;
    await simulation.runFor(30 * MINUTE);
    const commands = cluster.started.length;
    await simulation.runFor(15 * MINUTE);
    expect(cluster.started.slice(commands)).toEqual([]);
    expect(simulation.isAtRest).toBe(true);
  },
);

describe('a node that was launched during a consolidation', () => {
  /** Six nodes with one pod each, of two sizes. Only a plan with two new nodes is cheaper enough. */
  async function largestCommand({ minutesAfter = 1, launchedFor = 1100, annotations = {} }) {
    const simulation = new Simulation(1);
    const { cluster } = simulation;
    simulation.setPool(generalPool('default', { cpus: [2] }));
    await grow(simulation, () => {
      simulation.deploy('api', 3, { cpu: '1100m' });
      simulation.deploy('web', 3, { cpu: '1200m' });
    });
    simulation.setPool(generalPool('default', { cpus: [2, 4] }));
    for (const { metadata, spec, ...rest } of [...cluster.nodeClaims.values()]) {
      cluster.put({
        ...rest,
        metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } },
        spec: { ...spec, resources: { requests: { cpu: `${launchedFor}m` } } },
      });
    }
    const [first] = cluster.nodeClaims.values();
    const at = createdAt(first) - minutesAfter * MINUTE;
    const history = [{ nodeClaim: 'gone', nodePool: 'default', reason: 'Underutilized', at }];
    const { commands } = disrupt(cluster.snapshot(), { log: { commands: [], history } });
    return Math.max(0, ...commands.map(({ launches }) => launches.length));
  }

  test('goes only by a plan that is sure to fit', async () => {
    expect(await largestCommand({})).toBeLessThan(2);
  });

  test('goes by any plan once it holds less than it was launched for', async () => {
    expect(await largestCommand({ launchedFor: 1500 })).toBe(2);
  });

  test('is told from a later one by its age, whatever peak load an older release recorded', async () => {
    expect(await largestCommand({ minutesAfter: 6, annotations: { 'banister.dev/peak-load': '1100' } })).toBe(
      2,
    );
  });
});
