import {
  ApiError,
  ignoreNotFound,
  isServed,
  type KubeClient,
  type Logger,
  type ObjectName,
  type Resource,
  type Selection,
} from '../../kube/index.js';
import { FactIndex } from '../../policies/engine/fact-index.js';
import {
  type FactKind,
  type FactObjects,
  type FactQuery,
  type Facts,
  UNKNOWN,
} from '../../policies/engine/facts.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import type { WebhookMetrics } from '../metrics.js';
import { catchUp, type Snapshot } from './catch-up.js';
import type { ClusterFacts } from './cluster-facts.js';
import { resourceOfFact } from './resources.js';

export interface RefreshOptions {
  /** False leaves a cached list as it is if it cannot be caught up. */
  mayList?: boolean;
}

type Read<Result> = (client: KubeClient, deadline: AbortSignal) => Promise<Result>;
type Listed = readonly KubeObject[];

/** A storm of denials must not become a storm of reads. One PDB takes a watch for each kind of workload. */
const MAX_IN_FLIGHT = { reads: 64, watches: 256 };

/** A list this short is quicker than a watch. */
const FEW_OBJECTS = 16;

/** Most of these belong to another workload and are not cached, so a short cached list says nothing of their number. */
const OFFSPRING: ReadonlySet<FactKind> = new Set(['ReplicaSet', 'Job']);

/** The few reads that an admission may wait for. None throws: without an answer, the caches decide. */
export class Lookups {
  private readonly inFlight = { reads: 0, watches: 0 };

  constructor(
    private readonly client: KubeClient,
    private readonly timeoutMs: number,
    private readonly logger: Logger,
    private readonly metrics: Pick<WebhookMetrics, 'countLookup'>,
    private readonly caches?: Pick<ClusterFacts, 'versionOf'>,
  ) {}

  object(resource: Resource, name: ObjectName): Promise<KubeObject | undefined> {
    return this.attempt((client) => client.get<KubeObject>(resource, name));
  }

  list(resource: Resource, selection: Selection): Promise<KubeObject[] | undefined> {
    return this.attempt((client) => client.list<KubeObject>(resource, selection));
  }

  /** `cached`, but with the API server's present answer to each query. */
  async refresh(
    cached: Facts,
    queries: FactQuery[],
    { mayList = true }: RefreshOptions = {},
  ): Promise<Facts> {
    const objects = new FactIndex();
    const lists = new Map<string, Listed | undefined>();
    const named = new Set<string>();
    const read = async (query: FactQuery): Promise<void> => {
      const { kind, name, namespace } = query;
      if (name === undefined)
        return void lists.set(keyOf(kind, namespace), await this.freshList(cached, query, mayList));
      await this.attempt(async (client) => {
        const object = await client.get<KubeObject>(resourceOfFact(kind), { name });
        if (object) objects.put(kind, object);
        named.add(keyOf(kind, name));
      });
    };
    await Promise.all(queries.map(read));
    return {
      get: (kind, name) => (named.has(keyOf(kind, name)) ? objects : cached).get(kind, name),
      list: <Kind extends FactKind>(kind: Kind, namespace?: string) =>
        (lists.get(keyOf(kind, namespace)) as readonly FactObjects[Kind][] | undefined) ??
        cached.list(kind, namespace),
      listEverywhere: cached.listEverywhere?.bind(cached),
      liveMarket: () => cached.liveMarket(),
      nodeSettings: () => cached.nodeSettings?.(),
    };
  }

  private async freshList(cached: Facts, query: FactQuery, mayList: boolean): Promise<Listed | undefined> {
    const snapshot = this.snapshotOf(cached, query);
    const isShort = snapshot && snapshot.facts.length <= FEW_OBJECTS && !OFFSPRING.has(query.kind);
    if (mayList && (!snapshot || isShort)) return this.attempt((client) => listFacts(client, query));
    if (!snapshot) {
      if (cached.list(query.kind, query.namespace) !== UNKNOWN) return undefined;
      // The kind's CRD was missing. If it has just come, there is no cache to catch up, and little to list.
      return this.attempt(async (client) =>
        (await isServed(client, resourceOfFact(query.kind))) ? listFacts(client, query) : undefined,
      );
    }
    const read: Read<Listed | undefined> = (client, deadline) =>
      catchUp(client, query, snapshot, deadline).catch((error: unknown) => {
        // The API server has forgotten the changes since the cache's version.
        if (mayList && error instanceof ApiError && error.code === 410) return listFacts(client, query);
        throw error;
      });
    return this.attempt(read, 'watches');
  }

  private snapshotOf(cached: Facts, { kind, namespace }: FactQuery): Snapshot | undefined {
    const facts = cached.list(kind, namespace);
    const resourceVersion = this.caches?.versionOf(kind);
    return facts !== UNKNOWN && resourceVersion ? { facts, resourceVersion } : undefined;
  }

  private async attempt<Result>(
    read: Read<Result>,
    sort: keyof typeof MAX_IN_FLIGHT = 'reads',
  ): Promise<Result | undefined> {
    if (this.inFlight[sort] >= MAX_IN_FLIGHT[sort]) return void this.metrics.countLookup('skipped');
    this.inFlight[sort]++;
    try {
      const signal = AbortSignal.timeout(this.timeoutMs + 50);
      const result = await read(this.client.with({ timeoutMs: this.timeoutMs, signal }), signal);
      this.metrics.countLookup('answered');
      return result;
    } catch (err) {
      this.logger.debug({ err }, 'a look-up failed');
      return void this.metrics.countLookup('failed');
    } finally {
      this.inFlight[sort]--;
    }
  }
}

function keyOf(kind: FactKind, scope = ''): string {
  return `${kind} ${scope}`;
}

/** Nothing if the kind's CRD is missing. */
function listFacts(client: KubeClient, { kind, namespace }: FactQuery): Promise<Listed | undefined> {
  const read = async (): Promise<Listed | undefined> => {
    const index = new FactIndex();
    for await (const { items } of client.batches<KubeObject>(resourceOfFact(kind), { namespace })) {
      for (const item of items) index.put(kind, item);
    }
    index.setComplete(kind, true);
    return index.list(kind, namespace) as Listed;
  };
  return read().catch(ignoreNotFound);
}
