import { type KubeClient, RESOURCES, type WatchCache } from '../../../kube/index.js';
import type { Catalog, Market } from '../../../policies/model/catalog/types.js';
import type { NodeClaim, NodeClass, NodePool } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { isFinished } from '../../../policies/model/pods.js';
import type { ProviderModel } from '../../../policies/model/provider.js';
import { DEFAULT_PROVIDER } from '../../../policies/providers/index.js';
import { addResources, parseResources, type Resources } from '../../../policies/model/resources.js';
import { workloadOf } from '../../plan/disruption/pod-protection.js';
import type { Snapshot } from '../../plan/state/snapshot.js';
import type { Timings } from '../timings.js';
import type { Caches } from './caches.js';
import { ExpiringSet } from './expiring-set.js';
import { joinFailuresOf, whyPaused } from './join-failures.js';
import { Nominations } from './nominations.js';
import { PolicyState } from './policy-state.js';
import { trimDeployment, trimNode, trimPod } from './trim.js';
import type * as Kube from '../../../policies/model/kubernetes.js';

/** Reads past the caches. */
export type ApiReader = Pick<KubeClient, 'get' | 'list'>;

export interface StateOptions {
  caches: Caches;
  timings: Timings;
  now: () => number;
  excludedNamespaces: readonly string[];
  provider?: ProviderModel;
}

export interface VolumeAttachment extends Kube.KubeObject {
  spec: { nodeName: string; source: { persistentVolumeName?: string } };
}

/** A class that is Ready, with the status that the cloud gave it, and what it can launch. */
export interface UsableClass {
  nodeClass: NodeClass;
  catalog: Catalog;
}

const NO_USAGE: Resources = { cpu: 0, memory: 0, pods: 0, 'ephemeral-storage': 0, nodes: 0 };
const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** The cluster as the controller sees it. It outlasts terms, so a follower is ready to lead at once. */
export class ClusterState {
  readonly caches: Caches;
  /** The provider of the node classes that the controller resolves. */
  readonly provider: ProviderModel;
  /** Only those that have not finished. */
  readonly pods: WatchCache<Kube.Pod>;
  readonly nodes: WatchCache<Kube.Node>;
  readonly nodeClaims: WatchCache<NodeClaim>;
  readonly nodePools: WatchCache<NodePool>;
  readonly nodeClasses: WatchCache<NodeClass>;
  readonly daemonSets: WatchCache<Kube.PodController>;
  /** Without their pod specs. */
  readonly deployments: WatchCache<Kube.PodController>;
  readonly namespaces: WatchCache<Kube.Namespace>;
  readonly pdbs: WatchCache<Kube.PodDisruptionBudget>;
  readonly pvcs: WatchCache<Kube.PersistentVolumeClaim>;
  readonly volumes: WatchCache<Kube.PersistentVolume>;
  readonly storageClasses: WatchCache<Kube.StorageClass>;
  readonly csiNodes: WatchCache<Kube.CsiNode>;
  readonly volumeAttachments: WatchCache<VolumeAttachment>;
  readonly policy: PolicyState;

  /** By node name. Unbound pods are on the node `''`. */
  readonly podsOn: (nodeName: string) => Kube.Pod[];
  /** By `workloadOf`. */
  readonly replicasOf: (workload: string) => Kube.Pod[];
  readonly attachmentsOn: (nodeName: string) => VolumeAttachment[];
  readonly nodeClaimsOfPool: (poolName: string) => NodeClaim[];
  readonly nodesWithId: (providerId: string) => Kube.Node[];
  private readonly nodeClaimsWithId: (providerId: string) => NodeClaim[];

  market: Market | undefined;
  readonly usableClasses = new Map<string, UsableClass>();
  /** The `offeringKey` of each offering that lately had no capacity. */
  readonly unavailable: ExpiringSet;
  readonly nominations: Nominations;
  /** The pods for which the last plan found no place. */
  unplaceable: ReadonlySet<string> = new Set();
  /** A claim may exist that the watch has not brought yet. */
  mayMissNodeClaims = false;
  private readonly now: () => number;

  constructor({ caches, timings, now, excludedNamespaces, provider = DEFAULT_PROVIDER }: StateOptions) {
    this.provider = provider;
    this.caches = caches;
    // A write can answer with a pod that has finished, and the watch would never take that one away.
    const trim = (pod: Kube.Pod): Kube.Pod | undefined => (isFinished(pod) ? undefined : trimPod(pod));
    this.pods = caches.watch(RESOURCES.pods, { trim, fieldSelector: UNFINISHED });
    this.nodes = caches.watch(RESOURCES.nodes, { trim: trimNode });
    this.nodeClaims = caches.watch(RESOURCES.nodeClaims);
    this.nodePools = caches.watch(RESOURCES.nodePools);
    this.nodeClasses = caches.watch({ ...provider.nodeClass, namespaced: false });
    this.daemonSets = caches.watch(RESOURCES.daemonSets);
    this.deployments = caches.watch(RESOURCES.deployments, { trim: trimDeployment });
    this.namespaces = caches.watch(RESOURCES.namespaces);
    this.pdbs = caches.watch(RESOURCES.podDisruptionBudgets);
    this.pvcs = caches.watch(RESOURCES.persistentVolumeClaims);
    this.volumes = caches.watch(RESOURCES.persistentVolumes);
    this.storageClasses = caches.watch(RESOURCES.storageClasses);
    this.csiNodes = caches.watch(RESOURCES.csiNodes);
    this.volumeAttachments = caches.watch(RESOURCES.volumeAttachments);
    this.policy = new PolicyState(caches, excludedNamespaces);

    this.podsOn = this.pods.index(({ spec }) => spec.nodeName ?? '');
    this.replicasOf = this.pods.index(workloadOf);
    this.attachmentsOn = this.volumeAttachments.index(({ spec }) => spec.nodeName);
    this.nodeClaimsOfPool = this.nodeClaims.index(({ metadata }) => metadata.labels?.[LABEL.nodePool]);
    this.nodesWithId = this.nodes.index(({ spec }) => spec?.providerID || undefined);
    this.nodeClaimsWithId = this.nodeClaims.index(({ status }) => status?.providerID || undefined);

    this.now = now;
    this.unavailable = new ExpiringSet(timings.unavailable, now);
    this.nominations = new Nominations(this.pods, this.nodeClaims, timings.nomination, now);
  }

