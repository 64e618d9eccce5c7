import type { NodePool } from '../../../policies/model/karpenter.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { addResources, parseResources, type Resources } from '../../../policies/model/resources.js';
import type { ClusterState } from '../../operator/state/cluster-state.js';

const NOTHING: Resources = { cpu: 0, memory: 0, pods: 0, 'ephemeral-storage': 0, nodes: 0 };

/** The capacity of a pool's launched nodes, and their count as `nodes`. Those being deleted do not count. */
export function usageOf(state: ClusterState, pool: NodePool): Resources {
  return state
    .nodeClaimsOfPool(nameOf(pool))
    .filter((claim) => claim.status?.providerID && !isDeleting(claim))
    .map((claim) =>
      parseResources({ ...claim.status?.capacity, ...state.nodeOf(claim)?.status?.capacity, nodes: 1 }),
    )
    .reduce(addResources, NOTHING);
}
