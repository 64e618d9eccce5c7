import type { Pod } from '../../policies/model/kubernetes.js';
import { formatDollars } from '../../policies/model/wording.js';
import type { ProvisionPlan } from './provision-plan.js';
import { schedule } from './scheduling/schedule.js';
import type { Cluster } from './state/cluster.js';
import type { StateNode } from './state/state-node.js';
import { dollarAllowance, nodeAllowance } from './supply/allowance.js';
import type { Meter, Work } from './work.js';

export interface SimulationOptions {
  pods: readonly Pod[];
  without: readonly StateNode[];
  /** Dollars an hour for all launches together, each counted at its dearest option. */
  maxPrice?: number;
  maxLaunches?: number;
  /** A spot launch needs this many instance types, and keeps no more. */
  spotTypes?: number;
  /** Which of the remaining hosts may take pods. */
  accepts?: (host: StateNode) => boolean;
  /** The pass's meter. Once it is spent, pods are reported as `Deferred`, so check it first. */
  meter: Meter;
  /** Whether the cluster stays as the plan leaves it, so that the next what-if builds on this one. */
  keep?: (plan: ProvisionPlan) => boolean;
}

/** Where the pods would go if the hosts were gone. Its cost grows with the pods, and not with the cluster. */
export function* simulateScheduling(cluster: Cluster, question: SimulationOptions): Work<ProvisionPlan> {
  const { pods, without, maxPrice, maxLaunches, spotTypes, accepts, meter, keep } = question;
  const allowances = [
    ...(maxLaunches === undefined ? [] : [nodeAllowance(`the move's limit on new nodes`, maxLaunches)]),
    ...(maxPrice === undefined
      ? []
      : [dollarAllowance(`the ${formatDollars(maxPrice)} that the move may spend`, maxPrice)]),
  ];
  const undo = cluster.checkpoint();
  for (const host of without) cluster.remove(host);
  const scheduled = yield* schedule(cluster, pods, {
    meter,
    allowances,
    spotTypes,
    accepts,
  });
  if (keep?.(scheduled.plan)) yield* scheduled.adoptLaunches();
  else undo();
  return scheduled.plan;
}
