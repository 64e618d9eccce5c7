import type { Shape } from '../supply/shape.js';
import type { Choice, PackingContext } from './choose.js';
import type { Candidate } from './fill.js';
import type { Item } from './item.js';
import type { Load } from './load.js';
import { priceAlone, type Prices, pricesFor, worthOfRoom, worthOfSize } from './prices.js';

/** A pod that could run this much cheaper elsewhere only fills gaps, and does not shape the node. */
const PEER_PRICE_RATIO = 1.25;

/** Prices resources by what is still waiting, and so puts a worth on each item and on each node. */
export class Appraisal {
  readonly prices: Prices;
  readonly candidates: Candidate[] = [];
  private readonly worths = new Map<Item, number>();
  /** For each shape not yet tried, the most that it could yield. */
  private readonly bounds: Float64Array;

  constructor(
    private readonly shapes: readonly Shape[],
    private readonly choice: Choice,
    private readonly context: PackingContext,
  ) {
    const peers = this.peers();
    const extras = choice.seed.size.extras.map(([name]) => name);
    const demand = peers.map((item) => ({ size: item.size, count: this.countOf(item) }));
    this.prices = pricesFor(demand, extras, shapes, this);
    for (const item of choice.window) this.addCandidate(item, peers.includes(item));
    this.bounds = this.findBounds();
    context.meter.spend(choice.window.length * 10);
  }

  costOf(shape: Shape, price = shape.price): number {
    return price + shape.pool.nodeCost + this.choice.tactic.surcharge(shape);
  }

  /** The worth of a node's pods for each dollar that it costs. */
  yieldOf(load: Load): number {
    let worth = 0;
    for (const [item, count] of load.contents) worth += (this.worths.get(item) ?? 0) * count;
    return worth / this.costOf(load.shape, load.priceIn(this.context.zones));
  }

  /** The most promising shape that is left. Few are ever tried, so this is quicker than a sort. */
  nextProspect(): { shape: Shape; bound: number } | undefined {
    const { bounds } = this;
    let found = 0;
    let bound = -Infinity;
    for (let place = 0; place < bounds.length; place++) {
      const value = bounds[place] ?? -Infinity;
      if (value <= bound) continue;
      found = place;
      bound = value;
    }
    bounds[found] = -Infinity;
    const shape = this.shapes[found];
    return shape && bound > -Infinity ? { shape, bound } : undefined;
  }

  private peers(): Item[] {
    const { seed, window } = this.choice;
    const isSeedAtHome = this.isAtHome(seed);
    return window.filter((item) => {
      const isKin =
        item.scope.shapes === seed.scope.shapes && item.size.extras.length === seed.size.extras.length;
      return item === seed || (isKin && isSeedAtHome) || this.isAtHome(item);
    });
  }

  private isAtHome(item: Item): boolean {
    return priceAlone(item.size, this.shapes) <= this.context.profiles.of(item).price * PEER_PRICE_RATIO;
  }

  private countOf(item: Item): number {
    return Math.min(this.choice.waiting.get(item) ?? 0, this.context.profiles.of(item).perNode);
  }

  private addCandidate(item: Item, isPeer: boolean): void {
    const { price, perNode } = this.context.profiles.of(item);
    const worth = Math.min(worthOfSize(item.size, this.prices), isPeer ? Infinity : price);
    // Pods that cannot share a node need many, so each node should take its share of them.
    const urgency =
      Math.sqrt(worth + Number.EPSILON) * (perNode < Infinity ? 8 : 1) * this.choice.tactic.jitter();
    this.candidates.push({ item, count: this.countOf(item), worth, urgency });
    this.worths.set(item, worth);
  }

  private findBounds(): Float64Array {
    let available = 0;
    for (const { worth, count } of this.candidates) available += worth * count;
    const bounds = new Float64Array(this.shapes.length);
    let place = 0;
    for (const shape of this.shapes)
      bounds[place++] = Math.min(available, worthOfRoom(shape.room, this.prices)) / this.costOf(shape);
    return bounds;
  }
}
