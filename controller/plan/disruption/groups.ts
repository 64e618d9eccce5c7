// Which nodes to try repacking together.
import { memoize } from '../../../policies/model/memo.js';
import { groupBy } from '../collections.js';
import type { Round } from './round.js';
import { loadOf } from './settled.js';
import type { Candidate } from './types.js';

/** A larger move saves little more, and any one failure undoes all of it. */
const LARGEST_GROUP = 8;

const workPerDollar = memoize(({ pods, price }: Candidate): number =>
  price > 0 ? loadOf(pods) / price : Number.MAX_VALUE,
);

/**
 * Runs of nodes, the worst value first: within each pool, then across pools. It is lazy, and leaves out
 * the nodes that earlier groups have settled. Each node is in a bounded number of groups.
 */
export function* groupsToRepack(
  round: Round,
  candidates: readonly Candidate[],
): Generator<Candidate[], void, void> {
  const sorted = candidates.toSorted((a, b) => workPerDollar(a) - workPerDollar(b));
  const pools = [...groupBy(sorted, ({ pool }) => pool).values()];
  for (const nodes of pools.length > 1 ? [...pools, sorted] : pools) {
    for (let size = LARGEST_GROUP; size >= 2; size /= 2) yield* runsOf(round, nodes, size);
  }
}

function* runsOf(
  round: Round,
  nodes: readonly Candidate[],
  size: number,
): Generator<Candidate[], void, void> {
  let run: Candidate[] = [];
  for (const node of nodes) {
    const most = Math.min(size, round.allowance.left(node.pool, 'Underutilized'));
    // A smaller size will try what the budget cuts down to it.
    if (!round.isFree(node) || most === 0 || (size > 2 && most <= size / 2)) continue;
    run.push(node);
    if (run.length < Math.max(most, 2)) continue;
    yield run;
    run = [];
  }
  if (run.length > size / 2) yield run;
}
