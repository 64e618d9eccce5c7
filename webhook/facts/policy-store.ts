import { isDeepStrictEqual } from 'node:util';
import { RESOURCES, WatchCache, WorkQueue } from '../../kube/index.js';
import type { GuardrailException, GuardrailPolicy } from '../../policies/engine/policy-schema.js';
import { PolicySet, type World } from '../../policies/engine/policy-set.js';
import type { Environment } from '../settings.js';
import type { ClusterFacts } from './cluster-facts.js';

/** The policies and exceptions in force. A new version takes over only once the facts that it needs are cached. */
export class PolicyStore {
  readonly policies: WatchCache<GuardrailPolicy>;
  readonly exceptions: WatchCache<GuardrailException>;
  private set = PolicySet.of([]);
  /** The objects that `set` was made from, by uid. Compiling is memoized on them. */
  private sources = new Map<string | undefined, GuardrailPolicy>();
  private readonly handlers = new Set<() => void>();

  constructor(
    private readonly environment: Environment,
    private readonly facts: ClusterFacts,
    private readonly excludedNamespaces: string[],
  ) {
    const { client, logger } = environment;
    this.policies = new WatchCache(client, RESOURCES.guardrailPolicies, { logger });
    this.exceptions = new WatchCache(client, RESOURCES.guardrailExceptions, { logger });
    this.policies.onState((state) => {
      if (state === 'missing')
        logger.warn('no GuardrailPolicy CRD yet: run "banister crds | kubectl apply -f -"');
    });
  }

  get inForce(): PolicySet {
    return this.set;
  }

  world(): World {
    return { policies: this.set, facts: this.facts, now: Date.now() };
  }

  /** Whether `inForce` reflects this version of a policy or an exception. */
  hasLoaded({ metadata }: GuardrailPolicy): boolean {
    return this.sources.get(metadata.uid)?.metadata.generation === metadata.generation;
  }

  onChange(handler: () => void): void {
    this.handlers.add(handler);
  }

  /** Resolves once the first set is in force, and keeps it current from then on. */
  async start(): Promise<void> {
    const { logger, signal } = this.environment;
    const queue = new WorkQueue({ name: 'policies', logger, reconcile: () => this.load() });
    for (const cache of [this.policies, this.exceptions]) cache.onChange(() => queue.add('all'));
    await Promise.all([this.policies.start(signal), this.exceptions.start(signal)]);
    await this.load();
    void queue.run(signal);
  }

  private async load(): Promise<void> {
    const policies = this.policies.list().map((object) => this.unchanged(object) ?? object);
    const exceptions = this.exceptions.list().map((object) => this.unchanged(object) ?? object);
    const all = [...policies, ...exceptions];
    if (all.length === this.sources.size && all.every((it) => it === this.sources.get(it.metadata.uid)))
      return;
    const next = PolicySet.of(policies, exceptions, { excludedNamespaces: this.excludedNamespaces });
    await this.facts.watch(next.factKinds());
    this.set = next;
    this.sources = new Map(all.map((object) => [object.metadata.uid, object]));
    for (const handler of this.handlers) handler();
  }

  /** The audit's counts change often, and must not cost a new set with cold caches. */
  private unchanged(object: GuardrailPolicy): GuardrailPolicy | undefined {
    const inputOf = ({ metadata, status }: GuardrailPolicy): unknown => [
      metadata.generation,
      status?.rules,
      status?.lastGoodSpec,
    ];
    const known = this.sources.get(object.metadata.uid);
    return known && isDeepStrictEqual(inputOf(known), inputOf(object)) ? known : undefined;
  }
}
