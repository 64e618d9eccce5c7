import type { Meter } from '../work.js';
import type { Item } from './item.js';
import type { Load } from './load.js';
import type { Prices } from './prices.js';

/** An item that may go on the node being chosen. */
export interface Candidate {
  readonly item: Item;
  /** How many wait for a node. */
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

/** A candidate's proportions as a vector of length one, and how many are left for the node being filled. */
interface Option extends Vector, Omit<Candidate, 'worth'> {
  left: number;
}

/** CPU and memory can run out even where they have no price. */
const LEAST_WEIGHT = 0.25;

/**
 * Fills nodes so that their resources run out together: each step takes the pods whose proportions are
 * nearest to those of the room that is left.
 */
export class Filler {
  /** Made once and aimed anew at each node, since many shapes are tried for one choice. */
  private readonly options: Option[];

  constructor(
    candidates: readonly Candidate[],
    private readonly prices: Prices,
  ) {
    this.options = candidates.map(optionOf);
  }

  fill(load: Load, meter: Meter): void {
    const weights = weightsOf(load.shape.room, this.prices);
    for (const option of this.options) aim(option, load, weights);
    for (;;) {
      const best = this.bestFor(load, weights);
      meter.spend(this.options.length);
      if (!best) return;
      // Taking half of what fits leaves room to correct the balance.
      const half = Math.ceil(load.room.fit(best.item.size) / 2);
      const count = Math.min(best.left, load.headroom(best.item), half);
      load.add(best.item, count);
      best.left -= count;
    }
  }

  private bestFor(load: Load, weights: Vector): Option | undefined {
    const cpu = load.room.cpu * weights.cpu;
    const memory = load.room.memory * weights.memory;
    const pods = load.room.pods * weights.pods;
    let best: Option | undefined;
    let bestScore = -Infinity;
    for (const option of this.options) {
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
    return best;
  }
}

function optionOf({ item, count, urgency }: Candidate): Option {
  return { item, count, urgency, left: 0, cpu: 0, memory: 0, pods: 0 };
}

function aim(option: Option, { contents }: Load, weights: Vector): void {
  const { size } = option.item;
  const cpu = size.cpu * weights.cpu;
  const memory = size.memory * weights.memory;
  const pods = size.pods * weights.pods;
  const length = Math.sqrt(cpu * cpu + memory * memory + pods * pods) || 1;
  option.cpu = cpu / length;
  option.memory = memory / length;
  option.pods = pods / length;
  option.left = option.count - (contents.get(option.item) ?? 0);
}

/** What one unit of each resource counts for, by its share of the node's worth. */
function weightsOf({ cpu, memory, pods }: Vector, prices: Prices): Vector {
  const worth = cpu * prices.cpu + memory * prices.memory + pods * prices.pods || 1;
  return {
    cpu: weightOf(cpu, (cpu * prices.cpu) / worth, LEAST_WEIGHT),
    memory: weightOf(memory, (memory * prices.memory) / worth, LEAST_WEIGHT),
    pods: weightOf(pods, (pods * prices.pods) / worth, 0),
  };
}

function weightOf(amount: number, share: number, least: number): number {
  return amount > 0 ? Math.max(least, Math.sqrt(share)) / amount : 0;
}

/** The sixteenth power, so that alignment outweighs urgency unless two items are nearly as well aligned. */
function sharpen(alignment: number): number {
  const squared = alignment * alignment;
  const fourth = squared * squared;
  const eighth = fourth * fourth;
  return eighth * eighth;
}
