// Events, logs and metrics about disruption.
import { allowedNodeDisruptions, DISRUPTION_REASONS } from '../../../policies/model/node-budgets.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import { providerOfPool } from '../../../policies/providers/index.js';
import type { Context } from '../../operator/context.js';
import { describeMove } from '../../plan/disruption/report.js';
import type { BlockerCode, DisruptionPlan, Move } from '../../plan/disruption/types.js';
import type { Stage } from './stage.js';

/** These pass by themselves, or are what the pool asks for, so they earn no event. */
const UNREMARKABLE = new Set<BlockerCode>([
  'NoSaving',
  'PodsArriving',
  'ConsolidateAfter',
  'ConsolidationOff',
  'NotConsidered',
]);

export function reporterFor(context: Context): Pick<Stage, 'tell' | 'onPlan' | 'onStart' | 'onFailure'> {
  const { state, events, logger, signal, mode } = context;
  const metrics = context.metrics.disruption;
  signal.addEventListener('abort', () => metrics.forgetPlan(), { once: true });

  const tell: Stage['tell'] = ({ node, nodeClaim }, type, reason, message) => {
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
      metrics.decisions.inc(labelsOf(move, move.launches.length));
      logger.info({ move: describeMove(move) }, 'starting a move');
      for (const ref of move.nodes) tell(ref, 'normal', 'DisruptionStarted', describeMove(move));
    },
    onFailure: (move) => metrics.failures.inc(labelsOf(move, move.replacements.length)),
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

function labelsOf(
  { reason, nodes }: Pick<Move, 'reason' | 'nodes'>,
  replacements: number,
): Record<string, string> {
  const types = { Empty: 'empty', Drifted: '', Underutilized: nodes.length > 1 ? 'multi' : 'single' };
  return {
    decision: replacements > 0 ? 'replace' : 'delete',
    reason: reason.toLowerCase(),
    consolidation_type: types[reason],
  };
}

function setGauges(context: Context, plan: DisruptionPlan): void {
  const { state, now } = context;
  const metrics = context.metrics.disruption;
  metrics.forgetPlan();
  metrics.saving.set(plan.savingPerHour);
  for (const { reason, nodes } of plan.moves)
    metrics.eligible.inc({ reason: reason.toLowerCase() }, nodes.length);
  for (const { code, costPerHour } of plan.blocked.filter(({ code }) => code !== 'NoSaving')) {
    metrics.blocked.inc({ reason: code });
    metrics.blockedCost.inc({ reason: code }, costPerHour);
  }
  for (const pool of state.nodePools.list().filter(providerOfPool)) {
    const size = state
      .nodeClaimsOfPool(nameOf(pool))
      .filter((claim) => hasCondition(claim, 'Initialized')).length;
    for (const reason of DISRUPTION_REASONS) {
      const { allowed } = allowedNodeDisruptions(pool, reason, size, now());
      metrics.allowed.set({ nodepool: nameOf(pool), reason }, allowed === Infinity ? size : allowed);
    }
  }
}
