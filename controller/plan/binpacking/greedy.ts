import { bump } from '../collections.js';
import type { Work } from '../work.js';
import { chooseBin, type PackingContext, type Tactic } from './choose.js';
import { Company } from './company.js';
import type { Contents, Item } from './item.js';
import type { Bin } from './options.js';

export interface Packing {
  /** Booked in the ledger. Equal nodes may be one object, listed several times. */
  bins: Bin[];
  unplaced: Contents;
}

// Each node is chosen from a bounded number of items, which keeps a plan's time linear in its pods.
const NEXT_IN_LINE = 28;
const FROM_THE_REST = 20;

/** Packs node by node. The first item in line starts each, and prices choose its shape and the rest. */
export function* packGreedily(demand: Contents, tactic: Tactic, context: PackingContext): Work<Packing> {
  const { ledger, meter, profiles } = context;
  const waiting = new Map(demand);
  const company = new Company(waiting);
  const line = [...waiting.keys()].sort(profiles.compare);
  const bins: Bin[] = [];
  for (let seed = line[0]; seed && !meter.isSpent; seed = line[0]) {
    const bin = chooseBin(
      { seed, window: windowFor(seed, line, company), waiting, company, tactic },
      context,
    );
    if (!bin) line.shift();
    if (bin) {
      const charge = ledger.chargeFor(bin.options);
      for (let left = company.record(bin.load) ? repeatsOf(bin, waiting) : 1; left > 0; left--) {
        if (bin.options.some((shape) => ledger.exceededBy(shape))) break;
        ledger.book(charge);
        bins.push(bin);
        for (const [item, count] of bin.load.contents) bump(waiting, item, -count);
      }
      for (const item of bin.load.contents.keys()) if (!waiting.has(item)) remove(line, item);
    }
    if (meter.isPauseDue(NEXT_IN_LINE)) yield;
  }
  return { bins, unplaced: waiting };
}

function remove(line: Item[], item: Item): void {
  const index = line.indexOf(item);
  if (index >= 0) line.splice(index, 1);
}

/** A good node is made again, but not to the end: prices shift as the items run out. */
function repeatsOf({ load }: Bin, waiting: Contents): number {
  const possible = Math.min(...[...load.contents].map(([item, count]) => (waiting.get(item) ?? 0) / count));
  return Math.max(1, Math.floor(possible / 2));
}

/** The items next in line that could share the seed's node, and an even sample of those after them. */
function windowFor(seed: Item, line: readonly Item[], company: Company): Item[] {
  const window: Item[] = [];
  let index = 0;
  const takeNext = (): void => {
    for (let item; (item = line[index++]);) {
      if ((item.scope.zones & seed.scope.zones) === 0 || company.isWanted(item, seed)) continue;
      window.push(item);
      return;
    }
  };
  while (index < line.length && window.length < NEXT_IN_LINE) takeNext();
  const skipped = Math.floor((line.length - index) / (FROM_THE_REST + 1));
  while ((index += skipped) < line.length) takeNext();
  return window;
}
