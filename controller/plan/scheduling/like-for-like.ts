// A pod that loses its node asks no more of a preferred spread or anti-affinity than it has now. Twelve replicas
// that share a node would otherwise get twelve new ones.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { createdAt, isDeleting } from '../../../policies/model/objects.js';
import { bump, sum, unique } from '../../../policies/model/collections.js';
import type { Need } from '../constraints/constraint.js';
import { plannedPods } from '../node-claims.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { find } from '../state/snapshot.js';
import type { StateNode } from '../state/state-node.js';
import type { NodeFacts } from '../state/topology-group.js';

/** Gives a function that eases one need of these pods, which are all of the group. */
export function likeForLike(cluster: Cluster, group: PodGroup, pods: readonly Pod[]): (need: Need) => Need {
  const pending = sum(pods, ({ spec }) => Number(!spec.nodeName));
  return (need) => {
    if (need.kind !== 'count' || need.isAffinity || !(need.soft ?? need.domains)) return need;
    const { topology } = need;
    const homes = homesOf(cluster, group, pods);
    const countOn = ({ podGroups }: StateNode): number =>
      sum(podGroups, ([{ weights }, count]) => (weights.get(topology) ?? 0) * count);
    const counts = homes.map(countOn).filter((count) => count > 0);
    const left = sum(counts, (count) => count);
    // Pending pods may have been evicted from these nodes a moment ago.
    const isCrowded = left > counts.length && pending < pods.length;
    const usual = Math.round((left + (isCrowded ? Math.min(pending, left) : 0)) / (counts.length || 1));
    const before = new Map(topology.isPerNode ? [] : topology.counts);
    // An interrupted node may be empty already.
    for (const home of homes)
      if (home.isGone) bump(before, topology.domainOf(home) ?? '', countOn(home) || usual);
    const fullest = homes.reduce(
      (most, home) => Math.max(most, before.get(topology.domainOf(home) ?? '') ?? 0),
      0,
    );
    const isTheirs = isLaunchedFor(cluster, pods);
    // The pods on a running node have lost nothing, so it gets no more crowded.
    const most = ({ node }: NodeFacts): number => (topology.isPerNode ? (node ? 0 : usual) : fullest);
    const ceiling = (node: NodeFacts): number =>
      isTheirs(node) ? Infinity : Math.max(need.ceiling(node), most(node));
    return { ...need, ...(need.soft && { ceiling }), ...(homes.length > 0 && { before }) };
  };
}

const interruptedIn = memoize(({ nodes }: Cluster) =>
  nodes.filter(({ nodeClaim }) => nodeClaim?.metadata.annotations?.[ANNOTATION.urgent]),
);

/** The nodes that the pods leave. Pending pods that may stand in for evicted ones go by their fellow replicas. */
function homesOf(cluster: Cluster, group: PodGroup, pods: readonly Pod[]): StateNode[] {
  const own = unique(pods.flatMap(({ spec }) => cluster.nodeNamed(spec.nodeName) ?? []));
  if (own.length > 0) return own;
  const others = [...group.nodes.keys()].flatMap(({ name }) => cluster.nodeNamed(name) ?? []);
  const interrupted = interruptedIn(cluster).filter(({ pool }) => others.some((node) => node.pool === pool));
  const all = unique([...others, ...interrupted]);
  return all.some(({ isGone }) => isGone) ? all : [];
}

/** Tells the nodes that were launched for the drain that these pods are in, or for pods that have since gone. */
function isLaunchedFor(cluster: Cluster, pods: readonly Pod[]): (node: NodeFacts) => boolean {
  const starts = pods.flatMap(
    ({ spec }) => cluster.nodeNamed(spec.nodeName)?.nodeClaim?.metadata.deletionTimestamp ?? [],
  );
  const drainStart = Date.parse(starts.sort()[0] ?? '');
  const hasPending = pods.some(({ spec }) => !spec.nodeName);
  const hasGone = (key: string): boolean => {
    const pod = find(cluster.snapshot.pods, key);
    return !pod || isDeleting(pod);
  };
  return memoize(({ nodeClaim, isInitialized }: Partial<StateNode>) => {
    if (!nodeClaim) return false;
    if (hasPending && !isInitialized && plannedPods(nodeClaim).some(hasGone)) return true;
    const isReplacement = nodeClaim.metadata.annotations?.[ANNOTATION.replaces] !== undefined;
    return starts.length > 0 && (isReplacement || createdAt(nodeClaim) >= drainStart);
  });
}
