// Which pods a plan must find room for.
import { parseDuration } from '../../../policies/model/duration.js';
import type { Pod, PodDisruptionBudget } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { conditionOf, controllerOf, isDeleting } from '../../../policies/model/objects.js';
import { isDaemonPod, isFinished, isMirrorPod } from '../../../policies/model/pods.js';
import { selects } from '../../../policies/model/selector.js';
import { groupBy } from '../collections.js';
import type { Cluster } from './cluster.js';
import type { Host } from './host.js';
import { isBeingDeleted } from './read.js';

/** kube-scheduler has tried the pod, and found it no node. */
export function isUnschedulable(pod: Pod): boolean {
  if (pod.spec.nodeName || conditionOf(pod, 'PodScheduled')?.reason !== 'Unschedulable') return false;
  return !isDeleting(pod) && !isFinished(pod) && !isDaemonPod(pod) && !isMirrorPod(pod);
}

/** Whether a pod will need room elsewhere when its node goes. */
export function needsNewHome(pod: Pod): boolean {
  if (isFinished(pod) || isDaemonPod(pod) || isMirrorPod(pod)) return false;
  // Any other controller has already replaced a pod that is being deleted.
  return !isDeleting(pod) || controllerOf(pod)?.kind === 'StatefulSet';
}

/** Whether `karpenter.sh/do-not-disrupt` protects the pod now. A duration runs from the pod's start. */
export function isProtected(pod: Pod, now: number): boolean {
  const value = pod.metadata.annotations?.[ANNOTATION.doNotDisrupt];
  if (value === undefined || isDeleting(pod)) return false;
  if (value === 'true') return true;
  const duration = parseDuration(value);
  const started = pod.status?.startTime ? Date.parse(pod.status.startTime) : now;
  return duration !== undefined && now < started + duration;
}

/** A budget that allows nothing though all its pods are healthy will not give way by waiting. */
function isImmovable({ status }: PodDisruptionBudget): boolean {
  return status?.disruptionsAllowed === 0 && (status.currentHealthy ?? 0) >= (status.expectedPods ?? 0);
}

export interface Displaced {
  /** On nodes that are being drained, and free to move. */
  evicted: Pod[];
  /** On nodes whose removal is only prepared. Whatever prepares it launches their replacements. */
  announced: Pod[];
}

/** Nothing is launched for a pod that cannot move yet, or that nothing would make again. */
export function displacedPods({ hosts, snapshot }: Cluster): Displaced {
  const leaving = hosts.filter((host) => host.isGone && host.claim);
  const budgets = groupBy(leaving.length > 0 ? snapshot.budgets : [], ({ metadata }) => metadata.namespace);
  const willMove = (pod: Pod): boolean => {
    if (!controllerOf(pod) || isProtected(pod, snapshot.now)) return false;
    const covering = budgets.get(pod.metadata.namespace)?.filter(({ spec }) => selects(spec?.selector, pod.metadata.labels));
    return isDeleting(pod) || !covering || (covering.length < 2 && !covering.some(isImmovable));
  };
  const podsOn = (some: Host[]): Pod[] => some.flatMap((host) => host.pods.filter(needsNewHome));
  return {
    evicted: podsOn(leaving.filter(isBeingDeleted)).filter(willMove),
    announced: podsOn(leaving.filter((host) => !isBeingDeleted(host))),
  };
}
