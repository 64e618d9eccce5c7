import type { NodeClaim } from '../../policies/model/karpenter.js';
import type { Node } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { isDeleting, nameOf } from '../../policies/model/objects.js';
import { isFinished } from '../../policies/model/pods.js';
import { isDisrupted } from '../../policies/model/taints.js';
import { compareText } from './collections.js';
import { Meter, type Work } from './work.js';
import { Cluster } from './state/cluster.js';
import { find } from './state/find.js';
import { type StateNode, stateNodeOf, type HostParts } from './state/state-node.js';
import type { Snapshot } from './state/snapshot.js';

/** Reading a pod or a node takes about as long as this many steps. */
export const STEPS_FOR_A_POD = 40;
const STEPS_FOR_A_HOST = 400;

export function* readCluster(snapshot: Snapshot): Work<Cluster> {
  const cluster = new Cluster(snapshot);
  const meter = new Meter();
  for (const { node, claim } of pairUp(snapshot)) {
    const host = stateNodeOf(partsOf(snapshot, node, claim));
    host.isGone = isBeingDeleted(host) || isDisrupted(host.taints);
    cluster.add(host);
    if (meter.isPauseDue(STEPS_FOR_A_HOST * (host.options ? 10 : 1))) yield;
  }
  for (const pod of snapshot.pods) {
    const host = pod.spec.nodeName ? cluster.nodeNamed(pod.spec.nodeName) : undefined;
    if (host && !isFinished(pod)) cluster.bind(host, pod);
    if (meter.isPauseDue(host ? STEPS_FOR_A_POD : 1)) yield;
  }
  for (const host of cluster.nodes) {
    cluster.expectDaemons(host);
    if (meter.isPauseDue(STEPS_FOR_A_HOST)) yield;
  }
  cluster.seal();
  return cluster;
}

export function isBeingDeleted({ node, nodeClaim: claim }: StateNode): boolean {
  return (claim !== undefined && isDeleting(claim)) || (node !== undefined && isDeleting(node));
}

export function partsOf(snapshot: Snapshot, node: Node | undefined, claim: NodeClaim | undefined): HostParts {
  const poolName = claim?.metadata.labels?.[LABEL.nodePool];
  // Another provisioner's node is priced by any catalog, since all are of one region.
  const [anyCatalog] = snapshot.catalogs.values();
  return {
    node,
    claim,
    pool: poolName === undefined ? undefined : find(snapshot.nodePools, poolName),
    catalog: (claim && snapshot.catalogs.get(claim.spec.nodeClassRef.name)) ?? anyCatalog,
  };
}

/** Matches by provider ID, since node names are reused. The order does not depend on the snapshot's. */
function pairUp({ nodes, nodeClaims }: Snapshot): { node?: Node; claim?: NodeClaim }[] {
  const byName = (left: Node | NodeClaim, right: Node | NodeClaim): number =>
    compareText(nameOf(left), nameOf(right));
  const byProviderId = new Map(nodes.map((node) => [node.spec?.providerID, node]));
  const claimed = nodeClaims.toSorted(byName).map((claim) => {
    const providerId = claim.status?.providerID;
    return { claim, node: providerId ? byProviderId.get(providerId) : undefined };
  });
  const taken = new Set(claimed.map(({ node }) => node));
  const others = nodes.filter((node) => !taken.has(node)).sort(byName);
  return [...claimed, ...others.map((node) => ({ node }))];
}
