import { type KubeClient, RESOURCES, type WatchCache } from '../../../kube/index.js';
import type { CapacityBuffer, PodTemplateObject } from '../../../policies/model/capacity-buffers.js';
import { Overlays } from '../../../policies/model/catalog/overlays.js';
import type { Catalog, Market } from '../../../policies/model/catalog/types.js';
import { MINUTE } from '../../../policies/model/duration.js';
import type { NodeClaim, NodeClass, NodeOverlay, NodePool } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { isDeleting, nameOf, own } from '../../../policies/model/objects.js';
import { isFinished, workloadOf } from '../../../policies/model/pods.js';
import type { ProviderModel } from '../../../policies/model/provider.js';
import { addResources, parseResources, type Resources } from '../../../policies/model/resources.js';
import { DEFAULT_PROVIDER, providerOf } from '../../../policies/providers/index.js';
import { catalogKeyOf, isManagedIn, type Snapshot } from '../../plan/state/snapshot.js';
import type { Timings } from '../timings.js';
import { Caches, type CreateCache } from './caches.js';
import { ExpiringSet } from './expiring-set.js';
import { joinFailuresOf, whyPaused } from './join-failures.js';
import { Nominations } from './nominations.js';
import { PodTrimmer } from './pod-trimmer.js';
import { PolicyState } from './policy-state.js';
import { trimNamespaced, trimNode, trimPodTemplate, trimWorkload } from './trim.js';
import type * as Kube from '../../../policies/model/kubernetes.js';

/** Reads past the caches. */
export type ApiReader = Pick<KubeClient, 'get' | 'list'>;

export interface StateOptions {
  createCache: CreateCache;
  timings: Timings;
  now: () => number;
  excludedNamespaces: readonly string[];
  /** Those whose pools the cloud can run. */
  providers?: readonly ProviderModel[];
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
const ADD_ON = { optional: true, missingRetryMs: 5000 };
const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';
/** Even a busy kube-scheduler has tried its waiting pods on freed room by then. */
const TIME_TO_REFILL = 5 * MINUTE;

const keyOfClass = (it: NodeClass): string => catalogKeyOf({ kind: it.kind ?? '', name: nameOf(it) });

/** The cluster as the controller sees it. It outlasts terms, so a follower is ready to lead at once. */
export class ClusterState extends Caches {
  private readonly podTrimmer = new PodTrimmer();
  readonly pods = this.watch<Kube.Pod>(RESOURCES.pods, {
    fieldSelector: UNFINISHED,
    // A write can answer with a pod that has finished, and the watch would never take that one away.
    trim: (pod) => (isFinished(pod) ? undefined : this.podTrimmer.trim(pod)),
  });
  readonly nodes = this.watch(RESOURCES.nodes, { trim: trimNode });
  readonly nodeClaims = this.watch<NodeClaim>(RESOURCES.nodeClaims);
  readonly nodePools = this.watch<NodePool>(RESOURCES.nodePools);
  readonly nodeOverlays = this.watch<NodeOverlay>(RESOURCES.nodeOverlays, ADD_ON);
  readonly daemonSets = this.watch(RESOURCES.daemonSets, { trim: trimWorkload });
  readonly deployments = this.watch(RESOURCES.deployments, { trim: trimWorkload });
  private readonly otherWorkloads = [
    RESOURCES.statefulSets,
    RESOURCES.replicaSets,
    RESOURCES.replicationControllers,
  ].map((resource) => this.watch(resource, { trim: trimWorkload }));
  // An install whose roles do not allow these runs without buffers.
  readonly capacityBuffers = this.watch<CapacityBuffer>(RESOURCES.capacityBuffers, { optional: true });
  private readonly podTemplates = this.watch<PodTemplateObject>(RESOURCES.podTemplates, {
    optional: true,
    trim: trimPodTemplate,
  });
  readonly namespaces = this.watch<Kube.Namespace>(RESOURCES.namespaces);
  readonly pdbs = this.watch<Kube.PodDisruptionBudget>(RESOURCES.podDisruptionBudgets, {
    trim: trimNamespaced,
  });
  readonly pvcs = this.watch<Kube.PersistentVolumeClaim>(RESOURCES.persistentVolumeClaims, {
    trim: trimNamespaced,
  });
  readonly volumes = this.watch<Kube.PersistentVolume>(RESOURCES.persistentVolumes);
  readonly storageClasses = this.watch<Kube.StorageClass>(RESOURCES.storageClasses);
  readonly csiNodes = this.watch<Kube.CsiNode>(RESOURCES.csiNodes);
  readonly volumeAttachments = this.watch<VolumeAttachment>(RESOURCES.volumeAttachments);
  readonly nodeClasses: ReadonlyMap<ProviderModel, WatchCache<NodeClass>>;
  readonly policy: PolicyState;

