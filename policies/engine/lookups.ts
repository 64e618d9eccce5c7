// Questions about a namespace's workloads, budgets and autoscalers, answered from indexes.
import type { Labels, LabelSelector, PodDisruptionBudget } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { LabelIndex, SelectorIndex } from '../model/selector.js';
import { type Facts, UNKNOWN, type Unknown, type WorkloadFact } from './facts.js';

export const REPLICATED_KINDS = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController'] as const;

const budgetIndex = memoize(
  (budgets: readonly PodDisruptionBudget[]) => new SelectorIndex(budgets, (budget) => budget.spec?.selector),
);

const workloadIndex = memoize((workloads: readonly WorkloadFact[]) => {
  const index = new LabelIndex(workloads, (workload) => workload.spec.template.metadata?.labels);
  return memoize((selector: LabelSelector) => index.selectedBy(selector));
});

/** The budgets that select pods with these labels. */
export function budgetsOver(
  labels: Labels | undefined,
  namespace: string,
  facts: Facts,
): PodDisruptionBudget[] | Unknown {
  const budgets = facts.list('PodDisruptionBudget', namespace);
  return budgets === UNKNOWN ? UNKNOWN : budgetIndex(budgets).selecting(labels);
}

/** The replicated workloads whose pods a budget selects. */
export function workloadsUnder(budget: PodDisruptionBudget, facts: Facts): WorkloadFact[] | Unknown {
  const selector = budget.spec?.selector;
  let selected: WorkloadFact[] = [];
  for (const kind of REPLICATED_KINDS) {
    const workloads = facts.list(kind, budget.metadata.namespace);
    if (workloads === UNKNOWN) return UNKNOWN;
    if (selector && workloads.length > 0) selected = selected.concat(workloadIndex(workloads)(selector));
  }
  return selected;
}
