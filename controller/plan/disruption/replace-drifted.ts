import { parseDuration } from '../../../policies/model/duration.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import { sum } from '../collections.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { StateNode } from '../state/state-node.js';
import { emptyNodes } from '../static-pools.js';
import { supplyOf } from '../supply/supply.js';
import type { Work } from '../work.js';
import { driftOf } from './drift.js';
import { whyPoolCannotLaunch } from './forceful.js';
import { driftBlocker, podsToSurge, timeOf } from './node-blockers.js';
import { gracePeriodOf, pinnedUntil, TIME_TO_LAUNCH } from './pod-protection.js';
import type { Round } from './round.js';
import { tryWithout } from './trial.js';
import type { Blocker, Candidate } from './types.js';

export type DriftedNodes = ReadonlyMap<Candidate, string>;

/** Objects to any plan, so that its trial leaves the cluster as it was. */
const ONLY_ASKING: Blocker = { code: 'NoSaving', message: '' };

/** Each with why it drifted. */
export function findDrifted({ candidates, snapshot }: Round): DriftedNodes {
  const drifted = new Map<Candidate, string>();
  for (const candidate of candidates) {
    const drift = driftOf(candidate.claim, candidate.pool, snapshot);
    if (drift) drifted.set(candidate, drift.message);
  }
  return drifted;
}

/** Empty nodes first, so that no pod moves onto one, then the oldest. Each is a move of its own. */
export function* replaceDrifted(round: Round, drifted: DriftedNodes): Work<void> {
  const stale = new Set([...drifted.keys()].map(({ host }) => host));
  const rank = ({ pods, claim }: Candidate): number =>
    pods.length > 0 ? timeOf(claim.metadata.creationTimestamp) : -1;
  const queue = [...drifted]
    .filter(([candidate]) => round.isOpen(candidate))
    .sort(([a], [b]) => rank(a) - rank(b));
  for (const [candidate, why] of queue) {
    const outcome =
      driftBlocker(round, candidate) ??
      round.allowance.blocker([candidate], 'Drifted') ??
      (yield* replacementsFor(round, candidate, stale));
    if (Array.isArray(outcome)) {
      round.move([candidate], {
        reason: 'Drifted',
        launches: outcome,
        surge: podsToSurge(round, candidate),
        savingPerHour: candidate.price - sum(outcome, (launch) => launch.pricePerHour),
        message: why,
      });
    } else {
      round.hold(candidate, outcome, why);
    }
    yield;
  }
}

function* replacementsFor(
  round: Round,
  candidate: Candidate,
  stale: ReadonlySet<StateNode>,
): Work<PlannedNodeClaim[] | Blocker> {
  if (isStaticPool(candidate.pool)) return staticReplacement(round, candidate);
  const moving = { ...candidate, pods: candidate.pods.filter((pod) => !staysLong(pod, candidate)) };
  if (moving.pods.length < candidate.pods.length) {
    // Those that stay must have somewhere to go as well, though nothing is launched for them yet.
    const { blocker, plan } = yield* tryWithout(round, [candidate], { objects: () => ONLY_ASKING });
    if (blocker && blocker !== ONLY_ASKING) return limitBlocker(plan) ?? blocker;
  }
  // Pods go to another drifted node only as a last resort, since they would have to move again.
  let trial = yield* tryWithout(round, [moving], { avoids: stale });
  if (trial.blocker && !whyPoolCannotLaunch(round, candidate)) trial = yield* tryWithout(round, [moving]);
  return limitBlocker(trial.plan) ?? trial.blocker ?? trial.plan.launches;
}

/** As in Karpenter, a limit is never passed, not even for the time that both nodes run. */
function limitBlocker({ unschedulable: [homeless] }: ProvisionPlan): Blocker | undefined {
  return homeless?.code === 'LimitReached' ? atLimit(homeless.reason) : undefined;
}

function atLimit(why: string): Blocker {
  return {
    code: 'LimitReached',
    message: `its replacement must launch before it goes, and a limit leaves no room: ${why}`,
  };
}

/** A node launched now for this pod would sit idle. Provisioning launches one as the grace period ends. */
function staysLong(pod: Pod, { claim }: Candidate): boolean {
  const forcedIn = (parseDuration(claim.spec.terminationGracePeriod) ?? 0) - gracePeriodOf(pod);
  return pinnedUntil(pod) === Infinity && forcedIn > TIME_TO_LAUNCH;
}

function staticReplacement(round: Round, candidate: Candidate): PlannedNodeClaim[] | Blocker {
  const { cluster } = round;
  const usable = supplyOf(cluster).templates.get(candidate.pool);
  const earlier = round.launchesIn(candidate.ref.nodePool);
  // Asking for the earlier replacements again counts them against the pool's limits.
  const launch =
    typeof usable === 'object'
      ? emptyNodes(cluster, usable, earlier + 1, { replacing: candidate.host })[earlier]
      : undefined;
  if (launch) {
    cluster.remove(candidate.host);
    return [launch];
  }
  const why = whyPoolCannotLaunch(round, candidate);
  return why ? { code: 'NoReplacement', message: why } : atLimit('its pool can launch no further node');
}
