import { nextFiring } from '../model/cron.js';
import { HOUR } from '../model/duration.js';
import type { ParsedBudget } from '../model/node-budgets.js';

const WEEK = 7 * 24 * HOUR;
const YEAR = 366 * 24 * HOUR;
// More than a week has minutes, so a weekly pattern is always decided.
const MAX_STEPS = 11_000;

/** Whether at least one of these budgets is active at every moment of the coming year. */
export function isAlwaysActive(budgets: readonly ParsedBudget[], now: number): boolean {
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
