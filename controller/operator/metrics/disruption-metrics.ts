import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { describer } from './describer.js';

const MOVE_LABELS = ['decision', 'reason', 'consolidation_type'] as const;

export type MoveLabel = (typeof MOVE_LABELS)[number];

export class DisruptionMetrics {
  readonly decisions: Counter<MoveLabel>;
  readonly failures: Counter<MoveLabel>;
  readonly duration: Histogram;
  readonly eligible: Gauge<'reason'>;
  readonly allowed: Gauge<'nodepool' | 'reason'>;
  readonly blocked: Gauge<'reason'>;
  readonly blockedCost: Gauge<'reason'>;
  readonly saving: Gauge;

  constructor(registry: Registry) {
    const about = describer(registry);
    this.decisions = new Counter(
      about('karpenter_voluntary_disruption_decisions_total', 'Moves started.', ...MOVE_LABELS),
    );
    this.failures = new Counter(
      about(
        'karpenter_voluntary_disruption_queue_failures_total',
        'Moves that failed and were undone.',
        ...MOVE_LABELS,
      ),
    );
    this.duration = new Histogram(
      about('karpenter_voluntary_disruption_decision_evaluation_duration_seconds', 'Time for one decision.'),
    );
    this.eligible = new Gauge(
      about(
        'karpenter_voluntary_disruption_eligible_nodes',
        'Nodes that the last plan would move.',
        'reason',
      ),
    );
    this.allowed = new Gauge(
      about(
        'karpenter_nodepools_allowed_disruptions',
        'Nodes that the budgets allow at once.',
        'nodepool',
        'reason',
      ),
    );
    this.blocked = new Gauge(
      about('banister_blocked_nodes', 'Nodes that something keeps from being disrupted.', 'reason'),
    );
    this.blockedCost = new Gauge(
      about('banister_blocked_hourly_dollars', 'What removing the blocked nodes would save.', 'reason'),
    );
    this.saving = new Gauge(
      about('banister_planned_saving_hourly_dollars', 'What the moves of the last plan save.'),
    );
  }

  /** The gauges describe one plan. */
  forgetPlan(): void {
    for (const gauge of [this.eligible, this.allowed, this.blocked, this.blockedCost, this.saving])
      gauge.reset();
  }
}
