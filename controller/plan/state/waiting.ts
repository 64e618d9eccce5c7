// Which pods a plan must find room for.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { conditionOf, controllerOf } from '../../../policies/model/objects.js';
import { isDaemonPod, isMirrorPod } from '../../../policies/model/pods.js';
import type { Cluster } from './cluster.js';
import {
  drainDeadline,
  evictionBlockerIn,
  gracePeriodOf,
  isActive,
  isReschedulable,
  TIME_TO_LAUNCH,
} from './eviction.js';
import { isManagedIn } from './snapshot.js';
import { isBeingDeleted } from './state-node.js';

/** kube-scheduler has tried the pod, and found it no node. */
export function isUnschedulable(pod: Pod): boolean {
  if (pod.spec.nodeName || conditionOf(pod, 'PodScheduled')?.reason !== 'Unschedulable') return false;
  return isActive(pod) && !isDaemonPod(pod) && !isMirrorPod(pod);
}

export interface DisplacedPods {
  /** Pods of nodes that are being drained. A pod that cannot move, or that nothing makes again, is left out. */
  evicted: Pod[];
  /** Pods of nodes that are only tainted so far. The command that tainted them launches their replacements. */
  announced: Pod[];
}

export function displacedPods({ nodes, snapshot }: Cluster): DisplacedPods {
  const displaced: DisplacedPods = { evicted: [], announced: [] };
  for (const stateNode of nodes) {
    const { isGone, nodeClaim, pods } = stateNode;
    if (!isGone || !nodeClaim || !isManagedIn(snapshot, nodeClaim.spec.nodeClassRef)) continue;
    const willMove = (pod: Pod): boolean =>
      isSoonForcedOut(pod, nodeClaim, snapshot.now) || !evictionBlockerIn(snapshot)(pod)?.isLasting;
    for (const pod of pods.filter(isReschedulable)) {
      if (!isBeingDeleted(stateNode)) displaced.announced.push(pod);
      else if (controllerOf(pod) && willMove(pod)) displaced.evicted.push(pod);
    }
  }
  return displaced;
}

/** Drift and repair give a protected pod a new node before the drain's deadline. Expiry does not. */
function isSoonForcedOut(pod: Pod, nodeClaim: NodeClaim, now: number): boolean {
  const { annotations = {} } = nodeClaim.metadata;
  // The cloud is about to take the instance, whatever protects the pod.
  if (ANNOTATION.urgent in annotations) return true;
  const getsNewNode =
    annotations[ANNOTATION.disruptionReason] === 'Drifted' || ANNOTATION.terminationTimestamp in annotations;
  return getsNewNode && drainDeadline(nodeClaim) - gracePeriodOf(pod) - now < TIME_TO_LAUNCH;
}
