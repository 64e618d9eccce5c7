// Events, logs and metrics about disruption.
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { memoize } from '../../../policies/model/memo.js';
import { allowedNodeDisruptions, DISRUPTION_REASONS } from '../../../policies/model/node-budgets.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import { isEc2Pool } from '../../../policies/model/pools.js';
import { describeMove } from '../../plan/disruption/report.js';
import type { BlockerCode, DisruptionPlan, Move } from '../../plan/disruption/types.js';
import type { Context } from '../context.js';
import type { Stage } from './stage.js';

/** These pass by themselves, or are what the pool asks for, so they earn no event. */
const UNREMARKABLE = new Set<BlockerCode>([
  'NoSaving',
  'PodsArriving',
  'ConsolidateAfter',
  'ConsolidationOff',
  'NotConsidered',
]);

// A registry outlasts terms.
const metricsIn = memoize((registry: Registry) => {
  const about = (
    name: string,
    help: string,
    ...labelNames: string[]
  ): ConstructorParameters<typeof Gauge>[0] & { collect?: undefined } => ({
    name,
    help,
    labelNames,
    registers: [registry],
  });
  return {
    decisions: new Counter(
      about(
        'karpenter_voluntary_disruption_decisions_total',
        'Moves started.',
        'decision',
        'reason',
        'consolidation_type',
      ),
    ),
    eligible: new Gauge(
      about(
        'karpenter_voluntary_disruption_eligible_nodes',
        'Nodes that the last plan would move.',
        'reason',
      ),
    ),
    failures: new Counter(
      about('karpenter_voluntary_disruption_queue_failures_total', 'Nodes whose move failed and was undone.'),
    ),
    duration: new Histogram(
      about('karpenter_voluntary_disruption_decision_evaluation_duration_seconds', 'Time for one decision.'),
    ),
    allowed: new Gauge(
      about(
        'karpenter_nodepools_allowed_disruptions',
        'Nodes that the budgets allow at once.',
        'nodepool',
        'reason',
      ),
    ),
    blocked: new Gauge(
      about('banister_blocked_nodes', 'Nodes that something keeps from being disrupted.', 'reason'),
    ),
    blockedCost: new Gauge(
      about('banister_blocked_hourly_dollars', 'What removing the blocked nodes would save.', 'reason'),
    ),
    saving: new Gauge(
      about('banister_planned_saving_hourly_dollars', 'What the moves of the last plan save.'),
    ),
  };
});

export function reporterFor(context: Context): Pick<Stage, 'tell' | 'onPlan' | 'onStart'> {
  const { state, events, logger, registry, signal, mode } = context;
  const metrics = metricsIn(registry);
  signal.addEventListener('abort', () => resetGauges(registry), { once: true });

  const tell: Stage['tell'] = ({ node, nodeClaim }, type, reason, message) => {
    if (reason === 'DisruptionUndone' && type === 'warning') metrics.failures.inc();
    for (const object of [state.nodes.get(node), state.nodeClaims.get(nodeClaim)]) {
      if (object) events[type](object, reason, message);
    }
  };
  let lastObserved = new Set<string>();

  return {
    tell(ref, type, reason, message) {
      logger.info({ node: ref.node, nodeClaim: ref.nodeClaim, reason }, message);
      tell(ref, type, reason, message);
    },
    onStart(move) {
      metrics.decisions.inc(labelsOf(move));
      logger.info({ move: describeMove(move) }, 'starting a move');
      for (const ref of move.nodes) tell(ref, 'normal', 'DisruptionStarted', describeMove(move));
    },
    onPlan(plan, seconds) {
      metrics.duration.observe(seconds);
      setGauges(context, plan);
      if (mode === 'observe') {
        const removals = plan.removals.map(
          ({ reason, node, message }) => `[${reason}] delete ${node}: ${message}.`,
        );
        const observed = new Set([...plan.moves.map(describeMove), ...removals]);
        for (const move of observed) if (!lastObserved.has(move)) logger.info({ move }, 'would disrupt');
        lastObserved = observed;
        return;
      }
      for (const blocked of plan.blocked.filter(({ code }) => !UNREMARKABLE.has(code))) {
        tell(blocked, 'normal', 'DisruptionBlocked', `${blocked.code}: ${blocked.message}`);
      }
    },
  };
}

function labelsOf({ reason, nodes, launches }: Move): Record<string, string> {
  const types = { Empty: 'empty', Drifted: '', Underutilized: nodes.length > 1 ? 'multi' : 'single' };
  return {
    decision: launches.length > 0 ? 'replace' : 'delete',
    reason: reason.toLowerCase(),
    consolidation_type: types[reason],
  };
}

function resetGauges(registry: Registry): void {
  const { eligible, allowed, blocked, blockedCost, saving } = metricsIn(registry);
  for (const gauge of [eligible, allowed, blocked, blockedCost, saving]) gauge.reset();
}

function setGauges({ registry, state, now }: Context, plan: DisruptionPlan): void {
  const metrics = metricsIn(registry);
  resetGauges(registry);
  metrics.saving.set(plan.savingPerHour);
  for (const { reason, nodes } of plan.moves)
    metrics.eligible.inc({ reason: reason.toLowerCase() }, nodes.length);
  for (const { code, costPerHour } of plan.blocked.filter(({ code }) => code !== 'NoSaving')) {
    metrics.blocked.inc({ reason: code });
    metrics.blockedCost.inc({ reason: code }, costPerHour);
  }
  for (const pool of state.nodePools.list().filter(isEc2Pool)) {
    const size = state
      .claimsOfPool(nameOf(pool))
      .filter((claim) => hasCondition(claim, 'Initialized')).length;
    for (const reason of DISRUPTION_REASONS) {
      const { allowed } = allowedNodeDisruptions(pool, reason, size, now());
      metrics.allowed.set({ nodepool: nameOf(pool), reason }, allowed === Infinity ? size : allowed);
    }
  }
}
