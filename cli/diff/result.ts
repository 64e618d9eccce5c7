// A comparison, with the verdict and all that must be said beside its figures.
import { priceStatementsOf, withoutRepeats } from '../../policies/model/catalog/offline-market.js';
import { unique } from '../../policies/model/collections.js';
import type { Loss } from '../../simulation/loss.js';
import type { Comparison } from './compare.js';
import type { Sides } from './input.js';

export interface Terms {
  losses: readonly Loss[];
  maxSteps: number;
  maxIncrease?: number;
}

export interface DiffResult extends Comparison, Terms {
  isOverBudget: boolean;
  assumptions: string[];
}

const ASSUMPTIONS = [
  "Nodes are packed as Banister packs them. Karpenter's may cost more.",
  'Nodes join in a minute, pods are Ready 15 seconds later, and the cloud has capacity. Running Jobs go on, new ones are not priced, and no node expires.',
];

export function resultOf(
  comparison: Comparison,
  { start, changed = start, warnings }: Sides,
  terms: Terms,
): DiffResult {
  const priceNotes = [start, changed].flatMap(({ snapshot }) =>
    [...snapshot.catalogs.values()].flatMap(priceStatementsOf),
  );
  return {
    ...comparison,
    ...terms,
    isOverBudget: cents(comparison.changePerMonth) > (terms.maxIncrease ?? Infinity),
    warnings: [...warnings, ...comparison.warnings],
    assumptions: unique([...withoutRepeats(priceNotes), ...ASSUMPTIONS, ...start.notes, ...changed.notes]),
  };
}

export function cents(dollars: number): number {
  return Math.round(dollars * 100) / 100 || 0;
}

/** `Deployment shop/cart` is the workload `shop/cart` of that kind. */
export function splitId(id: string): { workload: string; kind: string } {
  const space = id.indexOf(' ');
  return { workload: id.slice(space + 1), kind: id.slice(0, space) };
}
