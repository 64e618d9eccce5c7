// Whether a toleration gate guards the pools that it is meant for.
import type { RuleContext, Violation } from '../engine/rule.js';
import type { NodePool } from '../model/karpenter.js';
import type { Taint } from '../model/kubernetes.js';
import { LABEL } from '../model/labels.js';
import { poolRequirements } from '../model/pools.js';
import { formatTaint, matchesTaint, type TaintPattern } from '../model/taints.js';
import { listSome } from '../model/wording.js';
import { gatesOn, tolerationGates } from './advice/other-rules.js';
import { taintAdvice } from './advice/stranding.js';

const NAMES_SPOT = /(?<![a-z])(spot|preemptible|interruptible)/i;
const DENIES_SPOT = /(?<![a-z])(no|non|not)[-_.]?(spot|preemptible|interruptible)/i;
const NAMES_CAPACITY = /(^|\/)(capacity-?type|lifecycle)$/i;

/** A gate does not say what it is for, so its taint's words decide. */
function isForSpot({ key, value, effect }: TaintPattern): boolean {
  const words = `${key} ${value ?? ''}`;
  if (effect === 'PreferNoSchedule' || value === 'false' || DENIES_SPOT.test(words)) return false;
  return NAMES_SPOT.test(words) || (value === undefined && NAMES_CAPACITY.test(key));
}

function taintFor({ key, value, effect = 'NoSchedule' }: TaintPattern): Taint {
  return { key, value: value ?? (NAMES_CAPACITY.test(key) ? 'spot' : undefined), effect };
}

/** The taint by which a gate in force keeps pods off spot, if there is one. */
export function gatedSpotTaint(context: RuleContext): Taint | undefined {
  const pattern = tolerationGates(context)
    .flatMap(({ params }) => params.taints)
    .find(isForSpot);
  return pattern && taintFor(pattern);
}

/** A pool with no taint at all is left to `nodePoolTaints`: nobody takes it for guarded. */
export function unguardedFaults(pool: NodePool, gated: TaintPattern[], context: RuleContext): Violation[] {
  const taints = pool.spec.template.spec.taints ?? [];
  const blocking = taints.filter(({ effect }) => effect !== 'PreferNoSchedule');
  if (blocking.some((taint) => gatesOn(taint, context).length > 0)) return [];

  // The same taint with another effect is a typo, whatever the gate is for.
  const typo = gated.find(
    ({ key, value, effect }) =>
      effect !== 'PreferNoSchedule' && taints.some((taint) => matchesTaint({ key, value }, taint)),
  );
  const meant =
    typo ?? (blocking.length > 0 && isOpenSpot(pool, context) ? gated.find(isForSpot) : undefined);
  if (!meant) return [];
  const has = `${typo ? 'has' : 'can launch spot, and has'} only ${listSome(taints.map(formatTaint))}`;
  const open = blocking.length > 0 ? 'any namespace may tolerate' : 'keeps no pod out';
  return [
    {
      path: 'spec.template.spec.taints',
      key: 'unguarded',
      treat: 'warn',
      message: `the gate on ${formatTaint(meant)} guards nothing here: the pool ${has}, which ${open}`,
      fix: taintAdvice(pool, taintFor(meant), context),
    },
  ];
}

/** A `capacityGate` on spot guards it whatever the taints are. */
function isOpenSpot(pool: NodePool, { rules }: RuleContext): boolean {
  const isGated = rules.some(
    ({ type, params }) =>
      type === 'capacityGate' && (params as { capacityTypes?: string[] }).capacityTypes?.includes('spot'),
  );
  return !isGated && poolRequirements(pool).allows(LABEL.capacityType, 'spot');
}
