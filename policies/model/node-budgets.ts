// A NodePool's `spec.disruption.budgets`: how many of its nodes may be disrupted at once.
import { CronError, isInWindow, nextFiring, parseCron, type Schedule } from './cron.js';
import { HOUR, parseDuration } from './duration.js';
import type { DisruptionReason, NodeBudget, NodePool } from './karpenter.js';
import { memoize } from './memo.js';
import { scaledCount } from './pdbs.js';
import { quote } from './wording.js';

export const DISRUPTION_REASONS = ['Empty', 'Drifted', 'Underutilized'] as const;

const DEFAULT_NODES = '10%';
const DEFAULT_BUDGETS: readonly NodeBudget[] = [{ nodes: DEFAULT_NODES }];

export interface ParsedNodeBudget {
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
export const nodeBudgetsOf = memoize((pool: NodePool): ParsedNodeBudget[] =>
  (pool.spec.disruption?.budgets ?? DEFAULT_BUDGETS).map(parseBudget),
);

function parseBudget(budget: NodeBudget, index: number): ParsedNodeBudget {
  const nodes = String(budget.nodes ?? DEFAULT_NODES);
  const parsed = { index, nodes, reasons: budget.reasons ?? DISRUPTION_REASONS };
  const malformed = (field: keyof NodeBudget, message: string): ParsedNodeBudget => ({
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

export function activeNodeBudgets(pool: NodePool, reason: DisruptionReason, now: number): ParsedNodeBudget[] {
  return nodeBudgetsOf(pool).filter(({ problem, reasons, window }) => {
    if (problem) return true;
    return reasons.includes(reason) && (!window || isInWindow(window.schedule, window.duration, now));
  });
}

export interface AllowedNodeDisruptions {
  /** Before the nodes that are already deleting or NotReady are taken off. `Infinity` with no active budget. */
  allowed: number;
  /** The budget that sets it. */
  budget?: ParsedNodeBudget;
}

/** The smallest active budget for the reason, in a pool of `nodeCount` nodes. */
export function allowedNodeDisruptions(
  pool: NodePool,
  reason: DisruptionReason,
  nodeCount: number,
  now: number,
): AllowedNodeDisruptions {
  let smallest: AllowedNodeDisruptions = { allowed: Infinity };
  for (const budget of activeNodeBudgets(pool, reason, now)) {
    if (budget.problem) return { allowed: 0, budget };
    const allowed = scaledCount(budget.nodes, nodeCount) ?? 0;
    if (allowed < smallest.allowed) smallest = { allowed, budget };
  }
  return smallest;
}

const WEEK = 7 * 24 * HOUR;
const YEAR = 366 * 24 * HOUR;
// More than a week has minutes, so a weekly pattern is always decided.
const MAX_STEPS = 11_000;

/** Whether at least one of these budgets is active at every moment of the coming year. */
export function isAlwaysActive(budgets: readonly ParsedNodeBudget[], now: number): boolean {
  if (budgets.some(({ window }) => !window)) return true;
  const windows = budgets.flatMap(({ window }) => (window ? [{ ...window, start: -Infinity }] : []));
  const isWeekly = windows.every(({ schedule }) => schedule.days.size === 31 && schedule.months.size === 12);
  let coveredUntil = now;
  for (let step = 0; step < MAX_STEPS; step++) {
    const time = coveredUntil;
    for (const window of windows) {
      const duration = Math.min(window.duration, YEAR);
      if (window.start + duration <= time) window.start = nextFiring(window.schedule, time - duration);
      if (window.start <= time) coveredUntil = Math.max(coveredUntil, window.start + duration);
    }
    if (coveredUntil === time) return false;
    if (coveredUntil - now >= (isWeekly ? WEEK : YEAR)) return true;
  }
  return false;
}
