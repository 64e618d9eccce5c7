// Fills a node so that its resources run out together. Each step takes the pods whose proportions of CPU,
// memory and pod slots are nearest to those of the room that is left.
import type { Meter } from '../work.js';
import type { PackItem } from './pack-item.js';
import type { ShadowPrices } from './shadow-prices.js';
import type { TrialNode } from './trial-node.js';

/** How an item stands in the choice of one node. */
export interface ItemValue {
  /** How many of its pods the node may take. */
  readonly count: number;
  /** Dollars an hour, for one pod. */
  readonly worth: number;
  /** Large and awkward pods go first, since small ones fill any gap. */
  readonly urgency: number;
}

interface Vector {
  cpu: number;
  memory: number;
  pods: number;
}

/** CPU and memory can run out even where they have no price. */
const LEAST_SCALE = 0.25;

export function fillNode(
  node: TrialNode,
  values: ReadonlyMap<PackItem, ItemValue>,
  prices: ShadowPrices,
  meter: Meter,
): void {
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
      if (node.headroom(entry.item) === 0) entry.left = 0;
      else [best, bestScore] = [entry, score];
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
function scaleOf({ cpu, memory, pods }: Vector, prices: ShadowPrices): Vector {
  const worth = cpu * prices.cpu + memory * prices.memory + pods * prices.pods || 1;
  const perUnit = (amount: number, price: number, least: number): number =>
    amount > 0 ? Math.max(least, Math.sqrt((amount * price) / worth)) / amount : 0;
  return {
    cpu: perUnit(cpu, prices.cpu, LEAST_SCALE),
    memory: perUnit(memory, prices.memory, LEAST_SCALE),
    pods: perUnit(pods, prices.pods, 0),
  };
}

function scaled({ cpu, memory, pods }: Vector, scale: Vector): Vector {
  return { cpu: cpu * scale.cpu, memory: memory * scale.memory, pods: pods * scale.pods };
}

function normalized({ cpu, memory, pods }: Vector): Vector {
  const length = Math.sqrt(cpu * cpu + memory * memory + pods * pods) || 1;
  return { cpu: cpu / length, memory: memory / length, pods: pods / length };
}

/** The dot product to the sixteenth power, so that it outweighs urgency unless two items are nearly as well aligned. */
function alignment(a: Vector, b: Vector): number {
  let product = a.cpu * b.cpu + a.memory * b.memory + a.pods * b.pods;
  for (let squarings = 0; squarings < 4; squarings++) product *= product;
  return product;
}
