// kube-scheduler spreads small pods over new nodes, and then has no room for the large ones. It does try a
// pod's `status.nominatedNodeName` first, and keeps that room for it, so this tells it the plan.
import { ignoreNotFound } from '../../../kube/index.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { hasCondition, isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';
import { inParallel, onChange, queueFor, reportFailure } from '../../operator/running.js';
import { patch } from '../../operator/writes.js';
import { isMadeFor, plannedPods } from '../../plan/node-claims.js';
import { isUnschedulable } from '../../plan/state/waiting.js';

const PATCHES_AT_ONCE = 16;

/** Steers a claim's pods just before its node opens. It is only a hint, so a failure holds nothing up. */
export async function steerPodsOf(context: Context, claim: NodeClaim): Promise<void> {
  await inParallel(plannedPods(claim), PATCHES_AT_ONCE, (pod) => steer(context, pod)).catch(
    (error: unknown) => reportFailure(context, 'steering', error),
  );
}

/** kube-scheduler clears the field each time that it tries a pod too early, so it is set again. */
export async function steering(context: Context): Promise<void> {
  const reconcile = (pod: string): Promise<undefined> => steer(context, pod);
  const queue = queueFor(context, { name: 'steering', concurrency: PATCHES_AT_ONCE, reconcile });
  onChange(context, context.state.pods, (pod) => {
    if (pod && isAdrift(pod) && context.state.nominations.targetOf(keyOf(pod))) queue.add(keyOf(pod));
  });
  await queue.run(context.signal);
}

function isAdrift(pod: Pod): boolean {
  return isUnschedulable(pod) && !pod.status?.nominatedNodeName;
}

async function steer(context: Context, key: string): Promise<undefined> {
  const { state } = context;
  const pod = state.podAt(key);
  const claim = state.nodeClaims.get(state.nominations.targetOf(key) ?? '');
  const node = claim && state.nodeOf(claim);
  if (!pod || !node || !isAdrift(pod) || isDeleting(claim) || !isMadeFor(claim, key)) return;
  // A pod that an open node has turned away is left to kube-scheduler and the next plan.
  if (hasCondition(claim, 'Initialized') && !state.nominations.isNominated(nameOf(claim))) return;
  await patch(context, pod, { status: { nominatedNodeName: nameOf(node) } }).catch(ignoreNotFound);
}
