import { setMaxListeners } from 'node:events';
import { ApiError, isConflict, isNotFound } from './errors.js';
import { loadCredentials, type KubeconfigChoice } from './kubeconfig.js';
import { type ListBatch, parseList, WHOLE_PAGE_BYTES } from './list-parser.js';
import type { ApiObject, ListPage, ObjectName, WatchEvent } from './objects.js';
import { apiVersionOf, collectionPath, objectPath, RESOURCES, type Resource } from './resources.js';
import { Transport, type Call } from './transport.js';

export interface ClientOptions {
  /** Aborts every call, those in flight too. */
  signal?: AbortSignal;
  /** Runs just before each write is sent, and throws to refuse it. */
  guard?: () => void;
  timeoutMs?: number;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends Selection {
  pageSize?: number;
}

export interface WatchOptions {
  resourceVersion: string;
  seconds: number;
  /** Told when the answer starts, and whenever more of it arrives. */
  onData?: () => void;
}

export interface WriteOptions {
  /** Such as `status` or `scale`. */
  subresource?: string;
  dryRun?: boolean;
}

export interface DeleteOptions {
  /** Preconditions: a mismatch is a conflict. */
  uid?: string;
  resourceVersion?: string;
  gracePeriodSeconds?: number;
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
}

export interface PatchOperation {
  op: string;
  path: string;
  value?: unknown;
}

/** `blocked`: a PDB allows no disruption now. */
export type EvictionResult = 'evicted' | 'gone' | 'blocked';

const PAGE_SIZE = 250;
/** Smaller pages would cost more in round trips than they save in parsing. */
const SMALLEST_PAGE_SIZE = 25;
const WATCH_GRACE_MS = 8000;

/** The Kubernetes API as plain JSON: no field is dropped, and times stay strings. */
export class KubeClient {
  constructor(
    private readonly transport: Transport,
    private readonly options: ClientOptions = {},
  ) {
    if (options.signal) setMaxListeners(0, options.signal);
  }

  static async connect(choice: KubeconfigChoice = {}): Promise<KubeClient> {
    return new KubeClient(new Transport(await loadCredentials(choice), () => loadCredentials(choice)));
  }

  get server(): string {
    return this.transport.server;
  }

  /** A view on the same connections, with these options replaced. */
  with(options: ClientOptions): KubeClient {
    return new KubeClient(this.transport, { ...this.options, ...options });
  }

  /** `undefined` if there is no such object, or no such resource. */
  get<T extends ApiObject>(
    resource: Resource,
    target: ObjectName,
    subresource?: string,
  ): Promise<T | undefined> {
    return this.call<T>({ method: 'GET', path: objectPath(resource, target, subresource) }).catch(
      ignoreNotFound,
    );
  }

  /** Throws a 404 if the resource's CRD is missing. */
  async list<T extends ApiObject>(resource: Resource, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const batch of this.batches<T>(resource, options)) items.push(...batch.items);
    return items;
  }

  /** One consistent list, a page at a time. A page can take hundreds of MB, which `batches` never holds. */
  async *pages<T extends ApiObject>(
    resource: Resource,
    options: ListOptions = {},
  ): AsyncGenerator<ListPage<T>> {
    const held: T[] = [];
    for await (const { items, metadata } of this.batches<T>(resource, options)) {
      held.push(...items);
      if (metadata) yield { metadata, items: held.splice(0) };
    }
  }

