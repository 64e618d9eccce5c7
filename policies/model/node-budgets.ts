// A NodePool's `spec.disruption.budgets`: how many of its nodes may be disrupted at once.
import { scaledCount } from './budgets.js';
import { CronError, isInWindow, parseCron, type Schedule } from './cron.js';
import { parseDuration } from './duration.js';
import type { DisruptionReason, NodeBudget, NodePool } from './karpenter.js';
import { memoize } from './memo.js';
import { quote } from './wording.js';

export const DISRUPTION_REASONS = ['Empty', 'Drifted', 'Underutilized'] as const;

const DEFAULT_NODES = '10%';
const DEFAULT_BUDGETS: readonly NodeBudget[] = [{ nodes: DEFAULT_NODES }];

export interface ParsedBudget {
  /** Its place in `spec.disruption.budgets`. */
  index: number;
  /** A count or a percentage. */
  nodes: string;
  reasons: readonly DisruptionReason[];
  /** With none, the budget always holds. */
  window?: { schedule: Schedule; duration: number };
  /** A malformed budget allows no disruption, for any reason, at any time. */
  problem?: { field: keyof NodeBudget; message: string };
}

/** The pool's budgets, or the 10% that the CRD gives a pool that lists none. */
export const budgetsOf = memoize((pool: NodePool): ParsedBudget[] =>
  (pool.spec.disruption?.budgets ?? DEFAULT_BUDGETS).map(parseBudget),
);

function parseBudget(budget: NodeBudget, index: number): ParsedBudget {
  const nodes = String(budget.nodes ?? DEFAULT_NODES);
  const parsed = { index, nodes, reasons: budget.reasons ?? DISRUPTION_REASONS };
  const malformed = (field: keyof NodeBudget, message: string): ParsedBudget => ({
    ...parsed,
    problem: { field, message },
  });
  if (scaledCount(nodes, 0) === undefined) {
    return malformed('nodes', `${quote(nodes)} is neither a count nor a percentage`);
  }
  if (budget.schedule == null && budget.duration == null) return parsed;
  if (budget.schedule == null) return malformed('schedule', 'is missing, though there is a duration');
  if (budget.duration == null) return malformed('duration', 'is missing, though there is a schedule');
  const duration = parseDuration(budget.duration);
  if (duration === undefined || duration === Infinity) {
    return malformed('duration', `${quote(budget.duration)} is not a duration such as 8h or 30m`);
  }
  try {
    return { ...parsed, window: { schedule: parseCron(budget.schedule), duration } };
  } catch (error) {
    if (error instanceof CronError) return malformed('schedule', error.message);
    throw error;
  }
}

export function activeBudgets(pool: NodePool, reason: DisruptionReason, now: number): ParsedBudget[] {
  return budgetsOf(pool).filter(({ problem, reasons, window }) => {
    if (problem) return true;
    return reasons.includes(reason) && (!window || isInWindow(window.schedule, window.duration, now));
  });
}

export interface NodeAllowance {
  /** Before the nodes that are already deleting or NotReady are taken off. `Infinity` with no active budget. */
  allowed: number;
  /** The budget that sets it. */
  budget?: ParsedBudget;
}

/** The smallest active budget for the reason, in a pool of `nodeCount` nodes. */
export function allowedNodeDisruptions(
  pool: NodePool,
  reason: DisruptionReason,
  nodeCount: number,
  now: number,
): NodeAllowance {
  let smallest: NodeAllowance = { allowed: Infinity };
  for (const budget of activeBudgets(pool, reason, now)) {
    if (budget.problem) return { allowed: 0, budget };
    const allowed = scaledCount(budget.nodes, nodeCount) ?? 0;
    if (allowed < smallest.allowed) smallest = { allowed, budget };
  }
  return smallest;
}
