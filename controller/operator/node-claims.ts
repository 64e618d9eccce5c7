// Where every NodeClaim of the controller begins and ends.
import { ApiError } from '../../kube/index.js';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { isDeleting, nameOf } from '../../policies/model/objects.js';
import { count, formatDollars } from '../../policies/model/wording.js';
import type { PlannedNodeClaim } from '../plan/provision-plan.js';
import type { Context } from './context.js';

export const TERMINATION_FINALIZER = 'karpenter.sh/termination';
/** The reason of the `Launched` condition of a NodeClaim that surely has no instance. */
export const NO_CAPACITY = 'InsufficientCapacityError';

export function poolNameOf({ metadata }: KubeObject): string {
  return metadata.labels?.[LABEL.nodePool] ?? '';
}

export function describeLaunch(launch: PlannedNodeClaim): string {
  const { instanceType, capacityType, zone, pricePerHour, pods } = launch;
  const price = `${formatDollars(pricePerHour)} an hour`;
  return `${instanceType} (${capacityType}, ${zone}, ${price}) for ${count(pods.length, 'pod')}`;
}

/** Creates a planned NodeClaim, and nominates its pods. `reason` is a metric label, such as `provisioned`. */
export async function createNodeClaim(
  context: Context,
  launch: PlannedNodeClaim,
  reason: string,
): Promise<NodeClaim> {
  const { writer, state, metrics, events, logger } = context;
  const metadata = { ...launch.nodeClaim.metadata, finalizers: [TERMINATION_FINALIZER] };
  const nodeClaim = await writer.create({ ...launch.nodeClaim, metadata }).catch((error: unknown) => {
    // Unless it was plainly refused, the NodeClaim may have been made all the same.
    if (!(error instanceof ApiError && error.code < 500)) state.mayMissNodeClaims = true;
    throw error;
  });
  for (const pod of launch.pods) state.nominations.nominate(pod, nameOf(nodeClaim));
  // Unlike Karpenter, Banister has no setting that relaxes minValues.
  metrics.nodeClaimsCreated.inc({ reason, nodepool: launch.nodePool, min_values_relaxed: 'false' });
  events.normal(nodeClaim, 'Planned', `${describeLaunch(launch)}. ${launch.reason}`);
  logger.info({ nodeClaim: nameOf(nodeClaim), reason, plan: describeLaunch(launch) }, 'created a NodeClaim');
  return nodeClaim;
}

/** Starts a NodeClaim's drain and termination. `reason` is a metric label, such as `spot_interrupted`. */
export async function deleteNodeClaim(context: Context, nodeClaim: NodeClaim, reason: string): Promise<void> {
  if (isDeleting(nodeClaim)) return;
  await context.writer.delete(nodeClaim);
  const capacityType = nodeClaim.metadata.labels?.[LABEL.capacityType] ?? '';
  context.metrics.nodeClaimsDisrupted.inc({
    reason,
    nodepool: poolNameOf(nodeClaim),
    capacity_type: capacityType,
  });
  context.logger.info({ nodeClaim: nameOf(nodeClaim), reason }, 'deleted a NodeClaim');
}
