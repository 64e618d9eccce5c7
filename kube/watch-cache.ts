import { setMaxListeners } from 'node:events';
import type { KubeClient, ListOptions } from './client.js';
import { isServed } from './discovery.js';
import { ApiError, isForbidden, isNotFound } from './errors.js';
import type { Logger } from './logger.js';
import { ObjectStore } from './object-store.js';
import { objectKey, type ApiObject, type ObjectName } from './objects.js';
import type { Resource } from './resources.js';
import { backoff, sleep } from './timing.js';

/** `missing`: the CRD is not installed. `forbidden`: RBAC refuses the first list. Both are tried again. */
export type CacheState = 'syncing' | 'synced' | 'missing' | 'forbidden';

export interface CacheOptions<T, Raw> extends ListOptions {
  logger: Logger;
  /** Keeps only the fields that are used, or drops the object with `undefined`. It may reuse parts of `raw`. */
  trim?: (raw: Raw) => T | undefined;
  /** Lets `start` resolve although RBAC forbids the resource. */
  optional?: boolean;
  /** How long one watch lasts, which bounds how long a stalled connection goes unnoticed. */
  watchSeconds?: number;
  /** How often to look for a CRD that is missing. */
  missingRetryMs?: number;
}

const WATCH_SECONDS = 25;
const MISSING_RETRY_MS = 1000;
const FORBIDDEN_RETRY_MS = 10_000;
const SHORTEST_WATCH_MS = 500;

/** A local copy of one resource, kept by list and watch. */
export class WatchCache<T = ApiObject, Raw extends ApiObject = T & ApiObject> extends ObjectStore<T> {
  private currentState: CacheState = 'syncing';
  private readonly stateHandlers = new Set<(state: CacheState) => void>();
  /** Where the watch resumes. Empty while a list is due. */
  private resourceVersion = '';
  /** Own writes that the watch has not delivered yet. */
  private readonly ahead = new Map<string, { version: bigint; at: number }>();
  private heardAt = performance.now();
  /** Aborts when the list or the watch in hand is to give way to a new list. */
  private round = new AbortController();

  constructor(
    private readonly client: KubeClient,
    readonly resource: Resource,
    private readonly options: CacheOptions<T, Raw>,
  ) {
    super();
  }

  get state(): CacheState {
    return this.currentState;
  }

  /** The cache holds every change up to this version. Empty while a list is due. */
  get version(): string {
    return this.resourceVersion;
  }

  /** Since the API server last spoke on this resource. Under about 30 while all is well. */
  get secondsSilent(): number {
    return (performance.now() - this.heardAt) / 1000;
  }

  onState(handler: (state: CacheState) => void): void {
    this.stateHandlers.add(handler);
  }

