// Which pods a drain waits for, and which it must act on now.
import { SECOND } from '../../../policies/model/duration.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isCritical, isDaemonPod } from '../../../policies/model/pods.js';
import { gracePeriodOf, isEvictable } from '../../plan/disruption/pod-protection.js';

export function isDrainable(pod: Pod, now: number, stuckAfter: number): boolean {
  return isEvictable(pod) && !(now > Date.parse(pod.metadata.deletionTimestamp ?? '') + stuckAfter);
}

/** The first that has any pods, of: ordinary, daemon, critical, critical daemon. */
export function currentWave(pods: readonly Pod[]): Pod[] {
  const waveOf = (pod: Pod): number => Number(isDaemonPod(pod)) + 2 * Number(isCritical(pod.spec));
  const first = Math.min(...pods.map(waveOf));
  return pods.filter((pod) => waveOf(pod) === first);
}

/** Whether a pod must be deleted now to get its own grace period before the node's deadline. */
export function isDue(pod: Pod, now: number, deadline: number): boolean {
  const { deletionTimestamp } = pod.metadata;
  // A deletion time is rounded to the second, and a shorter grace period than one is a forced deletion.
  if (deletionTimestamp) return Date.parse(deletionTimestamp) > Math.max(deadline, now) + 2 * SECOND;
  return now >= deadline - gracePeriodOf(pod);
}

export function graceSeconds(now: number, deadline: number): number {
  return Math.max(1, Math.ceil((deadline - now) / SECOND));
}
