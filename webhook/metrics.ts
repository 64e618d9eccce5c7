import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { RESOURCES } from '../kube/index.js';
import type { PolicySet } from '../policies/engine/policy-set.js';
import type { Finding } from '../policies/engine/rule.js';
import type { Stage } from './wire/app.js';
import type { ReviewRequest, ReviewResponse } from './wire/review.js';

export type Reading = [labels: Record<string, string>, value: number];

/** Any other kind is `other`, since a caller chooses the text. */
const KINDS = new Set<string>([...Object.values(RESOURCES).map(({ kind }) => kind), 'Scale', 'Binding']);
const LATENCY_BUCKETS = [0.00025, 0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5];

/** Every label is from a fixed list, or names a rule that is in force. */
export class WebhookMetrics {
  readonly registry = new Registry();
  private readonly admissions = this.counter('admission_requests_total', 'Admissions answered.', [
    'webhook',
    'kind',
    'operation',
    'result',
  ]);
  private readonly violations = this.counter('admission_violations_total', 'Admissions that broke a rule.', [
    'policy',
    'rule',
    'mode',
  ]);
  private readonly breakGlass = this.counter(
    'admission_break_glass_total',
    'Changes that a rule would have denied but for breakGlass.',
    ['policy', 'rule'],
  );
  private readonly rejected = this.counter(
    'admission_rejected_bodies_total',
    'Calls that got no AdmissionReview back.',
    ['code'],
  );
  private readonly lookups = this.counter(
    'admission_lookups_total',
    'Reads of the API server that an admission waited for.',
    ['result'],
  );
  private readonly latency = new Histogram({
    name: 'banister_admission_duration_seconds',
    help: 'From the last byte of a request to its answer.',
    labelNames: ['webhook'],
    buckets: LATENCY_BUCKETS,
    registers: [this.registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  countAdmission(
    webhook: Stage,
    { kind: { kind }, operation }: ReviewRequest,
    response: ReviewResponse,
    milliseconds: number,
  ): void {
    this.admissions.inc({
      kind: KINDS.has(kind) ? kind : 'other',
      operation,
      result: resultOf(response),
      webhook,
    });
    this.latency.observe({ webhook }, milliseconds / 1000);
  }

  countViolations(findings: Finding[]): void {
    for (const { policy, rule, mode } of oneOfEachRule(findings)) this.violations.inc({ mode, policy, rule });
  }

  countBreakGlass(findings: Finding[]): void {
    for (const { policy, rule } of oneOfEachRule(findings)) this.breakGlass.inc({ policy, rule });
  }

  countRejectedBody(code: number): void {
    this.rejected.inc({ code });
  }

  countLookup(result: 'answered' | 'failed' | 'skipped'): void {
    this.lookups.inc({ result });
  }

  async followRules({ rules }: PolicySet): Promise<void> {
    const inForce = new Set(rules.map(({ policy, name }) => `${policy}/${name}`));
    // A series that starts at zero lets `increase()` see the first use.
    for (const { policy, name, breakGlass, mode } of rules) {
      if (breakGlass && mode === 'Enforce') this.breakGlass.inc({ policy, rule: name }, 0);
    }
    for (const counter of [this.violations, this.breakGlass]) {
      for (const { labels } of (await counter.get()).values) {
        if (!inForce.has(`${labels.policy}/${labels.rule}`)) counter.remove(labels);
      }
    }
  }

  /** A gauge whose series are read afresh at each scrape. */
  gauge(name: string, help: string, labelNames: string[], read: () => Reading[]): void {
    const gauge: Gauge = new Gauge({
      name: `banister_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        if (labelNames.length === 0) gauge.remove({});
        for (const [labels, value] of read()) gauge.set(labels, value);
      },
    });
  }

  private counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `banister_${name}`, help, labelNames, registers: [this.registry] });
  }
}

/** A rule counts once, however many fields break it. A rule's findings are next to each other. */
function oneOfEachRule(findings: Finding[]): Finding[] {
  return findings.filter(({ policy, rule }, index) => {
    const previous = findings[index - 1];
    return previous?.rule !== rule || previous.policy !== policy;
  });
}

function resultOf({ allowed, patch, warnings, auditAnnotations }: ReviewResponse): string {
  if (!allowed) return 'denied';
  if (auditAnnotations?.error) return 'error';
  if (patch) return 'mutated';
  return warnings ? 'warned' : 'allowed';
}
