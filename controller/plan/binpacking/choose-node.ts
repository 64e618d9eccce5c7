// Chooses one node: the launch option and the pods that give the most worth for the money.
import { sum } from '../collections.js';
import { extraNames, totalRequests } from '../state/resources.js';
import type { LaunchOption } from '../supply/launch-option.js';
import type { NodePoolLimits } from '../supply/limits.js';
import type { MinValuesRule } from '../supply/node-claim-template.js';
import type { Meter } from '../work.js';
import { fillNode, type ItemValue } from './fill.js';
import type { HostnameAffinityGroup } from './hostname-affinity.js';
import { minValuesOn, trimToMinValues } from './min-values.js';
import type { ItemCounts, PackItem } from './pack-item.js';
import {
  priceAlone,
  type ShadowPrices,
  shadowPrices,
  worthOfAvailable,
  worthOfRequests,
} from './shadow-prices.js';
import { TrialNode } from './trial-node.js';

export interface PackingContext {
  readonly limits: NodePoolLimits;
  readonly meter: Meter;
  /** Beyond each pool's own. */
  readonly minValues: readonly MinValuesRule[];
  /** What a node is taken to cost besides its price. */
  readonly surcharge?: (option: LaunchOption) => number;
  /** Gives factors near one, which vary the order in which items are taken. */
  readonly jitter?: () => number;
}

interface NodeChoice {
  /** The item that starts the node. */
  first: PackItem;
  /** The first item and those that may join it, each with the most pods that one node may take. */
  items: ItemCounts;
  affinity: HostnameAffinityGroup;
}

const MAX_OPTIONS_FILLED = 16;
/** A pod that could run this much cheaper elsewhere only fills gaps, and does not shape the node. */
const PEER_PRICE_RATIO = 1.25;
/** Pods that cannot share a node need many, so each node should take its share of them. */
const URGENCY_OF_SPREAD_PODS = 8;
const STEPS_FOR_AN_ENTRY = 10;

/** Tries the first item's ranks in order: pool weight and capacity type come before price. */
export function chooseNode(choice: NodeChoice, context: PackingContext): TrialNode | undefined {
  const { scope, requests } = choice.first;
  const isAffordable = (option: LaunchOption): boolean => !context.limits.exceededBy(option);
  for (const rank of scope.options.ranks.keys()) {
    const options = scope.options.worthTrying(rank, scope.zones, requests, isAffordable);
    context.meter.spend((options.length + choice.items.size) * STEPS_FOR_AN_ENTRY);
    const node = options.length > 0 ? bestNode(options, choice, context) : undefined;
    if (node) return node;
  }
  return undefined;
}

/** Fills the most promising options, until none is left that could beat the best. */
function bestNode(
  options: LaunchOption[],
  choice: NodeChoice,
  context: PackingContext,
): TrialNode | undefined {
  const { first, affinity } = choice;
  const { meter, limits, surcharge = () => 0 } = context;
  const costOf = (option: LaunchOption): number =>
    option.price + option.template.diskPrice + surcharge(option);
  const { prices, values } = appraise(options, choice, costOf, context.jitter);
  const worthPerDollar = (node: TrialNode): number =>
    sum(node.contents, ([item, count]) => (values.get(item)?.worth ?? 0) * count) /
    (node.cost + surcharge(node.option));
  const totalWorth = sum(values.values(), ({ worth, count }) => worth * count);
  const prospects = options.map((option) => ({
    option,
    bound: Math.min(totalWorth, worthOfAvailable(option.available, prices)) / costOf(option),
  }));

  // Keeping more pods with hostname affinity together comes before price.
  let best: { node: TrialNode; together: number; score: number } | undefined;
  let filled = 0;
  for (const { option, bound } of prospects.sort((a, b) => b.bound - a.bound)) {
    if (best && !first.hasAffinity && (bound <= best.score || filled >= MAX_OPTIONS_FILLED)) break;
    const full = new TrialNode(option);
    const together = affinity.start(full, first);
    if (together === 0 || (best && together < best.together)) continue;
    const minValues = minValuesOn(option, context.minValues);
    const core = minValues.length > 0 ? TrialNode.of(option, full.contents) : undefined;
    fillNode(full, values, prices, meter);
    filled++;
    const toBeat = best && together === best.together ? best.score : -Infinity;
    if (worthPerDollar(full) <= toBeat) continue;
    if (core) meter.spend(first.scope.options.list.length);
    const node = core ? trimToMinValues(full, core, minValues, limits) : full;
    if (node && worthPerDollar(node) > toBeat) best = { node, together, score: worthPerDollar(node) };
  }
  return best?.node;
}

/** Prices resources by the items that suit these options, and so puts a worth on every item. */
function appraise(
  options: readonly LaunchOption[],
  { first, items }: NodeChoice,
  costOf: (option: LaunchOption) => number,
  jitter = (): number => 1,
): { prices: ShadowPrices; values: Map<PackItem, ItemValue> } {
  const isCheapHere = (item: PackItem): boolean =>
    priceAlone(item.requests, options) <= item.priceAlone * PEER_PRICE_RATIO;
  const isFirstCheap = isCheapHere(first);
  const isLikeFirst = ({ scope, requests }: PackItem): boolean =>
    scope.options === first.scope.options && requests.extras.length === first.requests.extras.length;
  const isPeer = (item: PackItem): boolean =>
    item === first || (isFirstCheap && isLikeFirst(item)) || isCheapHere(item);
  const peers = new Map([...items].filter(([item]) => isPeer(item)));
  const prices = shadowPrices(totalRequests(peers), extraNames(first.requests), options, costOf);

  const values = new Map<PackItem, ItemValue>();
  for (const [item, count] of items) {
    const worth = Math.min(
      worthOfRequests(item.requests, prices),
      peers.has(item) ? Infinity : item.priceAlone,
    );
    const boost = item.maxPerNode < Infinity ? URGENCY_OF_SPREAD_PODS : 1;
    values.set(item, { count, worth, urgency: Math.sqrt(worth + Number.EPSILON) * boost * jitter() });
  }
  return { prices, values };
}
