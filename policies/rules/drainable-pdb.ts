import { type Facts, UNKNOWN, type Unknown, type WorkloadFact } from '../engine/facts.js';
import { budgetsOver, REPLICATED_KINDS, workloadsUnder } from '../engine/lookups.js';
import { autoscalerOf, replicasOf as sizeOf } from '../engine/replicas.js';
import { defineRule, type Violation, type Workload } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import { allowedDisruptions, blocksAtAnySize } from '../model/budgets.js';
import type { PodDisruptionBudget } from '../model/kubernetes.js';
import { nameOf, valueAt } from '../model/objects.js';
import { count, listSome, quote } from '../model/wording.js';

const UNREADABLE: Violation = {
  path: 'spec',
  message: "the namespace's budgets or workloads could not be read",
  unknown: true,
};

const HELM_RELEASE = 'meta.helm.sh/release-name';

const NO_DRAIN = 'so their nodes can never drain';
const TWO_BUDGETS = 'and eviction fails for a pod under two budgets';

export const drainablePDB = defineRule({
  schema: object(
    'No PodDisruptionBudget may allow zero disruptions, and no pod may be under two. Either keeps a node from ever draining. Pods are counted from Deployments, StatefulSets, ReplicaSets and ReplicationControllers, so a count of `minAvailable` over only bare pods or Jobs is not judged.',
    {},
  ),
  needs: ['PodDisruptionBudget', ...REPLICATED_KINDS],
  sideDoors: ['scale'],
  prepare: (params) => params,

  checkBudget(budget, _params, { facts }): Violation[] {
    if (!budget.spec?.selector) return [];
    const selected = workloadsUnder(budget, facts);
    if (selected === UNKNOWN) return blocksAtAnySize(budget) ? blocking(budget, 0) : [UNREADABLE];
    const running = selected.filter((workload) => replicasOf(workload, facts) > 0);
    const pods = running.reduce((sum, workload) => sum + replicasOf(workload, facts), 0);
    return [...blocking(budget, pods), ...overlaps(budget, running, facts)];
  },

  checkWorkload(workload, _params, { facts, setting }): Violation[] {
    // A workload with no pods blocks nothing, and a drain does not wait for node agents.
    if (workload.replicas === 0 || workload.isNodeAgent) return [];
    const budgets = budgetsOver(workload.pod.metadata.labels, workload.namespace, facts);
    if (budgets === UNKNOWN) return [UNREADABLE];
    return [
      ...budgets.flatMap((budget) => blockedBy(budget, workload, facts, setting === 'admission')),
      ...underSeveral(budgets, workload),
    ];
  },
});

function replicasOf(workload: WorkloadFact, facts: Facts): number {
  return sizeOf(workload, workload.spec.replicas, facts).replicas;
}

function settingOf({ spec }: PodDisruptionBudget): { field: string; text: string } {
  if (spec?.maxUnavailable != null)
    return { field: 'spec.maxUnavailable', text: `maxUnavailable: ${spec.maxUnavailable}` };
  if (spec?.minAvailable != null)
    return { field: 'spec.minAvailable', text: `minAvailable: ${spec.minAvailable}` };
  return { field: 'spec', text: 'neither minAvailable nor maxUnavailable' };
}

function blocking(budget: PodDisruptionBudget, pods: number): Violation[] {
  const isAlways = blocksAtAnySize(budget);
  if (!isAlways && (pods === 0 || allowedDisruptions(budget, pods) > 0)) return [];
  const { field, text } = settingOf(budget);
  const selected = isAlways ? 'whatever pods it selects' : `the ${count(pods, 'pod')} that it selects`;
  const message = `with ${text}, it allows no disruption of ${selected}, ${NO_DRAIN}`;
  const fix = `Use maxUnavailable: 1 instead${isAlways ? '' : ', or add replicas first'}.`;
  return [{ path: field, key: 'blocks', message, fix }];
}

