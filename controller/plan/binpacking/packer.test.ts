import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { NodePool } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { sum } from '../../../policies/model/collections.js';
import { lowerBound } from '../lower-bound.js';
import { provision } from '../provision.js';
import { readCluster } from '../read-cluster.js';
import { firstLevelOf } from '../scheduling/preferences.js';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { NodePoolLimits } from '../supply/limits.js';
import { supplyOf } from '../supply/supply.js';
import { GENERAL, nodePool, oneOf, pendingPods, priceOf, sized } from '../testing/builders.js';
import { awayFrom, packingWorkload } from '../testing/workloads.js';
import { finish, Meter } from '../work.js';
import { packItemsOf } from './pack-item.js';
import { pack } from './packer.js';
import { repack } from './repack.js';
import type { TrialNode } from './trial-node.js';

interface App {
  millicores: number;
  mebibytes: number;
  replicas: number;
  isApart?: boolean;
  zone?: string;
}

/** Packs one item for each app, with no scheduler around it. */
function packed(apps: App[], pool: NodePool = nodePool()) {
  const cluster = finish(readCluster(snapshotOf([pool])));
  const supply = supplyOf(cluster);
  const groups = apps.map(({ millicores, mebibytes, isApart, zone }, index) => {
    const spec = sized(`${millicores}m`, `${mebibytes}Mi`, {
      ...(isApart && awayFrom(LABEL.hostname, `app${index}`)),
      nodeSelector: zone ? { [LABEL.zone]: zone } : {},
    });
    return cluster.groupOf(pendingPods(`app${index}`, 1, spec)[0]!);
  });
  const sources = groups.map((group, index) => {
    const level = firstLevelOf(group, cluster);
    const scope = supply.scopeOf(level.alternatives()[0]!, supply.dynamicTemplates);
    return { group, scope, needs: level.nodeNeeds, app: apps[index]! };
  });
  const items = packItemsOf(sources);
  const counts = new Map([...items].map(([item, alike]) => [item, sum(alike, ({ app }) => app.replicas)]));
  const context = { limits: new NodePoolLimits(), meter: new Meter(), minValues: [] };
  const { nodes: greedy, unplaced } = finish(pack(counts, context));
  const nodes = finish(repack(greedy, context));
  const appsOn = ({ contents }: TrialNode) =>
    [...contents].map(([item, count]) => ({ ...items.get(item)![0]!.app, count }));
  return { counts, greedy, nodes, unplaced, appsOn, limits: context.limits };
}

const costOf = (nodes: TrialNode[]) => sum(nodes, ({ cost }) => cost);
const typesOf = (nodes: TrialNode[]) => nodes.map(({ option }) => option.type.name).sort();
const poolOf = (...types: string[]) =>
  nodePool('default', { requirements: [GENERAL[0]!, oneOf(LABEL.instanceType, ...types)] });

test.each([
  [1024, 'c6i.xlarge'],
  [10_000, 'm6i.xlarge'],
  [20_000, 'r6i.xlarge'],
])('a pod of 3 CPUs and %i MiB gets a %s', (mebibytes, type) => {
  const pool = poolOf('c6i.xlarge', 'm6i.xlarge', 'r6i.xlarge');
  expect(typesOf(packed([{ millicores: 3000, mebibytes, replicas: 1 }], pool).nodes)).toEqual([type]);
});

test('pods that want CPU share nodes with pods that want memory', () => {
  const apps = [
    { millicores: 3000, mebibytes: 1024, replicas: 10 },
    { millicores: 500, mebibytes: 12_000, replicas: 10 },
  ];
  const { greedy } = packed(apps, poolOf('c6i.xlarge', 'm6i.xlarge', 'r6i.large'));
  expect(typesOf(greedy)).toEqual(Array(10).fill('m6i.xlarge'));
});

