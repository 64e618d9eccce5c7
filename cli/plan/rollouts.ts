// How an Argo Rollout is tied to other objects. Each is named as `Kind namespace/name`.
import { isKind, ROLLOUT } from '../../policies/engine/kinds.js';
import type { KubeObject, Pod } from '../../policies/model/kubernetes.js';
import { controllerOf, own, valueAt } from '../../policies/model/objects.js';

export const ROLLOUT_HASH_LABEL = 'rollouts-pod-template-hash';

/** The workload whose template this one uses. */
export function referredBy(workload: KubeObject): string | undefined {
  const [kind, name] = ['kind', 'name'].map((field) => valueAt(workload, `spec.workloadRef.${field}`));
  if (typeof kind !== 'string' || typeof name !== 'string') return undefined;
  return `${kind} ${workload.metadata.namespace}/${name}`;
}

/** The Deployments that end with no replicas, once their Rollouts have taken over. */
export function scaledDownByRollouts(objects: readonly KubeObject[]): Set<string> {
  const scalesDown = (object: KubeObject): boolean =>
    isKind(object, ROLLOUT) &&
    ['onsuccess', 'progressively'].some((way) => way === valueAt(object, 'spec.workloadRef.scaleDown'));
  return new Set(objects.filter(scalesDown).flatMap((rollout) => referredBy(rollout) ?? []));
}

/** The Rollout behind a ReplicaSet's pod, whose name is the ReplicaSet's less the template hash. */
export function rolloutOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  const suffix = `-${own(pod.metadata.labels, ROLLOUT_HASH_LABEL)}`;
  if (owner?.kind !== 'ReplicaSet' || !owner.name.endsWith(suffix)) return undefined;
  return `${ROLLOUT.kind} ${pod.metadata.namespace}/${owner.name.slice(0, -suffix.length)}`;
}
