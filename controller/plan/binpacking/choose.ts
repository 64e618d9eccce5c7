// Chooses one node: the shape and contents that give the most worth for the money.
import type { NodePoolLimits } from '../supply/allowance.js';
import type { Floor } from '../supply/node-claim-template.js';
import { undominated } from '../supply/shape-set.js';
import type { Shape } from '../supply/shape.js';
import type { Zones } from '../supply/zones.js';
import type { Meter } from '../work.js';
import { Appraisal } from './appraisal.js';
import type { Company } from './company.js';
import { Filler } from './fill.js';
import type { Contents, Item } from './item.js';
import { Load } from './load.js';
import { type Bin, binOf, floorsFor } from './options.js';
import type { Profiles } from './profiles.js';

export interface PackingContext {
  readonly ledger: NodePoolLimits;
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
  const fitting: Shape[] = [];
  let isNearLimit = false;
  for (const shape of scope.shapes.front(rank, scope.zones, size)) {
    if (shape.room.fit(size) === 0) continue;
    fitting.push(shape);
    isNearLimit ||= ledger.exceededBy(shape) !== undefined;
  }
  meter.spend(fitting.length * 10);
  if (!isNearLimit) return fitting;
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

interface Trial {
  bin: Bin;
  /** The pods that must be together, and are. */
  started: number;
  yield: number;
}

function bestBin(shapes: readonly Shape[], choice: Choice, context: PackingContext): Bin | undefined {
  const { seed, company } = choice;
  const appraisal = new Appraisal(shapes, choice, context);
  const filler = new Filler(appraisal.candidates, appraisal.prices);
  let best: Trial | undefined;
  let filled = 0;
  for (let prospect; (prospect = appraisal.nextProspect());) {
    const { shape, bound } = prospect;
    if (best && !seed.wantsCompany && (bound <= best.yield || filled >= MAX_SHAPES_FILLED)) break;
    const load = new Load(shape);
    const started = company.start(load, seed);
    if (started === 0 || (best && started < best.started)) continue;
    const core = floorsFor(shape, context.floors).length > 0 ? Load.of(shape, load.contents) : undefined;
    filler.fill(load, context.meter);
    filled++;
    const toBeat = best && started === best.started ? best.yield : -Infinity;
    if (appraisal.yieldOf(load) <= toBeat) continue;
    if (core) context.meter.spend(seed.scope.shapes.list.length);
    const bin = core
      ? binOf(load, core, context.floors, context.ledger)
      : { load, floors: [], options: [shape] };
    if (bin && appraisal.yieldOf(bin.load) > toBeat)
      best = { bin, started, yield: appraisal.yieldOf(bin.load) };
  }
  return best?.bin;
}
