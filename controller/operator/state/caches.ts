import type { CacheOptions, Resource, WatchCache } from '../../../kube/index.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { trimObject } from './trim.js';

const MAX_SILENT_SECONDS = 60;

type WatchOptions<T> = Omit<CacheOptions<T, T>, 'logger'>;
type CreateCache = <T extends KubeObject>(resource: Resource, options: WatchOptions<T>) => WatchCache<T>;

/** The controller's watch caches, started and judged together. */
export class Caches {
  private readonly all: WatchCache<KubeObject>[] = [];
  private readonly required: WatchCache<KubeObject>[] = [];

  constructor(private readonly createCache: CreateCache) {}

  watch<T extends KubeObject>(resource: Resource, options: WatchOptions<T> = {}): WatchCache<T> {
    const cache = this.createCache<T>(resource, { trim: trimObject, ...options });
    const general = cache as unknown as WatchCache<KubeObject>;
    this.all.push(general);
    if (!options.optional) this.required.push(general);
    return cache;
  }

  find(kind: string | undefined): WatchCache<KubeObject> | undefined {
    return this.all.find(({ resource }) => resource.kind === kind);
  }

  of({ kind }: KubeObject): WatchCache<KubeObject> {
    const cache = this.find(kind);
    if (!cache) throw new Error(`the controller does not watch the kind ${kind}`);
    return cache;
  }

  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(this.all.map((cache) => cache.start(signal)));
  }

  /** Why the caches cannot be trusted now, if they cannot. */
  whyStale(): string | undefined {
    for (const { state, secondsSilent, resource } of this.required) {
      if (state === 'forbidden') return `RBAC forbids listing ${resource.plural}`;
      if (state === 'syncing') return `still reading ${resource.plural}`;
      if (secondsSilent > MAX_SILENT_SECONDS) return `the API server has gone silent on ${resource.plural}`;
    }
    return undefined;
  }
}
