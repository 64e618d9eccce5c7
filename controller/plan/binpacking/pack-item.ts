import { groupBy, sum } from '../collections.js';
import { type CountNeed, headroomUnder } from '../constraints/constraint.js';
import type { PodGroup } from '../state/pod-group.js';
import type { Requests } from '../state/resources.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { LaunchScope } from '../supply/supply.js';
import { priceAlone } from './shadow-prices.js';

/** Some pods of one group that need new nodes. Their zones and other domains are already in the scope. */
export interface PodsToPack {
  readonly group: Pick<PodGroup, 'requests' | 'priority' | 'weights'>;
  readonly scope: LaunchScope;
  /** The needs that count pods on one node. */
  readonly needs: readonly CountNeed[];
  readonly count: number;
}

/** Pods that the packer cannot tell apart. They may be of several groups. */
export class PackItem {
  readonly requests: Requests;
  readonly priority: number;
  readonly scope: LaunchScope;
  readonly needs: readonly CountNeed[];
  /** Whether its pods must share a node with certain other pods. */
  readonly hasAffinity: boolean;
  /** Dollars an hour for one pod, if the item had nodes to itself. */
  readonly priceAlone: number;
  /** Of the heaviest pool that can hold a pod. */
  readonly poolWeight: number;
  /** The most pods that its needs allow on one node. */
  readonly maxPerNode: number;

  constructor(
    { group, scope, needs }: Omit<PodsToPack, 'count'>,
    readonly count: number,
    /** What one pod adds to each topology group that some item's needs count. */
    readonly weights: ReadonlyMap<TopologyGroup, number> = new Map(),
  ) {
    this.requests = group.requests;
    this.priority = group.priority;
    this.scope = scope;
    this.needs = needs;
    this.hasAffinity = needs.some(({ isAffinity }) => isAffinity);
    const preferred = preferredOptions(scope, group.requests);
    const [first] = preferred;
    const mostUnder = (need: CountNeed): number =>
      first ? headroomUnder(need.ceiling(first), 0, weights.get(need.topology) ?? 0) : Infinity;
    this.priceAlone = first ? priceAlone(group.requests, preferred) : 0;
    this.poolWeight = first?.template.weight ?? 0;
    this.maxPerNode = Math.max(1, Math.min(...needs.map(mostUnder)));
  }
}

/** How many pods of each item. */
export type ItemCounts = Map<PackItem, number>;

/** The options of the first rank that can hold the pod. */
function preferredOptions({ options, zones }: LaunchScope, requests: Requests): LaunchOption[] {
  for (const rank of options.ranks.keys()) {
    const found = options.worthTrying(rank, zones, requests);
    if (found.length > 0) return found;
  }
  return [];
}

/** Merges pods into items, and says what each item was made from. */
export function packItemsOf<Pods extends PodsToPack>(all: readonly Pods[]): Map<PackItem, Pods[]> {
  const counted = new Set(all.flatMap(({ needs }) => needs.map(({ topology }) => topology)));
  const weightsOf = ({ group }: Pods): [TopologyGroup, number][] =>
    [...group.weights].filter(([topology]) => counted.has(topology));
  const keyOf = (pods: Pods): string => {
    const { requests, priority } = pods.group;
    const needs = pods.needs.map(({ topology, text }) => [topology.id, text]);
    const weights = weightsOf(pods).map(([topology, weight]) => [topology.id, weight]);
    return [pods.scope.id, requests.cpu, requests.memory, requests.extras, priority, needs, weights].join(
      '|',
    );
  };
  const items = new Map<PackItem, Pods[]>();
  for (const alike of groupBy(all, keyOf).values()) {
    const total = sum(alike, ({ count }) => count);
    items.set(new PackItem(alike[0], total, new Map(weightsOf(alike[0]))), alike);
  }
  return items;
}
