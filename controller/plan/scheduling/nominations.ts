// A pod that was given a place keeps it. Packed again from scratch, a tight plan might no longer fit the
// nodes that were launched for it, and would be launched a second time.
import { SECOND } from '../../../policies/model/duration.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { conditionOf, keyOf } from '../../../policies/model/objects.js';
import { isMadeFor, plannedPods } from '../node-claims.js';
import { getOrAdd } from '../collections.js';
import type { ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { StateNode } from '../state/state-node.js';
import type { PodGroup } from '../state/pod-group.js';
import { STEPS_FOR_A_POD } from '../read-cluster.js';
import type { Meter, Work } from '../work.js';
import { demandOf, type Stage } from './demand.js';

export interface Kept {
  placements: ProvisionPlan['placements'];
  /** The pods that have no place yet, or whose place no longer suits them. */
  rest: Pod[];
}

export function* keepNominations(cluster: Cluster, pods: readonly Pod[], meter: Meter): Work<Kept> {
  const kept: Kept = { placements: [], rest: [] };
  const hostFor = nominationsIn(cluster);
  const stages = new Map<PodGroup, Stage>();
  for (const pod of pods) {
    if (meter.isPauseDue(STEPS_FOR_A_POD)) yield;
    const preempted = preemptedFor(pod, cluster);
    const host = preempted ?? hostFor(pod);
    if (!host || host.isGone) {
      kept.rest.push(pod);
      continue;
    }
    const podClass = cluster.groupOf(pod);
    const stage = getOrAdd(stages, podClass, () => demandOf(cluster, podClass, []).hard);
    if (preempted || stillSuits(host, stage, cluster.snapshot.now)) {
      cluster.occupy(host, podClass, 1);
      kept.placements.push({ pod: keyOf(pod), target: host.name });
    } else {
      kept.rest.push(pod);
    }
  }
  return kept;
}

function nominationsIn(cluster: Cluster): (pod: Pod) => StateNode | undefined {
  const { nominations } = cluster.snapshot;
  // A claim remembers its pods, for a controller that has just started and remembers nothing.
  const starting = cluster.nodes.filter(({ isInitialized, isGone }) => !isInitialized && !isGone);
  const recorded = new Map(
    starting.flatMap(({ nodeClaim: claim, name }) =>
      (claim ? plannedPods(claim) : []).map((pod) => [pod, name]),
    ),
  );
  return (pod) => {
    if (nominations.size === 0 && recorded.size === 0) return undefined;
    const name = nominations.get(keyOf(pod)) ?? recorded.get(keyOf(pod));
    return name === undefined ? undefined : cluster.nodeNamed(name);
  };
}

/** Where kube-scheduler is making room for the pod by evicting others. Banister nominates only a pod's own node. */
function preemptedFor(pod: Pod, cluster: Cluster): StateNode | undefined {
  const name = pod.spec.nodeName ? undefined : pod.status?.nominatedNodeName;
  const host = name ? cluster.nodeNamed(name) : undefined;
  return host?.nodeClaim && isMadeFor(host.nodeClaim, keyOf(pod)) ? undefined : host;
}

const TIME_TO_BIND = 30 * SECOND;

function hadTimeToBind({ isInitialized, nodeClaim: claim }: StateNode, now: number): boolean {
  const since = claim && conditionOf(claim, 'Initialized')?.lastTransitionTime;
  return isInitialized && (!since || now - Date.parse(since) > TIME_TO_BIND);
}

/**
 * Spreads and affinities depend on the order of binding, so they are left as the earlier plan had them.
 * Once kube-scheduler has had its time, they may be why it refuses, and the pod is planned again.
 */
function stillSuits(host: StateNode, stage: Stage, now: number): boolean {
  const dependsOnOthers =
    stage.domainRules.length > 0 || stage.nodeRules.some(({ wantsCompany }) => wantsCompany);
  if (dependsOnOthers && hadTimeToBind(host, now)) return false;
  // Each option of a claim holds the pods that it was made for, though the least of all options may not.
  if (host.options) return host.options.length > 0 && stage.tolerates(host.taints);
  const limits = stage.nodeRules.filter(({ wantsCompany }) => !wantsCompany);
  return host.available.fit(stage.podClass.size) > 0 && stage.suits(host) && stage.headroom(host, limits) > 0;
}
