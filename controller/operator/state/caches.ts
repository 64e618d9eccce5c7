import {
  type CacheOptions,
  type KubeClient,
  type Logger,
  type Resource,
  WatchCache,
} from '../../../kube/index.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { trimObject } from './trim.js';

const MAX_SILENT_SECONDS = 60;

/** The controller's watch caches, started and judged together. */
export class Caches {
  private readonly all: WatchCache<KubeObject>[] = [];
  private readonly required: WatchCache<KubeObject>[] = [];

  constructor(
    private readonly client: KubeClient,
    private readonly logger: Logger,
  ) {}

  watch<T extends KubeObject>(resource: Resource, options: Partial<CacheOptions<T, T>> = {}): WatchCache<T> {
    const cache = new WatchCache<T>(this.client, resource, {
      logger: this.logger,
      trim: trimObject,
      ...options,
    });
    const general = cache as unknown as WatchCache<KubeObject>;
    this.all.push(general);
    if (!options.optional) this.required.push(general);
    return cache;
  }

  find(kind: string): WatchCache<KubeObject> | undefined {
    return this.all.find(({ resource }) => resource.kind === kind);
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
