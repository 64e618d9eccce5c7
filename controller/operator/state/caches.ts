import type { CacheOptions, Resource, WatchCache } from '../../../kube/index.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { trimObject } from './trim.js';

const MAX_SILENT_SECONDS = 60;

type WatchOptions<T> = Omit<CacheOptions<T, T>, 'logger'>;
export type CreateCache = <T extends KubeObject>(
  resource: Resource,
  options: WatchOptions<T>,
) => WatchCache<T>;

/** The controller's watch caches, started and judged together. */
export class Caches {
  private readonly all: { cache: WatchCache<KubeObject>; optional?: boolean }[] = [];

  constructor(private readonly createCache: CreateCache) {}

  watch<T extends KubeObject>(resource: Resource, options: WatchOptions<T> = {}): WatchCache<T> {
    const cache = this.createCache<T>(resource, { trim: trimObject, ...options });
    this.all.push({ cache: cache as unknown as WatchCache<KubeObject>, optional: options.optional });
    return cache;
  }

  findCache(kind: string | undefined): WatchCache<KubeObject> | undefined {
    return this.all.find(({ cache }) => cache.resource.kind === kind)?.cache;
  }

  cacheOf({ kind }: KubeObject): WatchCache<KubeObject> {
    const cache = this.findCache(kind);
    if (!cache) throw new Error(`the controller does not watch the kind ${kind}`);
    return cache;
  }

  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(this.all.map(({ cache }) => cache.start(signal)));
  }

  /** Why the caches cannot be trusted now, if they cannot. */
  whyStale(): string | undefined {
    for (const { cache } of this.all.filter(({ optional }) => !optional)) {
      const { state, secondsSilent, resource } = cache;
      if (state === 'forbidden') return `RBAC forbids listing ${resource.plural}`;
      if (state === 'syncing') return `still reading ${resource.plural}`;
      if (secondsSilent > MAX_SILENT_SECONDS) return `the API server has gone silent on ${resource.plural}`;
    }
    return undefined;
  }
}
