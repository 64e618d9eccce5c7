import { sum } from '../collections.js';
import type { Work } from '../work.js';
import type { PackingContext, Tactic } from './choose.js';
import { packGreedily, type Packing } from './greedy.js';
import { book, improve, refund } from './improve.js';
import type { Contents, Item } from './item.js';

const BY_PRICE: Tactic = { surcharge: () => 0, jitter: () => 1 };

/** Far above any price, so that price only breaks ties. */
const DOLLARS_FOR_A_WHOLE_LIMIT = 1e4;

/** Chooses new nodes for the items, and books them in the ledger. */
export function* pack(items: readonly Item[], context: PackingContext): Work<Packing> {
  const demand: Contents = new Map(items.map((item) => [item, item.count]));
  const cheapest = yield* packGreedily(demand, BY_PRICE, context);
  const { bins, unplaced } = yield* stretchLimits(cheapest, demand, context);
  return { bins: yield* improve(bins, context), unplaced };
}

/** Where a limit turned pods away, tries the nodes that use least of it instead of the cheapest. */
function* stretchLimits(cheapest: Packing, demand: Contents, context: PackingContext): Work<Packing> {
  const { ledger } = context;
  const isLimited = cheapest.bins.some(({ load }) => ledger.bounds(load.shape));
  if (!isLimited || shortfallOf(cheapest, context) === 0) return cheapest;
  refund(cheapest.bins, context);
  const sparing: Tactic = {
    jitter: () => 1,
    surcharge: (shape) =>
      DOLLARS_FOR_A_WHOLE_LIMIT *
      sum(ledger.allowancesOf(shape), (allowance) => allowance.costOf(shape) / (allowance.left || 1)),
  };
  const stretched = yield* packGreedily(demand, sparing, context);
  if (shortfallOf(stretched, context) < shortfallOf(cheapest, context)) return stretched;
  refund(stretched.bins, context);
  book(cheapest.bins, context);
  return cheapest;
}

/** Counts the pods without a node and, for far less, those that fell to a pool of lower weight. */
function shortfallOf({ bins, unplaced }: Packing, { profiles }: PackingContext): number {
  const fallen = sum(bins, ({ load }) =>
    sum(load.contents, ([item, count]) =>
      profiles.of(item).poolWeight > load.shape.pool.weight ? count : 0,
    ),
  );
  return sum(unplaced.values(), (count) => count) + fallen / (fallen + 1);
}
