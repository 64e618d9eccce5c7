import { isDeepStrictEqual } from 'node:util';
import {
  ignoreNotFound,
  isServed,
  type KubeClient,
  type Logger,
  type Resource,
  RESOURCES,
  type Term,
  WorkQueue,
} from '../../kube/index.js';
import type { GuardrailPolicy } from '../../policies/engine/policy-schema.js';
import type { ActiveRule } from '../../policies/engine/rule.js';
import type { KindFinder } from '../facts/kind-finder.js';
import type { PolicyStore } from '../facts/policy-store.js';
import type { GaugeSample, WebhookMetrics } from '../metrics.js';
import { rulesByResource } from '../registration/routes.js';
import { namespaceSeries } from './namespace-series.js';
import { writeReports } from './policy-reports.js';
import { MAX_SAMPLE, scan, takeCensus, AuditCounts } from './scan.js';

export interface AuditorOptions {
  logger: Logger;
  store: PolicyStore;
  kinds: KindFinder;
  metrics: WebhookMetrics;
  intervalMs: number;
  writesReports: boolean;
}

const AFTER_POLICY_CHANGE_MS = 1000;
const AFTER_ADMISSION_MS = 5000;
/** However large the cluster, auditing on a timer takes about a twentieth of the time. */
const REST_FACTOR = 20;

/** The leader's background audit of what already runs. */
export class Auditor {
  private queue: WorkQueue | undefined;
  private last: { at: number; counts: GaugeSample[]; byNamespace: GaugeSample[] } | undefined;
  private restMs = 0;

  constructor(private readonly options: AuditorOptions) {
    const { store, metrics } = options;
    store.onChange(() => this.queue?.addAfter('all', AFTER_POLICY_CHANGE_MS));
    metrics.gauge('audit_violations', () => this.last?.counts ?? []);
    metrics.gauge('audit_namespace_violations', () => this.last?.byNamespace ?? []);
    metrics.gauge('audit_last_success_timestamp_seconds', () =>
      this.last ? [[{}, this.last.at / 1000]] : [],
    );
  }

  noteViolator(): void {
    this.queue?.addAfter('all', Math.max(AFTER_ADMISSION_MS, this.restMs));
  }

  async run({ client, signal }: Term): Promise<void> {
    const { logger, intervalMs } = this.options;
    this.queue = new WorkQueue({
      name: 'audit',
      logger,
      baseDelayMs: 1000,
      maxDelayMs: intervalMs * 5,
      reconcile: () => this.audit(client),
    });
    this.queue.add('all');
    await this.queue.run(signal);
    this.last = undefined;
  }

  private async audit(client: KubeClient): Promise<number> {
    const { store, kinds, intervalMs } = this.options;
    const world = store.world();
    const { rules } = world.policies;
    const reportResources = await this.servedReports(client);
    const auditCounts = new AuditCounts(reportResources.length > 0);
    const startedAt = performance.now();
    const hasFloor = rules.some(({ definition }) => definition.floor !== undefined);
    const census = hasFloor ? await takeCensus(client, world.now, auditCounts) : undefined;
    for (const resource of rulesByResource(rules, 'judges', (kind) => kinds.resourcesOf(kind)).keys()) {
      await scan(client, resource, { ...world, census }, auditCounts);
    }
    this.restMs = (performance.now() - startedAt) * REST_FACTOR;
    for (const policy of store.policies.list()) {
      await this.writeSummary(
        client,
        policy,
        summaryOf(
          rules.filter((rule) => rule.policy === policy.metadata.name),
          auditCounts,
        ),
      );
    }
    const counts = rules.map(({ policy, name, mode }): GaugeSample => [
      { policy, rule: name, mode },
      auditCounts.of(policy, name).violations,
    ]);
    const byNamespace = namespaceSeries(auditCounts.byNamespace, this.last?.byNamespace ?? []);
    this.last = { at: Date.now(), counts, byNamespace };
    for (const resource of reportResources) await writeReports(client, resource, auditCounts);
    return Math.max(intervalMs, this.restMs);
  }

  private async servedReports(client: KubeClient): Promise<Resource[]> {
    const wanted = this.options.writesReports
      ? [RESOURCES.policyReports, RESOURCES.clusterPolicyReports]
      : [];
    const served = await Promise.all(wanted.map((resource) => isServed(client, resource)));
    return wanted.filter((_, index) => served[index]);
  }

  private async writeSummary(
    client: KubeClient,
    policy: GuardrailPolicy,
    summary: Summary | undefined,
  ): Promise<void> {
    const { policies } = this.options.store;
    const stored = (policy.status as { audit?: Summary } | undefined)?.audit;
    if (!summary || isDeepStrictEqual(stored, JSON.parse(JSON.stringify(summary)))) return;
    // A merge keeps every key that it is not told to remove.
    const removed = Object.fromEntries(Object.keys(stored?.byRule ?? {}).map((name) => [name, null]));
    const audit = {
      ...summary,
      byRule: { ...removed, ...summary.byRule },
      unreadable: summary.unreadable ?? null,
    };
    const written = await client
      .mergePatch<GuardrailPolicy>(
        policies.resource,
        policy.metadata,
        { status: { audit } },
        { subresource: 'status' },
      )
      .catch(ignoreNotFound);
    if (written) policies.record(written);
  }
}

/** A policy's `status.audit`. */
interface Summary {
  violations: number;
  unknown: number;
  byRule: Record<string, number>;
  sample: object[];
  unreadable?: string[];
}

function summaryOf(rules: ActiveRule[], auditCounts: AuditCounts): Summary | undefined {
  if (rules.length === 0) return undefined;
  const counts = rules.map(({ policy, name }) => ({ name, ...auditCounts.of(policy, name) }));
  // The rules take turns, so that one with many violations does not hide the others.
  const inTurns = Array.from({ length: MAX_SAMPLE }, (_, turn) =>
    counts.flatMap(({ sample }) => sample[turn] ?? []),
  ).flat();
  const unreadable = [...auditCounts.unreadable].filter((name) =>
    rules.some(
      ({ coverage, definition }) =>
        coverage.judges.some(({ kind }) => kind === name) || (definition.floor && name === 'Pod'),
    ),
  );
  return {
    violations: counts.reduce((sum, { violations }) => sum + violations, 0),
    unknown: counts.reduce((sum, { unknown }) => sum + unknown, 0),
    byRule: Object.fromEntries(counts.map(({ name, violations }) => [name, violations])),
    sample: inTurns.slice(0, MAX_SAMPLE).map(({ rule, object: { kind, namespace, name }, message }) => ({
      rule,
      kind,
      namespace,
      name,
      message,
    })),
    unreadable: unreadable.length > 0 ? unreadable : undefined,
  };
}
