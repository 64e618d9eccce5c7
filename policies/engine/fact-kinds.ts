// Which objects are facts, and the little of each that rules read.
import type { KubeObject, ObjectMeta } from '../model/kubernetes.js';
import { controllerOf, isDeleting } from '../model/objects.js';
import type { FactKind, FactObjects, WorkloadFact } from './facts.js';
import { isKind } from './kinds.js';

interface FactSource<Fact> {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
  /** Drops what churns and what no rule reads. Nothing means that the object is no fact. */
  trim(object: Fact): Fact | undefined;
}

function identity({ kind, metadata }: KubeObject, more?: ObjectMeta): KubeObject {
  return { kind, metadata: { name: metadata.name, namespace: metadata.namespace, ...more } };
}

function workloadSource(apiVersion: string, plural: string): FactSource<WorkloadFact> {
  const trim = (workload: WorkloadFact): WorkloadFact | undefined => {
    // A Deployment speaks for its ReplicaSets.
    if (isDeleting(workload) || controllerOf(workload)?.kind === 'Deployment') return undefined;
    const template = { metadata: { labels: workload.spec?.template?.metadata?.labels } };
    const { creationTimestamp } = workload.metadata;
    return {
      ...identity(workload, { creationTimestamp }),
      spec: { replicas: workload.spec?.replicas, template },
    };
  };
  return { apiVersion, plural, namespaced: true, trim };
}

export const FACT_SOURCES: { [Kind in FactKind]: FactSource<FactObjects[Kind]> } = {
  Namespace: {
    apiVersion: 'v1',
    plural: 'namespaces',
    namespaced: false,
    trim: (namespace) => {
      const { labels, annotations } = namespace.metadata;
      return {
        apiVersion: 'v1',
        ...identity(namespace, { labels, annotations: withoutLastApplied(annotations) }),
      };
    },
  },
  Node: {
    apiVersion: 'v1',
    plural: 'nodes',
    namespaced: false,
    trim: (node) => ({
      ...identity(node, { labels: node.metadata.labels }),
      spec: { taints: node.spec?.taints },
      status: { allocatable: node.status?.allocatable },
    }),
  },
  NodePool: {
    apiVersion: 'karpenter.sh/v1',
    plural: 'nodepools',
    namespaced: false,
    trim: (pool) =>
      isDeleting(pool) || !pool.spec?.template?.spec?.nodeClassRef
        ? undefined
        : {
            apiVersion: pool.apiVersion,
            ...identity(pool, { labels: pool.metadata.labels }),
            spec: pool.spec,
          },
  },
  EC2NodeClass: {
    apiVersion: 'karpenter.k8s.aws/v1',
    plural: 'ec2nodeclasses',
    namespaced: false,
    trim: (nodeClass) => ({
      ...identity(nodeClass),
      spec: { ...nodeClass.spec, userData: undefined },
      status: { subnets: nodeClass.status?.subnets, amis: nodeClass.status?.amis },
    }),
  },
  RuntimeClass: {
    apiVersion: 'node.k8s.io/v1',
    plural: 'runtimeclasses',
    namespaced: false,
    trim: (runtime) => ({ ...identity(runtime), overhead: runtime.overhead, scheduling: runtime.scheduling }),
  },
  LimitRange: {
    apiVersion: 'v1',
    plural: 'limitranges',
    namespaced: true,
    trim: (range) => ({ ...identity(range), spec: range.spec }),
  },
  PodDisruptionBudget: {
    apiVersion: 'policy/v1',
    plural: 'poddisruptionbudgets',
    namespaced: true,
    trim: (budget) => ({ ...identity(budget), spec: budget.spec }),
  },
  HorizontalPodAutoscaler: {
    apiVersion: 'autoscaling/v2',
    plural: 'horizontalpodautoscalers',
    namespaced: true,
    trim: (autoscaler) => {
      const { scaleTargetRef, minReplicas, maxReplicas } = autoscaler.spec ?? {};
      return { ...identity(autoscaler), spec: { scaleTargetRef, minReplicas, maxReplicas } };
    },
  },
  Deployment: workloadSource('apps/v1', 'deployments'),
  StatefulSet: workloadSource('apps/v1', 'statefulsets'),
  ReplicaSet: workloadSource('apps/v1', 'replicasets'),
  ReplicationController: workloadSource('v1', 'replicationcontrollers'),
};

export const FACT_KINDS = Object.keys(FACT_SOURCES) as FactKind[];

function withoutLastApplied(annotations: ObjectMeta['annotations']): ObjectMeta['annotations'] {
  const kept = Object.entries(annotations ?? {}).filter(
    ([key]) => !key.endsWith('/last-applied-configuration'),
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function factKindOf(object: KubeObject): FactKind | undefined {
  return FACT_KINDS.find((kind) => {
    const [group, version] = FACT_SOURCES[kind].apiVersion.split('/');
    return isKind(object, { kind, group: version ? group : '' });
  });
}

/** Items of a list come without their kind, so it is given. */
export function trimFact(kind: FactKind, object: KubeObject): KubeObject | undefined {
  const source = FACT_SOURCES[kind] as FactSource<KubeObject>;
  return source.trim(object.kind === kind ? object : { ...object, kind });
}