function overlaps(budget: PodDisruptionBudget, workloads: WorkloadFact[], facts: Facts): Violation[] {
  const sharedWith = new Map<string, string[]>();
  for (const workload of workloads) {
    const others = budgetsOver(
      workload.spec.template.metadata?.labels,
      budget.metadata.namespace ?? '',
      facts,
    );
    if (others === UNKNOWN) return [UNREADABLE];
    for (const other of others.map(nameOf).filter((name) => name !== nameOf(budget))) {
      if (!sharedWith.has(other)) sharedWith.set(other, []);
      sharedWith.get(other)?.push(`${workload.kind} ${quote(nameOf(workload))}`);
    }
  }
  return [...sharedWith].map(([other, shared]) => ({
    path: 'spec.selector',
    key: `overlaps ${other}`,
    magnitude: shared.length,
    message: `selects ${listSome(shared)}, as PodDisruptionBudget ${quote(other)} does, ${TWO_BUDGETS}`,
    fix: 'Narrow one of the selectors, or keep only one budget.',
  }));
}

/** Whether the budget allows no disruption once this workload is among its pods. */
function isBlocking(budget: PodDisruptionBudget, workload: Workload, facts: Facts): boolean | Unknown {
  if (blocksAtAnySize(budget)) return true;
  // How many pods a Job or an operator will run is not known here.
  if (workload.replicas === undefined) return false;
  let pods = workload.replicas;
  if (allowedDisruptions(budget, pods) > 0) return false;
  const selected = workloadsUnder(budget, facts);
  if (selected === UNKNOWN) return UNKNOWN;
  for (const other of selected) {
    if (other.kind !== workload.kind || nameOf(other) !== workload.name) pods += replicasOf(other, facts);
    if (allowedDisruptions(budget, pods) > 0) return false;
  }
  return true;
}

/**
 * Helm applies the budget, then the workload, then its autoscaler, and no chart can change that order.
 * Only under server-side apply does a `replicas` that was left out have no manager.
 */
function mayAwaitAutoscaler({ object, replicasPath }: Workload, facts: Facts): boolean {
  const { annotations, managedFields = [] } = object.metadata;
  if (!replicasPath || !annotations?.[HELM_RELEASE] || managedFields.length === 0) return false;
  const field = replicasPath.replace(/^|(?<=\.)/g, 'f:');
  return !autoscalerOf(object, facts) && managedFields.every(({ fieldsV1 }) => !valueAt(fieldsV1, field));
}

function blockedBy(
  budget: PodDisruptionBudget,
  workload: Workload,
  facts: Facts,
  isAdmission: boolean,
): Violation[] {
  const blocks = isBlocking(budget, workload, facts);
  if (blocks !== true) return blocks === UNKNOWN ? [UNREADABLE] : [];
  const pods = workload.replicas === undefined ? 'its pods' : count(workload.replicas, 'replica');
  const isAlways = blocksAtAnySize(budget);
  const mayGrow = isAdmission && !isAlways && mayAwaitAutoscaler(workload, facts);
  return [
    {
      path: workload.replicasPath ?? `${workload.podPath}metadata.labels`,
      key: `blocked by ${nameOf(budget)}`,
      message: `PodDisruptionBudget ${quote(nameOf(budget))} (${settingOf(budget).text}) allows no disruption of ${pods}, ${NO_DRAIN}`,
      fix: `Give that budget maxUnavailable: 1${isAlways ? '' : ', or run more replicas'}.${mayGrow ? ' An autoscaler that follows may do that.' : ''}`,
      treat: mayGrow ? 'warn' : undefined,
    },
  ];
}

function underSeveral(budgets: PodDisruptionBudget[], { podPath }: Workload): Violation[] {
  if (budgets.length < 2) return [];
  return [
    {
      path: `${podPath}metadata.labels`,
      key: 'several budgets',
      magnitude: budgets.length,
      message: `PodDisruptionBudgets ${listSome(budgets.map(nameOf).sort().map(quote))} each select these labels, ${TWO_BUDGETS}`,
      fix: 'Change the labels or the selectors so that only one matches.',
    },
  ];
}
