// Whether a move that was begun may go on.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { allowedNodeDisruptions } from '../../../policies/model/node-budgets.js';
import { keyOf } from '../../../policies/model/objects.js';
import { find, type Snapshot } from '../state/snapshot.js';
import { needsNewHome } from '../state/waiting.js';
import type { MoveRecord } from './ledger.js';
import { annotationBlocker } from './node-blockers.js';
import { pinBlocker, PodBlockers } from './pod-blockers.js';

/** A node of a move, as it is now. */
export interface Leaving {
  claim: NodeClaim;
  node: Node;
  pods: Pod[];
}

const blockersIn = memoize((snapshot: Snapshot) => new PodBlockers(snapshot));

/** Tells a pod from a later one of the same name, in few bytes. */
export function podMark(pod: Pod): string {
  return pod.metadata.uid?.slice(-8) ?? keyOf(pod);
}

export function whyStop(snapshot: Snapshot, move: MoveRecord, leaving: Leaving): string | undefined {
  const { claim, node } = leaving;
  const pods = leaving.pods.filter(needsNewHome);
  const planned = new Set(move.pods);
  const late = pods.find((pod) => !planned.has(podMark(pod)));
  if (late) return `pod ${keyOf(late)} arrived after the decision`;

  const blockers = blockersIn(snapshot);
  const podsHaveASay = move.reason !== 'Drifted' || !claim.spec.terminationGracePeriod;
  const ofPods = pinBlocker(leaving.pods, snapshot.now) ?? blockers.budget(leaving.pods, { lasting: true });
  const blocker =
    annotationBlocker([node, claim]) ?? (podsHaveASay ? ofPods : undefined) ?? blockers.admission(pods);
  return blocker?.message ?? whyPoolForbids(snapshot, move, claim);
}

/** Setting a budget of 0 is how an operator stops everything, so it also stops what has begun. */
function whyPoolForbids(snapshot: Snapshot, { reason }: MoveRecord, claim: NodeClaim): string | undefined {
  const { now, nodePools, guardrails } = snapshot;
  const pool = find(nodePools, claim.metadata.labels?.[LABEL.nodePool] ?? '');
  if (!pool) return undefined;
  if (allowedNodeDisruptions(pool, reason, 1, now).allowed === 0)
    return "its pool's budget now allows no disruption";
  const quiet = guardrails.pace(pool).find((pace) => pace.quietAt?.(now, reason));
  return quiet && `the quiet hours of rule ${quiet.rule} have begun`;
}
