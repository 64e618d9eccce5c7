import { silentLogger as logger } from '../../kube/index.js';
import type { FactQuery } from '../../policies/engine/facts.js';
import { FactIndex, type KubeObject, PolicySet } from '../../policies/index.js';
import { Admissions } from '../admission/admissions.js';
import { WebhookMetrics } from '../metrics.js';

export interface OfflineCluster {
  spec: object;
  /** What the caches hold, and what the API server would say. */
  cached?: KubeObject[];
  stored?: KubeObject[];
}

/** The real admission path, with objects in memory in place of a cluster. */
export function offlineAdmissions({ spec, cached = [], stored = cached }: OfflineCluster) {
  const policies = PolicySet.of([{ metadata: { name: 'rules' }, spec: { mode: 'Enforce', ...spec } }]);
  if (policies.rules.length === 0) throw new Error('the policy is invalid');
  const lag = { isWatching: () => true, mayLag: false, lagsFor: () => false, expectChange: () => undefined };
  const facts = Object.assign(FactIndex.of(cached), lag);
  const asked: FactQuery[] = [];
  const metrics = new WebhookMetrics();
  const lookups = {
    object: async (_resource: unknown, { name }: { name?: string }) =>
      stored.find((it) => it.metadata.name === name),
    list: async ({ kind }: { kind: string }) => stored.filter((it) => it.kind === kind),
    refresh: async (_cached: unknown, queries: FactQuery[]) => (asked.push(...queries), FactIndex.of(stored)),
  };
  const world = () => ({ policies, facts, now: Date.now() });
  const admissions = new Admissions({
    logger,
    metrics,
    facts,
    lookups,
    world,
    onViolatorAdmitted: () => undefined,
  });
  return { admissions, metrics, asked };
}
