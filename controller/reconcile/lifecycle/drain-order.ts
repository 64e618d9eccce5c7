// Which pods a drain waits for, and which it must act on now.
import { SECOND } from '../../../policies/model/duration.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isCritical, isDaemonPod, isFinished, isMirrorPod } from '../../../policies/model/pods.js';
import { DISRUPTED_TAINT, isTolerated } from '../../../policies/model/taints.js';

const DEFAULT_GRACE_SECONDS = 30;

/** A pod that tolerates the taint would come straight back, and a static pod cannot be evicted. */
export function isDrainable(pod: Pod, now: number, stuckAfter: number): boolean {
  if (isFinished(pod) || isMirrorPod(pod) || isTolerated(DISRUPTED_TAINT, pod.spec.tolerations)) return false;
  return !(now > Date.parse(pod.metadata.deletionTimestamp ?? '') + stuckAfter);
}

/** The first that has any pods, of: ordinary, daemon, critical, critical daemon. */
export function currentWave(pods: readonly Pod[]): Pod[] {
  const waveOf = (pod: Pod): number => Number(isDaemonPod(pod)) + 2 * Number(isCritical(pod.spec));
  const first = Math.min(...pods.map(waveOf));
  return pods.filter((pod) => waveOf(pod) === first);
}

/** Whether a pod must be deleted now to get its own grace period before the node's deadline. */
export function isDue({ metadata, spec }: Pod, now: number, deadline: number): boolean {
  // A deletion time is rounded to the second, and a shorter grace period than one is a forced deletion.
  if (metadata.deletionTimestamp)
    return Date.parse(metadata.deletionTimestamp) > Math.max(deadline, now) + 2 * SECOND;
  return now >= deadline - (spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * SECOND;
}

export function graceSeconds(now: number, deadline: number): number {
  return Math.max(1, Math.ceil((deadline - now) / SECOND));
}
