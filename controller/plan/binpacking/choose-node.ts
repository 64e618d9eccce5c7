// Chooses one node: the launch option and the pods that give the most worth for the money.
import { groupBy, sum } from '../../../policies/model/collections.js';
import { ResourceVector } from '../state/resource-vector.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { NodePoolLimits } from '../supply/limits.js';
import type { MinValuesRule } from '../supply/node-claim-template.js';
import type { Meter } from '../work.js';
import type { ItemCounts, PackItem, Shares } from './pack-item.js';
import { priceAlone, shadowPrices } from './shadow-prices.js';
import { minValuesOn, TrialNode, trimToMinValues } from './trial-node.js';

export interface PackingContext {
  readonly limits: NodePoolLimits;
  readonly meter: Meter;
  /** Beyond each pool's own. */
  readonly minValues: readonly MinValuesRule[];
  /** Only pools of this weight are used. */
  readonly weight?: number;
  /** What a node is taken to cost besides its price. */
  readonly charge?: number;
  /** Looks for the nodes that use least of the limits, and not for the cheapest. */
  readonly sparesLimits?: boolean;
  /** No node takes more of a workload than this. */
  readonly share?: keyof Shares;
  /** Gives factors near one, which vary the order in which items are taken. */
  readonly jitter?: () => number;
}

const MAX_OPTIONS_FILLED = 16;
/** A pod that could run this much cheaper elsewhere only fills gaps, and does not decide the node's type. */
const PEER_PRICE_RATIO = 1.25;
/** Pods that cannot share a node need many, so each node should take its share of them. */
const URGENCY_OF_SPREAD_PODS = 8;
const STEPS_FOR_AN_ENTRY = 10;
/** Far above any price, so that price only breaks ties. */
const DOLLARS_FOR_A_WHOLE_LIMIT = 1e4;

/**
 * `first` starts the node. `items` has it and those that may join it, each with the most pods that one node may
 * take. Its ranks are tried in order: pool weight and capacity type come before price.
 */
export function chooseNode(
  first: PackItem,
  items: ItemCounts,
  context: PackingContext,
  nodesNeeded = 1,
): TrialNode | undefined {
  const { scope, requests } = first;
  const leavesRoom = (option: LaunchOption): boolean => !context.limits.exceededBy(option, nodesNeeded);
  for (const [rank, [cheapest]] of scope.options.ranks.entries()) {
    if (context.weight !== undefined && cheapest?.template.weight !== context.weight) continue;
    const options = scope.options.worthTrying(rank, scope.zones, requests, context.limits);
    context.meter.spend((options.length + items.size) * STEPS_FOR_AN_ENTRY);
    // Pods that keep apart need several nodes, so the first must not take the whole limit.
    const modest = context.sparesLimits && options.some(leavesRoom) ? options.filter(leavesRoom) : options;
    const node = options.length > 0 ? bestNode(modest, first, items, context) : undefined;
    if (node) return node;
  }
  return undefined;
}

/** Fills the most promising options, until none is left that could beat the best. */
function bestNode(
  options: LaunchOption[],
  first: PackItem,
  items: ItemCounts,
  context: PackingContext,
): TrialNode | undefined {
  const { meter, limits, charge = 0, sparesLimits } = context;
  const shareOfLimits = (option: LaunchOption): number =>
    sum(limits.on(option), (limit) => limit.costOf(option) / (limit.left || 1));
  const surcharge = (option: LaunchOption): number =>
    sparesLimits ? DOLLARS_FOR_A_WHOLE_LIMIT * shareOfLimits(option) : charge;
  const costOf = (option: LaunchOption): number => option.price + option.type.diskPrice + surcharge(option);
  const { prices, values } = appraise(options, first, items, costOf, context.jitter);
  const worthPerDollar = (node: TrialNode): number =>
    sum(node.contents, ([item, count]) => (values.get(item)?.worth ?? 0) * count) /
    (node.cost + node.risk + surcharge(node.option));

  const totalWorth = (offered: ItemValues): number =>
    sum(offered.values(), ({ worth, count }) => worth * count);
  const boundOf = (option: LaunchOption, worth: number): number =>
    Math.min(worth, option.available.worthAt(prices)) / costOf(option);

  let best: TrialNode | undefined;
  let toBeat = -Infinity;
  // Tries the options that suit `wanted`. A node takes the pods of `before`, then those, and then any.
  const tryOptionsFor = (wanted: ItemValues, before: ItemValues[] = []): void => {
    const [ofWanted, ofAll] = [totalWorth(wanted), totalWorth(values)];
    const prospects = options.map((option) => ({ option, bound: boundOf(option, ofWanted) }));
    let filled = 0;
    for (const { option } of prospects.sort((a, b) => b.bound - a.bound)) {
      if (best && filled >= MAX_OPTIONS_FILLED && !sparesLimits) break;
      const full = boundOf(option, ofAll) > toBeat ? TrialNode.of(option, [[first, 1]]) : undefined;
      if (!full) continue;
      const minValues = minValuesOn(option, context.minValues);
      const core = minValues.length > 0 ? TrialNode.of(option, full.contents) : undefined;
      for (const offered of new Set([...before, wanted, values])) fillNode(full, offered, prices, meter);
      filled++;
      if (worthPerDollar(full) <= toBeat) continue;
      if (core) meter.spend(first.scope.options.list.length);
      const node = core ? trimToMinValues(full, core, minValues, limits) : full;
      if (node && worthPerDollar(node) > toBeat) [best, toBeat] = [node, worthPerDollar(node)];
    }
  };
  // At a limit, room that goes to a pod of low priority may be missed by one of high.
  const byPriority = [...groupBy(sparesLimits ? values : [], ([{ priority }]) => priority)].sort(
    ([a], [b]) => b - a,
  );
  tryOptionsFor(
    values,
    byPriority.slice(0, -1).map(([, entries]) => new Map(entries)),
  );
  if (!best?.risk || context.jitter || sparesLimits) return best;
  // Nodes that are sized and filled for a third of each workload may do better.
  const fair = new Map(values);
  for (const [item, value] of values)
    fair.set(item, { ...value, count: Math.min(value.count, item.shares.third) });
  tryOptionsFor(fair);
  return best;
}

