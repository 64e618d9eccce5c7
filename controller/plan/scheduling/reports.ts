import type { Pod } from '../../../policies/model/kubernetes.js';
import { keyOf, nameOf } from '../../../policies/model/objects.js';
import { listSome } from '../../../policies/model/wording.js';
import { unique } from '../collections.js';
import type { PodReport } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { NodePoolLimits } from '../supply/allowance.js';
import type { Meter } from '../work.js';
import type { Demand, Stage } from './demand.js';
import { diagnose } from './diagnose.js';

/** What a pod had to give up for its place. */
export function noteFor(pod: Pod, { dropped }: Stage): PodReport {
  const gates = unique(dropped.filter(({ soft }) => soft?.kind === 'gate').map(({ text }) => text));
  if (gates.length > 0) {
    const reason = `It can run nowhere else, so it gets capacity that ${listSome(gates)} keeps from it.`;
    return { pod: keyOf(pod), code: 'GatedCapacity', reason };
  }
  const reason = `Placed without ${listSome(dropped.map(({ text }) => text))}.`;
  return { pod: keyOf(pod), code: 'PreferenceDropped', reason };
}

/** Works out once why a class got no node, and gives the report for any of its pods. */
export function reportsFor(
  cluster: Cluster,
  demand: Demand,
  ledger: NodePoolLimits,
  meter: Meter,
): (pod: Pod) => PodReport {
  const report = explain(cluster, demand, ledger, meter);
  return (pod) => ({ pod: keyOf(pod), ...report });
}

function explain(
  cluster: Cluster,
  { hard }: Demand,
  ledger: NodePoolLimits,
  meter: Meter,
): Omit<PodReport, 'pod'> {
  const obstacle = hard.needs.find((need) => need.kind === 'obstacle');
  if (obstacle) {
    const outcome = hard.podClass.excess ? 'The planner skips it' : 'No node would help';
    return { code: obstacle.code, reason: `${outcome}: ${obstacle.text}. ${obstacle.remedy ?? ''}`.trim() };
  }
  if (meter.isSpent)
    return { code: 'Deferred', reason: 'The plan ran out of steps before it came to this pod.' };
  const verdicts = [...cluster.supply.pools].map(([pool, usable]) => ({
    nodePool: nameOf(pool),
    ...diagnose(cluster, hard, usable, ledger),
  }));
  // The pool that came nearest to taking the pod says most about it.
  const ranked = verdicts.toSorted((a, b) => b.depth - a.depth);
  const [nearest] = ranked;
  if (!nearest)
    return { code: 'NoNodePool', reason: 'There is no NodePool, and no node has room.', pools: [] };
  const shown = ranked.slice(0, 3).map(({ nodePool, reason }) => `Pool ${nodePool}: ${reason}.`);
  const more = ranked.length > shown.length ? [`No other pool of the ${ranked.length} can take it.`] : [];
  return {
    code: nearest.code,
    reason: [...shown, ...more].join(' '),
    pools: verdicts.map(({ nodePool, reason, remedy }) => ({ nodePool, reason, remedy })),
  };
}
