import { isDeepStrictEqual } from 'node:util';
import { type EventRecorder, isForbidden, RESOURCES, WatchCache, WorkQueue } from '../kube/index.js';
import { UNKNOWN, type Unknown } from '../policies/engine/facts.js';
import { mustYield, pdbsToGenerate } from '../policies/engine/generated-pdbs.js';
import { PDB_FACTS } from '../policies/engine/lookups.js';
import { SCALING_FACTS } from '../policies/engine/replicas.js';
import { isGeneratedPdb } from '../policies/model/pdbs.js';
import type { KubeObject, PodDisruptionBudget } from '../policies/model/kubernetes.js';
import { controllerOf, nameOf } from '../policies/model/objects.js';
import { quote } from '../policies/model/wording.js';
import type { ClusterFacts } from './facts/cluster-facts.js';
import type { PolicyStore } from './facts/policy-store.js';
import type { Environment } from './settings.js';

export interface GeneratorOptions extends Environment {
  store: PolicyStore;
  facts: ClusterFacts;
  events: EventRecorder;
  isLeader: () => boolean;
}

/** Pods are not watched, and an exception expires with no event. */
const RESYNC_MS = 60_000;
/** A team's own PDB often follows its workload at once, and a burst of changes needs only one list of pods. */
const SETTLE_MS = 500;
const DECIDING_KINDS = new Set([...PDB_FACTS, ...SCALING_FACTS]);

/**
 * Keeps the PodDisruptionBudgets of `requirePDB.generate`, a namespace at a time. The leader makes them. Every
 * replica deletes one that must yield, so that no pod stays under two while the Lease changes hands.
 */
export class PdbGenerator {
  private readonly generated: WatchCache<PodDisruptionBudget>;
  private readonly queue: WorkQueue;

  constructor(private readonly options: GeneratorOptions) {
    const { client, logger, store, facts } = options;
    this.generated = new WatchCache<PodDisruptionBudget>(client, RESOURCES.podDisruptionBudgets, {
      logger,
      optional: true,
      trim: (pdb) => (isGeneratedPdb(pdb) ? { metadata: pdb.metadata, spec: pdb.spec } : undefined),
    });
    this.queue = new WorkQueue({
      name: 'generated-pdbs',
      logger,
      concurrency: 4,
      reconcile: (namespace) => this.reconcile(namespace),
    });
    this.generated.onChange((current, previous, { namespace = '' }) => {
      if (!isDeepStrictEqual(current?.spec, previous?.spec)) this.queue.add(namespace);
    });
    facts.onChange((kind, namespace) => {
      if (!namespace || !DECIDING_KINDS.has(kind) || !this.isInUse) return;
      if (kind === 'PodDisruptionBudget') this.queue.add(namespace);
      else this.queue.addAfter(namespace, SETTLE_MS);
    });
    store.onChange(() => this.refresh());
  }

  async run(): Promise<void> {
    const { signal } = this.options;
    await this.generated.start(signal);
    const timer = setInterval(() => this.refresh(), RESYNC_MS);
    await this.queue.run(signal).finally(() => clearInterval(timer));
  }

  refresh(): void {
    const namespaces = this.isInUse ? this.options.facts.list('Namespace') : UNKNOWN;
    for (const namespace of namespaces === UNKNOWN ? [] : namespaces) this.queue.add(nameOf(namespace));
    for (const { metadata } of this.generated.list()) this.queue.add(metadata.namespace ?? '');
  }

  private get isInUse(): boolean {
    return this.options.store.inForce.rules.some(({ definition, params }) => definition.generates?.(params));
  }

  private async reconcile(namespace: string): Promise<void> {
    const { client, facts, isLeader } = this.options;
    await this.deleteGenerated(namespace, (pdb) => mustYield(pdb, facts));
    const wanted = isLeader() ? await this.wantedIn(namespace) : UNKNOWN;
    if (wanted === UNKNOWN) return;
    // A workload that was made again under its old name is another owner.
    const identityOf = (pdb: KubeObject): string => `${nameOf(pdb)} ${controllerOf(pdb)?.uid}`;
    const kept = new Set(wanted.map(identityOf));
    await this.deleteGenerated(namespace, (pdb) => !kept.has(identityOf(pdb)));
    const failures: unknown[] = [];
    for (const pdb of wanted) {
      const stored = this.generated.get(nameOf(pdb), namespace);
      if (stored && isDeepStrictEqual(stored.spec, pdb.spec)) continue;
      const written = stored
        ? client.replace(RESOURCES.podDisruptionBudgets, { ...stored, spec: pdb.spec })
        : client.create(RESOURCES.podDisruptionBudgets, pdb);
      await written.then(
        (it) => this.noteWritten(it),
        (error: unknown) => failures.push(this.noteFailed(pdb, error)),
      );
    }
    if (failures.length > 0) throw failures[0];
  }

  private async wantedIn(namespace: string): Promise<PodDisruptionBudget[] | Unknown> {
    const { client, store } = this.options;
    const byTemplates = pdbsToGenerate(namespace, store.world());
    if (byTemplates === UNKNOWN || byTemplates.length === 0) return byTemplates;
    const pods: KubeObject[] = [];
    for await (const { items } of client.batches<KubeObject>(RESOURCES.pods, { namespace, pageSize: 100 })) {
      for (const { metadata } of items)
        pods.push({ metadata: { labels: metadata.labels, ownerReferences: metadata.ownerReferences } });
    }
    return pdbsToGenerate(namespace, store.world(), pods);
  }

  private async deleteGenerated(
    namespace: string,
    mustGo: (pdb: PodDisruptionBudget) => boolean,
  ): Promise<void> {
    for (const { metadata } of this.generated.list(namespace).filter(mustGo))
      await this.options.client.delete(RESOURCES.podDisruptionBudgets, metadata, { uid: metadata.uid });
  }

  private noteWritten(pdb: PodDisruptionBudget): void {
    this.generated.record(pdb);
    this.options.events.normal(
      ownerOf(pdb),
      'GeneratedPDB',
      `Banister keeps PodDisruptionBudget ${quote(nameOf(pdb))} until you add your own.`,
    );
  }

  private noteFailed(pdb: PodDisruptionBudget, error: unknown): unknown {
    if (isForbidden(error) && error instanceof Error)
      this.options.events.warning(ownerOf(pdb), 'FailedGeneratePDB', error.message);
    return error;
  }
}

function ownerOf(pdb: PodDisruptionBudget): KubeObject {
  const { apiVersion, kind, name, uid } = controllerOf(pdb) ?? {};
  return { apiVersion, kind, metadata: { name, uid, namespace: pdb.metadata.namespace } };
}
