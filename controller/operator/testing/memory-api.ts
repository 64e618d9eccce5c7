// An API server in memory, so that real controllers run with no control plane and on any clock.
import pLimit from 'p-limit';
import { ApiError, type EvictionResult, objectKey, silentLogger, WatchCache } from '../../../kube/index.js';
import type { KubeObject, Pod } from '../../../policies/model/kubernetes.js';
import { isRecord, timestamp } from '../../../policies/model/objects.js';
import type { ClusterWriter, MergePatch } from '../cluster-writer.js';
import type { Context } from '../context.js';
import { Metrics } from '../metrics.js';
import { ClusterState } from '../state/cluster-state.js';
import { DEFAULT_TIMINGS } from '../timings.js';

/** Always in sync: `MemoryApi` feeds it in place of a watch. */
class MemoryCache extends WatchCache<KubeObject> {
  override get state() {
    return 'synced' as const;
  }

  override get secondsSilent() {
    return 0;
  }

  drop({ metadata }: KubeObject) {
    this.put(metadata, undefined, (error) => {
      throw error;
    });
  }
}

/** It keeps versions, UIDs and finalizers. It runs no kubelet, scheduler or workload controller. */
export class MemoryApi implements ClusterWriter {
  readonly events: { object: KubeObject; type: string; reason: string; message: string }[] = [];
  private readonly kinds = new Map<string, Map<string, KubeObject>>();
  private version = 0;
  private state: ClusterState | undefined;

  constructor(readonly now: () => number = Date.now) {}

  /** A context on this API, with the real state and trimming. Call it once, before any object is put. */
  context(overrides: Partial<Context> = {}): Context {
    const { now } = this;
    const { timings = DEFAULT_TIMINGS } = overrides;
    const createCache = (resource, options) =>
      new MemoryCache(undefined as never, resource, { logger: silentLogger, ...options }) as never;
    this.state = new ClusterState({ createCache, timings, now, excludedNamespaces: [] });
    const record = (type: string) => (object: KubeObject, reason: string, message: string) =>
      void this.events.push({ object, type, reason, message });
    return {
      mode: 'active',
      namespace: 'banister-system',
      signal: new AbortController().signal,
      writer: this,
      reader: {
        get: async ({ kind }, metadata) => this.get({ kind, metadata }),
        list: async ({ kind }, { fieldSelector = '' } = {}) => {
          const [, nodeName] = /spec\.nodeName=([^,]*)/.exec(fieldSelector) ?? [];
          return this.list<Pod>(kind).filter(({ spec }) => !nodeName || spec.nodeName === nodeName);
        },
      } as Context['reader'],
      cloud: undefined as never,
      state: this.state,
      events: { normal: record('Normal'), warning: record('Warning') },
      logger: silentLogger,
      metrics: new Metrics(),
      timings,
      nodeRepair: false,
      now,
      exclusively: pLimit(1),
      ...overrides,
    };
  }

  get<T extends KubeObject>({ kind = '', metadata }: KubeObject): T | undefined {
    return this.kinds.get(kind)?.get(objectKey(metadata)) as T | undefined;
  }

  list<T extends KubeObject>(kind: string): T[] {
    return [...(this.kinds.get(kind)?.values() ?? [])] as T[];
  }

  /** Stores an object unchecked, as for a test's set-up or for another actor's write. */
  put<T extends KubeObject>(object: T): T {
    const { kind = '' } = object;
    const resourceVersion = String(++this.version);
    const { generateName, name = generateName + resourceVersion.padStart(8, '0') } = object.metadata;
    const defaults = { uid: `uid-${resourceVersion}`, creationTimestamp: timestamp(this.now()) };
    const stored = { ...object, metadata: { ...defaults, ...object.metadata, name, resourceVersion } };
    this.kinds.set(kind, (this.kinds.get(kind) ?? new Map()).set(objectKey(stored.metadata), stored));
    this.state?.findCache(kind)?.record(stored);
    return stored;
  }

  /** Removes an object, whatever finalizers it has. */
  drop(object: KubeObject): void {
    this.kinds.get(object.kind ?? '')?.delete(objectKey(object.metadata));
    (this.state?.findCache(object.kind ?? '') as MemoryCache | undefined)?.drop(object);
  }

  async create<T extends KubeObject>(object: T): Promise<T> {
    if (this.get(object)) throw new ApiError(409, 'AlreadyExists', `${objectKey(object.metadata)} exists`);
    return this.put(object);
  }

  async mergePatch<T extends KubeObject>(object: T, changes: MergePatch): Promise<T> {
    const sent = JSON.parse(JSON.stringify(changes));
    const patched = this.put(merged(this.current(object, changes.metadata), sent) as T);
    const { deletionTimestamp, finalizers } = patched.metadata;
    if (deletionTimestamp && finalizers?.length === 0) this.drop(patched);
    return patched;
  }

  /** An object with no finalizer goes at once, even a pod. */
  async delete<T extends KubeObject>(object: T): Promise<T | undefined> {
    if (!this.get(object)) return undefined;
    const { metadata } = this.current(object, { uid: object.metadata.uid });
    if (!metadata.finalizers?.length) return void this.drop(object);
    const deletionTimestamp = metadata.deletionTimestamp ?? timestamp(this.now());
    return this.put({ ...this.current(object), metadata: { ...metadata, deletionTimestamp } });
  }

  /** It knows no PDBs: a subclass adds them. */
  async evict(pod: Pod): Promise<EvictionResult> {
    if (!this.get(pod)) return 'gone';
    this.drop(pod);
    return 'evicted';
  }

  async saveConfigMap<T extends KubeObject>(configMap: T): Promise<T> {
    const typed = { kind: 'ConfigMap', ...configMap };
    if (!typed.metadata.resourceVersion) return this.create(typed);
    this.current(typed, typed.metadata);
    return this.put(typed);
  }

  async applyConfigMap<T extends KubeObject>(configMap: T): Promise<T> {
    return this.put({ kind: 'ConfigMap', ...configMap });
  }

  private current<T extends KubeObject>(object: T, preconditions: KubeObject['metadata'] = {}): T {
    const stored = this.get<T>(object);
    if (!stored) throw new ApiError(404, 'NotFound', `${objectKey(object.metadata)} not found`);
    for (const field of ['uid', 'resourceVersion'] as const) {
      if (preconditions[field] && preconditions[field] !== stored.metadata[field])
        throw new ApiError(409, 'Conflict', `${objectKey(object.metadata)} has another ${field}`);
    }
    return stored;
  }
}

function merged(target: unknown, changes: unknown): unknown {
  if (!isRecord(changes)) return changes;
  const before = isRecord(target) ? target : {};
  const changed = Object.entries(changes).map(([key, value]) => [key, merged(before[key], value)]);
  const all = Object.entries({ ...before, ...Object.fromEntries(changed) });
  return Object.fromEntries(all.filter(([, value]) => value !== null));
}
