// Puts what was read into a simulated cluster, and applies a second reading to it as a change.
import { isDeepStrictEqual } from 'node:util';
import { TERMINATION_FINALIZER } from '../../controller/operator/node-claims.js';
import { trimPod } from '../../controller/operator/state/trim.js';
import { classHashKeys, HASH_VERSION, hashAnnotations } from '../../controller/plan/hashes.js';
import { readCluster } from '../../controller/plan/read-cluster.js';
import { find, nodeClassIn } from '../../controller/plan/state/snapshot.js';
import { finish } from '../../controller/plan/work.js';
import { FACT_KINDS } from '../../policies/engine/fact-kinds.js';
import { UNKNOWN } from '../../policies/engine/facts.js';
import { withPodDefaults } from '../../policies/engine/pod-defaults.js';
import { groupBy } from '../../policies/model/collections.js';
import { HOUR } from '../../policies/model/duration.js';
import type { NodeClaim, NodeClass } from '../../policies/model/karpenter.js';
import type { KubeObject, Pod, PodController } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { controllerOf, groupOf, isDeleting, nameOf, valueAt } from '../../policies/model/objects.js';
import { isDaemonPod, isFinished, isMirrorPod, podFromTemplate } from '../../policies/model/pods.js';
import { canonical } from '../../policies/model/pool-drift.js';
import { providerOf, providerOfClass } from '../../policies/providers/index.js';
import { SimulatedCluster } from '../../simulation/cluster.js';
import { Simulation } from '../../simulation/simulation.js';
import { setIdOf } from '../../simulation/workloads.js';
import type { FullReading } from '../plan/input.js';
import { asRunning, isStored, titleOf } from '../plan/pods.js';
import { assumedStorage } from '../plan/storage.js';
import { injectionsIn, NO_FACTS, revisionOf, type Wanted, WantedPods } from './pod-sets.js';

const WEEK = 7 * 24 * HOUR;
/** The simulation makes and changes these itself, so a change does not overwrite them. */
const ITS_OWN = ['Pod', 'Node', 'NodeClaim', 'PersistentVolumeClaim', 'PersistentVolume'];

/** Skipped time must not age a node: it would expire with and without the change. */
class AgelessCluster extends SimulatedCluster {
  override put<T extends KubeObject>(object: T): T {
    const { spec } = object as KubeObject as NodeClaim;
    return super.put(
      object.kind === 'NodeClaim' ? { ...object, spec: { ...spec, expireAfter: 'Never' } } : object,
    );
  }
}

export class Forecast {
  readonly cluster: SimulatedCluster;
  readonly simulation: Simulation;
  wanted: WantedPods;
  /** The workloads whose running pods differ from those that admission would now let in. */
  readmitted: Wanted[] = [];
  private readonly injectedInto: ReturnType<typeof injectionsIn>;
  private settings = new Map<string, KubeObject>();

  constructor(
    private reading: FullReading,
    excludedNamespaces: readonly string[],
  ) {
    const { snapshot } = reading;
    const timings = { unavailable: Infinity };
    this.cluster = new AgelessCluster({ now: snapshot.now, excludedNamespaces, timings, isBrief: true });
    this.simulation = new Simulation(this.cluster);
    this.wanted = new WantedPods(reading);
    const made = new Set(snapshot.pods.filter((pod) => this.isMade(pod)).map(setIdOf));
    const given = snapshot.pods.filter((pod) => !made.has(setIdOf(pod)) && !isFinished(pod));
    this.injectedInto = injectionsIn(given, this.wanted);
    this.applySettings(reading);
    this.keepDaemonSizes();
    for (const node of snapshot.nodes) this.cluster.put(node);
    for (const nodeClaim of snapshot.nodeClaims) this.adoptNodeClaim(nodeClaim);
    this.adoptPods(given);
    for (const wanted of this.wanted.byId.values())
      if (made.has(wanted.id) && !wanted.ends)
        this.cluster.podSets.apply(this.wanted.setOf(wanted, wanted.count));
    this.applyStorage();
  }

  /** Next pods that no running pod stands for. */
  get samples(): Pod[] {
    const idle = [...this.wanted.byId.values()].filter(
      ({ id }) => !this.cluster.podSets.get(id)?.blueprints.length,
    );
    return [...idle, ...this.readmitted].map(({ sample }) => sample);
  }

