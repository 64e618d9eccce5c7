import { expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { disrupt } from '../../plan/disrupt.js';
import { largeCluster, loseHalfThePods } from './testing/large-cluster.js';
import { iso } from './testing/memory-cluster.js';
import { generalPool, grow, oversizedNode } from './testing/scenes.js';
import { seedOr, Simulation } from './testing/simulation.js';

const marksOf = ({ cluster }: Simulation) =>
  [...cluster.claims.values()].map(({ metadata }) => metadata.annotations[ANNOTATION.peakLoad]);

// With seed 2, kube-scheduler leaves pods over from the tight plans.
test('a cluster that loses half its pods comes to rest', async () => {
  const simulation = await largeCluster(seedOr(2), 24, [2, 4, 8]);
  const { cluster } = simulation;
  cluster.timings.disruptionPoll = MINUTE;
  loseHalfThePods(simulation);
  const before = simulation.price;
  await simulation.runFor(16 * MINUTE);
  const moves = cluster.started.length;
  await simulation.runFor(8 * MINUTE);

  expect(cluster.started.slice(moves)).toEqual([]);
  expect(simulation.isAtRest).toBe(true);
  expect(simulation.price).toBeLessThan(before * 0.65);
  expect(cluster.evictions).toBeLessThan(cluster.pods.size);
}, 120_000);

test('a replacement is consolidated again when demand falls again', async () => {
  const simulation = await oversizedNode({ replicas: 4 });
  await simulation.runFor(5 * MINUTE);
  const afterFirst = simulation.price;
  expect(marksOf(simulation)).toEqual(['4044']);
  simulation.scale('api', 2);
  await simulation.runFor(5 * MINUTE);
  expect(simulation.price).toBeCloseTo(afterFirst / 2);
});

test('a node launched just after a consolidation is marked, and a later one is not', async () => {
  const simulation = await oversizedNode();
  await simulation.runFor(3 * MINUTE);
  simulation.deploy('soon', 1, { cpu: '7' });
  await simulation.runFor(8 * MINUTE);
  simulation.deploy('later', 1, { cpu: '7' });
  await simulation.runFor(MINUTE);
  expect(marksOf(simulation)).toEqual([expect.any(String), '7000', undefined]);
});

test("another provider's claim is never marked", async () => {
  const simulation = await oversizedNode();
  const { cluster, disrupter } = simulation;
  await simulation.runFor(3 * MINUTE);
  const nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
  const foreign = {
    metadata: { name: 'auto', creationTimestamp: iso(cluster.time) },
    spec: { nodeClassRef },
  };
  cluster.claims.set('auto', foreign);
  await disrupter.sweep();
  expect(cluster.claim('auto')).toBe(foreign);
});

test('settled nodes go one move at a time, until they lose load', async () => {
  const simulation = new Simulation(1);
  const { cluster } = simulation;
  simulation.setPool(generalPool('default', { cpus: [2] }));
  await grow(simulation, () => simulation.deploy('api', 4, { cpu: '1500m' }));
  const containers = [{ name: 'api', resources: { requests: { cpu: '900m' } } }];
  for (const pod of cluster.pods.values()) cluster.putPod({ ...pod, spec: { ...pod.spec, containers } });
  const planAtPeak = async (peak: string) => {
    for (const claim of cluster.claims.values())
      await cluster.annotateClaim(claim, { [ANNOTATION.peakLoad]: peak });
    return disrupt(cluster.snapshot());
  };

  const settled = await planAtPeak('900');
  expect(settled.moves).toHaveLength(1);
  expect(settled.blocked.map(({ code }) => code)).toContain('Settled');
  expect((await planAtPeak('1500')).moves).toHaveLength(2);
});
