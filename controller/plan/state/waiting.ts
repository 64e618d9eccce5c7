// Which pods a plan must find room for.
import type { Pod, PodDisruptionBudget } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { conditionOf, controllerOf, isDeleting } from '../../../policies/model/objects.js';
import { isDaemonPod, isFinished, isMirrorPod } from '../../../policies/model/pods.js';
import { SelectorIndex } from '../../../policies/model/selector.js';
import { providerOf } from '../../../policies/providers/index.js';
import { getOrAdd, groupBy } from '../collections.js';
import { drainDeadline, gracePeriodOf, pinnedUntil, TIME_TO_LAUNCH } from '../disruption/pod-protection.js';
import type { Cluster } from './cluster.js';
import { isBeingDeleted, type StateNode } from './state-node.js';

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

/** A budget that allows nothing though all its pods are healthy will not give way by waiting. */
function isImmovable({ status }: PodDisruptionBudget): boolean {
  return status?.disruptionsAllowed === 0 && (status.currentHealthy ?? 0) >= (status.expectedPods ?? 0);
}

/** A voluntary move owes a protected pod a new node before its drain forces it out. Expiry does not. */
function isSoonForced(pod: Pod, { nodeClaim: claim }: StateNode, now: number): boolean {
  const annotations = claim?.metadata.annotations ?? {};
  // Its instance is about to be taken, whatever protects the pod.
  if (ANNOTATION.urgent in annotations) return true;
  const isOwed =
    annotations[ANNOTATION.disruptionReason] === 'Drifted' || ANNOTATION.terminationTimestamp in annotations;
  return claim !== undefined && isOwed && drainDeadline(claim) - gracePeriodOf(pod) - now < TIME_TO_LAUNCH;
}

export interface Displaced {
  /** On nodes that are being drained, and free to move. */
  evicted: Pod[];
  /** On nodes whose removal is only prepared. Whatever prepares it launches their replacements. */
  announced: Pod[];
}

/** Nothing is launched for a pod that cannot move yet, or that nothing would make again, or that another provider moves. */
export function displacedPods({ nodes: hosts, snapshot }: Cluster): Displaced {
  const leaving = hosts.filter(
    ({ isGone, nodeClaim: claim }) => isGone && claim && providerOf(claim.spec.nodeClassRef),
  );
  const budgets = groupBy(leaving.length > 0 ? snapshot.pdbs : [], ({ metadata }) => metadata.namespace);
  const indexes = new Map<string | undefined, SelectorIndex<PodDisruptionBudget>>();
  const willMove = (pod: Pod, host: StateNode): boolean => {
    if (!controllerOf(pod)) return false;
    if (isSoonForced(pod, host, snapshot.now)) return true;
    if (pinnedUntil(pod) > snapshot.now) return false;
    const { namespace, labels } = pod.metadata;
    const covering = getOrAdd(
      indexes,
      namespace,
      () => new SelectorIndex(budgets.get(namespace) ?? [], ({ spec }) => spec?.selector),
    ).selecting(labels);
    return isDeleting(pod) || (covering.length < 2 && !covering.some(isImmovable));
  };
  const podsOn = (host: StateNode): Pod[] => host.pods.filter(needsNewHome);
  return {
    evicted: leaving
      .filter(isBeingDeleted)
      .flatMap((host) => podsOn(host).filter((pod) => willMove(pod, host))),
    announced: leaving.filter((host) => !isBeingDeleted(host)).flatMap(podsOn),
  };
}
