// Judges whether each node helped the pods that it was launched for, and tells the pods that it did not.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isOwnedByKubernetes } from '../../../policies/engine/requesters.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import {
  conditionOf,
  controllerOf,
  createdAt,
  keyOf,
  nameOf,
  timestamp,
} from '../../../policies/model/objects.js';
import { isDaemonPod, isMirrorPod } from '../../../policies/model/pods.js';
import { isPinned } from '../../../policies/model/requirements.js';
import { addResources, amountOf, formatAmount } from '../../../policies/model/resources.js';
import { formatTaint } from '../../../policies/model/taints.js';
import { quote } from '../../../policies/model/wording.js';
import {
  type FailedLaunch,
  failedLaunchesOf,
  pausedUntil,
  recipeIn,
  standingFailures,
  wasTried,
} from '../constraints/failed-launches.js';
import { hashAnnotations, hasOtherHash } from '../hashes.js';
import { isMadeFor, plannedPods } from '../node-claims.js';
import type { Lesson, ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { nodeClassIn, type Snapshot } from '../state/snapshot.js';
import type { StateNode } from '../state/state-node.js';
import { memoize } from '../../../policies/model/memo.js';
import { readEach, STEPS_FOR_A_POD, type Work } from '../work.js';
import { firstLevelOf, type RelaxationLevel } from './preferences.js';

const CODE = 'LaunchDidNotHelp';
const LONGEST_QUOTE = 300;

interface Outcomes {
  /** The pods to plan for, each with its record up to date. */
  pods: Pod[];
  /** The pods whose own node refuses them, and may still change, as when an agent removes its taint. */
  held: ProvisionPlan['placements'];
  lessons: Lesson[];
}

export function* judgeLaunches(cluster: Cluster, pending: readonly Pod[]): Work<Outcomes> {
  const { snapshot } = cluster;
  const outcomes: Outcomes = { pods: [], held: [], lessons: [] };
  const latest = new Map<string, StateNode>();
  const bornAt = (node?: StateNode): number => (node?.nodeClaim && createdAt(node.nodeClaim)) || 0;
  for (const node of pending.length > 0 ? cluster.nodes : [])
    for (const key of node.nodeClaim ? plannedPods(node.nodeClaim) : [])
      if (bornAt(node) > bornAt(latest.get(key))) latest.set(key, node);
  const levelOf = memoize((group: PodGroup) => firstLevelOf(group, cluster).last);
  yield* readEach(pending, STEPS_FOR_A_POD, (pod) => {
    const node = latest.get(keyOf(pod));
    // A pod that is younger than the NodeClaim only has the name of one that it was made for.
    const isNew =
      node?.node &&
      createdAt(pod) <= bornAt(node) &&
      !failedLaunchesOf(pod).some(({ nodeClaim }) => nodeClaim === node.name);
    const verdict = isNew ? verdictOn(node, pod, levelOf(cluster.groupOf(pod)), cluster) : undefined;
    if (!node || !verdict) return void outcomes.pods.push(pod);
    if (verdict === 'hold') return void outcomes.held.push({ pod: keyOf(pod), target: node.name });
    const annotations = {
      [ANNOTATION.failedLaunches]: JSON.stringify([...standingFailures(pod, snapshot), verdict]),
    };
    outcomes.lessons.push({ object: pod, annotations });
    outcomes.pods.push({
      ...pod,
      metadata: { ...pod.metadata, annotations: { ...pod.metadata.annotations, ...annotations } },
    });
  });
  return outcomes;
}

/** Nothing while the node may yet help, or where other pods took the place: then the same launch is right again. */
function verdictOn(
  node: StateNode,
  pod: Pod,
  level: RelaxationLevel,
  cluster: Cluster,
): FailedLaunch | 'hold' | undefined {
  const { snapshot } = cluster;
  const { nodeClaim, pool, type, labels, allocatable } = node;
  if (!nodeClaim || !pool || !type || node.isGone || level.needs.some(({ kind }) => kind === 'unmeetable'))
    return undefined;
  const fixed = [...node.podGroups.keys()].filter(
    (group) => isDaemonPod(group.pod) || isMirrorPod(group.pod),
  );
  const others = node.pods.filter((each) => !isDaemonPod(each) && !isMirrorPod(each));
  const agents = others.filter((each) => cameWith(nodeClaim, each));
  const rivals = others.filter((each) => !agents.includes(each));
  const needed = [...fixed, ...agents.map((each) => cluster.groupOf(each))]
    .map(({ size }) => size)
    .reduce(addResources, level.group.size);
  const [short, amount = 0] =
    Object.entries(needed).find(
      ([name, total]) => amountOf(level.group.size, name) > 0 && total > amountOf(allocatable, name),
    ) ?? [];
  const isChanged = hasOtherHash(
    nodeClaim,
    hashAnnotations(pool, nodeClassIn(snapshot, nodeClaim.spec.nodeClassRef)),
  );
  const tookReplica = rivals.some(
    (each) => controllerOf(each) && controllerOf(each)?.uid === controllerOf(pod)?.uid,
  );
  const recipe = isChanged || tookReplica ? undefined : recipeIn(snapshot, nameOf(pool));
  const failure = {
    nodeClaim: node.name,
    nodePool: nameOf(pool),
    instanceType: type.name,
    zone: labels[LABEL.zone],
    recipe,
    at: timestamp(snapshot.now),
  };
  if (short) {
    const has = amountOf(allocatable, short);
    const why = `it has ${short} ${formatAmount(short, has)}, and the pod and the node's own pods need ${formatAmount(short, amount)}`;
    // What looks like an agent may have come by chance, so then the same type gets a try in another zone.
    const zone = agents.length > 0 ? failure.zone : undefined;
    return { ...failure, zone, why, least: { [short]: amountOf(type.capacity, short) + amount - has } };
  }
  const broken = [...level.nodeNeeds, ...level.domainNeeds].filter(
    (need) => level.headroom(node, [need]) === 0,
  );
  const isCrowdedOut = broken.some(({ topology, isAffinity }) =>
    topology.isPerNode
      ? isAffinity || rivals.some((each) => cluster.groupOf(each).weights.has(topology))
      : topology.domainOf(node),
  );
  if (isCrowdedOut || level.headroom(node, []) === 0) return undefined;
  if (!wasTried(node, snapshot)) return broken.length > 0 || !level.suits(node) ? 'hold' : undefined;
  const taint = level.refusedTaint(node.taints);
  const said = conditionOf(pod, 'PodScheduled')?.message?.slice(0, LONGEST_QUOTE);
  const unbound = `kube-scheduler did not bind the pod to it${said ? `, and said ${quote(said)}` : ''}`;
  return {
    ...failure,
    why: taint ? `it has the taint ${formatTaint(taint)}, which the pod does not tolerate` : unbound,
  };
}

/** Whether the pod may be one that some operator starts on every new node. */
function cameWith(nodeClaim: NodeClaim, pod: Pod): boolean {
  const isLate = createdAt(pod) >= createdAt(nodeClaim) && !isMadeFor(nodeClaim, keyOf(pod));
  return isLate && (!isOwnedByKubernetes(pod) || isPinned(pod.spec));
}

/** These are the reason even beside a failed launch. Any other may only follow from what that rules out. */
const OWN_REASONS = new Set(['LimitReached', 'NoCapacity']);

export function reportFailedLaunches(plan: ProvisionPlan, pods: readonly Pod[], snapshot: Snapshot): void {
  const reports = new Map(plan.unschedulable.map((report) => [report.pod, report]));
  for (const pod of pods) {
    const failures = standingFailures(pod, snapshot);
    if (failures.length === 0) continue;
    const past = failures.map(
      ({ nodeClaim, instanceType, why }) =>
        `NodeClaim ${nodeClaim} (${instanceType}) did not help the pod: ${why}`,
    );
    const report = reports.get(keyOf(pod));
    if (!report?.pools || OWN_REASONS.has(report.code)) {
      plan.notes.push({ pod: keyOf(pod), code: CODE, reason: `${past.join('. ')}.` });
      continue;
    }
    const remedy = `Remove the cause. A change to the pool or its class allows a new try, and so does removing the pod's annotation ${ANNOTATION.failedLaunches}.`;
    report.pools = report.pools.map((entry) => {
      const own = past.filter((_, index) => failures[index]?.nodePool === entry.nodePool);
      const until = pausedUntil(failures, entry.nodePool);
      const next =
        snapshot.now < until
          ? `launches for the pod are paused until ${timestamp(until)}`
          : own.length > 0 && 'no other kind of its nodes can take the pod';
      return next ? { ...entry, reason: [next, ...own].join('. '), remedy, change: undefined } : entry;
    });
    report.code = CODE;
    report.reason = `${past.join('. ')}. No launch is repeated unchanged. ${remedy}`;
  }
}
