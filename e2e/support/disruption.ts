import { expect } from '@jest/globals';
import { eventually } from '../../cli/sandbox/wait.js';
import { requirement } from './builders.js';
import type { Cluster, Json } from './cluster.js';
import { CONFIG_MAPS, type Fleet, namesOf, POOLS } from './fleet.js';

export const QUICK_MOVES =
  '--timings=disruptionPoll=500ms,consolidationWait=500ms,taintSettle=300ms,nomination=2s';
export const EAGER = { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] };

export function ofTypes(capacityType: string, ...types: string[]): Json[] {
  return [
    requirement('karpenter.sh/capacity-type', 'In', capacityType),
    requirement('node.kubernetes.io/instance-type', 'In', ...types),
  ];
}

export function isTainted(node: Json): boolean {
  return node.spec.taints?.some(({ key }: Json) => key === 'karpenter.sh/disrupted') ?? false;
}

export function setDisruption(cluster: Cluster, { name }: Fleet, disruption: object): Promise<Json> {
  return cluster.api('PATCH', `${POOLS}/${name}`, { spec: { disruption } });
}

/** Makes every node of the pool drift. */
export function revise(cluster: Cluster, { name }: Fleet): Promise<Json> {
  return cluster.api('PATCH', `${POOLS}/${name}`, {
    spec: { template: { metadata: { labels: { revision: 'new' } } } },
  });
}

export function scale(cluster: Cluster, { name }: Fleet, replicas: number): Promise<string> {
  return cluster.kubectl(['scale', `deployment/${name}`, `--replicas=${replicas}`]);
}

export async function ledgerOf(cluster: Cluster): Promise<Json> {
  const { data } = await cluster.api('GET', `${CONFIG_MAPS}/banister-disruption`);
  return JSON.parse(data['ledger.json']);
}

/** Waits until an event says that a node of the pool is blocked in this way. */
export function blocked(cluster: Cluster, { name }: Fleet, message: RegExp): Promise<void> {
  return eventually(async () => {
    const { items } = await cluster.api('GET', '/api/v1/events?fieldSelector=reason=DisruptionBlocked');
    const own = items.filter(({ involvedObject }: Json) => involvedObject.name.startsWith(`${name}-`));
    expect(own.map((event: Json) => event.message).join('\n')).toMatch(message);
  });
}

/** Waits until the pool has this many claims, each with its node and instance, and no trace of a move. */
export function atRest(cluster: Cluster, fleet: Fleet, count: number): Promise<Json[]> {
  return eventually(
    async () => {
      const [claims, nodes, instances] = await Promise.all([
        fleet.claims(),
        fleet.nodes(),
        fleet.instances(),
      ]);
      expect([claims.length, nodes.length, instances.length]).toEqual([count, count, count]);
      expect(namesOf(nodes.filter(isTainted))).toEqual([]);
      expect(JSON.stringify([claims, await fleet.pods()])).not.toMatch(
        /"deletionTimestamp"|"banister.dev\/(replaces|surged)"/,
      );
      expect(JSON.stringify((await ledgerOf(cluster)).moves)).not.toContain(`"${fleet.name}"`);
      return claims;
    },
    { timeoutMs: 120_000 },
  );
}

/** The fewest Ready pods that the fleet has, as often as can be seen, while `task` runs. */
export async function fewestReady(fleet: Fleet, task: () => Promise<unknown>): Promise<number> {
  const isReady = ({ metadata, status }: Json) =>
    !metadata.deletionTimestamp &&
    status.conditions?.some((each: Json) => each.type === 'Ready' && each.status === 'True');
  let [fewest, isDone] = [Infinity, false];
  const watch = async () => {
    while (!isDone) {
      fewest = Math.min(fewest, (await fleet.pods()).filter(isReady).length);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  };
  await Promise.all([watch(), task().finally(() => (isDone = true))]);
  return fewest;
}
