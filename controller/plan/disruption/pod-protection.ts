// What shields one pod from eviction. The planner and the drain both go by it.
import { MINUTE, parseDuration, SECOND } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { controllerOf, hasCondition, isDeleting, own } from '../../../policies/model/objects.js';
import { isDaemonPod, isFinished, isMirrorPod } from '../../../policies/model/pods.js';
import { DISRUPTED_TAINT, isTolerated } from '../../../policies/model/taints.js';

export const TEMPLATE_HASH_LABEL = 'pod-template-hash';

/** A replica that takes longer than this to start or stop holds up no other, so that a drain ends. */
export const REPLICA_PATIENCE = 5 * MINUTE;
/** How long before a pod is forced out its new node is launched. */
export const TIME_TO_LAUNCH = 3 * MINUTE;
const DEFAULT_GRACE_SECONDS = 30;

/** A pod that tolerates the taint would come straight back, and a static pod cannot be evicted. */
export function isEvictable(pod: Pod): boolean {
  return !isFinished(pod) && !isMirrorPod(pod) && !isTolerated(DISRUPTED_TAINT, pod.spec.tolerations);
}

/** In milliseconds. */
export function gracePeriodOf({ spec }: Pod): number {
  return (spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * SECOND;
}

/** When the drain of a deleted claim ends, whatever still runs on it. `Infinity` if never. */
export function drainDeadline({ metadata, spec }: NodeClaim): number {
  const graceEnds =
    Date.parse(metadata.deletionTimestamp ?? '') + (parseDuration(spec.terminationGracePeriod) ?? Infinity);
  const stamped = Date.parse(own(metadata.annotations, ANNOTATION.terminationTimestamp) ?? '');
  return Math.min(graceEnds || Infinity, stamped || Infinity);
}

/** When the pod's `do-not-disrupt` ends: `Infinity` for `true`, and 0 if it has none that can be read. */
export function pinnedUntil(pod: Pod): number {
  const value = own(pod.metadata.annotations, ANNOTATION.doNotDisrupt);
  if (value === undefined || isFinished(pod) || isDeleting(pod)) return 0;
  if (value === 'true') return Infinity;
  const duration = parseDuration(value);
  if (!duration) return 0;
  return pod.status?.startTime ? Date.parse(pod.status.startTime) + duration : Infinity;
}

/** The Deployment behind a ReplicaSet's pod, whose name is the ReplicaSet's less the template hash. */
export function deploymentNameOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  const suffix = `-${own(pod.metadata.labels, TEMPLATE_HASH_LABEL)}`;
  const isOfDeployment = owner?.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return isOfDeployment ? owner.name.slice(0, -suffix.length) : undefined;
}

/** Names the service that a pod is a replica of, as `Kind namespace/name`. Jobs, node agents and bare pods have none. */
export function workloadOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  if (!owner || owner.kind === 'Job' || isDaemonPod(pod) || isMirrorPod(pod)) return undefined;
  const deployment = deploymentNameOf(pod);
  return `${deployment ? 'Deployment' : owner.kind} ${pod.metadata.namespace}/${deployment ?? owner.name}`;
}

/** Replicas with no PDB move one at a time: a Ready one waits while another is stopping or starting. */
export function waitsForSibling(pod: Pod, replicas: Iterable<Pod>, now: number): boolean {
  if (!hasCondition(pod, 'Ready')) return false;
  for (const replica of replicas) {
    const { creationTimestamp, deletionTimestamp } = replica.metadata;
    const isInTransit = !isFinished(replica) && (isDeleting(replica) || !hasCondition(replica, 'Ready'));
    const since = Date.parse(deletionTimestamp ?? creationTimestamp ?? '');
    if (isInTransit && now - since < REPLICA_PATIENCE) return true;
  }
  return false;
}
