import type { Meter } from '../work.js';
import type { Item } from './item.js';
import type { Load } from './load.js';
import type { Prices } from './prices.js';

/** An item that may go on the node being chosen. */
export interface Candidate {
  readonly item: Item;
  readonly size: Item['size'];
  /** How many wait for a node. */
  readonly count: number;
  /** Dollars an hour, for one pod. */
  readonly worth: number;
  /** Large and awkward pods go first, since small ones fill any gap. */
  readonly urgency: number;
}

/** CPU and memory can run out even where they have no price. */
const LEAST_WEIGHT = 0.25;

/**
 * Fills a node so that its resources run out together: each step takes the pods whose proportions are
 * nearest to those of the room that is left.
 */
export function fill(load: Load, candidates: readonly Candidate[], prices: Prices, meter: Meter): void {
  const { room, shape } = load;
  const whole = shape.room;
  const worth = whole.cpu * prices.cpu + whole.memory * prices.memory + whole.pods * prices.pods || 1;
  const scale = (amount: number, price: number, least: number): number =>
    amount > 0 ? Math.max(least, Math.sqrt((amount * price) / worth)) / amount : 0;
  const perCpu = scale(whole.cpu, prices.cpu, LEAST_WEIGHT);
  const perByte = scale(whole.memory, prices.memory, LEAST_WEIGHT);
  const perPod = scale(whole.pods, prices.pods, 0);

  const open = candidates.map(({ item, size, count, urgency }) => {
    const [cpu, memory, pods] = [size.cpu * perCpu, size.memory * perByte, size.pods * perPod];
    const length = Math.sqrt(cpu * cpu + memory * memory + pods * pods) || 1;
    const left = count - (load.contents.get(item) ?? 0);
    return { item, urgency, left, cpu: cpu / length, memory: memory / length, pods: pods / length };
  });
  for (;;) {
    const [cpu, memory, pods] = [room.cpu * perCpu, room.memory * perByte, room.pods * perPod];
    let best: (typeof open)[number] | undefined;
    let bestScore = -Infinity;
    for (const option of open) {
      if (option.left <= 0) continue;
      const score = sharpen(option.cpu * cpu + option.memory * memory + option.pods * pods) * option.urgency;
      if (score <= bestScore) continue;
      if (load.headroom(option.item) === 0) {
        option.left = 0;
      } else {
        best = option;
        bestScore = score;
      }
    }
    meter.spend(open.length);
    if (!best) return;
    // Taking half of what fits leaves room to correct the balance.
    const half = Math.ceil(room.fit(best.item.size) / 2);
    const count = Math.min(best.left, load.headroom(best.item), half);
    load.add(best.item, count);
    best.left -= count;
  }
}

/** The sixteenth power, so that alignment outweighs urgency unless two items are nearly as well aligned. */
function sharpen(alignment: number): number {
  const squared = alignment * alignment;
  const fourth = squared * squared;
  const eighth = fourth * fourth;
  return eighth * eighth;
}
