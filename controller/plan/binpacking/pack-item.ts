import { bump, groupBy } from '../../../policies/model/collections.js';
import { type CountNeed, headroomUnder } from '../constraints/constraint.js';
import type { PodGroup } from '../state/pod-group.js';
import { ResourceVector } from '../state/resource-vector.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { LaunchOption } from '../supply/launch-option.js';
import { commonScope, type LaunchScope } from '../supply/supply.js';
import { priceAlone } from './shadow-prices.js';

/** What one group's pods ask of new nodes. Their zones and other domains are already in the scope. */
interface PackSource {
  readonly group: Pick<PodGroup, 'requests' | 'priority' | 'weights'>;
  readonly scope: LaunchScope;
  /** The needs that count pods on one node. */
  readonly needs: readonly CountNeed[];
}

/** How many of an item's pods make up a third of their workloads, and half. More than that on one node is a risk. */
export interface Shares {
  readonly third: number;
  readonly half: number;
}

/** Pods that the packer cannot tell apart. They may be of several groups. */
export class PackItem {
  readonly requests: ResourceVector;
  readonly priority: number;
  readonly scope: LaunchScope;
  readonly needs: readonly CountNeed[];
  /** Whether its pods fit only beside certain others. */
  readonly isFollower: boolean;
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
    readonly shares: Shares = { third: Infinity, half: Infinity },
    /** For a bundle, the pods that one unit of it stands for. */
    readonly members?: ItemCounts,
  ) {
    this.requests = group.requests;
    this.priority = group.priority;
    this.scope = scope;
    this.needs = needs;
    this.isFollower = needs.some(({ isAffinity }) => isAffinity);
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
export function packItemsOf<Source extends PackSource>(
  sources: readonly Source[],
  sharesOf?: (alike: Source[]) => Shares,
): Map<PackItem, Source[]> {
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
  return new Map(
    sets.map((alike) => [new PackItem(alike[0], new Map(weightsOf(alike[0])), sharesOf?.(alike)), alike]),
  );
}

/** Counts a bundle's pods as their own items again. */
export function unbundle(counts: ItemCounts, item: PackItem): void {
  for (const [member, count] of item.members ?? []) bump(counts, member, count * (counts.get(item) ?? 0));
  if (item.members) counts.delete(item);
}

/** One item for pods that share a node, and that meet each other's affinities there. */
export function bundleOf(members: ItemCounts): PackItem {
  const items = [...members.keys()];
  const weights = new Map<TopologyGroup, number>();
  for (const [item, count] of members)
    for (const [topology, weight] of item.weights) bump(weights, topology, weight * count);
  const priority = Math.max(...items.map((item) => item.priority));
  const source = {
    group: { requests: ResourceVector.total(members), priority, weights },
    scope: items.map(({ scope }) => scope).reduce(commonScope),
    needs: items.flatMap(({ needs }) => needs.filter(({ isAffinity }) => !isAffinity)),
  };
  const least = (share: keyof Shares): number =>
    Math.min(...[...members].map(([{ shares }, count]) => Math.ceil(shares[share] / count)));
  return new PackItem(source, weights, { third: least('third'), half: least('half') }, members);
}
