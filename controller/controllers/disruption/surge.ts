// Starts a single replica's replacement before the replica goes. Taking its template hash away releases a pod
// from its ReplicaSet, which makes another, while its Services still send it traffic. The Deployment is untouched.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { controllerOf, hasCondition, isDeleting, keyOf, own } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';
import { patchUnlocked } from '../../operator/writes.js';
import { TEMPLATE_HASH_LABEL } from '../../../policies/model/pods.js';
import { evictPod } from '../termination/actions.js';

/** Takes each pod a step further. Returns the key of one that has yet to hand over, if there is one. */
export async function surge(context: Context, podKeys: readonly string[]): Promise<string | undefined> {
  let waiting: string | undefined;
  for (const pod of podKeys.flatMap((key) => context.state.podAt(key) ?? [])) {
    if (!isDeleting(pod) && !(await handOver(context, pod))) waiting = keyOf(pod);
  }
  return waiting;
}

async function handOver(context: Context, pod: Pod): Promise<boolean> {
  const origin = originOf(pod);
  if (!origin) {
    await relabel(context, pod, { hash: null, replicaSet: controllerOf(pod)?.name ?? null });
    return false;
  }
  const successors = context.state.replicasOf(`Deployment ${pod.metadata.namespace}/${origin.deployment}`);
  const isReplaced = successors.some(
    (successor) => hasCondition(successor, 'Ready') && !isDeleting(successor),
  );
  if (isWanted(context, pod) && !isReplaced) return false;
  return (await evictPod(context, pod, `Node ${pod.spec.nodeName} is being removed`)) === undefined;
}

export function isSurged(pod: Pod): boolean {
  return originOf(pod) !== undefined;
}

/** Gives the pod back to its ReplicaSet, which then removes whichever of the two it has too many. */
export async function undoSurge(context: Context, pod: Pod): Promise<void> {
  if (isWanted(context, pod))
    await relabel(context, pod, { hash: originOf(pod)?.hash ?? null, replicaSet: null });
  else await evictPod(context, pod, 'Its Deployment is gone, or wants no replicas');
}

function relabel(
  context: Context,
  pod: Pod,
  to: Record<'hash' | 'replicaSet', string | null>,
): Promise<unknown> {
  const labels = { [TEMPLATE_HASH_LABEL]: to.hash };
  return patchUnlocked(context, pod, {
    metadata: { labels, annotations: { [ANNOTATION.surged]: to.replicaSet } },
  });
}

function isWanted({ state }: Context, pod: Pod): boolean {
  const deployment = state.deployments.get(originOf(pod)?.deployment ?? '', pod.metadata.namespace);
  return deployment !== undefined && deployment.spec.replicas !== 0;
}

function originOf({ metadata }: Pod): { deployment: string; hash: string } | undefined {
  const replicaSet = own(metadata.annotations, ANNOTATION.surged);
  if (replicaSet === undefined || own(metadata.labels, TEMPLATE_HASH_LABEL) !== undefined) return undefined;
  const cut = replicaSet.lastIndexOf('-');
  return cut > 0 ? { deployment: replicaSet.slice(0, cut), hash: replicaSet.slice(cut + 1) } : undefined;
}