  /** `next` has all objects as they are after the change. It is false if none that matters differs. */
  apply(next: FullReading): boolean {
    const { cluster, wanted: earlier, reading: previous } = this;
    const { version } = cluster;
    // Budgets have windows, so after a long wait the change still comes at the hour of the week that was asked about.
    const waited = cluster.time - previous.snapshot.now;
    if (waited > HOUR) cluster.time = previous.snapshot.now + Math.ceil(waited / WEEK) * WEEK;
    [this.reading, this.wanted] = [next, new WantedPods(next)];
    this.applySettings(next);
    const updated = [...this.wanted.byId.values()].filter((now) =>
      this.update(now, earlier.byId.get(now.id)),
    );
    const [had, has] = [previous, next].map(({ snapshot }) =>
      groupBy(
        snapshot.pods.filter((pod) => !controllerOf(pod)),
        setIdOf,
      ),
    );
    const removed = [...earlier.byId.keys(), ...(had?.keys() ?? [])].filter(
      (id) => !this.wanted.byId.has(id) && !has?.has(id),
    );
    // A pod cannot be edited to ask for another node, so it is deleted and made again.
    const revisionsOf = (pods: Pod[] = []): string =>
      pods.map(({ metadata, spec }) => revisionOf(metadata, spec)).join();
    const added = [...(has ?? [])].filter(
      ([id, pods]) => !had?.get(id)?.some(isStored) && revisionsOf(had?.get(id)) !== revisionsOf(pods),
    );
    for (const id of [...removed, ...added.map(([id]) => id)]) cluster.podSets.remove(id);
    for (const [id, blueprints] of added)
      cluster.podSets.apply({ id, revision: '', blueprints, maxSurge: 0, maxUnavailable: 1 });
    this.readmitted = [...this.wanted.byId.values()].filter(({ id, revision, admittedRevision }) => {
      const before = earlier.byId.get(id);
      return before?.revision === revision && before.admittedRevision !== admittedRevision;
    });
    this.applyStorage();
    return cluster.version !== version || updated.length + removed.length + added.length > 0;
  }

  /** Whether it scales the workload or rolls it out. An autoscaler keeps the count that it chose, within its range. */
  private update(now: Wanted, before: Wanted | undefined): boolean {
    const { podSets } = this.cluster;
    const running = podSets.get(now.id);
    const sizeOf = ({ range, count }: Wanted): number =>
      range && running ? Math.min(Math.max(running.blueprints.length, range.fewest), range.most) : count;
    const isSameRevision = before?.revision === now.revision;
    if (now.ends || (isSameRevision && sizeOf(before) === sizeOf(now))) return false;
    const like = isSameRevision ? running?.blueprints[0] : undefined;
    podSets.apply(this.wanted.setOf(now, sizeOf(now), like, this.injectedInto(now)));
    return true;
  }

  /** `podsOf` made it from a workload's template. */
  private isMade(pod: Pod): boolean {
    const owner = controllerOf(pod);
    return !isStored(pod) && this.wanted.byId.has(`${owner?.kind} ${pod.metadata.namespace}/${owner?.name}`);
  }

  /** Pools, classes, DaemonSets, PDBs, policies and all else that the controller watches. */
  private applySettings({ objects, snapshot, world }: FullReading): void {
    const { cluster, settings: earlier } = this;
    const { state } = cluster.live;
    const isWatched = (object: KubeObject): boolean =>
      state.findCache(object.kind)?.resource.group === groupOf(object) &&
      !ITS_OWN.includes(object.kind ?? '');
    const admitted = [...objects, ...snapshot.nodePools, ...snapshot.nodeClasses].filter(isWatched);
    this.settings = new Map(admitted.map((object) => [titleOf(object), object]));
    state.policy.facts.market = world.facts.market;
    state.policy.facts.settings = world.facts.settings;
    // No watch ever syncs here. Rules must know what they knew of the input, or a floor would find no pool.
    for (const kind of FACT_KINDS.filter((it) => state.findCache(it)))
      state.policy.facts.setComplete(kind, kind === 'Node' || world.facts.list(kind) !== UNKNOWN);
    state.setCatalogs(snapshot.catalogs);
    for (const [title, object] of this.settings) {
      const before = earlier.get(title);
      if (before && isDeepStrictEqual(essenceOf(before), essenceOf(object))) continue;
      cluster.put(object);
      if (before) this.followChange(before, object);
    }
    for (const [title, object] of earlier) {
      if (this.settings.has(title)) continue;
      cluster.drop(object);
      this.followChange(object, undefined);
    }
  }

  /** What Kubernetes and the cloud do about a change or a deletion. */
  private followChange(before: KubeObject, after: KubeObject | undefined): void {
    const { cluster } = this;
    const nodeClaims = (): NodeClaim[] => cluster.list<NodeClaim>('NodeClaim');
    const provider = providerOfClass(before);
    if (before.kind === 'DaemonSet') {
      // The planner keeps room on each node for a DaemonSet's pod that is not there.
      for (const pod of cluster.list<Pod>('Pod')) if (setIdOf(pod) === titleOf(before)) cluster.drop(pod);
    } else if (before.kind === 'NodePool' && !after) {
      for (const it of nodeClaims())
        if (it.metadata.labels?.[LABEL.nodePool] === nameOf(before)) void cluster.delete(it);
    } else if (provider && after) {
      // Only the cloud knows what selectors find, so other selectors are taken to find other images or subnets.
      const account = {
        zones: ['any'],
        adoptedImages: [],
        idOf: (...seed: unknown[]): string => JSON.stringify(canonical(seed)),
      };
      const [old, fresh] = [before, after].map((it) => provider.simulation.resolve(it as NodeClass, account));
      if (isDeepStrictEqual(old, fresh)) return;
      const { hash, version } = classHashKeys(provider);
      for (const it of nodeClaims()) {
        if (providerOf(it.spec.nodeClassRef) !== provider || it.spec.nodeClassRef.name !== nameOf(before))
          continue;
        const annotations = {
          ...it.metadata.annotations,
          [hash]: 'other selectors',
          [version]: HASH_VERSION,
        };
        cluster.put({ ...it, metadata: { ...it.metadata, annotations } });
      }
    }
  }