  /** Runs until `signal` aborts. Resolves once the first list is in, the CRD proves missing, or it aborts. */
  start(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.onState((state) => {
        if (state !== 'forbidden' || this.options.optional) resolve();
      });
      void this.run(signal).then(resolve);
    });
  }

  /** Takes in what a write or a read returned, so that the next reader sees it before the watch does. */
  record(object: Raw): void {
    const { metadata = {} } = object;
    const version = versionOf(metadata.resourceVersion);
    const known = this.ahead.get(objectKey(metadata))?.version ?? 0n;
    if (version <= known || version <= versionOf(this.resourceVersion)) return;
    this.ahead.set(objectKey(metadata), { version, at: performance.now() });
    this.store(metadata, object);
  }

  /** Lists again, for when `trim` would now keep something else. The objects stay until they are replaced. */
  refresh(): void {
    this.round.abort();
  }

  private async run(signal: AbortSignal): Promise<void> {
    let failures = 0;
    setMaxListeners(0, signal);
    signal.addEventListener('abort', () => this.round.abort(), { once: true });
    while (!signal.aborted) {
      if (this.round.signal.aborted) {
        this.round = new AbortController();
        this.resourceVersion = '';
      }
      const client = this.client.with({ signal: this.round.signal });
      try {
        if (!this.resourceVersion) await this.relist(client);
        const shortest = performance.now() + SHORTEST_WATCH_MS;
        await this.follow(client);
        failures = 0;
        await sleep(Math.max(0, shortest - performance.now()), signal);
      } catch (error) {
        if (this.round.signal.aborted) continue;
        // The API server checks permission first, so it forbids even a kind that it does not have.
        const isMissing =
          isNotFound(error) ||
          (isForbidden(error) && !(await isServed(client, this.resource).catch(() => true)));
        if (!signal.aborted) await sleep(this.recover(error, ++failures, isMissing), signal);
      }
    }
  }

  private async relist(client: KubeClient): Promise<void> {
    const startedAt = performance.now();
    const listed = new Set<string>();
    const isWrittenSince = (key: string, version: string | undefined): boolean => {
      const write = this.ahead.get(key);
      return write !== undefined && write.at > startedAt && write.version > versionOf(version);
    };
    let version = '';
    for await (const { items, metadata } of client.batches<Raw>(this.resource, this.options)) {
      version = metadata?.resourceVersion ?? version;
      for (const item of items) {
        const key = objectKey(item.metadata ?? {});
        listed.add(key);
        if (!isWrittenSince(key, item.metadata?.resourceVersion)) this.store(item.metadata ?? {}, item);
      }
    }
    for (const key of this.ahead.keys()) if (!isWrittenSince(key, version)) this.ahead.delete(key);
    for (const name of this.names()) {
      if (!listed.has(objectKey(name)) && !this.ahead.has(objectKey(name))) this.store(name, undefined);
    }
    this.resourceVersion = version;
    this.heardAt = performance.now();
    this.enter('synced');
  }

  private async follow(client: KubeClient): Promise<void> {
    const seconds = this.options.watchSeconds ?? WATCH_SECONDS + Math.floor(Math.random() * 5);
    const from = { ...this.options, resourceVersion: this.resourceVersion, seconds };
    for await (const { type, object } of client.watch<Raw>(this.resource, from)) {
      const { metadata = {} } = object;
      this.resourceVersion = metadata.resourceVersion ?? this.resourceVersion;
      this.heardAt = performance.now();
      if (type === 'BOOKMARK' || this.isBehindOwnWrite(metadata)) continue;
      this.store(metadata, type === 'DELETED' ? undefined : object);
    }
    this.heardAt = performance.now();
  }

  private isBehindOwnWrite(name: ObjectName): boolean {
    if (this.ahead.size === 0) return false;
    const isBehind = versionOf(this.resourceVersion) < (this.ahead.get(objectKey(name))?.version ?? 0n);
    if (!isBehind) this.ahead.delete(objectKey(name));
    return isBehind;
  }

  /** Returns how long to wait. A broken connection resumes where it was; any refusal starts from a list. */
  private recover(error: unknown, failures: number, isMissing: boolean): number {
    if (error instanceof ApiError) this.resourceVersion = '';
    if (isMissing) {
      for (const name of this.names()) this.store(name, undefined);
      this.heardAt = performance.now();
      this.enter('missing');
      return this.options.missingRetryMs ?? MISSING_RETRY_MS;
    }
    const isExpired = error instanceof ApiError && error.code === 410;
    const isRepeat = failures > 1 && failures % 20 !== 0;
    const level = isExpired || isRepeat ? 'debug' : 'warn';
    this.options.logger[level]({ resource: this.resource.plural, err: error }, 'watch failed; trying again');
    if (isForbidden(error) && this.state !== 'synced') this.enter('forbidden');
    return backoff(failures, 200, this.state === 'forbidden' ? FORBIDDEN_RETRY_MS : 3000);
  }

  /** One object that cannot be trimmed or handled must not stop the rest. */
  protected store(name: ObjectName, raw: Raw | undefined): void {
    const report = (err: unknown): void =>
      this.options.logger.error(
        { resource: this.resource.plural, object: objectKey(name), err },
        'cannot handle an object',
      );
    try {
      this.put(name, raw && this.trim(raw), report);
    } catch (error) {
      report(error);
    }
  }

  private trim(raw: Raw): T | undefined {
    const { managedFields, ...metadata } = raw.metadata as { managedFields?: unknown };
    const slim = managedFields ? { ...raw, metadata } : raw;
    return this.options.trim ? this.options.trim(slim) : (slim as unknown as T);
  }

  private enter(state: CacheState): void {
    if (state === this.currentState) return;
    this.currentState = state;
    for (const handler of this.stateHandlers) handler(state);
  }
}

/** Within one resource, versions are decimal numbers that only grow. */
function versionOf(resourceVersion: string | undefined): bigint {
  return /^\d+$/.test(resourceVersion ?? '') ? BigInt(resourceVersion ?? 0) : 0n;
}
