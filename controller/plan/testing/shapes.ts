// Clusters of several shapes, each with three small DaemonSets, and the measures of a plan for them.
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { groupBy, lowest } from '../../../policies/model/collections.js';
import type { KubeObject, Pod, PodSpec } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { Requirements } from '../../../policies/model/requirements.js';
import type { ProvisionPlan } from '../provision-plan.js';
import { readCluster } from '../read-cluster.js';
import { supplyOf } from '../supply/supply.js';
import { finish } from '../work.js';
import { GENERAL, nodePool, oneOf, pendingPods, sized } from './builders.js';
import { awayFrom, DAEMON_SETS, Dice, near, someSize } from './workloads.js';

/** Deployments of mixed sizes and up to `most` replicas. */
function deployments(
  dice: Dice,
  prefix: string,
  pods: number,
  most: number,
  spec: Partial<PodSpec> = {},
): Pod[] {
  const made: Pod[] = [];
  for (let app = 0; made.length < pods; app++) {
    const replicas = Math.min(pods - made.length, dice.between(1, most));
    made.push(...pendingPods(`${prefix}app${app}`, replicas, someSize(dice, spec)));
  }
  return made;
}

/** Each team has a tainted pool and the same 50 pods. */
export function teamPools(seed: number, teams: number): KubeObject[] {
  const objects = Array.from({ length: teams }, (_, index) => {
    const team = `team${index}`;
    const pool = nodePool(team, { taints: [{ key: 'team', value: team, effect: 'NoSchedule' }] });
    const tolerations = [{ key: 'team', value: team }];
    return [pool, ...deployments(new Dice(seed), team, 50, 10, { tolerations })];
  });
  return [...DAEMON_SETS, ...objects.flat()];
}

/** Each web pod must be beside a pod of its cache, and both are apart from their own kind. Merged, a pair is one pod. */
export function webAndCachePairs(seed: number, pairs: number, { merged = false } = {}): KubeObject[] {
  const dice = new Dice(seed);
  const pods = Array.from({ length: pairs }, (_, index) => {
    const [web, cache] = [`web${index}`, `cache${index}`];
    const replicas = dice.between(2, 6);
    const [ofWeb, ofCache] = [
      someSize(dice, awayFrom(LABEL.hostname, web)),
      someSize(dice, awayFrom(LABEL.hostname, cache)),
    ];
    const sidecar = { ...ofCache.containers[0]!, name: 'cache' };
    if (merged) return pendingPods(web, replicas, { ...ofWeb, containers: [...ofWeb.containers, sidecar] });
    const affinity = { ...ofWeb.affinity, ...near(LABEL.hostname, cache).affinity };
    return [...pendingPods(web, replicas, { ...ofWeb, affinity }), ...pendingPods(cache, replicas, ofCache)];
  });
  return [nodePool(), ...DAEMON_SETS, ...pods.flat()];
}

/** Pools of falling weight, each limited to 64 CPUs, and 50 pods for each that may use any. */
export function weightedPools(seed: number, pools: number): KubeObject[] {
  const all = Array.from({ length: pools }, (_, index) =>
    nodePool(`pool${index}`, { weight: pools - index, limits: { cpu: 64 } }),
  );
  return [...all, ...DAEMON_SETS, ...deployments(new Dice(seed), '', 50 * pools, 10)];
}

export function tinyPods(seed: number, pods: number): KubeObject[] {
  const dice = new Dice(seed);
  const spec = sized(`${dice.pick([10, 20, 50])}m`, `${dice.pick([16, 32, 64])}Mi`);
  return [nodePool(), ...DAEMON_SETS, ...pendingPods('tiny', pods, spec)];
}

export function oneServiceOnSpot(seed: number, replicas: number): KubeObject[] {
  const requirements = [oneOf(LABEL.capacityType, 'spot'), ...GENERAL.slice(1)];
  const pods = pendingPods('web', replicas, someSize(new Dice(seed)));
  return [nodePool('default', { requirements }), ...DAEMON_SETS, ...pods];
}

/** StatefulSets of three, with pods of up to a quarter of the largest node. */
export function largePods(seed: number, sets: number): KubeObject[] {
  const dice = new Dice(seed);
  const pods = Array.from({ length: sets }, (_, index) => {
    const cpu = dice.pick([6, 8, 14, 30, 46]);
    return pendingPods(`db${index}`, 3, sized(`${cpu}`, `${cpu * dice.pick([2, 4, 7])}Gi`));
  });
  return [nodePool(), ...DAEMON_SETS, ...pods.flat()];
}

/** For pods that are all alike: the price of the nodes that cost least with their disks, by trying every split. */
export function cheapestWholeNodes(objects: KubeObject[]): number {
  const cluster = finish(readCluster(snapshotOf(objects)));
  const { pods } = cluster.snapshot;
  const { requests } = cluster.groupOf(pods[0]!);
  const { options } = supplyOf(cluster).scopeOf(Requirements.NONE, supplyOf(cluster).dynamicTemplates);
  const best = [{ cost: 0, price: 0 }];
  for (let count = 1; count <= pods.length; count++) {
    const tried = options.list.flatMap(({ available, price, type }) => {
      const rest = best[Math.max(0, count - available.fit(requests))];
      return rest ? { cost: rest.cost + price + type.diskPrice, price: rest.price + price } : [];
    });
    best.push(lowest(tried, ({ cost }) => cost)!);
  }
  return best.at(-1)!.price;
}

export function zonesOf({ launches }: ProvisionPlan): number {
  return new Set(launches.map(({ zone }) => zone)).size;
}

/** For each workload of at least so many replicas, the share of them that its fullest node holds. */
export function sharesOnOneNode({ launches }: ProvisionPlan, leastReplicas: number): number[] {
  const pods = launches.flatMap((launch) =>
    launch.pods.map((pod) => ({ launch, app: pod.replace(/-\d+$/, '') })),
  );
  return [...groupBy(pods, ({ app }) => app).values()]
    .filter(({ length }) => length >= leastReplicas)
    .map(
      (own) =>
        Math.max(...[...groupBy(own, ({ launch }) => launch).values()].map(({ length }) => length)) /
        own.length,
    );
}
