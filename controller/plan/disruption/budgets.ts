import type { FromRule } from '../../../policies/engine/guardrails.js';
import type { Pace } from '../../../policies/engine/rule.js';
import { HOUR } from '../../../policies/model/duration.js';
import type { DisruptionReason, NodePool } from '../../../policies/model/karpenter.js';
import { allowedNodeDisruptions, DISRUPTION_REASONS } from '../../../policies/model/node-budgets.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import { count, quote } from '../../../policies/model/wording.js';
import { bump, getOrAdd, groupBy, sum } from '../../../policies/model/collections.js';
import type { Snapshot } from '../state/snapshot.js';
import type { StateNode } from '../state/state-node.js';
import { type Candidate, poolNameOn } from './candidates.js';
import { EMPTY_COMMAND_LOG } from './command-log.js';
import type { Blocker } from './command.js';

interface Limit extends Blocker {
  left: number;
}

/** How many more nodes may be disrupted now, by the pools' budgets and the policy's pace. */
export class DisruptionBudgets {
  private readonly poolSizes = new Map<string, number>();
  /** By pool: nodes that are leaving or not Ready. */
  private readonly unavailable = new Map<string, number>();
  /** By pool: nodes that were disrupted voluntarily in the last hour. */
  private readonly lastHour = new Map<string, number>();
  private readonly limits = new Map<string, Limit[]>();

  /** With no nodes, nothing counts as used, so only a budget or pace that allows no disruption blocks. */
  constructor(
    private readonly snapshot: Snapshot,
    stateNodes: readonly StateNode[] = [],
    { commands, history } = EMPTY_COMMAND_LOG,
  ) {
    const started = commands.flatMap(({ nodes }) => nodes);
    const startedNames = new Set(started.map(({ nodeClaim }) => nodeClaim));
    for (const stateNode of stateNodes) {
      const { name, node, isInitialized, isGone } = stateNode;
      const pool = poolNameOn(stateNode);
      if (!pool || !node || !isInitialized) continue;
      bump(this.poolSizes, pool, 1);
      if (isGone || startedNames.has(name) || !hasCondition(node, 'Ready')) bump(this.unavailable, pool, 1);
    }
    const done = history.filter(
      ({ at, failed, reason }) =>
        !failed && snapshot.now - at < HOUR && DISRUPTION_REASONS.some((each) => each === reason),
    );
    for (const { nodePool } of [...started, ...done]) bump(this.lastHour, nodePool, 1);
  }

  left(pool: NodePool, reason: DisruptionReason): number {
    return Math.max(0, Math.min(...this.limitsOn(pool, reason).map(({ left }) => left)));
  }

  /** What forbids disrupting all of these nodes at once. */
  blocker(nodes: readonly { pool: NodePool }[], reason: DisruptionReason): Blocker | undefined {
    for (const [pool, inPool] of groupBy(nodes, (node) => node.pool)) {
      // A rate spans pools, so every node of the command may count against it.
      const exceeded = this.limitsOn(pool, reason).find(
        ({ left, code }) => left < (code === 'HourlyRate' ? nodes : inPool).length,
      );
      if (exceeded) return exceeded;
    }
    return undefined;
  }

  /** A forceful removal uses up the pool's budget too, unless the node already counted as unavailable. */
  spend({ stateNode, node, ref }: Candidate, { isVoluntary }: { isVoluntary: boolean }): void {
    if (isVoluntary) bump(this.lastHour, ref.nodePool, 1);
    if (isVoluntary || (stateNode.isInitialized && hasCondition(node, 'Ready')))
      bump(this.unavailable, ref.nodePool, 1);
    this.limits.clear();
  }

  private limitsOn(pool: NodePool, reason: DisruptionReason): Limit[] {
    return getOrAdd(this.limits, `${reason} ${nameOf(pool)}`, () => [
      ...this.budgetLimits(pool, reason),
      ...this.snapshot.guardrails.pace(pool).flatMap((pace) => this.paceLimits(pace, reason)),
    ]);
  }

  private budgetLimits(pool: NodePool, reason: DisruptionReason): Limit[] {
    const name = nameOf(pool);
    const size = this.poolSizes.get(name) ?? 1;
    const { allowed, budget } = allowedNodeDisruptions(pool, reason, size, this.snapshot.now);
    if (!budget) return [];
    const { index, problem, window } = budget;
    const subject = `spec.disruption.budgets[${index}] of NodePool ${quote(name)}`;
    const usedUp = allowed > 0 ? ', and that many are leaving or not Ready' : '';
    const message = problem
      ? `${subject} is malformed, so it allows no disruption: ${problem.field}: ${problem.message}`
      : `${subject} allows ${count(allowed, 'node')} to be disrupted as ${reason}${window ? ' at this time' : ''}${usedUp}`;
    return [{ left: allowed - (this.unavailable.get(name) ?? 0), code: 'NodeBudget', message }];
  }

  private paceLimits(pace: FromRule<Pace>, reason: DisruptionReason): Limit[] {
    const { rule, maxPerHour } = pace;
    const { nodePools, guardrails, now } = this.snapshot;
    const quiet = pace.quietAt?.(now, reason);
    if (quiet) return [{ left: 0, code: 'QuietHours', message: `rule ${rule} keeps ${quiet} quiet` }];
    if (maxPerHour === undefined) return [];
    const matched = nodePools.filter((pool) => guardrails.pace(pool).some((each) => each.rule === rule));
    const used = sum(matched, (pool) => this.lastHour.get(nameOf(pool)) ?? 0);
    const message = `rule ${rule} allows ${count(maxPerHour, 'disruption')} an hour, and none is left`;
    return [{ left: maxPerHour - used, code: 'HourlyRate', message }];
  }
}
