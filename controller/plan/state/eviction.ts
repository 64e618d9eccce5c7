// Whether a pod may be evicted now. Provisioning, disruption and the drain all ask here.
import { allowedDisruptions, blocksAtAnySize } from '../../../policies/model/pdbs.js';
import { MINUTE, parseDuration, SECOND } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod, PodDisruptionBudget } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import {
  controllerOf,
  hasCondition,
  isDeleting,
  keyOf,
  nameOf,
  own,
} from '../../../policies/model/objects.js';
import { isDaemonPod, isFinished, isMirrorPod } from '../../../policies/model/pods.js';
import { SelectorIndex } from '../../../policies/model/selector.js';
import { DISRUPTED_TAINT, isTolerated } from '../../../policies/model/taints.js';
import { listSome, quote } from '../../../policies/model/wording.js';
import { groupBy } from '../../../policies/model/collections.js';
import type { Snapshot } from './snapshot.js';

/** A protected pod gets its new node this long before the drain's deadline forces it out. */
export const TIME_TO_LAUNCH = 3 * MINUTE;
const DEFAULT_GRACE_SECONDS = 30;

export interface EvictionBlocker {
  code: 'DoNotDisrupt' | 'SeveralBudgets' | 'PodDisruptionBudget';
  message: string;
  /** False for a PDB that is only used up until other replicas are Ready again. A drain can wait that out. */
  isLasting: boolean;
}

/** Why the pod may not be evicted now. `pdbs` are those that select it. */
export function evictionBlocker(
  pod: Pod,
  pdbs: readonly PodDisruptionBudget[],
  now: number,
): EvictionBlocker | undefined {
  if (doNotDisruptUntil(pod) > now) {
    const end = new Date(doNotDisruptUntil(pod));
    const until = Number.isNaN(end.getTime()) ? '' : ` until ${end.toISOString()}`;
    const message = `pod ${keyOf(pod)} has ${ANNOTATION.doNotDisrupt}${until}`;
    return { code: 'DoNotDisrupt', message, isLasting: true };
  }
  const [pdb] = pdbs;
  // The Eviction API asks no PDB about a pod that has not started, or is already stopping.
  if (!pdb || pod.status?.phase === 'Pending' || isDeleting(pod)) return undefined;
  if (!isEvictable(pod) && !isReschedulable(pod)) return undefined;
  if (pdbs.length > 1) {
    const names = listSome(pdbs.map(nameOf).sort().map(quote));
    const message = `pod ${keyOf(pod)} is under PodDisruptionBudgets ${names}, and cannot be evicted under more than one`;
    return { code: 'SeveralBudgets', message, isLasting: true };
  }
  if (allowsEviction(pdb, pod)) return undefined;
  const message = `PodDisruptionBudget ${quote(nameOf(pdb))} allows no eviction of pod ${keyOf(pod)}`;
  return { code: 'PodDisruptionBudget', message, isLasting: needsEveryPod(pdb) };
}

function allowsEviction({ spec, status }: PodDisruptionBudget, pod: Pod): boolean {
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  if (disruptionsAllowed > 0) return true;
  if (hasCondition(pod, 'Ready')) return false;
  const isMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return isMet || spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow';
}

/** The spec is asked first, because the status lags behind the pods. */
function needsEveryPod(pdb: PodDisruptionBudget): boolean {
  const { expectedPods = 0, desiredHealthy = 0, conditions = [] } = pdb.status ?? {};
  const isBroken = conditions.some(({ reason }) => reason === 'SyncFailed');
  return blocksAtAnySize(pdb) || isBroken || (expectedPods > 0 && desiredHealthy >= expectedPods);
}

/** Returns a function that finds the PDBs which select a pod. */
export const pdbsAmong = memoize((pdbs: Snapshot['pdbs']) => {
  const indexes = new Map<string | undefined, SelectorIndex<PodDisruptionBudget>>();
  for (const [namespace, inNamespace] of groupBy(pdbs, ({ metadata }) => metadata.namespace))
    indexes.set(namespace, new SelectorIndex(inNamespace, ({ spec }) => spec?.selector));
  return ({ metadata }: Pod): PodDisruptionBudget[] =>
    indexes.get(metadata.namespace)?.selecting(metadata.labels) ?? [];
});

/** Returns `evictionBlocker` for the pods of one snapshot. */
export const evictionBlockerIn = memoize(({ pdbs, pods, now }: Snapshot) => {
  const pdbsOf = pdbsAmong(pdbs);
  let selected: Map<PodDisruptionBudget | undefined, Pod[]> | undefined;
  // A PDB that was read from a file has no status, so its pods are counted here.
  const withStatus = memoize((pdb: PodDisruptionBudget): PodDisruptionBudget => {
    if (pdb.status?.disruptionsAllowed !== undefined) return pdb;
    selected ??= groupBy(pods.filter(isActive), (pod) => pdbsOf(pod)[0]);
    const expected = selected.get(pdb) ?? [];
    const healthy = expected.filter((pod) => hasCondition(pod, 'Ready'));
    return {
      ...pdb,
      status: { disruptionsAllowed: allowedDisruptions(pdb, expected.length, healthy.length) },
    };
  });
  return (pod: Pod) => evictionBlocker(pod, pdbsOf(pod).map(withStatus), now);
});

/** When the pod's `do-not-disrupt` ends: `Infinity` for `true`, and 0 if it has none that can be read. */
export function doNotDisruptUntil(pod: Pod): number {
  const value = own(pod.metadata.annotations, ANNOTATION.doNotDisrupt);
  if (value === undefined || !isActive(pod)) return 0;
  if (value === 'true') return Infinity;
  const duration = parseDuration(value);
  if (!duration) return 0;
  return pod.status?.startTime ? Date.parse(pod.status.startTime) + duration : Infinity;
}

export function isActive(pod: Pod): boolean {
  return !isFinished(pod) && !isDeleting(pod);
}

/** A pod that tolerates the taint would come straight back, and a static pod cannot be evicted. */
export function isEvictable(pod: Pod): boolean {
  return !isFinished(pod) && !isMirrorPod(pod) && !isTolerated(DISRUPTED_TAINT, pod.spec.tolerations);
}

/** Whether a pod will need room elsewhere when its node goes. */
export function isReschedulable(pod: Pod): boolean {
  if (isFinished(pod) || isDaemonPod(pod) || isMirrorPod(pod)) return false;
  // Any other controller has already replaced a pod that is being deleted.
  return !isDeleting(pod) || controllerOf(pod)?.kind === 'StatefulSet';
}

/** In milliseconds. */
export function gracePeriodOf({ spec }: Pod): number {
  return (spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * SECOND;
}

/** When the drain of a deleted NodeClaim ends, whatever still runs on it. `Infinity` if never. */
export function drainDeadline({ metadata, spec }: NodeClaim): number {
  const graceEnds =
    Date.parse(metadata.deletionTimestamp ?? '') + (parseDuration(spec.terminationGracePeriod) ?? Infinity);
  const stamped = Date.parse(own(metadata.annotations, ANNOTATION.terminationTimestamp) ?? '');
  return Math.min(graceEnds || Infinity, stamped || Infinity);
}