  /** Nodes and claims are matched by provider ID, since node names are reused. */
  nodeOf(claim: NodeClaim): Kube.Node | undefined {
    return this.nodesWithId(claim.status?.providerID ?? '')[0];
  }

  nodeClaimOf(node: Kube.Node): NodeClaim | undefined {
    return this.nodeClaimsWithId(node.spec?.providerID ?? '')[0];
  }

  classOf(pool: NodePool): NodeClass | undefined {
    return this.nodeClasses.get(pool.spec.template.spec.nodeClassRef.name);
  }

  /** The capacity of a pool's launched nodes, and their count as `nodes`. Those being deleted do not count. */
  usageOf(pool: NodePool): Resources {
    return this.nodeClaimsOfPool(nameOf(pool))
      .filter((claim) => claim.status?.providerID && !isDeleting(claim))
      .map((claim) => ({ ...claim.status?.capacity, ...this.nodeOf(claim)?.status?.capacity }))
      .map((capacity) => parseResources({ ...capacity, nodes: 1 }))
      .reduce(addResources, NO_USAGE);
  }

  podAt(key: string): Kube.Pod | undefined {
    const [namespace, name = ''] = key.split('/');
    return this.pods.get(name, namespace);
  }

  /** Reads the claims past the cache, if it may miss one. */
  async catchUpOnNodeClaims(reader: ApiReader): Promise<void> {
    if (!this.mayMissNodeClaims) return;
    for (const claim of await reader.list<NodeClaim>(RESOURCES.nodeClaims)) this.nodeClaims.record(claim);
    this.mayMissNodeClaims = false;
  }

  async catchUpOnPods(reader: ApiReader, nodeName: string): Promise<void> {
    const fieldSelector = `spec.nodeName=${nodeName},${UNFINISHED}`;
    for (const pod of await reader.list<Kube.Pod>(RESOURCES.pods, { fieldSelector })) this.pods.record(pod);
  }

  /** Throws while the caches cannot be trusted: acting on stale facts could launch twice, or drain wrongly. */
  assertFresh(): void {
    const problem = this.caches.whyStale();
    if (problem) throw new Error(`not acting: ${problem}`);
  }

  /** Throws as `assertFresh` does. */
  snapshot(): Snapshot {
    this.assertFresh();
    const now = this.now();
    const usable = this.nodeClasses.list().flatMap((nodeClass) => this.usable(nodeClass) ?? []);
    return {
      now,
      pods: this.pods.list(),
      nodes: this.nodes.list(),
      nodeClaims: this.nodeClaims.list(),
      nodePools: this.nodePools.list(),
      nodeClasses: this.nodeClasses.list().map((nodeClass) => this.usable(nodeClass)?.nodeClass ?? nodeClass),
      daemonSets: this.daemonSets.list(),
      namespaces: this.namespaces.list(),
      pdbs: this.pdbs.list(),
      pvcs: this.pvcs.list(),
      volumes: this.volumes.list(),
      storageClasses: this.storageClasses.list(),
      csiNodes: this.csiNodes.list(),
      catalogs: new Map(usable.map(({ nodeClass, catalog }) => [nameOf(nodeClass), catalog])),
      unavailable: this.unavailable.current(),
      pausedPools: this.pausedPools(now),
      nominations: this.nominations.current(),
      guardrails: this.policy.guardrails(now),
    };
  }

  /** Nothing for a class that is not Ready, is being deleted, or has changed since it was resolved. */
  usable(nodeClass: NodeClass | undefined): UsableClass | undefined {
    if (!nodeClass || isDeleting(nodeClass)) return undefined;
    const usable = this.usableClasses.get(nameOf(nodeClass));
    const { uid, generation } = usable?.nodeClass.metadata ?? {};
    return uid === nodeClass.metadata.uid && generation === nodeClass.metadata.generation
      ? usable
      : undefined;
  }

  pausedPools(now: number): Map<string, string> {
    const entries = this.nodePools.list().flatMap((pool): [string, string][] => {
      const why = whyPaused(joinFailuresOf(pool, this.classOf(pool)), now);
      return why ? [[nameOf(pool), why]] : [];
    });
    return new Map(entries);
  }
}
