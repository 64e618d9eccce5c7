import { groupBy } from '../../../policies/model/collections.js';
import { type CountNeed, headroomUnder } from '../constraints/constraint.js';
import type { PodGroup } from '../state/pod-group.js';
import type { ResourceVector } from '../state/resource-vector.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { LaunchScope } from '../supply/supply.js';
import { priceAlone } from './shadow-prices.js';

/** What one group's pods ask of new nodes. Their zones and other domains are already in the scope. */
interface PackSource {
  readonly group: Pick<PodGroup, 'requests' | 'priority' | 'weights'>;
  readonly scope: LaunchScope;
  /** The needs that count pods on one node. */
  readonly needs: readonly CountNeed[];
}

/** Pods that the packer cannot tell apart. They may be of several groups. */
export class PackItem {
  readonly requests: ResourceVector;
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
    { group, scope, needs }: PackSource,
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
function preferredOptions({ options, zones }: LaunchScope, requests: ResourceVector): LaunchOption[] {
  for (const rank of options.ranks.keys()) {
    const found = options.worthTrying(rank, zones, requests);
    if (found.length > 0) return found;
  }
  return [];
}

/** Makes one item for sources that are alike, and says which those are. */
export function packItemsOf<Source extends PackSource>(sources: readonly Source[]): Map<PackItem, Source[]> {
  const counted = new Set(sources.flatMap(({ needs }) => needs.map(({ topology }) => topology)));
  const weightsOf = ({ group }: Source): [TopologyGroup, number][] =>
    [...group.weights].filter(([topology]) => counted.has(topology));
  const keyOf = (source: Source): string => {
    const { cpu, memory, extras } = source.group.requests;
    const needs = source.needs.map(({ topology, text }) => [topology.id, text]);
    const weights = weightsOf(source).map(([topology, weight]) => [topology.id, weight]);
    return [source.scope.id, cpu, memory, [...extras], source.group.priority, needs, weights].join('|');
  };
  const sets = [...groupBy(sources, keyOf).values()];
  return new Map(sets.map((alike) => [new PackItem(alike[0], new Map(weightsOf(alike[0]))), alike]));
}
