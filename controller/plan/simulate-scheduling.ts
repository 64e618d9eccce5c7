import type { Pod } from '../../policies/model/kubernetes.js';
import { formatDollars } from '../../policies/model/wording.js';
import type { ProvisionPlan } from './provision-plan.js';
import { schedule } from './scheduling/scheduler.js';
import type { Cluster } from './state/cluster.js';
import type { StateNode } from './state/state-node.js';
import { dollarLimit, nodeLimit } from './supply/limits.js';
import type { Meter, Work } from './work.js';

export interface SimulationOptions {
  pods: readonly Pod[];
  without: readonly StateNode[];
  /** Dollars an hour for all launches together, each counted at its dearest option. */
  maxPrice?: number;
  maxLaunches?: number;
  /** A spot launch needs this many instance types, and keeps no more. */
  spotTypes?: number;
  /** Which of the remaining nodes may take pods. */
  accepts?: (node: StateNode) => boolean;
  /** The pass's meter. A simulation always runs to its end, so check first that it is not spent. */
  meter: Meter;
  /** Whether the cluster stays as the plan leaves it, so that the next simulation builds on this one. */
  keep?: (plan: ProvisionPlan) => boolean;
}

/** Where the pods would go if the nodes were gone. Its cost grows with the pods, and not with the cluster. */
export function* simulateScheduling(cluster: Cluster, options: SimulationOptions): Work<ProvisionPlan> {
  const { pods, without, maxPrice, maxLaunches, spotTypes, accepts, meter, keep } = options;
  const limits = [
    ...(maxLaunches === undefined ? [] : [nodeLimit(`the move's limit on new nodes`, maxLaunches)]),
    ...(maxPrice === undefined
      ? []
      : [dollarLimit(`the ${formatDollars(maxPrice)} that the move may spend`, maxPrice)]),
  ];
  const undo = cluster.checkpoint();
  for (const node of without) cluster.remove(node);
  const scheduled = yield* schedule(cluster, pods, {
    meter,
    limits,
    spotTypes,
    accepts,
  });
  if (keep?.(scheduled.plan)) yield* scheduled.addNewNodes();
  else undo();
  return scheduled.plan;
}
