import type { Market } from '../model/catalog/types.js';
import type { NodeClass, NodePool } from '../model/karpenter.js';
import type {
  HorizontalPodAutoscaler,
  KubeObject,
  Labels,
  LimitRange,
  Namespace,
  Node,
  PodDisruptionBudget,
  RuntimeClass,
} from '../model/kubernetes.js';

/** A fact that could not be had. It is reported as such, and never counts as a pass. */
export const UNKNOWN = Symbol('unknown');
export type Unknown = typeof UNKNOWN;

/** As much of a replicated workload as its neighbours' rules need. */
export interface WorkloadFact extends KubeObject {
  spec: { replicas?: number; template: { metadata?: { labels?: Labels } } };
}

export interface FactObjects {
  Namespace: Namespace;
  Node: Node;
  NodePool: NodePool;
  EC2NodeClass: NodeClass;
  RuntimeClass: RuntimeClass;
  LimitRange: LimitRange;
  PodDisruptionBudget: PodDisruptionBudget;
  HorizontalPodAutoscaler: HorizontalPodAutoscaler;
  Deployment: WorkloadFact;
  StatefulSet: WorkloadFact;
  ReplicaSet: WorkloadFact;
  ReplicationController: WorkloadFact;
}

export type FactKind = keyof FactObjects;

/** What rules may know besides the object that they judge. Backed by watch caches, files or a snapshot. */
export interface Facts {
  /** One cluster-scoped object. */
  get<Kind extends FactKind>(kind: Kind, name: string): FactObjects[Kind] | Unknown;
  /** The same array until something in it changes, so what is derived from it can be memoized. */
  list<Kind extends FactKind>(kind: Kind, namespace?: string): readonly FactObjects[Kind][] | Unknown;
  /** The region's live market, where a controller has published one. */
  liveMarket(): Market | undefined;
}
