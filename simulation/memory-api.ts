// An API server in memory, so that real controllers run with no control plane and on any clock.
import pLimit from 'p-limit';
import type { ClusterWriter, MergePatch } from '../controller/operator/cluster-writer.js';
import type { Context } from '../controller/operator/context.js';
import { Metrics } from '../controller/operator/metrics.js';
import type { CreateCache } from '../controller/operator/state/caches.js';
import {
  type ApiReader,
  ClusterState,
  type StateOptions,
} from '../controller/operator/state/cluster-state.js';
import { DEFAULT_TIMINGS } from '../controller/operator/timings.js';
import {
  ApiError,
  type CacheState,
  type EvictionResult,
  objectKey,
  silentLogger,
  WatchCache,
} from '../kube/index.js';
import { getOrAdd } from '../policies/model/collections.js';
import type { KubeObject, ObjectMeta, Pod } from '../policies/model/kubernetes.js';
import { isRecord, timestamp } from '../policies/model/objects.js';

const CRD = 'CustomResourceDefinition';

/** Always in sync: `MemoryApi` feeds it in place of a watch. */
class MemoryCache<T extends KubeObject> extends WatchCache<T> {
  stored: () => T[] = () => [];

  override get state(): CacheState {
    return 'synced';
  }

  override get secondsSilent(): number {
    return 0;
  }

  override refresh(): void {
    for (const object of this.stored()) this.store(object.metadata, object);
  }

  drop({ metadata }: KubeObject): void {
    this.put(metadata, undefined, (error) => {
      throw error;
    });
  }
}

/** It keeps versions, UIDs and finalizers. It runs no kubelet, scheduler or workload controller. */
export class MemoryApi implements ClusterWriter {
  /** Grows with every write. */
  version = 0;
  private readonly kinds = new Map<string, Map<string, KubeObject>>();
  private state: ClusterState | undefined;

  constructor(readonly now: () => number = Date.now) {}

