import { NODE_CLASS } from '../engine/kinds.js';
import { catalogOf } from '../engine/reach.js';
import { defineRule, type Violation } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import type { NodePool } from '../model/karpenter.js';
import { budgetsOf, DISRUPTION_REASONS } from '../model/node-budgets.js';
import { isEc2Pool } from '../model/pools.js';
import { quote } from '../model/wording.js';
import { isAlwaysActive } from './budget-cover.js';
import { poolOptions } from './pool-offer.js';
import { launchFaults } from './viability/instance-types.js';
import { catalogValueFaults, entriesOf, fixedValueFaults, keyFaults } from './viability/labels.js';
import { limitFaults } from './viability/limits.js';

const schema = object(
  "Refuses mistakes that Karpenter's CRD accepts: requirements that no instance type matches, misspelt labels, values and limit names, a `minValues` or a limit that cannot be met, a malformed schedule, and budgets that never allow a disruption.",
  {},
);

export const nodePoolViability = defineRule({
  schema,
  needs: ['EC2NodeClass'],
  prepare: (written) => written,

  checkNodePool(pool, _params, { facts, now }): Violation[] {
    const catalog = catalogOf(pool, facts);
    const entries = entriesOf(pool);
    const slips = entries.flatMap((entry) => [
      ...fixedValueFaults(entry),
      ...(catalog ? [...keyFaults(entry), ...catalogValueFaults(entry, facts.liveMarket())] : []),
    ]);
    return [
      ...classRefFaults(pool),
      ...slips,
      ...launchFaults(entries, catalog, slips),
      ...limitFaults(pool, catalog ? poolOptions(pool, catalog) : []),
      ...budgetFaults(pool, now),
    ];
  },
});

/** A reference that is half right is a slip, not another provider's class. */
function classRefFaults(pool: NodePool): Violation[] {
  const { group, kind } = pool.spec.template.spec.nodeClassRef;
  if (isEc2Pool(pool) || (group !== NODE_CLASS.group && kind !== NODE_CLASS.kind)) return [];
  const field = kind === NODE_CLASS.kind ? 'group' : 'kind';
  const message = `no provider has a ${quote(kind)} in the group ${quote(group)}`;
  const fix = `Set it to ${quote(NODE_CLASS[field])}.`;
  return [{ path: `spec.template.spec.nodeClassRef.${field}`, message, fix }];
}

/** Switching off one reason is a choice. Only budgets that block every reason at all times are a fault. */
function budgetFaults(pool: NodePool, now: number): Violation[] {
  const budgets = budgetsOf(pool);
  const malformed = budgets.flatMap(({ index, problem }): Violation[] => {
    if (!problem) return [];
    const path = `spec.disruption.budgets[${index}].${problem.field}`;
    const fix = 'Correct it: a malformed budget blocks every disruption.';
    return [{ path, key: `budget ${problem.message}`, message: problem.message, fix }];
  });
  const blocking = budgets.filter(({ nodes, problem }) => !problem && Number.parseInt(nodes) === 0);
  const isFrozen = DISRUPTION_REASONS.every((reason) =>
    isAlwaysActive(
      blocking.filter(({ reasons }) => reasons.includes(reason)),
      now,
    ),
  );
  if (!isFrozen) return malformed;
  const message = 'never allow a disruption, so no node is consolidated or replaced after drift';
  const fix = 'Give the budgets of 0 nodes a schedule that leaves a gap, or only some reasons.';
  return [...malformed, { path: 'spec.disruption.budgets', message, fix }];
}
