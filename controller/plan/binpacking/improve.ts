// Greedy packing is at its worst at the end. This takes a few nodes apart at a time, and keeps what is cheaper.
import { bump, groupBy, sum } from '../collections.js';
import type { Work } from '../work.js';
import type { PackingContext, Tactic } from './choose.js';
import { packGreedily } from './greedy.js';
import type { Contents } from './item.js';
import type { Bin } from './options.js';

const MAX_ROUNDS = 40;
/** In a larger plan the last nodes are a smaller share of the bill, and earn fewer rounds. */
const NODES_FOR_ALL_ROUNDS = 8;
const MIN_ROUNDS = 8;
const MOST_TAKEN_APART = 5;
const LAST_NODES = 6;

/** A fixed sequence that looks random, so that the same snapshot gives the same plan. */
function sequence(): () => number {
  let state = 1;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

export function* improve(bins: readonly Bin[], context: PackingContext): Work<Bin[]> {
  const keepsCompany = ({ load }: Bin): boolean =>
    [...load.contents.keys()].some((item) => item.wantsCompany);
  const improved = bins.filter(keepsCompany);
  const movable = bins.filter((bin) => !keepsCompany(bin));
  for (const peers of groupBy(movable, weightOf).values())
    improved.push(...(yield* improveAmong(peers, context)));
  return improved;
}

function weightOf({ load }: Bin): number {
  return load.shape.pool.weight;
}

function* improveAmong(bins: Bin[], context: PackingContext): Work<Bin[]> {
  const random = sequence();
  const costOf = (some: readonly Bin[]): number =>
    sum(some, ({ load }) => load.priceIn(context.zones) + load.shape.pool.nodeCost);
  const pods = sum(bins, ({ load }) => sum(load.contents.values(), (count) => count));
  const rounds = Math.min(
    MAX_ROUNDS,
    2 * (pods - 1),
    Math.max(MIN_ROUNDS, (MAX_ROUNDS * NODES_FOR_ALL_ROUNDS) / bins.length),
  );
  for (let round = 0; round < rounds && !context.meter.isSpent; round++) {
    const taken = takeSome(bins, random);
    const surcharge = costOf(taken) * random() ** 3 * 0.3;
    const tactic: Tactic = { surcharge: () => surcharge, jitter: () => 0.3 + random() };
    const repacked = yield* repack(taken, tactic, context, (others) => costOf(others) < costOf(taken) - 1e-9);
    bins.push(...repacked);
  }
  return bins;
}

/** Mostly from the last nodes made, where the waste is. */
function takeSome(bins: Bin[], random: () => number): Bin[] {
  const count = Math.min(bins.length, 2 + Math.floor(random() * (MOST_TAKEN_APART - 1)));
  return Array.from({ length: count }).flatMap(() => {
    const among = random() < 0.8 ? Math.min(bins.length, LAST_NODES) : bins.length;
    return bins.splice(bins.length - 1 - Math.floor(random() * among), 1);
  });
}

/** Gives other nodes for the same pods if they are better, and else the same nodes. */
function* repack(
  bins: Bin[],
  tactic: Tactic,
  context: PackingContext,
  isBetter: (others: Bin[]) => boolean,
): Work<Bin[]> {
  const demand: Contents = new Map();
  for (const { load } of bins) for (const [item, count] of load.contents) bump(demand, item, count);
  refund(bins, context);
  const { bins: others, unplaced } = yield* packGreedily(demand, tactic, context);
  const weight = Math.max(...bins.map(weightOf));
  if (unplaced.size === 0 && others.every((bin) => weightOf(bin) >= weight) && isBetter(others))
    return others;
  refund(others, context);
  book(bins, context);
  return bins;
}

export function refund(bins: readonly Bin[], { ledger }: PackingContext): void {
  for (const { options } of bins) ledger.refund(ledger.chargeFor(options));
}

export function book(bins: readonly Bin[], { ledger }: PackingContext): void {
  for (const { options } of bins) ledger.book(ledger.chargeFor(options));
}
