// Events, logs and metrics about disruption.
import { SECOND } from '../../../policies/model/duration.js';
import { memoize } from '../../../policies/model/memo.js';
import { allowedNodeDisruptions, DISRUPTION_REASONS } from '../../../policies/model/node-budgets.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';
import {
  type BlockedNode,
  type Blocker,
  type Command,
  describeCommand,
  type DisruptionPlan,
  type NodeRef,
} from '../../plan/disruption/command.js';
import type { StartedCommand } from '../../plan/disruption/command-log.js';
import { withSince } from '../../plan/state/delays.js';

type EventType = 'normal' | 'warning';

/** These pass by themselves, or are what the pool asks for, so they earn no event. */
const UNREMARKABLE = new Set<Blocker['code']>([
  'NoSaving',
  'PodsArriving',
  'ConsolidateAfter',
  'ConsolidationOff',
  'NotConsidered',
]);

/** When this leader first saw each node's present blocker, by `keyOfBlocker`. */
const firstSeenIn = memoize<Context, { times: Map<string, number> }>(() => ({ times: new Map() }));
const keyOfBlocker = ({ nodeClaim, code }: BlockedNode): string => `${nodeClaim} ${code}`;

/** Logs the message, and records it as an event on the Node and its NodeClaim. */
export function announce(
  context: Context,
  ref: NodeRef,
  type: EventType,
  reason: string,
  message: string,
): void {
  context.logger.info({ node: ref.node, nodeClaim: ref.nodeClaim, reason }, message);
  recordEvent(context, ref, type, reason, message);
}

function recordEvent(
  { state, events }: Context,
  ref: NodeRef,
  type: EventType,
  reason: string,
  message: string,
): void {
  for (const object of [state.nodes.get(ref.node), state.nodeClaims.get(ref.nodeClaim)]) {
    if (object) events[type](object, reason, message);
  }
}

export function announceBlocked(context: Context, { blocked }: DisruptionPlan): void {
  for (const node of blocked.filter(({ code }) => !UNREMARKABLE.has(code))) {
    const since = firstSeenIn(context).times.get(keyOfBlocker(node));
    recordEvent(
      context,
      node,
      'normal',
      'DisruptionBlocked',
      withSince(`${node.code}: ${node.message}`, since),
    );
  }
}

export function reportStarted(context: Context, command: Command): void {
  const move = describeCommand(command);
  context.metrics.disruption.decisions.inc(labelsOf(command, command.launches.length));
  context.logger.info({ move }, 'starting a move');
  for (const ref of command.nodes) recordEvent(context, ref, 'normal', 'DisruptionStarted', move);
}

export function reportFailed({ metrics }: Context, command: StartedCommand): void {
  metrics.disruption.failures.inc(labelsOf(command, command.replacements.length));
}

function labelsOf({ reason, nodes }: Command | StartedCommand, replacements: number): Record<string, string> {
  const types = { Empty: 'empty', Drifted: '', Underutilized: nodes.length > 1 ? 'multi' : 'single' };
  const decision = replacements > 0 ? 'replace' : 'delete';
  return { decision, reason: reason.toLowerCase(), consolidation_type: types[reason] };
}

export function measurePlan(context: Context, plan: DisruptionPlan, seconds: number): void {
  const { state, now } = context;
  const metrics = context.metrics.disruption;
  metrics.duration.observe(seconds);
  metrics.forgetPlan();
  metrics.saving.set(plan.savingPerHour);
  for (const { reason, nodes } of plan.commands)
    metrics.eligible.inc({ reason: reason.toLowerCase() }, nodes.length);
  const firstSeen = firstSeenIn(context);
  const blocked = plan.blocked
    .filter(({ code }) => code !== 'NoSaving')
    .map((node) => ({ ...node, since: firstSeen.times.get(keyOfBlocker(node)) ?? now() }));
  firstSeen.times = new Map(blocked.map((node) => [keyOfBlocker(node), node.since]));
  for (const { code, costPerHour, since } of blocked.sort((a, b) => b.since - a.since)) {
    metrics.blockedFor.set({ reason: code }, (now() - since) / SECOND);
    metrics.blocked.inc({ reason: code });
    metrics.blockedCost.inc({ reason: code }, costPerHour);
  }
  for (const pool of state.nodePools.list().filter(state.isManaged)) {
    const size = state
      .nodeClaimsOfPool(nameOf(pool))
      .filter((each) => hasCondition(each, 'Initialized')).length;
    for (const reason of DISRUPTION_REASONS) {
      const { allowed } = allowedNodeDisruptions(pool, reason, size, now());
      metrics.allowed.set({ nodepool: nameOf(pool), reason }, allowed === Infinity ? size : allowed);
    }
  }
}
