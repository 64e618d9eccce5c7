// Whether a consolidation saves enough to be worth its evictions.
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { nameOf, own } from '../../../policies/model/objects.js';
import { formatDollars, quote } from '../../../policies/model/wording.js';
import { groupBy, sum } from '../collections.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { Round } from './round.js';
import { isSure } from './settled.js';
import type { Blocker, Candidate } from './types.js';

const DEFAULT_MIN_PERCENT = 5;
/** kube-scheduler leaves pods over from most tight plans, and a node for those eats up a thin saving. */
const TIGHT_PERCENT = { onNewNodes: 15, withOtherNodes: 40 };
const LEAST_BALANCED_SCORE = 0.5;
const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

export function priceOf(candidates: readonly Candidate[]): number {
  return sum(candidates, ({ price }) => price);
}

export function savingOf(candidates: readonly Candidate[], launches: readonly PlannedNodeClaim[]): number {
  return priceOf(candidates) - sum(launches, ({ pricePerHour }) => pricePerHour);
}

/** The least that replacing these nodes must save, in dollars an hour. */
export function leastSaving({ snapshot }: Round, candidates: readonly Candidate[]): number {
  return sum(candidates, (candidate) => {
    const paces = snapshot.guardrails.pace(candidate.pool);
    const percents = paces.flatMap(({ minSavingPercent }) => minSavingPercent ?? []);
    const percent = percents.length > 0 ? Math.max(...percents) : DEFAULT_MIN_PERCENT;
    const dollars = paces.map(({ minSaving = 0 }) => minSaving);
    return Math.max((candidate.price * percent) / 100, ...dollars);
  });
}

function marginFor(candidates: readonly Candidate[], plan: ProvisionPlan): number {
  if (isSure(candidates, plan)) return 0;
  const percent = plan.placements.length > 0 ? TIGHT_PERCENT.withOtherNodes : TIGHT_PERCENT.onNewNodes;
  return (priceOf(candidates) * percent) / 100;
}

export function worthBlocker(
  round: Round,
  candidates: readonly Candidate[],
  plan: ProvisionPlan,
): Blocker | undefined {
  const saving = savingOf(candidates, plan.launches);
  const least = Math.max(leastSaving(round, candidates), marginFor(candidates, plan));
  if (saving < least) {
    const message = `it would save ${formatDollars(saving)} an hour, less than the minimum of ${formatDollars(least)}`;
    return { code: 'MinSaving', message };
  }
  for (const [pool, own] of groupBy(candidates, (candidate) => candidate.pool)) {
    if (pool.spec.disruption?.consolidationPolicy !== 'Balanced') continue;
    const score = balancedScore(round, pool, own, (saving * priceOf(own)) / priceOf(candidates));
    const message = `NodePool ${quote(nameOf(pool))} is Balanced, and the move scores ${score.toFixed(2)}, below ${LEAST_BALANCED_SCORE}`;
    if (score < LEAST_BALANCED_SCORE) return { code: 'NotBalanced', message };
  }
  return undefined;
}

const poolTotals = memoize(({ candidates }: Round) => {
  const pools = [...groupBy(candidates, ({ pool }) => pool)];
  return new Map(pools.map(([pool, all]) => [pool, { price: priceOf(all), upset: sum(all, upsetOf) }]));
});

/** The move's share of the pool's price, over its share of the disruption that the pool could suffer. */
function balancedScore(
  round: Round,
  pool: NodePool,
  candidates: readonly Candidate[],
  saving: number,
): number {
  const { price = 0, upset = 0 } = poolTotals(round).get(pool) ?? {};
  return saving / price / (sum(candidates, upsetOf) / upset);
}

/** How much draining a node disturbs: one for the node, and about one for each pod. */
export const upsetOf = memoize(({ pods }: Candidate): number => 1 + sum(pods, evictionCost));

function evictionCost({ metadata, spec }: Pod): number {
  const deletionCost = Number(own(metadata.annotations, DELETION_COST)) || 0;
  return Math.min(Math.max(1 + deletionCost / 2 ** 27 + (spec.priority ?? 0) / 2 ** 25, 0), 10);
}
