import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { PolicySet } from '../policies/engine/policy-set.js';
import type { Finding } from '../policies/engine/rule.js';
import { KNOWN_RESOURCES } from './facts/resources.js';
import type { ReviewRequest, ReviewResponse, WebhookType } from './wire/review.js';

export type GaugeSample = [labels: Record<string, string>, value: number];

/** Any other kind is `other`, since a caller chooses the text. */
const KINDS = new Set<string>([...KNOWN_RESOURCES.map(({ kind }) => kind), 'Scale', 'Binding']);
const LATENCY_BUCKETS = [0.00025, 0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5];

/** The gauges whose series are read afresh at each scrape, each with its help text and labels. */
const GAUGES = {
  audit_violations: ['Stored objects that break a rule. Only the leader has it.', 'policy', 'rule', 'mode'],
  audit_namespace_violations: [
    'The same violations as `banister_audit_violations`, by namespace. Only the leader has it.',
    'object_namespace',
    'mode',
  ],
  audit_last_success_timestamp_seconds: ['When the last audit ended. Only the leader has it.'],
  certificate_expiry_timestamp_seconds: [
    'When the `ca` or the `serving` certificate expires.',
    'certificate',
  ],
  enforcement_enabled: ['0 while the emergency switch is in use.'],
  policy_in_force: ['0 for a policy whose present version is invalid.', 'policy'],
  cache_silent_seconds: [
    'Since the API server last spoke on a watch. Under about 30 is healthy.',
    'resource',
  ],
} as const;

/** Every label is from a fixed list, or names a rule that is in force or one of a bounded number of namespaces. */
export class WebhookMetrics {
  readonly registry = new Registry();
  private readonly admissions = this.counter(
    'admission_requests_total',
    'Admissions answered. `result` is `allowed`, `warned`, `denied`, `mutated` or `error`.',
    ['webhook', 'kind', 'operation', 'result'],
  );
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
    'Reads of the API server that an admission waited for. `result` is `answered`, `failed` or `skipped`.',
    ['result'],
  );
  private readonly latency = new Histogram({
    name: 'banister_admission_duration_seconds',
    help: 'From the last byte of a request to its answer.',
    labelNames: ['webhook'],
    buckets: LATENCY_BUCKETS,
    registers: [this.registry],
  });

  private readonly readers = new Map<string, () => GaugeSample[]>();

  constructor() {
    for (const [name, [help, ...labelNames]] of Object.entries(GAUGES)) this.addGauge(name, help, labelNames);
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  countAdmission(
    webhook: WebhookType,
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

  /** Says where a gauge gets its series. */
  gauge(name: keyof typeof GAUGES, read: () => GaugeSample[]): void {
    this.readers.set(name, read);
  }

  private addGauge(name: string, help: string, labelNames: string[]): void {
    const gauge: Gauge = new Gauge({
      name: `banister_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => {
        gauge.reset();
        if (labelNames.length === 0) gauge.remove({});
        for (const [labels, value] of this.readers.get(name)?.() ?? []) gauge.set(labels, value);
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
