// How many pods a replicated service has, once whatever scales it is counted.
import type { HorizontalPodAutoscaler, KubeObject, ScaledObject } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { nameOf } from '../model/objects.js';
import { type FactKind, type Facts, UNKNOWN, type WorkloadFact } from './facts.js';
import type { ReplicaRange } from './rule.js';

export const SCALING_FACTS: readonly FactKind[] = ['HorizontalPodAutoscaler', 'ScaledObject', 'Rollout'];

/** A HorizontalPodAutoscaler, or a ScaledObject of KEDA. */
export interface Autoscaler extends ReplicaRange {
  object: KubeObject;
}

export interface Replicas extends ReplicaRange {
  /** How many it has now, or will have once its autoscaler has acted. */
  replicas: number;
}

const KEDA_DEFAULT_MAX = 100;

function autoscaler(object: KubeObject, min: number | undefined, max: number | undefined): Autoscaler {
  // A service at zero has no pods to protect or to evict, so its range starts at one.
  const fewest = Math.max(1, min ?? 1);
  return { object, fewest, most: Math.max(fewest, max ?? fewest) };
}

const hpasByTarget = memoize(
  (hpas: readonly HorizontalPodAutoscaler[]) =>
    new Map(
      hpas.map((hpa) => {
        const { scaleTargetRef: target, minReplicas, maxReplicas } = hpa.spec ?? {};
        return [`${target?.kind}/${target?.name}`, autoscaler(hpa, minReplicas, maxReplicas)];
      }),
    ),
);

const scaledObjectsByTarget = memoize(
  (scaledObjects: readonly ScaledObject[]) =>
    new Map(
      scaledObjects.map((scaled) => {
        const { scaleTargetRef: target, minReplicaCount, maxReplicaCount } = scaled.spec ?? {};
        const range = autoscaler(scaled, minReplicaCount, maxReplicaCount ?? KEDA_DEFAULT_MAX);
        return [`${target?.kind || 'Deployment'}/${target?.name}`, range];
      }),
    ),
);

const rolloutsByWorkloadRef = memoize(
  (rollouts: readonly WorkloadFact[]) =>
    new Map(rollouts.map((it) => [`${it.spec.workloadRef?.kind}/${it.spec.workloadRef?.name}`, it])),
);

function pointingAt<Source, Found>(
  workload: KubeObject,
  sources: readonly Source[] | typeof UNKNOWN,
  index: (sources: readonly Source[]) => Map<string, Found>,
): Found | undefined {
  if (sources === UNKNOWN || sources.length === 0) return undefined;
  return index(sources).get(`${workload.kind}/${nameOf(workload)}`);
}

/** KEDA makes an HPA from its ScaledObject, so the ScaledObject has the newer figures. */
export function autoscalerOf(workload: KubeObject, facts: Facts): Autoscaler | undefined {
  const { namespace } = workload.metadata;
  return (
    pointingAt(workload, facts.list('ScaledObject', namespace), scaledObjectsByTarget) ??
    pointingAt(workload, facts.list('HorizontalPodAutoscaler', namespace), hpasByTarget)
  );
}

/** A Deployment that lends its template to a Rollout has that Rollout's pods too. */
export function replicasOf(
  workload: KubeObject,
  written: unknown,
  facts: Facts,
  rollout = pointingAt(workload, facts.list('Rollout', workload.metadata.namespace), rolloutsByWorkloadRef),
): Replicas {
  const own = ownReplicas(workload, written, facts);
  if (!rollout) return own;
  const lent = ownReplicas(rollout, rollout.spec.replicas, facts);
  return {
    replicas: own.replicas + lent.replicas,
    fewest: own.fewest + lent.fewest,
    most: own.most + lent.most,
    isAutoscaled: lent.isAutoscaled,
  };
}

/** Omitted replicas is 1. An HPA leaves a workload at zero alone, and KEDA does not. */
export function ownReplicas(workload: KubeObject, written: unknown, facts: Facts): Replicas {
  const replicas = typeof written === 'number' ? written : 1;
  const scaler = autoscalerOf(workload, facts);
  if (!scaler || (replicas === 0 && scaler.object.kind !== 'ScaledObject'))
    return { replicas, fewest: replicas, most: replicas };
  const { fewest, most } = scaler;
  return { replicas: Math.min(Math.max(replicas, fewest), most), fewest, most, isAutoscaled: true };
}
