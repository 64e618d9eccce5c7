import { isDeepStrictEqual } from 'node:util';
import { objectKey, RESOURCES, WatchCache } from '../../kube/index.js';
import { FACT_SOURCES, trimFact } from '../../policies/engine/fact-kinds.js';
import {
  type FactKind,
  type FactObjects,
  type Facts,
  NODE_CLASS_FACTS,
  UNKNOWN,
  type Unknown,
} from '../../policies/engine/facts.js';
import {
  MARKET_CONFIG_MAP,
  type MarketConfigMap,
  marketFromConfigMap,
  settingsFromConfigMap,
} from '../../policies/model/catalog/market-config-map.js';
import type { NodeSettings } from '../../policies/model/catalog/types.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { nameOf } from '../../policies/model/objects.js';
import type { LiveMarket } from '../../policies/providers/index.js';
import type { Environment } from '../settings.js';
import { resourceOfFact } from './resources.js';

interface Watched {
  cache: WatchCache<KubeObject>;
  synced: Promise<void>;
  /** By namespace. */
  lists: Map<string, readonly KubeObject[]>;
  everywhere?: readonly KubeObject[];
}

/** What a controller has published, with the webhook's own settings over it. */
interface Published {
  market?: LiveMarket;
  settings: NodeSettings;
}

type ChangeHandler = (kind: FactKind, namespace: string | undefined) => void;

const NONE: readonly KubeObject[] = [];
const ADD_ON_RETRY_MS = 5000;
const LONGEST_WATCH_LAG_MS = 3000;

/** Facts from watch caches. A kind is watched from the time that a policy first needs it. */
export class ClusterFacts implements Facts {
  private readonly watched = new Map<FactKind, Watched>();
  /** Admitted writes that the watch has not delivered yet, by `kind key`. */
  private readonly awaited = new Map<string, { kind: FactKind; namespace?: string; timer: NodeJS.Timeout }>();
  private readonly markets: WatchCache<Published, MarketConfigMap>;
  private readonly handlers = new Set<ChangeHandler>();
  private marketSynced: Promise<void> | undefined;

  constructor(
    private readonly environment: Environment,
    /** Where the controller publishes the live catalog. */
    private readonly namespace: string,
    private readonly givenSettings?: NodeSettings,
  ) {
    const { client, logger } = environment;
    const fieldSelector = `metadata.name=${MARKET_CONFIG_MAP}`;
    const trim = (raw: MarketConfigMap): Published => ({
      // A controller with no live market publishes only its settings.
      market: raw.binaryData && (marketFromConfigMap(raw) ?? this.liveMarket()),
      settings: settingsFromConfigMap(raw, givenSettings),
    });
    this.markets = new WatchCache(client, RESOURCES.configMaps, {
      logger,
      namespace,
      fieldSelector,
      trim,
      optional: true,
    });
  }

  get caches(): WatchCache<KubeObject>[] {
    return [...this.watched.values()].map(({ cache }) => cache);
  }

  /** Resolves once each kind is cached, or is known to be out of reach. */
  async watch(kinds: Iterable<FactKind>): Promise<void> {
    this.marketSynced ??= this.markets.start(this.environment.signal);
    await Promise.all([
      this.marketSynced,
      ...[...kinds].map((kind) => (this.watched.get(kind) ?? this.start(kind)).synced),
    ]);
  }

  get<Kind extends FactKind>(kind: Kind, name: string): FactObjects[Kind] | Unknown {
    return (this.watched.get(kind)?.cache.get(name) as FactObjects[Kind] | undefined) ?? UNKNOWN;
  }

  list<Kind extends FactKind>(kind: Kind, namespace = ''): readonly FactObjects[Kind][] | Unknown {
    const watched = this.watched.get(kind);
    if (watched?.cache.state !== 'synced') return UNKNOWN;
    let objects = watched.lists.get(namespace);
    if (!objects) {
      objects = watched.cache.list(namespace).sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
      // Empty lists are not kept, or callers could fill the map with made-up namespaces.
      if (objects.length === 0) objects = NONE;
      else watched.lists.set(namespace, objects);
    }
    return objects as readonly FactObjects[Kind][];
  }

  listEverywhere<Kind extends FactKind>(kind: Kind): readonly FactObjects[Kind][] | Unknown {
    const watched = this.watched.get(kind);
    if (watched?.cache.state !== 'synced') return UNKNOWN;
    return (watched.everywhere ??= watched.cache.list()) as readonly FactObjects[Kind][];
  }

  /** Tells of each change to a field that rules read. */
  onChange(handler: ChangeHandler): void {
    this.handlers.add(handler);
  }

  liveMarket(): LiveMarket | undefined {
    return this.markets.get(MARKET_CONFIG_MAP, this.namespace)?.market;
  }

  nodeSettings(): NodeSettings | undefined {
    return this.markets.get(MARKET_CONFIG_MAP, this.namespace)?.settings ?? this.givenSettings;
  }

  /** Whether a look-up could work where the cache does. An add-on may have been installed a moment ago. */
  isWatching(kind: FactKind): boolean {
    const state = this.watched.get(kind)?.cache.state;
    return state === 'synced' || (state === 'missing' && FACT_SOURCES[kind].isAddOn === true);
  }

  /** Where a watch would start in order to see what the cache has not. */
  versionOf(kind: FactKind): string | undefined {
    return this.watched.get(kind)?.cache.version;
  }

  /** Notes a write that was just admitted: the next object of the same file may arrive before its event. */
  expectChange(kind: FactKind, { metadata }: KubeObject): void {
    const key = `${kind} ${objectKey(metadata)}`;
    this.stopAwaiting(key);
    const timer = setTimeout(() => this.awaited.delete(key), LONGEST_WATCH_LAG_MS).unref();
    this.awaited.set(key, { kind, namespace: metadata.namespace, timer });
  }

  get mayLag(): boolean {
    return this.awaited.size > 0;
  }

  lagsFor(kind: FactKind, namespace: string | undefined): boolean {
    return [...this.awaited.values()].some((write) => write.kind === kind && write.namespace === namespace);
  }

  private stopAwaiting(key: string): void {
    clearTimeout(this.awaited.get(key)?.timer);
    this.awaited.delete(key);
  }

  private start(kind: FactKind): Watched {
    const { client, logger, signal } = this.environment;
    // Most changes are to a status that was trimmed away. Keeping the old object keeps what was derived from it.
    const trim = (raw: KubeObject): KubeObject | undefined => {
      const [known, fresh] = [cache.get(nameOf(raw), raw.metadata.namespace), trimFact(kind, raw)];
      return known && isDeepStrictEqual(known, fresh) ? known : fresh;
    };
    const cache: Watched['cache'] = new WatchCache(client, resourceOfFact(kind), {
      logger,
      trim,
      optional: true,
      missingRetryMs:
        FACT_SOURCES[kind].isAddOn || NODE_CLASS_FACTS.some((it) => it === kind)
          ? ADD_ON_RETRY_MS
          : undefined,
    });
    const lists: Watched['lists'] = new Map();
    cache.onChange((current, previous, name) => {
      if (current === previous) return;
      lists.delete(name.namespace ?? '');
      watched.everywhere = undefined;
      this.stopAwaiting(`${kind} ${objectKey(name)}`);
      for (const handler of this.handlers) handler(kind, name.namespace);
    });
    const watched: Watched = { cache, lists, synced: cache.start(signal) };
    this.watched.set(kind, watched);
    return watched;
  }
}