  /** By node name. Unbound pods are on the node `''`. */
  readonly podsOn = this.pods.index(({ spec }) => spec.nodeName ?? '');
  readonly replicasOf = this.pods.index(workloadOf);
  readonly attachmentsOn = this.volumeAttachments.index(({ spec }) => spec.nodeName);
  readonly nodeClaimsOfPool = this.nodeClaims.index(({ metadata }) => metadata.labels?.[LABEL.nodePool]);
  readonly nodesWithId = this.nodes.index(({ spec }) => spec?.providerID || undefined);
  private readonly nodeClaimsWithId = this.nodeClaims.index(({ status }) => status?.providerID || undefined);

  market: Market | undefined;
  /** By `catalogKeyOf`. */
  readonly usableClasses = new Map<string, UsableClass>();
  /** The `offeringKey` of each offering that lately had no capacity. */
  readonly unavailable: ExpiringSet;
  /** Those that are only taken to have none. They steer plans, and keep no launch from trying. */
  readonly guessed: ExpiringSet;
  /** The `askerOf` of the pods that have lately tried guessed offerings in vain. */
  readonly triedInVain: ExpiringSet;
  /** By pool: what its last launch found no capacity for, and when. A launch that succeeds removes it. */
  readonly shortages = new Map<
    string,
    { message: string; at: number; capacityTypes?: string[]; types?: ReadonlySet<string> }
  >();
  readonly nominations: Nominations;
  /** The pods for which the last plan found no place. */
  unplaceable: ReadonlySet<string> = new Set();
  /** A NodeClaim may exist that the watch has not brought yet. */
  mayMissNodeClaims = false;
  private resolved?: { inputs: unknown[]; overlays: Overlays };
  private readonly vacated: ExpiringSet;
  private readonly now: () => number;

  constructor({
    createCache,
    timings,
    now,
    excludedNamespaces,
    providers = [DEFAULT_PROVIDER],
  }: StateOptions) {
    super(createCache);
    this.nodeClasses = new Map(
      providers.map((provider, index) => [
        provider,
        this.watch({ ...provider.nodeClass, namespaced: false }, index > 0 ? ADD_ON : {}),
      ]),
    );
    this.policy = new PolicyState(this, excludedNamespaces);
    this.podTrimmer.follow(this.policy, this.pods);
    this.now = now;
    this.unavailable = new ExpiringSet(timings.unavailable, now);
    this.guessed = new ExpiringSet(timings.unavailable, now);
    this.triedInVain = new ExpiringSet(timings.unavailable, now);
    this.nominations = new Nominations(this.pods, this.nodeClaims, timings.nomination, now);
    this.vacated = new ExpiringSet(TIME_TO_REFILL, now);
    this.pods.onChange((pod, previous) => {
      if (!pod && previous?.spec.nodeName) this.vacated.add(previous.spec.nodeName);
    });
  }

  /** Those whose pools the controller runs: the cloud's first, and any other whose classes it can read. */
  get providers(): ProviderModel[] {
    return [...this.nodeClasses].flatMap(([it, { state }], index) =>
      index === 0 || state === 'synced' ? it : [],
    );
  }

  /** The NodeClaims and pools of any other provider are left alone. */
  readonly isManaged = ({ spec }: NodeClaim | NodePool): boolean =>
    isManagedIn(this, ('template' in spec ? spec.template.spec : spec).nodeClassRef);

  /** Whether registration, Banister's or Karpenter's, has marked it as a node of such a provider. */
  isManagedNode({ metadata }: Kube.Node): boolean {
    return this.providers.some(({ labels }) => own(metadata.labels, labels.nodeClass) !== undefined);
  }

  /** Nodes and NodeClaims are matched by provider ID, since node names are reused. */
  nodeOf(nodeClaim: NodeClaim): Kube.Node | undefined {
    return this.nodesWithId(nodeClaim.status?.providerID ?? '')[0];
  }

  nodeClaimOf(node: Kube.Node): NodeClaim | undefined {
    return this.nodeClaimsWithId(node.spec?.providerID ?? '')[0];
  }

  classOf({ spec }: NodePool | NodeClaim): NodeClass | undefined {
    const ref = ('template' in spec ? spec.template.spec : spec).nodeClassRef;
    return this.nodeClasses.get(providerOf(ref) as ProviderModel)?.get(ref.name);
  }

  /** The capacity of a pool's launched nodes, and their count as `nodes`. Those being deleted do not count. */
  usageOf(pool: NodePool): Resources {
    return this.nodeClaimsOfPool(nameOf(pool))
      .filter((nodeClaim) => nodeClaim.status?.providerID && !isDeleting(nodeClaim))
      .map((nodeClaim) => ({ ...nodeClaim.status?.capacity, ...this.nodeOf(nodeClaim)?.status?.capacity }))
      .map((capacity) => parseResources({ ...capacity, nodes: 1 }))
      .reduce(addResources, NO_USAGE);
  }

