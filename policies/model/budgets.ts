import type { IntOrPercent, PodDisruptionBudget } from './kubernetes.js';

/** A count, or a percentage of `total` rounded up, as both PDBs and node budgets take it. */
export function scaledCount(value: IntOrPercent, total: number): number | undefined {
  const match = /^(\d+)(%?)$/.exec(String(value));
  if (!match) return undefined;
  return match[2] ? Math.ceil((Number(match[1]) * total) / 100) : Number(match[1]);
}

/** How many of a budget's pods may be evicted now. A budget with neither field never allows one. */
export function allowedDisruptions(
  budget: PodDisruptionBudget,
  expected: number,
  healthy = expected,
): number {
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  let mustStay = Infinity;
  if (maxUnavailable != null) mustStay = Math.max(0, expected - (scaledCount(maxUnavailable, expected) ?? 0));
  else if (minAvailable != null) mustStay = scaledCount(minAvailable, expected) ?? Infinity;
  return Math.max(0, healthy - mustStay);
}

/** Whether the budget allows no disruption, however many pods it selects. */
export function blocksAtAnySize(budget: PodDisruptionBudget): boolean {
  return allowedDisruptions(budget, 2 ** 32) === 0;
}