  /**
   * One consistent list, a few MB at a time. It is complete only if the loop ends without an error.
   * Items get the `apiVersion` and `kind` that lists leave out.
   */
  async *batches<T extends ApiObject>(
    resource: Resource,
    options: ListOptions = {},
  ): AsyncGenerator<ListBatch<T>> {
    const { namespace, labelSelector, fieldSelector, pageSize = PAGE_SIZE } = options;
    const { signal, timeoutMs } = this.options;
    const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
    const path = collectionPath(resource, namespace);
    let limit = pageSize;
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit, continue: next };
      const body = this.transport.body({ method: 'GET', path, query, signal, timeoutMs });
      const read = { bytes: 0, items: 0 };
      for await (const batch of parseList<T>(counted(body, read))) {
        for (const item of batch.items) Object.assign(item, type);
        read.items += batch.items.length;
        next = batch.metadata?.continue;
        yield batch;
      }
      limit = Math.min(pageSize, itemsThatFit(read));
    } while (next);
  }

  /** Ends after `seconds`. A connection that outlives them has stalled, and throws. */
  async *watch<T extends ApiObject>(
    resource: Resource,
    options: Selection & WatchOptions,
  ): AsyncGenerator<Exclude<WatchEvent<T>, { type: 'ERROR' }>> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, seconds } = options;
    const response = await this.transport.open({
      method: 'GET',
      path: collectionPath(resource, namespace),
      query: {
        watch: true,
        allowWatchBookmarks: true,
        timeoutSeconds: seconds,
        resourceVersion,
        labelSelector,
        fieldSelector,
      },
      timeoutMs: seconds * 1000 + WATCH_GRACE_MS,
      signal: this.options.signal,
    });
    options.onData?.();
    let unfinished = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      options.onData?.();
      const lines = chunk.split('\n');
      lines[0] = unfinished + (lines[0] ?? '');
      unfinished = lines.pop() ?? '';
      for (const line of lines) {
        const event = JSON.parse(line) as WatchEvent<T>;
        if (event.type === 'ERROR') throw ApiError.from(event.object.code ?? 500, event.object);
        yield event;
      }
    }
  }

  create<T extends ApiObject>(resource: Resource, object: T, options: WriteOptions = {}): Promise<T> {
    const path = options.subresource
      ? objectPath(resource, object.metadata, options.subresource)
      : collectionPath(resource, object.metadata?.namespace);
    return this.call({ method: 'POST', path, query: dryRun(options), body: typed(resource, object) });
  }

  /** Conflicts if `metadata.resourceVersion` is stale. Never pass an object that a cache has trimmed. */
  replace<T extends ApiObject>(resource: Resource, object: T, options: WriteOptions = {}): Promise<T> {
    const path = objectPath(resource, object.metadata, options.subresource);
    return this.call({ method: 'PUT', path, query: dryRun(options), body: typed(resource, object) });
  }

  /** `null` removes a field, and a list replaces the old one. Add `metadata.resourceVersion` to lock. */
  mergePatch<T extends ApiObject>(
    resource: Resource,
    target: ObjectName,
    patch: object,
    options?: WriteOptions,
  ): Promise<T> {
    return this.call(
      patchCall('merge-patch+json', objectPath(resource, target, options?.subresource), patch, options),
    );
  }

  /** Merges lists such as `status.conditions` by key. Built-in kinds only. */
  strategicPatch<T extends ApiObject>(
    resource: Resource,
    target: ObjectName,
    patch: object,
    options?: WriteOptions,
  ): Promise<T> {
    const path = objectPath(resource, target, options?.subresource);
    return this.call(patchCall('strategic-merge-patch+json', path, patch, options));
  }

  jsonPatch<T extends ApiObject>(
    resource: Resource,
    target: ObjectName,
    patch: PatchOperation[],
    options?: WriteOptions,
  ): Promise<T> {
    return this.call(
      patchCall('json-patch+json', objectPath(resource, target, options?.subresource), patch, options),
    );
  }

  /** Server-side apply, taking over any field that another manager holds. */
  apply<T extends ApiObject>(
    resource: Resource,
    object: T,
    options: WriteOptions & { fieldManager?: string } = {},
  ): Promise<T> {
    const path = objectPath(resource, object.metadata, options.subresource);
    const call = patchCall('apply-patch+yaml', path, typed(resource, object), options);
    return this.call({
      ...call,
      query: { ...call.query, fieldManager: options.fieldManager ?? 'banister', force: true },
    });
  }

  /** Resolves with the object while finalizers or a grace period keep it, and otherwise with `undefined`. */
  async delete<T extends ApiObject>(
    resource: Resource,
    target: ObjectName,
    options: DeleteOptions = {},
  ): Promise<T | undefined> {
    const call: Call = { method: 'DELETE', path: objectPath(resource, target), body: deleteBody(options) };
    const answer = await this.call<T & { metadata?: { deletionTimestamp?: string } }>(call).catch(
      ignoreNotFound,
    );
    return answer?.metadata?.deletionTimestamp ? answer : undefined;
  }

  /** A pod under two PDBs throws a 500. */
  async evict(
    pod: ObjectName,
    options: DeleteOptions & { throwsIfThrottled?: boolean } = {},
  ): Promise<EvictionResult> {
    const metadata = { name: pod.name, namespace: pod.namespace };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions: deleteBody(options) };
    try {
      await this.call({
        method: 'POST',
        path: objectPath(RESOURCES.pods, pod, 'eviction'),
        body,
        retries: 0,
      });
      return 'evicted';
    } catch (error) {
      if (isNotFound(error) || (isConflict(error) && options.uid)) return 'gone';
      if (!(error instanceof ApiError && error.code === 429)) throw error;
      // Only the message tells a PDB's or a webhook's refusal from throttling.
      if (options.throwsIfThrottled && !/disruption budget|denied the request/.test(error.message))
        throw error;
      return 'blocked';
    }
  }

  /** Any other call, such as `/version`. */
  call<T>(call: Call): Promise<T> {
    const { signal, timeoutMs, guard } = this.options;
    return this.transport.json<T>({
      signal,
      timeoutMs,
      guard: call.method === 'GET' ? undefined : guard,
      ...call,
    });
  }

  close(): void {
    this.transport.close();
  }
}

export function ignoreNotFound(error: unknown): undefined {
  if (isNotFound(error)) return undefined;
  throw error;
}

async function* counted(body: AsyncIterable<Buffer>, read: { bytes: number }): AsyncGenerator<Buffer> {
  for await (const chunk of body) {
    read.bytes += chunk.length;
    yield chunk;
  }
}

/** How many more items like these make a page that is parsed at once, with room for some to be larger. */
function itemsThatFit({ bytes, items }: { bytes: number; items: number }): number {
  return Math.max(SMALLEST_PAGE_SIZE, Math.floor((0.75 * WHOLE_PAGE_BYTES * Math.max(1, items)) / bytes));
}

function typed<T extends ApiObject>(resource: Resource, object: T): T {
  return { apiVersion: apiVersionOf(resource), kind: resource.kind, ...object };
}

function dryRun(options: WriteOptions | undefined): Call['query'] {
  return { dryRun: options?.dryRun ? 'All' : undefined };
}

function patchCall(type: string, path: string, body: object, options: WriteOptions | undefined): Call {
  return { method: 'PATCH', path, body, contentType: `application/${type}`, query: dryRun(options) };
}

function deleteBody({ uid, resourceVersion, gracePeriodSeconds, propagationPolicy }: DeleteOptions): object {
  return { preconditions: { uid, resourceVersion }, gracePeriodSeconds, propagationPolicy };
}