/** Prices resources by the items that suit these options, and so puts a worth on every item. */
function appraise(
  options: readonly LaunchOption[],
  first: PackItem,
  items: ItemCounts,
  costOf: (option: LaunchOption) => number,
  jitter = (): number => 1,
): { prices: ResourceVector; values: ItemValues } {
  const isPeer = (item: PackItem): boolean =>
    item === first || priceAlone(item.requests, options) <= item.priceAlone * PEER_PRICE_RATIO;
  const peers = new Map([...items].filter(([item]) => isPeer(item)));
  const extras = [...first.requests.extras.keys()];
  const prices = shadowPrices(ResourceVector.total(peers), extras, options, costOf);

  const values = new Map<PackItem, ItemValue>();
  for (const [item, count] of items) {
    const worth = Math.min(item.requests.worthAt(prices), peers.has(item) ? Infinity : item.priceAlone);
    const boost = item.maxPerNode < Infinity ? URGENCY_OF_SPREAD_PODS : 1;
    values.set(item, { count, worth, urgency: Math.sqrt(worth + Number.EPSILON) * boost * jitter() });
  }
  return { prices, values };
}

/** How an item stands in the choice of one node. */
interface ItemValue {
  /** How many of its pods the node may take. */
  readonly count: number;
  /** Dollars an hour, for one pod. */
  readonly worth: number;
  /** Large and awkward pods go first, since small ones fill any gap. */
  readonly urgency: number;
}

type ItemValues = ReadonlyMap<PackItem, ItemValue>;

/** CPU and memory can run out even where they have no price. */
const LEAST_SCALE = 0.25;

/**
 * Fills a node so that its resources run out together. Each step takes the pods whose proportions of CPU,
 * memory and pod slots are nearest to those of the room that is left.
 */
function fillNode(node: TrialNode, values: ItemValues, prices: ResourceVector, meter: Meter): void {
  const scale = scaleOf(node.option.available, prices);
  const entries = [...values].map(([item, { count, urgency }]) => ({
    item,
    urgency,
    direction: normalized(scaled(item.requests, scale)),
    left: count - (node.contents.get(item) ?? 0),
  }));
  for (;;) {
    meter.spend(entries.length);
    const room = scaled(node.available, scale);
    let best: (typeof entries)[number] | undefined;
    let bestScore = -Infinity;
    for (const entry of entries) {
      const score = entry.left > 0 ? alignment(entry.direction, room) * entry.urgency : -Infinity;
      if (score <= bestScore) continue;
      if (node.headroom(entry.item) > 0) [best, bestScore] = [entry, score];
      // A follower may fit once its anchor is there.
      else if (!entry.item.isFollower) entry.left = 0;
    }
    if (!best) return;
    // Taking half of what fits leaves room to correct the balance.
    const half = Math.ceil(node.available.fit(best.item.requests) / 2);
    const count = Math.min(best.left, node.headroom(best.item), half);
    node.add(best.item, count);
    best.left -= count;
  }
}

/** What one unit of each resource counts for, by its share of the node's worth. */
function scaleOf({ cpu, memory, pods }: ResourceVector, prices: ResourceVector): ResourceVector {
  const worth = cpu * prices.cpu + memory * prices.memory + pods * prices.pods || 1;
  const perUnit = (amount: number, price: number, least: number): number =>
    amount > 0 ? Math.max(least, Math.sqrt((amount * price) / worth)) / amount : 0;
  return new ResourceVector(
    perUnit(cpu, prices.cpu, LEAST_SCALE),
    perUnit(memory, prices.memory, LEAST_SCALE),
    perUnit(pods, prices.pods, 0),
  );
}

function scaled({ cpu, memory, pods }: ResourceVector, scale: ResourceVector): ResourceVector {
  return new ResourceVector(cpu * scale.cpu, memory * scale.memory, pods * scale.pods);
}

function normalized({ cpu, memory, pods }: ResourceVector): ResourceVector {
  const length = Math.sqrt(cpu * cpu + memory * memory + pods * pods) || 1;
  return new ResourceVector(cpu / length, memory / length, pods / length);
}

/** The dot product to the sixteenth power, so that it outweighs urgency unless two items are nearly as well aligned. */
function alignment(a: ResourceVector, b: ResourceVector): number {
  let product = a.cpu * b.cpu + a.memory * b.memory + a.pods * b.pods;
  for (let squarings = 0; squarings < 4; squarings++) product *= product;
  return product;
}
