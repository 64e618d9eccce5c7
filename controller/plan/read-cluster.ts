import type { NodeClaim } from '../../policies/model/karpenter.js';
import type { Node } from '../../policies/model/kubernetes.js';
import { nameOf } from '../../policies/model/objects.js';
import { isFinished } from '../../policies/model/pods.js';
import { compareText } from '../../policies/model/collections.js';
import { POD_GROUPING } from './constraints/index.js';
import { learnAllocatable } from './state/allocatable.js';
import { Cluster } from './state/cluster.js';
import type { Snapshot } from './state/snapshot.js';
import { stateNodeOf } from './state/state-node.js';
import { readEach, STEPS_FOR_A_POD, type Work } from './work.js';

const STEPS_FOR_A_NODE = 1000;

export function* readCluster(given: Snapshot): Work<Cluster> {
  const snapshot = { ...given, catalogs: learnAllocatable(given).catalogs };
  const cluster = new Cluster(snapshot, POD_GROUPING);
  yield* readEach(pairUp(snapshot), STEPS_FOR_A_NODE, (pair) => cluster.add(stateNodeOf(snapshot, pair)));
  yield* readEach(snapshot.pods, STEPS_FOR_A_POD, (pod) => {
    const node = cluster.nodeNamed(pod.spec.nodeName);
    if (node && !isFinished(pod)) cluster.bind(node, pod);
  });
  yield* readEach(cluster.nodes, STEPS_FOR_A_NODE, (node) => cluster.expectDaemons(node));
  cluster.seal();
  return cluster;
}

/** Matches by provider ID, since node names are reused. The order does not depend on the snapshot's. */
function pairUp({ nodes, nodeClaims }: Snapshot): { node?: Node; nodeClaim?: NodeClaim }[] {
  const byName = (left: Node | NodeClaim, right: Node | NodeClaim): number =>
    compareText(nameOf(left), nameOf(right));
  const byProviderId = new Map(nodes.map((node) => [node.spec?.providerID, node]));
  const managed = nodeClaims.toSorted(byName).map((nodeClaim) => {
    const providerId = nodeClaim.status?.providerID;
    return { nodeClaim, node: providerId ? byProviderId.get(providerId) : undefined };
  });
  const taken = new Set(managed.map(({ node }) => node));
  const others = nodes.filter((node) => !taken.has(node)).sort(byName);
  return [...managed, ...others.map((node) => ({ node }))];
}
