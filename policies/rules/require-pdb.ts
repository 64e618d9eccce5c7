import { UNKNOWN } from '../engine/facts.js';
import { budgetsOver } from '../engine/lookups.js';
import { autoscalerOf } from '../engine/replicas.js';
import { type Context, defineRule, type Violation, type Workload } from '../engine/rule.js';
import { choice, duration, integer, object } from '../engine/schema.js';
import { parseDuration } from '../model/duration.js';
import { createdAt, valueAt } from '../model/objects.js';
import { labelPairs } from '../model/selector.js';
import { count, listSome, quote } from '../model/wording.js';

const schema = object(
  'A replicated service needs a PodDisruptionBudget, or one drain can take all of its pods at once.',
  {
    optional: {
      minReplicas: integer('Workloads with fewer replicas need none.', { minimum: 1, default: 2 }),
      onCreate: choice(
        'What a new workload with no budget gets. Files often have the budget after the workload.',
        ['Warn', 'Deny'],
        { default: 'Warn' },
      ),
      gracePeriod: duration(
        'With `onCreate: Warn`, the age from which a change to the pod spec is denied. Only for workloads made since the rule was enforced.',
        { default: '2m' },
      ),
    },
  },
);

interface Params {
  minReplicas: number;
  onCreate: 'Warn' | 'Deny';
  gracePeriod: number;
}

export const requirePDB = defineRule({
  schema,
  needs: ['PodDisruptionBudget'],
  sideDoors: ['scale'],
  replicatedOnly: true,

  prepare({ minReplicas = 2, onCreate = 'Warn', gracePeriod = '2m' }): Params {
    return { minReplicas, onCreate, gracePeriod: parseDuration(gracePeriod) ?? 0 };
  },

  sparesOlderWorkloads: ({ onCreate }) => onCreate === 'Warn',

  checkWorkload(workload, params, context): Violation[] {
    const { replicas = 0, replicasPath: path = '', namespace, pod } = workload;
    if (replicas < params.minReplicas) return [];
    const budgets = budgetsOver(pod.metadata.labels, namespace, context.facts);
    if (budgets === UNKNOWN)
      return [{ path, message: "the namespace's PodDisruptionBudgets could not be read", unknown: true }];
    if (budgets.length > 0) return [];
    const labels = listSome(labelPairs(pod.metadata.labels)) || 'it has no labels';
    return [
      {
        path,
        message: `${count(replicas, 'replica')}, and no PodDisruptionBudget in namespace ${quote(namespace)} selects them`,
        fix: `Add one with maxUnavailable: 1 and a selector that matches the pod template (${labels}).`,
        treat: treatmentOf(workload, params, context),
      },
    ];
  },
});

function treatmentOf(workload: Workload, params: Params, context: Context): Violation['treat'] {
  const { request, setting, enforcedSince, now, facts } = context;
  if (setting === 'file' || params.onCreate === 'Deny') return undefined;
  if (!request.oldObject) return 'warn';
  // Its file passes `check`, and a release must not depend on how far an autoscaler has taken it.
  const autoscaler = autoscalerOf(workload.object, facts);
  if (autoscaler && autoscaler.fewest < params.minReplicas) return undefined;
  // A service from before the rule never loses its hotfixes.
  const madeAt = createdAt(request.oldObject);
  const isOverdue = madeAt >= (enforcedSince ?? Infinity) && now - madeAt >= params.gracePeriod;
  const [after, before] = [workload.object, request.oldObject].map((it) =>
    valueAt(it, `${workload.podPath}spec`),
  );
  return isOverdue && JSON.stringify(after) !== JSON.stringify(before) ? 'deny' : undefined;
}
