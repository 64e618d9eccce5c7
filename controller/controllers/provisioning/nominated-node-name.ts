// kube-scheduler spreads small pods over new nodes, and then has no room for the large ones. It does try a
// pod's `status.nominatedNodeName` first, and keeps that room for it, so this copies nominations there.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { keyOf, nameOf } from '../../../policies/model/objects.js';
import type { Context, Controller } from '../../operator/context.js';
import { inParallel, onChange, queueFor, reportFailure } from '../../operator/running.js';
import { patchUnlocked } from '../../operator/writes.js';
import { isMadeFor, plannedPods } from '../../plan/node-claims.js';
import { isUnschedulable } from '../../plan/state/waiting.js';

const PATCHES_AT_ONCE = 16;

/** Call it just before the node opens to pods. It is only a hint, so a failure holds nothing up. */
export async function publishNominations(context: Context, nodeClaim: NodeClaim): Promise<void> {
  await inParallel(plannedPods(nodeClaim), PATCHES_AT_ONCE, (pod) => publish(context, pod)).catch(
    (error: unknown) => reportFailure(context, 'steering', error),
  );
}

/** kube-scheduler clears the field each time that it tries a pod too early, so this sets it again. */
export const nominatedNodeNames: Controller = (context) => {
  const reconcile = (pod: string): Promise<void> => publish(context, pod);
  const queue = queueFor(context, { name: 'steering', concurrency: PATCHES_AT_ONCE, reconcile });
  onChange(context, context.state.pods, (pod) => {
    if (pod && lacksNodeName(pod) && context.state.nominations.targetOf(keyOf(pod))) queue.add(keyOf(pod));
  });
  return queue.run(context.signal);
};

function lacksNodeName(pod: Pod): boolean {
  return isUnschedulable(pod) && !pod.status?.nominatedNodeName;
}

async function publish(context: Context, podKey: string): Promise<void> {
  const { state } = context;
  const pod = state.podAt(podKey);
  const nodeClaim = state.nodeClaims.get(state.nominations.targetOf(podKey) ?? '');
  // The planner takes the name of any other node for a sign that kube-scheduler is preempting there.
  const node = nodeClaim && isMadeFor(nodeClaim, podKey) && state.nodeOf(nodeClaim);
  if (!pod || !node || !lacksNodeName(pod)) return;
  await patchUnlocked(context, pod, { status: { nominatedNodeName: nameOf(node) } });
}