  podAt(key: string): Kube.Pod | undefined {
    const [namespace, name = ''] = key.split('/');
    return this.pods.get(name, namespace);
  }

  /** Reads the NodeClaims past the cache, if it may miss one. */
  async catchUpOnNodeClaims(reader: ApiReader): Promise<void> {
    if (!this.mayMissNodeClaims) return;
    for (const nodeClaim of await reader.list<NodeClaim>(RESOURCES.nodeClaims))
      this.nodeClaims.record(nodeClaim);
    this.mayMissNodeClaims = false;
  }

  async catchUpOnPods(reader: ApiReader, nodeName: string): Promise<void> {
    const fieldSelector = `spec.nodeName=${nodeName},${UNFINISHED}`;
    for (const pod of await reader.list<Kube.Pod>(RESOURCES.pods, { fieldSelector })) this.pods.record(pod);
  }

  /** Throws while the caches cannot be trusted: acting on stale facts could launch twice, or drain wrongly. */
  assertFresh(): void {
    const problem = this.whyStale();
    if (problem) throw new Error(`not acting: ${problem}`);
  }

  /** Throws as `assertFresh` does. */
  snapshot(): Snapshot {
    this.assertFresh();
    const now = this.now();
    const nodeClasses = [...this.nodeClasses.values()].flatMap((cache) => cache.list());
    const usable = nodeClasses.flatMap((nodeClass) => this.usable(nodeClass) ?? []);
    return {
      now,
      pods: this.pods.list(),
      nodes: this.nodes.list(),
      nodeClaims: this.nodeClaims.list(),
      nodePools: this.nodePools.list(),
      nodeClasses: nodeClasses.map((nodeClass) => ({
        ...nodeClass,
        ...this.usable(nodeClass)?.nodeClass,
        metadata: nodeClass.metadata,
      })),
      daemonSets: this.daemonSets.list(),
      workloads: [this.deployments, ...this.otherWorkloads].flatMap((cache) => cache.list()),
      capacityBuffers: this.capacityBuffers.list(),
      podTemplates: this.podTemplates.list(),
      namespaces: this.namespaces.list(),
      pdbs: this.pdbs.list(),
      pvcs: this.pvcs.list(),
      volumes: this.volumes.list(),
      storageClasses: this.storageClasses.list(),
      csiNodes: this.csiNodes.list(),
      providers: this.providers,
      catalogs: new Map(usable.map(({ nodeClass, catalog }) => [keyOfClass(nodeClass), catalog])),
      overlays: this.overlays(),
      ...this.avoided(),
      pausedPools: this.pausedPools(now),
      nominations: this.nominations.current(),
      vacated: this.vacated.current(),
      guardrails: { ...this.policy.guardrails(now), lacksFields: this.podTrimmer.outdatedNow() },
    };
  }

  private avoided(): Pick<Snapshot, 'unavailable' | 'guessing'> {
    const refused = this.unavailable.current();
    const unavailable = new Set([...refused, ...this.guessed.current()]);
    if (unavailable.size === refused.size) return { unavailable };
    return { unavailable, guessing: { refused, triedInVain: this.triedInVain.current() } };
  }

  overlays(): Overlays {
    const inputs = [this.nodeOverlays.revision, this.nodePools.revision, ...this.usableClasses.values()];
    const { resolved } = this;
    if (resolved?.inputs.length === inputs.length && inputs.every((it, at) => it === resolved.inputs[at]))
      return resolved.overlays;
    const overlays = Overlays.of(
      this.nodeOverlays.list(),
      this.nodePools.list().filter(this.isManaged),
      ({ spec }) => this.usableClasses.get(catalogKeyOf(spec.template.spec.nodeClassRef))?.catalog,
    );
    this.resolved = { inputs, overlays };
    return overlays;
  }

  /** A catalog as the overlays on a NodeClaim's pool change it. */
  overlaid(catalog: Catalog, { metadata }: NodeClaim): Catalog {
    return this.overlays().apply(catalog, this.nodePools.get(metadata.labels?.[LABEL.nodePool] ?? ''));
  }

  /** Nothing for a class that is not Ready, is being deleted, or has changed since it was resolved. */
  usable(nodeClass: NodeClass | undefined): UsableClass | undefined {
    if (!nodeClass || isDeleting(nodeClass)) return undefined;
    const usable = this.usableClasses.get(keyOfClass(nodeClass));
    const { uid, generation } = usable?.nodeClass.metadata ?? {};
    return uid === nodeClass.metadata.uid && generation === nodeClass.metadata.generation
      ? usable
      : undefined;
  }

  pausedPools(now: number): Map<string, string> {
    const paused = new Map<string, string>();
    for (const pool of this.nodePools.list()) {
      const why = whyPaused(joinFailuresOf(pool, this.classOf(pool)), now);
      if (why) paused.set(nameOf(pool), why);
    }
    return paused;
  }
}
