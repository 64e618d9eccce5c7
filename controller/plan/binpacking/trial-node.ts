import { labelValuesOf } from '../../../policies/model/pool-fit.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { bump, lowest, sum, unique } from '../../../policies/model/collections.js';
import { type CountNeed, headroomUnder } from '../constraints/constraint.js';
import { ResourceVector } from '../state/resource-vector.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { NodePoolLimits } from '../supply/limits.js';
import type { MinValuesRule } from '../supply/node-claim-template.js';
import type { ItemCounts, PackItem } from './pack-item.js';

const ALL_ZONES = -1;
/** Each pod past a third of its workload counts for this share of its price, and for twice that past half. */
const SPREAD_PREMIUM = 0.05;
/** As shares of a node's price: for holding most of one workload, however small, and for all its workloads. */
const LEAST_PREMIUM = 0.02;
const MOST_PREMIUM = 0.07;

/** A new node, as the packer fills it. */
export class TrialNode {
  readonly contents: ItemCounts = new Map();
  readonly available: ResourceVector;
  /** The zones that all its pods allow, whether or not its option is sold there. */
  zones = ALL_ZONES;
  /** What its pods ask of the labels that they may choose. */
  open?: Requirements;
  /** The options that its NodeClaim must list: its own, and those that `minValues` calls for. */
  required: readonly LaunchOption[];
  private readonly counts = new Map<TopologyGroup, number>();
  /** The bounds of the pods on it, which hold for later pods too: nobody knows which will be bound first. */
  private readonly ceilings = new Map<TopologyGroup, number>();

  constructor(readonly option: LaunchOption) {
    this.available = option.available.copy();
    this.required = [option];
  }

  /** A node with these pods, if they fit. */
  static of(option: LaunchOption, contents: Iterable<[PackItem, number]>): TrialNode | undefined {
    const node = new TrialNode(option);
    for (const [item, count] of contents) {
      if (node.headroom(item) < count) return undefined;
      node.add(item, count);
    }
    return node;
  }

  /** Dollars an hour with its disks, in the cheapest zone that its pods allow. */
  get cost(): number {
    return this.option.cheapestIn(this.zones).price + this.option.type.diskPrice;
  }

  /** Dollars an hour that it is worth to avoid so much of its workloads on one node. */
  get risk(): number {
    // Where nodes are counted, one more for a spread may be one too few for the next pod.
    if (this.option.limits.some(({ countsNodes }) => countsNodes)) return 0;
    const premium = sum(this.contents, ([{ shares, priceAlone }, count]) => {
      const ofPods = Math.max(0, count - shares.third) * priceAlone * SPREAD_PREMIUM;
      return count > shares.half ? Math.max(2 * ofPods, this.option.price * LEAST_PREMIUM) : ofPods;
    });
    return Math.min(premium, this.option.price * MOST_PREMIUM);
  }

  /** How many more pods fit. */
  headroom(item: PackItem): number {
    let most = this.available.fit(item.requests);
    if (most === 0 || !this.isInScope(item)) return 0;
    for (const need of item.needs) {
      const count = this.countOf(need.topology);
      if (need.isAffinity && count === 0) return 0;
      most = Math.min(
        most,
        headroomUnder(need.ceiling(this.option), count, item.weights.get(need.topology) ?? 0),
      );
    }
    for (const [topology, weight] of item.weights) {
      const ceiling = this.ceilings.get(topology);
      if (ceiling !== undefined)
        most = Math.min(most, headroomUnder(ceiling, this.countOf(topology), weight));
    }
    return most;
  }

  add(item: PackItem, count: number): void {
    const { zones, open } = item.scope;
    bump(this.contents, item, count);
    this.available.add(item.requests, -count);
    this.zones &= zones;
    if (open) this.open = this.open?.and(open) ?? open;
    for (const [topology, weight] of item.weights) bump(this.counts, topology, weight * count);
    for (const need of item.needs) {
      const present = this.ceilings.get(need.topology) ?? Infinity;
      this.ceilings.set(need.topology, Math.min(present, need.ceiling(this.option)));
    }
  }

