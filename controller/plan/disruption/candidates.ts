import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { nameOf, own } from '../../../policies/model/objects.js';
import { sum } from '../../../policies/model/collections.js';
import { isReschedulable } from '../state/eviction.js';
import { isManagedIn, type Snapshot } from '../state/snapshot.js';
import type { StateNode } from '../state/state-node.js';
import type { NodeRef } from './command.js';

const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

/** A registered node that is not leaving, in a pool that this controller runs. */
export interface Candidate {
  stateNode: StateNode;
  nodeClaim: NodeClaim;
  node: Node;
  pool: NodePool;
  ref: NodeRef;
  /** The pods that would need another node. */
  pods: Pod[];
  /** Zero where the catalog does not know it. */
  price: number;
  /** How much a drain disturbs, as Karpenter counts it: one for the node, and about one for each pod. */
  disruptionCost: number;
}

export function candidateOf(snapshot: Snapshot, stateNode: StateNode): Candidate | undefined {
  const { nodeClaim, node, pool, isGone, pricePerHour: price = 0 } = stateNode;
  if (!nodeClaim || !node || !pool || isGone) return undefined;
  if (!isManagedIn(snapshot, pool.spec.template.spec.nodeClassRef)) return undefined;
  const ref = { nodeClaim: nameOf(nodeClaim), node: nameOf(node), nodePool: nameOf(pool) };
  const pods = stateNode.pods.filter(isReschedulable);
  return { stateNode, nodeClaim, node, pool, ref, pods, price, disruptionCost: 1 + sum(pods, evictionCost) };
}

function evictionCost({ metadata, spec }: Pod): number {
  const deletionCost = Number(own(metadata.annotations, DELETION_COST)) || 0;
  return Math.min(Math.max(1 + deletionCost / 2 ** 27 + (spec.priority ?? 0) / 2 ** 25, 0), 10);
}

export function isEmptyNode({ pods }: Candidate): boolean {
  return pods.length === 0;
}