test('a pod that no type holds is left over, and the others are packed', () => {
  const apps = [64_000, 1000].map((millicores) => ({ millicores, mebibytes: 1024, replicas: 1 }));
  const { nodes, unplaced } = packed(apps, poolOf('m6i.large'));
  expect(nodes).toHaveLength(1);
  expect([...unplaced].map(([{ requests }, count]) => [requests.cpu, count])).toEqual([[64_000, 1]]);
});

describe('for any pods', () => {
  const anyApps = fc.array(
    fc.record({
      millicores: fc.integer({ min: 10, max: 6000 }),
      mebibytes: fc.integer({ min: 16, max: 20_000 }),
      replicas: fc.integer({ min: 1, max: 25 }),
      isApart: fc.constantFrom(false, false, true),
      zone: fc.constantFrom(undefined, undefined, 'us-east-1a', 'us-east-1b'),
    }),
    { minLength: 1, maxLength: 6 },
  );

  test('each is packed once, on a node that holds it, in a zone that it allows, and apart if it must be', () => {
    const property = fc.property(anyApps, (apps) => {
      const { counts, nodes, appsOn } = packed(apps);
      for (const [item, count] of counts)
        expect(sum(nodes, ({ contents }) => contents.get(item) ?? 0)).toBe(count);
      for (const node of nodes) {
        const on = appsOn(node);
        const { cpu, memory, pods } = node.option.type.allocatable;
        expect(sum(on, ({ millicores, count }) => millicores * count)).toBeLessThanOrEqual(cpu!);
        expect(sum(on, ({ mebibytes, count }) => mebibytes * 2 ** 20 * count)).toBeLessThanOrEqual(memory!);
        expect(sum(on, ({ count }) => count)).toBeLessThanOrEqual(pods!);
        expect(on.filter(({ isApart, count }) => isApart && count > 1)).toEqual([]);
        const { zone } = node.option.cheapestIn(node.zones);
        expect(on.filter((app) => app.zone && app.zone !== zone)).toEqual([]);
      }
    });
    fc.assert(property, { numRuns: 25 });
  });

  test('repacking never costs more, and sometimes costs less', () => {
    const savings: number[] = [];
    const property = fc.property(anyApps, (apps) => {
      const { greedy, nodes } = packed(apps);
      savings.push(costOf(greedy) - costOf(nodes));
      expect(savings.at(-1)).toBeGreaterThan(-1e-9);
    });
    fc.assert(property, { numRuns: 25 });
    expect(Math.max(...savings)).toBeGreaterThan(0.001);
  });

  test('a limit is never passed, and counts exactly the nodes that are kept', () => {
    const property = fc.property(anyApps, fc.integer({ min: 8, max: 64 }), (apps, cpu) => {
      const { counts, nodes, unplaced, limits } = packed(apps, nodePool('default', { limits: { cpu } }));
      const used = sum(nodes, ({ option }) => option.type.capacity.cpu!);
      expect(used).toBeLessThanOrEqual(cpu * 1000);
      expect(limits.leftOf(nodes[0]!.option.limits[0]!)).toBe(cpu * 1000 - used);
      for (const [item, count] of counts)
        expect(sum(nodes, ({ contents }) => contents.get(item) ?? 0) + (unplaced.get(item) ?? 0)).toBe(count);
    });
    fc.assert(property, { numRuns: 25 });
  });
});

test.each([
  { pods: 50, seeds: 10, most: 1.1 },
  { pods: 500, seeds: 6, most: 1.02 },
  { pods: 5000, seeds: 2, most: 1.01 },
])('$pods pods cost on average at most $most times their lower bound', ({ pods, seeds, most }) => {
  const ratios = Array.from({ length: seeds }, (_, seed) => {
    const snapshot = snapshotOf(packingWorkload(seed + 1, pods));
    const plan = provision(snapshot);
    expect(plan.launches.flatMap((launch) => launch.pods)).toHaveLength(pods);
    return priceOf(plan) / lowerBound(finish(readCluster(snapshot)), snapshot.pods);
  });
  expect(Math.min(...ratios)).toBeGreaterThanOrEqual(1);
  expect(sum(ratios, (ratio) => ratio) / seeds).toBeLessThanOrEqual(most);
});