  /** Webhooks and autoscalers size a DaemonSet's pods. New nodes get no such pod here, so its template says it. */
  private keepDaemonSizes(): void {
    const { snapshot } = this.reading;
    if (!snapshot.pods.some(isDaemonPod)) return;
    for (const { key, group } of finish(readCluster(snapshot)).daemons) {
      const daemonSet = find(snapshot.daemonSets, key) as PodController;
      const { template } = daemonSet.spec;
      const spec = { ...template.spec, resources: group.pod.spec.resources };
      this.cluster.put({ ...daemonSet, spec: { ...daemonSet.spec, template: { ...template, spec } } });
    }
  }

  /** As the controller does on a takeover, it stamps what Karpenter hashed, so that only a change is drift. */
  private adoptNodeClaim(nodeClaim: NodeClaim): void {
    const { snapshot } = this.reading;
    const { metadata, spec, status } = nodeClaim;
    const pool = find(snapshot.nodePools, metadata.labels?.[LABEL.nodePool] ?? '');
    const stamps = Object.entries(
      pool ? hashAnnotations(pool, nodeClassIn(snapshot, spec.nodeClassRef)) : {},
    );
    const isOutdated = (key: string): boolean =>
      metadata.annotations?.[key.replace(/(-version)?$/, '-version')] !== HASH_VERSION;
    const annotations = {
      ...metadata.annotations,
      ...Object.fromEntries(stamps.filter(([key]) => isOutdated(key))),
    };
    this.cluster.put({
      ...nodeClaim,
      metadata: { ...metadata, annotations, finalizers: [TERMINATION_FINALIZER] },
    });
    if (status?.providerID) this.cluster.instances.add(status.providerID);
  }

  private adoptPods(given: readonly Pod[]): void {
    const { cluster } = this;
    const nodes = new Set(this.reading.snapshot.nodes.map(nameOf));
    for (const [id, all] of groupBy(given.map(asRunning).map(trimPod), setIdOf)) {
      const isOnItsNode = (pod: Pod): boolean => !isDeleting(pod) && nodes.has(pod.spec.nodeName ?? '');
      if (isDaemonPod(all[0]) || isMirrorPod(all[0])) {
        for (const pod of all.filter(isOnItsNode)) cluster.put(pod);
        continue;
      }
      // A StatefulSet makes a pod again once it has gone. Any other controller has done so already.
      const blueprints = all.filter((pod) => !isDeleting(pod) || controllerOf(pod)?.kind === 'StatefulSet');
      blueprints.sort(
        (a, b) => nameOf(a).length - nameOf(b).length || nameOf(a).localeCompare(nameOf(b), 'en'),
      );
      for (const pod of blueprints)
        if (isOnItsNode(pod) || !(pod.spec.nodeName || isDeleting(pod))) cluster.put(pod);
      const revision = this.wanted.byId.get(id)?.revision ?? '';
      cluster.podSets.adopt({ id, revision, blueprints, maxSurge: 0, maxUnavailable: 1 });
    }
  }

  private applyStorage(): void {
    const { cluster, reading } = this;
    const pods = [...[...cluster.podSets.all()].flatMap(({ blueprints }) => blueprints), ...this.samples];
    const { pvcs, storageClasses } = assumedStorage({ ...reading.snapshot, pods }, reading.objects);
    const typed = (kind: string, objects: readonly KubeObject[]): KubeObject[] =>
      objects.map((it) => ({ ...it, kind }));
    for (const object of [
      ...typed('PersistentVolumeClaim', pvcs),
      ...typed('PersistentVolume', reading.snapshot.volumes),
    ])
      if (!cluster.get(object)) cluster.put(object);
    for (const object of typed('StorageClass', storageClasses))
      if (valueAt(cluster.get(object), 'volumeBindingMode') !== valueAt(object, 'volumeBindingMode'))
        cluster.put(object);
  }
}

/** What of an object can change where the cluster settles. */
function essenceOf(object: KubeObject): unknown {
  const { kind, metadata, spec } = object as PodController;
  if (kind === 'DaemonSet')
    return revisionOf(
      spec.template.metadata,
      withPodDefaults(podFromTemplate(spec.template, object), NO_FACTS).pod.spec,
    );
  if (valueAt(object, 'spec.template.spec.containers'))
    return canonical([
      spec.replicas,
      spec.strategy?.type,
      revisionOf(spec.template.metadata, spec.template.spec),
    ]);
  return canonical({ ...object, apiVersion: undefined, metadata: metadata.labels, status: undefined });
}