  /** A context on this API, with the real state and trimming. Call it once, before any object is put. */
  context(
    overrides: Partial<Context> = {},
    createState = (options: StateOptions): ClusterState => new ClusterState(options),
  ): Context {
    const { now } = this;
    const { timings = DEFAULT_TIMINGS } = overrides;
    const createCache: CreateCache = (resource, options) =>
      Object.assign(new MemoryCache(undefined as never, resource, { logger: silentLogger, ...options }), {
        stored: () => this.list(resource.kind),
      });
    const state = (this.state = createState({ createCache, timings, now, excludedNamespaces: [] }));
    const list = (kind: string, nodeName: string | undefined): (KubeObject | undefined)[] =>
      nodeName ? state.podsOn(nodeName).map((pod) => this.get(pod)) : this.list(kind);
    const reader: ApiReader = {
      // Every CRD is installed, unless one is put to say otherwise.
      get: ({ kind }, metadata) =>
        Promise.resolve((this.get({ kind, metadata }) ?? (kind === CRD ? { metadata } : undefined)) as never),
      list: ({ kind }, { fieldSelector = '' } = {}) =>
        Promise.resolve(list(kind, /spec\.nodeName=([^,]*)/.exec(fieldSelector)?.[1]) as never),
    };
    return {
      mode: 'active',
      namespace: 'banister-system',
      signal: new AbortController().signal,
      writer: this,
      reader,
      cloud: undefined as never,
      state,
      events: { normal: () => undefined, warning: () => undefined },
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
    return this.at<T>(kind, objectKey(metadata));
  }

  at<T extends KubeObject>(kind: string, key: string): T | undefined {
    return this.kinds.get(kind)?.get(key) as T | undefined;
  }

  list<T extends KubeObject>(kind: string): T[] {
    return [...(this.kinds.get(kind)?.values() ?? [])] as T[];
  }

  /** Stores an object unchecked, as another actor's write. */
  put<T extends KubeObject>(object: T): T {
    const { kind = '' } = object;
    const resourceVersion = String(++this.version);
    const {
      generateName = '',
      name = generateName + resourceVersion.padStart(8, '0'),
      uid = `uid-${resourceVersion}`,
      creationTimestamp = timestamp(this.now()),
    } = object.metadata;
    const stored = {
      ...object,
      metadata: { ...object.metadata, name, uid, creationTimestamp, resourceVersion },
    };
    getOrAdd(this.kinds, kind, () => new Map()).set(objectKey(stored.metadata), stored);
    this.state?.findCache(kind)?.record(stored);
    return stored;
  }

  /** Removes an object, whatever finalizers it has. */
  drop(object: KubeObject): void {
    if (this.kinds.get(object.kind ?? '')?.delete(objectKey(object.metadata))) this.version++;
    (this.state?.findCache(object.kind) as MemoryCache<KubeObject> | undefined)?.drop(object);
  }

  create<T extends KubeObject>(object: T): Promise<T> {
    return answer(() => {
      if (this.get(object)) throw new ApiError(409, 'AlreadyExists', `${objectKey(object.metadata)} exists`);
      return this.put(object);
    });
  }

  mergePatch<T extends KubeObject>(object: T, changes: MergePatch): Promise<T> {
    return answer(() => {
      const sent: unknown = JSON.parse(JSON.stringify(changes));
      const patched = this.put(merged(this.current(object, changes.metadata), sent) as T);
      const { deletionTimestamp, finalizers } = patched.metadata;
      if (deletionTimestamp && finalizers?.length === 0) this.drop(patched);
      return patched;
    });
  }

  /** An object with no finalizer goes at once, even a pod. */
  delete<T extends KubeObject>(object: T): Promise<T | undefined> {
    return answer(() => {
      if (!this.get(object)) return undefined;
      const { metadata } = this.current(object, { uid: object.metadata.uid });
      if (!metadata.finalizers?.length) return void this.drop(object);
      const deletionTimestamp = metadata.deletionTimestamp ?? timestamp(this.now());
      return this.put({ ...this.current(object), metadata: { ...metadata, deletionTimestamp } });
    });
  }

  /** It knows no PDBs: a subclass adds them. */
  evict(pod: Pod): Promise<EvictionResult> {
    if (!this.get(pod)) return Promise.resolve('gone');
    this.drop(pod);
    return Promise.resolve('evicted');
  }

  saveConfigMap<T extends KubeObject>(configMap: T): Promise<T> {
    const typed = { kind: 'ConfigMap', ...configMap };
    if (!typed.metadata.resourceVersion) return this.create(typed);
    return answer(() => this.current(typed, typed.metadata) && this.put(typed));
  }

  applyConfigMap<T extends KubeObject>(configMap: T): Promise<T> {
    return Promise.resolve(this.put({ kind: 'ConfigMap', ...configMap }));
  }

  private current<T extends KubeObject>(object: T, preconditions: ObjectMeta = {}): T {
    const stored = this.get<T>(object);
    if (!stored) throw new ApiError(404, 'NotFound', `${objectKey(object.metadata)} not found`);
    for (const field of ['uid', 'resourceVersion'] as const) {
      if (preconditions[field] && preconditions[field] !== stored.metadata[field])
        throw new ApiError(409, 'Conflict', `${objectKey(object.metadata)} has another ${field}`);
    }
    return stored;
  }
}

/** A refusal is a rejected promise, as from a real server. */
function answer<Result>(write: () => Result): Promise<Result> {
  return new Promise((resolve) => resolve(write()));
}

function merged(target: unknown, changes: unknown): unknown {
  if (!isRecord(changes)) return changes;
  const before = isRecord(target) ? target : {};
  const changed = Object.entries(changes).map(([key, value]) => [key, merged(before[key], value)] as const);
  const all = Object.entries({ ...before, ...Object.fromEntries(changed) });
  return Object.fromEntries(all.filter(([, value]) => value !== null));
}
