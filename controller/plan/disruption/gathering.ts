// Provisioning spreads a service over nodes and zones where that costs little. Consolidation must not undo that.
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { keyOf } from '../../../policies/model/objects.js';
import { workloadOf } from '../../../policies/model/pods.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { bump, groupBy, sum, unique } from '../../../policies/model/collections.js';
import type { ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import { isReschedulable } from '../state/eviction.js';
import type { StateNode } from '../state/state-node.js';
import type { Candidate } from './candidates.js';

/** The share of a service's replicas that is too much for one place. Half in each of two zones is a good spread. */
const TOO_MUCH = [
  ['node', 1 / 2],
  ['zone', 3 / 4],
] as const;

type Place = Record<'node' | 'zone', unknown>;

function placeOf({ name, labels }: StateNode): Place {
  return { node: name, zone: labelValue(labels, LABEL.zone) };
}

/** By workload: its replicas on each node and in each zone, and the price of those nodes. */
const servicesIn = memoize(({ nodes }: Cluster) => {
  const replicas = nodes.flatMap((node) => node.pods.filter(isReschedulable).map((pod) => ({ pod, node })));
  const services = [...groupBy(replicas, ({ pod }) => workloadOf(pod))].map(([workload, all]) => {
    const counts = new Map<unknown, number>();
    for (const { node } of all) for (const [scope] of TOO_MUCH) bump(counts, placeOf(node)[scope], 1);
    const price = sum(unique(all.map(({ node }) => node)), ({ pricePerHour = 0 }) => pricePerHour);
    return [workload, { total: all.length, counts, price }] as const;
  });
  return new Map(services.filter(([workload]) => workload));
});

/** The services that the plan would newly gather in one place, each with the price of the nodes that it runs on. */
export function* gatheredBy(
  cluster: Cluster,
  candidates: readonly Candidate[],
  { launches, placements }: ProvisionPlan,
): Generator<{ what: string; price: number }> {
  const targets = new Map<string, Place | undefined>();
  for (const launch of launches)
    for (const pod of launch.pods) targets.set(pod, { node: launch, zone: launch.zone });
  for (const { pod, target } of placements) {
    const node = cluster.nodeNamed(target);
    targets.set(pod, node && placeOf(node));
  }
  const moves = candidates.flatMap(({ pods, stateNode }) =>
    pods.map((pod) => ({ pod, from: placeOf(stateNode), to: targets.get(keyOf(pod)) })),
  );
  for (const [workload, own] of groupBy(moves, ({ pod }) => workloadOf(pod))) {
    const { total = Infinity, counts, price = 0 } = servicesIn(cluster).get(workload) ?? {};
    for (const [scope, share] of TOO_MUCH) {
      const changed = unique(own.flatMap(({ from, to }) => [from[scope], to?.[scope]]));
      const after = new Map(changed.map((place) => [place, counts?.get(place) ?? 0]));
      const mostBefore = Math.max(...after.values());
      for (const { from, to } of own) {
        bump(after, from[scope], -1);
        bump(after, to?.[scope], 1);
      }
      const most = Math.max(...after.values());
      if (most > Math.max(mostBefore, total * share))
        yield { what: `${most} of the ${total} replicas of ${workload} would share a ${scope}`, price };
    }
  }
}
