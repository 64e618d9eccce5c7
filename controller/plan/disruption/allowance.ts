// How many more nodes may be disrupted now, by the pools' budgets and the policy's pace.
import type { FromRule } from '../../../policies/engine/guardrails.js';
import type { Pace } from '../../../policies/engine/rule.js';
import { HOUR } from '../../../policies/model/duration.js';
import type { DisruptionReason, NodePool } from '../../../policies/model/karpenter.js';
import { allowedNodeDisruptions, DISRUPTION_REASONS } from '../../../policies/model/node-budgets.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import { count, quote } from '../../../policies/model/wording.js';
import { bump, groupBy } from '../collections.js';
import type { StateNode } from '../state/state-node.js';
import type { Snapshot } from '../state/snapshot.js';
import type { Ledger } from './ledger.js';
import type { Blocker, Candidate } from './types.js';

interface Limit {
  left: number;
  blocker: Blocker;
}

export class Allowance {
  private readonly sizes = new Map<string, number>();
  /** By pool: nodes that are leaving or not Ready. */
  private readonly down = new Map<string, number>();
  /** By pool: nodes disrupted by choice in the last hour. */
  private readonly recent = new Map<string, number>();
  private readonly limits = new Map<string, Limit[]>();

  constructor(
    private readonly snapshot: Snapshot,
    hosts: readonly StateNode[],
    { moves, history }: Ledger,
  ) {
    const moving = moves.flatMap(({ nodes }) => nodes);
    const movingNames = new Set(moving.map(({ nodeClaim }) => nodeClaim));
    for (const { name, pool, node, isInitialized, isGone } of hosts) {
      if (!pool || !node || !isInitialized) continue;
      bump(this.sizes, nameOf(pool), 1);
      if (isGone || movingNames.has(name) || !hasCondition(node, 'Ready')) bump(this.down, nameOf(pool), 1);
    }
    const done = history.filter(
      ({ at, failed, reason }) =>
        !failed && snapshot.now - at < HOUR && DISRUPTION_REASONS.some((each) => each === reason),
    );
    for (const { nodePool } of [...moving, ...done]) bump(this.recent, nodePool, 1);
  }

  left(pool: NodePool, reason: DisruptionReason): number {
    return Math.max(0, Math.min(...this.limitsOn(pool, reason).map(({ left }) => left)));
  }

  /** What forbids disrupting all of these nodes at once. */
  blocker(candidates: readonly Candidate[], reason: DisruptionReason): Blocker | undefined {
    for (const [pool, own] of groupBy(candidates, (candidate) => candidate.pool)) {
      // A rate spans pools, so every node of the move may count against it.
      const passed = this.limitsOn(pool, reason).find(
        ({ left, blocker }) => left < (blocker.code === 'HourlyRate' ? candidates : own).length,
      );
      if (passed) return passed.blocker;
    }
    return undefined;
  }

  take(candidates: readonly Candidate[]): void {
    for (const { ref } of candidates) {
      bump(this.down, ref.nodePool, 1);
      bump(this.recent, ref.nodePool, 1);
    }
    this.limits.clear();
  }

  /** A node that goes by force uses up the budget, though it does not ask it. */
  lose({ host, node, ref }: Candidate): void {
    if (host.isInitialized && hasCondition(node, 'Ready')) bump(this.down, ref.nodePool, 1);
    this.limits.clear();
  }

  private limitsOn(pool: NodePool, reason: DisruptionReason): Limit[] {
    const key = `${reason} ${nameOf(pool)}`;
    const limits = this.limits.get(key) ?? [
      ...this.budgetLimits(pool, reason),
      ...this.snapshot.guardrails.pace(pool).flatMap((pace) => this.paceLimits(pace, reason)),
    ];
    this.limits.set(key, limits);
    return limits;
  }

  private budgetLimits(pool: NodePool, reason: DisruptionReason): Limit[] {
    const name = nameOf(pool);
    const { allowed, budget } = allowedNodeDisruptions(
      pool,
      reason,
      this.sizes.get(name) ?? 0,
      this.snapshot.now,
    );
    if (!budget) return [];
    const { index, problem, window } = budget;
    const subject = `spec.disruption.budgets[${index}] of NodePool ${quote(name)}`;
    const usedUp = allowed > 0 ? ', and that many are leaving or not Ready' : '';
    const message = problem
      ? `${subject} is malformed, so it allows no disruption: ${problem.field}: ${problem.message}`
      : `${subject} allows ${count(allowed, 'node')} to be disrupted as ${reason}${window ? ' at this time' : ''}${usedUp}`;
    return [{ left: allowed - (this.down.get(name) ?? 0), blocker: { code: 'NodeBudget', message } }];
  }

  private paceLimits(pace: FromRule<Pace>, reason: DisruptionReason): Limit[] {
    const { rule, maxPerHour } = pace;
    const quiet = pace.quietAt?.(this.snapshot.now, reason);
    if (quiet)
      return [{ left: 0, blocker: { code: 'QuietHours', message: `rule ${rule} keeps ${quiet} quiet` } }];
    if (maxPerHour === undefined) return [];
    const { nodePools, guardrails } = this.snapshot;
    const matched = nodePools.filter((pool) => guardrails.pace(pool).some((each) => each.rule === rule));
    const used = matched.reduce((sum, pool) => sum + (this.recent.get(nameOf(pool)) ?? 0), 0);
    const message = `rule ${rule} allows ${count(maxPerHour, 'disruption')} an hour, and none is left`;
    return [{ left: maxPerHour - used, blocker: { code: 'HourlyRate', message } }];
  }
}
