import { expect, test } from '@jest/globals';
import { LABEL } from '../../policies/model/labels.js';
import { readCluster } from './read-cluster.js';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import { boundTo, foreignNode, GENERAL, nodePool, oneOf, pendingPods, sized } from './testing/builders.js';
import { spreadBy } from './testing/workloads.js';
import { type SimulationOptions, simulateScheduling } from './simulate-scheduling.js';
import { finish, Meter } from './work.js';

/** Three nodes of 2 CPU, with a pod of 1 CPU on each. */
function threeNodes() {
  const names = ['a', 'b', 'c'];
  const pods = pendingPods('api', 3, sized('1', '1Gi')).map((pod, index) => boundTo(names[index]!, pod));
  const pool = nodePool('default', { requirements: GENERAL.slice(1) });
  const cluster = finish(
    readCluster(snapshotOf([pool, ...names.map((name) => foreignNode(name, '2')), ...pods])),
  );
  return (name: string, more: Partial<SimulationOptions> = {}) => {
    const node = cluster.nodeNamed(name)!;
    return finish(
      simulateScheduling(cluster, { meter: new Meter(), pods: node.pods, without: [node], ...more }),
    );
  };
}

test('a simulation leaves no trace', () => {
  const remove = threeNodes();
  expect(remove('a').placements).toEqual([{ pod: 'shop/api-0', target: 'b' }]);
  expect(remove('c').placements).toEqual([{ pod: 'shop/api-2', target: 'a' }]);
  expect(remove('a').placements).toEqual([{ pod: 'shop/api-0', target: 'b' }]);
});

test('one that is kept takes its room from the next', () => {
  const remove = threeNodes();
  remove('a', { keep: () => true });
  expect(remove('c', { maxLaunches: 0 }).unschedulable).toHaveLength(1);
  expect(remove('c', { maxPrice: 0.001 }).unschedulable).toHaveLength(1);
  const [launch] = remove('c', { spotTypes: 15 }).launches;
  expect(
    launch!.nodeClaim.spec.requirements.find(({ key }) => key === LABEL.instanceType)!.values,
  ).toHaveLength(15);
});

test("a spread keeps a zone's last node, even where nothing may be launched", () => {
  const zones = ['us-east-1a', 'us-east-1b'];
  const pool = nodePool('default', { requirements: [oneOf(LABEL.zone, ...zones)] });
  const nodes = zones.map((zone) => foreignNode(zone, '8', { [LABEL.zone]: zone }));
  const pods = pendingPods('api', 2, sized('1', '1Gi', spreadBy(LABEL.zone, 'api'))).map((pod, index) =>
    boundTo(zones[index]!, pod),
  );
  const cluster = finish(readCluster(snapshotOf([pool, ...nodes, ...pods])));
  const plan = finish(
    simulateScheduling(cluster, {
      meter: new Meter(),
      pods: [pods[1]!],
      without: [cluster.nodes[1]!],
      maxLaunches: 0,
    }),
  );
  expect(plan.unschedulable).toHaveLength(1);
});

test("simulations spend their pass's meter, and one that has begun runs to its end", () => {
  const remove = threeNodes();
  const meter = new Meter(1500);
  remove('a', { meter });
  expect(meter.isSpent).toBe(false);
  expect(remove('c', { meter }).placements).toHaveLength(1);
  expect(meter.isSpent).toBe(true);
});