  /** Gives a test for the options of its pool that would hold the pods that it has now. */
  holdsPods(): (option: LaunchOption) => boolean {
    const items = [...this.contents.keys()];
    const total = ResourceVector.total(this.contents);
    const sets = unique(items.map(({ scope }) => scope.options));
    const needs = items.flatMap((item) => item.needs);
    const isMetOn = (option: LaunchOption, need: CountNeed): boolean => {
      const count = this.countOf(need.topology, option);
      return count <= need.ceiling(option) && (count > 0 || !need.isAffinity);
    };
    return (option) =>
      option.template === this.option.template &&
      option.available.fit(total) > 0 &&
      option.isSoldIn(this.zones) &&
      sets.every(({ members }) => members.has(option)) &&
      needs.every((need) => isMetOn(option, need));
  }

  /** All those options, its own included, in order of preference. */
  *alternatives(): Generator<LaunchOption, void, void> {
    const holds = this.holdsPods();
    const narrowest = lowest(this.contents.keys(), ({ scope }) => scope.options.list.length);
    for (const option of narrowest?.scope.options.byTemplate.get(this.option.template) ?? [])
      if (holds(option)) yield option;
  }

  private isInScope({ scope }: PackItem): boolean {
    const { option, open = Requirements.NONE } = this;
    if (!option.isSoldIn(this.zones & scope.zones) || !scope.options.members.has(option)) return false;
    return !scope.open || !option.template.requirements.and(open).and(scope.open).contradiction();
  }

  private countOf(topology: TopologyGroup, option = this.option): number {
    return (this.counts.get(topology) ?? 0) + option.daemonCount(topology);
  }
}

/** As in Karpenter, a NodeClaim lists no more than this. */
export const MAX_INSTANCE_TYPES = 60;
const SHARE_KEPT = 0.85;

export function minValuesOn(
  { template, capacityType }: LaunchOption,
  extra: readonly MinValuesRule[],
): MinValuesRule[] {
  return [...template.minValues, ...extra].filter(
    ({ capacityTypes }) => capacityTypes?.includes(capacityType) ?? true,
  );
}

/** Adds the cheapest options that meet the rules to those that the node requires. Says whether there are enough. */
function requireMinValues(node: TrialNode, rules: readonly MinValuesRule[], limits: NodePoolLimits): boolean {
  const required: LaunchOption[] = [];
  let unmet = rules.map(({ key, least }) => ({ key, least, seen: new Set<string>() }));
  const choose = (option: LaunchOption): void => {
    required.push(option);
    for (const { key, seen } of unmet) for (const value of labelValuesOf(option, key)) seen.add(value);
    unmet = unmet.filter(({ least, seen }) => seen.size < least);
  };
  const addsValue = (option: LaunchOption): boolean =>
    unmet.some(({ key, seen }) => labelValuesOf(option, key).some((value) => !seen.has(value)));
  choose(node.option);
  for (const option of unmet.length > 0 ? node.alternatives() : []) {
    const isAlike =
      option.capacityType === node.option.capacityType &&
      (option.baseline !== 'past' || node.option.baseline === 'past');
    const isUsable = isAlike && !limits.exceededBy(option);
    if (isUsable && addsValue(option)) choose(option);
    if (unmet.length === 0 || required.length === MAX_INSTANCE_TYPES) break;
  }
  if (unmet.length > 0) return false;
  node.required = required;
  return true;
}

/**
 * With `minValues`, a node may hold only as much as enough other instance types would hold too. This takes its
 * last pods off until that is so. `core` has the pods that must stay.
 */
export function trimToMinValues(
  full: TrialNode,
  core: TrialNode,
  all: readonly MinValuesRule[],
  limits: NodePoolLimits,
): TrialNode | undefined {
  const rules = all.filter((rule) => !rule.isSoft || requireMinValues(core, [rule], limits));
  if (!requireMinValues(core, rules, limits)) return undefined;
  let node: TrialNode | undefined = full;
  while (node && !requireMinValues(node, rules, limits)) node = withFewerPods(node, core);
  return node;
}

function withFewerPods(node: TrialNode, core: TrialNode): TrialNode | undefined {
  const sizeOf = ({ contents }: TrialNode): number => sum(contents.values(), (count) => count);
  let kept = Math.floor((sizeOf(node) - sizeOf(core)) * SHARE_KEPT);
  const contents = new Map(core.contents);
  for (const [item, count] of node.contents) {
    const extra = Math.min(count - (core.contents.get(item) ?? 0), kept);
    kept -= extra;
    bump(contents, item, extra);
  }
  return TrialNode.of(node.option, contents);
}
