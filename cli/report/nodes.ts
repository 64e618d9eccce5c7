// The nodes of a cluster as they are today, each with its price and its pods.
import { readCluster } from '../../controller/plan/read-cluster.js';
import type { Snapshot } from '../../controller/plan/state/snapshot.js';
import type { StateNode } from '../../controller/plan/state/state-node.js';
import { finish } from '../../controller/plan/work.js';
import type { InstanceType } from '../../policies/model/catalog/types.js';
import { compareText } from '../../policies/model/collections.js';
import { isSpotNode } from '../../policies/model/floor.js';
import type { Labels, Node } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { nameOf, own } from '../../policies/model/objects.js';
import { labelValue } from '../../policies/model/requirements.js';
import { quote } from '../../policies/model/wording.js';
import { PROVIDER_LABELS } from '../../policies/providers/labels.js';
import { isAcceleratorResource } from '../../policies/rules/pool-offer.js';

const POOL_LABELS = [LABEL.nodePool, ...PROVIDER_LABELS.flatMap(({ nodeGroup = [] }) => nodeGroup)];

export interface RunningNode extends Pick<
  StateNode,
  'nodeClaim' | 'labels' | 'allocatable' | 'pods' | 'pricePerHour'
> {
  /** Of the Node, which is the name that people know. */
  name: string;
  node: Node;
  /** Its NodePool, or else its node group. */
  pool: string;
  type?: InstanceType;
  capacityType: string;
}

/** In the order of their names. A NodeClaim that has no Node yet is not among them. */
export function runningNodesOf(snapshot: Snapshot): RunningNode[] {
  return finish(readCluster(snapshot))
    .nodes.flatMap(({ node, nodeClaim, labels, allocatable, pods, type, pricePerHour }) => {
      if (!node) return [];
      const capacityType = capacityTypeOf(labels);
      // The planner takes a reserved node for free, as it is paid for anyway. The cloud bills it as on-demand.
      const price =
        capacityType === 'reserved'
          ? type?.offerings.find((offering) => offering.capacityType === 'on-demand')?.price
          : pricePerHour;
      const pool = POOL_LABELS.map((key) => own(labels, key)).find(Boolean) ?? '(no pool)';
      return {
        name: nameOf(node),
        node,
        nodeClaim,
        pool,
        labels,
        allocatable,
        pods,
        type,
        capacityType,
        pricePerHour: hasAttachedAccelerator({ type, allocatable }) ? undefined : price,
      };
    })
    .sort((a, b) => compareText(a.name, b.name));
}

/** Such as a GPU that GCE bills beside the machine, and that may cost many times as much. */
function hasAttachedAccelerator({ type, allocatable }: Pick<RunningNode, 'type' | 'allocatable'>): boolean {
  return type !== undefined && !type.accelerator && Object.keys(allocatable).some(isAcceleratorResource);
}

function capacityTypeOf(labels: Labels): string {
  return own(labels, LABEL.capacityType) ?? (isSpotNode(labels) ? 'spot' : 'on-demand');
}

export function instanceTypeOf({ labels }: RunningNode): string | undefined {
  return labelValue(labels, LABEL.instanceType);
}

export function whyUnpriced(node: RunningNode): string {
  const name = instanceTypeOf(node);
  if (!name) return `it has no label ${LABEL.instanceType}, as on Fargate or your own hardware`;
  if (hasAttachedAccelerator(node)) return `it has an accelerator that the price of ${name} does not cover`;
  return node.type
    ? `${name} has no price for the capacity type ${quote(node.capacityType)}`
    : `the instance type ${quote(name)} is in no price list`;
}
