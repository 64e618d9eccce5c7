// Chooses one node: the shape and contents that give the most worth for the money.
import { sum } from '../collections.js';
import type { Ledger } from '../supply/allowance.js';
import type { Floor } from '../supply/launch-pool.js';
import type { Shape } from '../supply/shape.js';
import { undominated } from '../supply/shape-set.js';
import type { Zones } from '../supply/zones.js';
import type { Meter } from '../work.js';
import type { Company } from './company.js';
import { type Candidate, fill } from './fill.js';
import type { Contents, Item } from './item.js';
import { Load } from './load.js';
import { type Bin, binOf, floorsFor } from './options.js';
import { priceAlone, type Prices, pricesFor, worthOfRoom, worthOfSize } from './prices.js';
import type { Profiles } from './profiles.js';

export interface PackingContext {
  readonly ledger: Ledger;
  readonly meter: Meter;
  readonly zones: Zones;
  /** Beyond each pool's own. */
  readonly floors: readonly Floor[];
  readonly profiles: Profiles;
}

/** How one pass differs from another. */
export interface Tactic {
  /** What a node is taken to cost besides its price. */
  surcharge(shape: Shape): number;
  /** A factor near one, which varies the order in which items are taken. */
  jitter(): number;
}

export interface Choice {
  seed: Item;
  /** The seed and the items that may join it. */
  window: readonly Item[];
  waiting: Contents;
  company: Company;
  tactic: Tactic;
}

const MAX_SHAPES_FILLED = 16;
/** A pod that could run this much cheaper elsewhere only fills gaps, and does not shape the node. */
const PEER_PRICE_RATIO = 1.25;

export function priceOf({ shape, zones }: Load, context: Pick<PackingContext, 'zones'>): number {
  return context.zones.cheapest(shape, zones).price;
}

/** Tries the seed's ranks in order: pool weight and capacity type come before price. */
export function chooseBin(choice: Choice, context: PackingContext): Bin | undefined {
  const { seed } = choice;
  for (let rank = 0; rank < seed.scope.shapes.ranks.length; rank++) {
    const shapes = shapesFor(seed, rank, context);
    const bin = shapes.length > 0 ? bestBin(shapes, choice, context) : undefined;
    if (bin) return bin;
  }
  return undefined;
}

function shapesFor({ scope, size }: Item, rank: number, { ledger, meter }: PackingContext): Shape[] {
  const fitting = scope.shapes.front(rank, scope.zones, size).filter(({ room }) => room.fit(size) > 0);
  meter.spend(fitting.length * 10);
  if (!fitting.some((shape) => ledger.exceededBy(shape))) return fitting;
  // Near a limit, a shape may be of use because it is smaller than the one that beats it.
  const all = scope.shapes.ranks[rank] ?? [];
  meter.spend(all.length * 10);
  return undominated(
    all.filter(
      (shape) => (shape.zones & scope.zones) !== 0 && shape.room.fit(size) > 0 && !ledger.exceededBy(shape),
    ),
    size.extras.map(([name]) => name),
  );
}

function bestBin(shapes: readonly Shape[], choice: Choice, context: PackingContext): Bin | undefined {
  const { seed, company, tactic } = choice;
  const costOf = (shape: Shape, price = shape.price): number =>
    price + shape.pool.nodeCost + tactic.surcharge(shape);
  const { prices, candidates } = appraise(shapes, costOf, choice, context);
  const worths = new Map(candidates.map(({ item, worth }) => [item, worth]));
  const yieldOf = (load: Load): number => {
    let worth = 0;
    load.contents.forEach((count, item) => (worth += (worths.get(item) ?? 0) * count));
    return worth / costOf(load.shape, priceOf(load, context));
  };
  const available = sum(candidates, ({ worth, count }) => worth * count);
  const bounds = shapes.map((shape) => Math.min(available, worthOfRoom(shape.room, prices)) / costOf(shape));

  let best: { bin: Bin; started: number; yield: number } | undefined;
  let filled = 0;
  // Few of the shapes are ever tried, so finding each in turn is quicker than sorting them.
  for (let place = placeOfHighest(bounds), shape; (shape = shapes[place]); place = placeOfHighest(bounds)) {
    const bound = bounds[place] ?? 0;
    bounds[place] = -Infinity;
    if (best && !seed.wantsCompany && (bound <= best.yield || filled >= MAX_SHAPES_FILLED)) break;
    const load = new Load(shape);
    const started = company.start(load, seed);
    if (started === 0 || (best && started < best.started)) continue;
    const core = floorsFor(shape, context.floors).length > 0 ? Load.of(shape, load.contents) : undefined;
    fill(load, candidates, prices, context.meter);
    filled++;
    const isBetter = (candidate: Load): boolean =>
      !best || started > best.started || yieldOf(candidate) > best.yield;
    if (!isBetter(load)) continue;
    if (core) context.meter.spend(seed.scope.shapes.list.length);
    const bin = core
      ? binOf(load, core, context.floors, context.ledger)
      : { load, floors: [], options: [shape] };
    if (bin && isBetter(bin.load)) best = { bin, started, yield: yieldOf(bin.load) };
  }
  return best?.bin;
}

function placeOfHighest(values: readonly number[]): number {
  let found = -1;
  let highest = -Infinity;
  for (let place = 0; place < values.length; place++) {
    const value = values[place] ?? -Infinity;
    if (value <= highest) continue;
    found = place;
    highest = value;
  }
  return found;
}

/** Prices resources by what is still waiting, and so puts a worth on each item. */
function appraise(
  shapes: readonly Shape[],
  costOf: (shape: Shape) => number,
  { seed, window, waiting, tactic }: Choice,
  { profiles, meter }: PackingContext,
): { prices: Prices; candidates: Candidate[] } {
  const here = priceAlone(seed.size, shapes);
  const isSeedAtHome = here <= profiles.of(seed).price * PEER_PRICE_RATIO;
  const entries = window.map((item) => {
    const { price, perNode } = profiles.of(item);
    const isKin =
      item.scope.shapes === seed.scope.shapes && item.size.extras.length === seed.size.extras.length;
    const isPeer =
      item === seed || (isKin && isSeedAtHome) || priceAlone(item.size, shapes) <= price * PEER_PRICE_RATIO;
    return {
      item,
      size: item.size,
      count: Math.min(waiting.get(item) ?? 0, perNode),
      isPeer,
      price,
      perNode,
    };
  });
  meter.spend(window.length * 10);
  const extras = seed.size.extras.map(([name]) => name);
  const peers = entries.filter(({ isPeer }) => isPeer);
  const prices = pricesFor(peers, extras, shapes, costOf);
  const candidates = entries.map(({ item, size, count, isPeer, price, perNode }) => {
    const worth = Math.min(worthOfSize(size, prices), isPeer ? Infinity : price);
    // Pods that cannot share a node need many, so each node should take its share of them.
    const urgency = Math.sqrt(worth + Number.EPSILON) * (perNode < Infinity ? 8 : 1) * tactic.jitter();
    return { item, size, count, worth, urgency };
  });
  return { prices, candidates };
}
