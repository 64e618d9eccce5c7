// Why consolidation ends. kube-scheduler may not follow a tight plan: a pod is left over, a node is launched
// for it, and the same saving seems to be there again. So a node that consolidation brought about is settled
// until it loses load. A move either removes a node that is not settled, of which steady demand makes no more,
// or it cannot go wrong and lowers the price.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { own } from '../../../policies/model/objects.js';
import { podSize } from '../../../policies/model/pods.js';
import { amountOf, GiB } from '../../../policies/model/resources.js';
import { sum } from '../collections.js';
import type { ProvisionPlan } from '../provision-plan.js';
import { find } from '../state/snapshot.js';
import type { Ledger, Outcome } from './ledger.js';
import type { Round } from './round.js';
import type { Blocker, Candidate } from './types.js';

/** About what a cloud charges for a GiB, in millicores. */
const GIB_IN_MILLICORES = 1000 / 9;
const SETTLED_SHARE = 0.9;

export const SETTLED: Blocker = {
  code: 'Settled',
  message:
    'consolidation brought it about and it has kept its load, so it waits for a move that cannot go wrong',
};

/** CPU and memory requests as one figure, in millicores. */
export function loadOf(pods: readonly Pod[]): number {
  const sizes = pods.map(({ spec }) => podSize(spec));
  return Math.round(
    sum(sizes, (size) => amountOf(size, 'cpu') + (amountOf(size, 'memory') / GiB) * GIB_IN_MILLICORES),
  );
}

/** Only a claim that consolidation brought about has one. */
export function peakLoadOf({ metadata }: NodeClaim): number | undefined {
  const peak = Number(own(metadata.annotations, ANNOTATION.peakLoad));
  return Number.isFinite(peak) ? peak : undefined;
}

export const isSettled = memoize(({ claim, pods }: Candidate): boolean => {
  const peak = peakLoadOf(claim);
  return peak !== undefined && loadOf(pods) >= peak * SETTLED_SHARE;
});

export function consolidationsIn({ history }: Ledger): Outcome[] {
  return history.filter(({ reason, failed }) => reason === 'Underutilized' && !failed);
}

/** The pods of another move could take the room that a sure move counts on. */
export function isConsolidating({ ledger, snapshot }: Round): boolean {
  return (
    ledger.moves.some(({ reason }) => reason === 'Underutilized') ||
    consolidationsIn(ledger).some(({ nodeClaim }) => find(snapshot.nodeClaims, nodeClaim))
  );
}

/** Whether every pod finds room in whatever order they are bound: one node holds them all, or they are alike. */
export function isSure(candidates: readonly Candidate[], { launches, placements }: ProvisionPlan): boolean {
  const targets = launches.length + new Set(placements.map(({ target }) => target)).size;
  const sizes = candidates.flatMap(({ pods }) => pods.map(({ spec }) => JSON.stringify(podSize(spec))));
  return targets === 1 || new Set(sizes).size === 1;
}
