import { clusterResource, RESOURCES, type WatchCache } from '../../../kube/index.js';
import { FactIndex } from '../../../policies/engine/fact-index.js';
import { FACT_KINDS, FACT_SOURCES, trimFact } from '../../../policies/engine/fact-kinds.js';
import type { FactKind } from '../../../policies/engine/facts.js';
import { type Guardrails, guardrailsOf } from '../../../policies/engine/guardrails.js';
import { podReadsOf } from '../../../policies/engine/pod-reads.js';
import type { GuardrailException, GuardrailPolicy } from '../../../policies/engine/policy-schema.js';
import { PolicySet } from '../../../policies/engine/policy-set.js';
import type { FieldRead } from '../../../policies/model/field-reads.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import type { Caches } from './caches.js';

/** The controller judges only pods and pools, whose verdicts do not need these. */
const ONLY_FOR_WORKLOADS: readonly FactKind[] = ['Job', 'CronJob', 'Rollout', 'ScaledObject'];

/** The policies in force, and the facts that their rules read. */
export class PolicyState {
  readonly facts = new FactIndex();
  readonly policies: WatchCache<GuardrailPolicy>;
  private readonly exceptions: WatchCache<GuardrailException>;
  private compiled: { revision: number; set: PolicySet } | undefined;

  /** Kinds that `caches` already watches are not watched twice. */
  constructor(
    caches: Caches,
    private readonly excludedNamespaces: readonly string[],
  ) {
    this.policies = caches.watch(RESOURCES.guardrailPolicies);
    this.exceptions = caches.watch(RESOURCES.guardrailExceptions);
    for (const kind of FACT_KINDS.filter((it) => !ONLY_FOR_WORKLOADS.includes(it))) {
      const trim = (object: KubeObject): KubeObject | undefined => trimFact(kind, object);
      const { apiVersion, plural, namespaced } = FACT_SOURCES[kind];
      const resource = { ...clusterResource(apiVersion, kind, plural), namespaced };
      const cache = caches.findCache(kind) ?? caches.watch(resource, { trim, optional: true });
      cache.onState((state) => this.facts.setComplete(kind, state === 'synced' || state === 'missing'));
      cache.onChange((object, _previous, name) =>
        object ? this.facts.put(kind, object) : this.facts.remove(kind, name),
      );
    }
  }

  guardrails(now: number): Guardrails {
    return guardrailsOf({ policies: this.inForce(), facts: this.facts, now });
  }

  /** What the enforced rules read of a pod. No other rule refuses one. */
  podReads(): FieldRead[] {
    return podReadsOf(this.inForce().rules.filter(({ mode }) => mode === 'Enforce'));
  }

  private inForce(): PolicySet {
    const revision = this.policies.revision + this.exceptions.revision;
    if (this.compiled?.revision !== revision) {
      const options = { excludedNamespaces: this.excludedNamespaces };
      this.compiled = { revision, set: PolicySet.of(this.policies.list(), this.exceptions.list(), options) };
    }
    return this.compiled.set;
  }
}
