import type { Guardrails } from '../../../policies/engine/guardrails.js';
import type { CapacityBuffer, PodTemplateObject } from '../../../policies/model/capacity-buffers.js';
import type { Overlays } from '../../../policies/model/catalog/overlays.js';
import type { Catalog } from '../../../policies/model/catalog/types.js';
import type { NodeClaim, NodeClass, NodeClassRef, NodePool } from '../../../policies/model/karpenter.js';
import type {
  CsiNode,
  KubeObject,
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodController,
  PodDisruptionBudget,
  StorageClass,
} from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { keyOf } from '../../../policies/model/objects.js';
import type { ProviderModel } from '../../../policies/model/provider.js';
import { providerOf } from '../../../policies/providers/index.js';

/** The cluster at one moment: all that a plan depends on. Nothing in it is ever changed. */
export interface Snapshot {
  /** Milliseconds since the epoch. */
  now: number;
  pods: readonly Pod[];
  nodes: readonly Node[];
  nodeClaims: readonly NodeClaim[];
  nodePools: readonly NodePool[];
  nodeClasses: readonly NodeClass[];
  daemonSets: readonly PodController[];
  /** Deployments, StatefulSets, ReplicaSets and ReplicationControllers. Evicted pods come back from their templates. */
  workloads: readonly PodController[];
  capacityBuffers?: readonly CapacityBuffer[];
  podTemplates?: readonly PodTemplateObject[];
  namespaces: readonly Namespace[];
  pdbs: readonly PodDisruptionBudget[];
  pvcs: readonly PersistentVolumeClaim[];
  volumes: readonly PersistentVolume[];
  storageClasses: readonly StorageClass[];
  csiNodes: readonly CsiNode[];
  /** Pools and NodeClaims of any other provider are left alone. */
  providers: readonly ProviderModel[];
  /** By `catalogKeyOf`. A class that is missing or not Ready has none, and its pools launch nothing. */
  catalogs: ReadonlyMap<string, Catalog>;
  /** They are not in `catalogs`, since they differ by pool. */
  overlays?: Overlays;
  /** The `offeringKey` of each offering that lately had no capacity, or is guessed to have none. */
  unavailable: ReadonlySet<string>;
  /** Present if some of `unavailable` are guesses. */
  guessing?: {
    /** The rest of `unavailable`. */
    refused: ReadonlySet<string>;
    /** The `askerOf` of the pods that have lately tried guessed offerings in vain. */
    triedInVain: ReadonlySet<string>;
  };
  /** Pools that may not launch now, by name, each with the reason. */
  pausedPools: ReadonlyMap<string, string>;
  /** The NodeClaim or Node that an earlier plan chose for a pod that is not bound yet, by the pod's `keyOf`. */
  nominations: ReadonlyMap<string, string>;
  /** The names of the nodes that a pod has lately left. Only a controller that watches knows them. */
  vacated?: ReadonlySet<string>;
  guardrails: Guardrails;
}

const indexByKey = memoize(
  (objects: readonly KubeObject[]) => new Map(objects.map((object) => [keyOf(object), object])),
);

/** Finds an object in one of a snapshot's lists, by its `keyOf`. */
export function find<Kind extends KubeObject>(objects: readonly Kind[], key: string): Kind | undefined {
  return indexByKey(objects).get(key) as Kind | undefined;
}

export function isManagedIn({ providers }: Pick<Snapshot, 'providers'>, ref: NodeClassRef): boolean {
  return providers.some((provider) => provider === providerOf(ref));
}

/** Two providers' classes may have one name. */
export function catalogKeyOf({ kind, name }: Omit<NodeClassRef, 'group'>): string {
  return `${kind}/${name}`;
}

export function catalogIn({ catalogs }: Pick<Snapshot, 'catalogs'>, ref: NodeClassRef): Catalog | undefined {
  return catalogs.get(catalogKeyOf(ref));
}

/** What a pool can launch, as the NodeOverlays price and size it. */
export function catalogOfPool(snapshot: Snapshot, pool: NodePool): Catalog | undefined {
  const catalog = catalogIn(snapshot, pool.spec.template.spec.nodeClassRef);
  return catalog && (snapshot.overlays?.apply(catalog, pool) ?? catalog);
}

export function nodeClassIn(
  { nodeClasses }: Pick<Snapshot, 'nodeClasses'>,
  ref: NodeClassRef,
): NodeClass | undefined {
  return nodeClasses.find(({ kind = ref.kind, metadata }) => metadata.name === ref.name && kind === ref.kind);
}
