// Starts a single replica's replacement before the replica goes. Taking its template hash away releases a pod
// from its ReplicaSet, which makes another, while its Services still send it traffic. The Deployment is untouched.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { controllerOf, hasCondition, isDeleting, keyOf, own } from '../../../policies/model/objects.js';
import { deploymentNameOf, pinnedUntil, TEMPLATE_HASH_LABEL } from '../../plan/disruption/pod-protection.js';
import { find, type Snapshot } from '../../plan/state/snapshot.js';
import type { Stage } from './stage.js';

const { surged: SURGED } = ANNOTATION;

/** Gives a pod that has yet to hand over, if there is one. */
export async function surge(
  stage: Stage,
  snapshot: Snapshot,
  keys: readonly string[],
): Promise<string | undefined> {
  let waiting: string | undefined;
  for (const pod of keys.flatMap((key) => find(snapshot.pods, key) ?? [])) {
    if (!isDeleting(pod) && !(await handOver(stage, snapshot, pod))) waiting = keyOf(pod);
  }
  return waiting;
}

async function handOver(stage: Stage, snapshot: Snapshot, pod: Pod): Promise<boolean> {
  const origin = originOf(pod);
  if (!origin) {
    const annotations = { [SURGED]: controllerOf(pod)?.name ?? null };
    await stage.relabelPod(pod, { labels: { [TEMPLATE_HASH_LABEL]: null }, annotations });
    return false;
  }
  const isSuccessor = (other: Pod): boolean =>
    other.metadata.namespace === pod.metadata.namespace &&
    deploymentNameOf(other) === origin.deployment &&
    hasCondition(other, 'Ready') &&
    !isDeleting(other);
  if (pinnedUntil(pod) > snapshot.now) return false;
  return (!isWanted(stage, pod) || snapshot.pods.some(isSuccessor)) && stage.evict(pod);
}

export function isSurged(pod: Pod): boolean {
  return originOf(pod) !== undefined;
}

/** Gives the pod back to its ReplicaSet, which then removes whichever of the two it has too many. */
export async function unsurge(stage: Stage, pod: Pod): Promise<void> {
  const labels = { [TEMPLATE_HASH_LABEL]: originOf(pod)?.hash ?? null };
  if (isWanted(stage, pod)) await stage.relabelPod(pod, { labels, annotations: { [SURGED]: null } });
  else await stage.evict(pod);
}

function isWanted(stage: Stage, pod: Pod): boolean {
  const deployment = find(stage.deployments(), `${pod.metadata.namespace}/${originOf(pod)?.deployment}`);
  return deployment !== undefined && deployment.spec.replicas !== 0;
}

function originOf({ metadata }: Pod): { deployment: string; hash: string } | undefined {
  const replicaSet = own(metadata.annotations, SURGED);
  if (replicaSet === undefined || own(metadata.labels, TEMPLATE_HASH_LABEL) !== undefined) return undefined;
  const cut = replicaSet.lastIndexOf('-');
  return cut > 0 ? { deployment: replicaSet.slice(0, cut), hash: replicaSet.slice(cut + 1) } : undefined;
}
