// Places pods on existing nodes, and else on new ones. Provisioning and simulations both end here.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { keyOf } from '../../../policies/model/objects.js';
import { append } from '../collections.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { type StateNode, stateNodeOf } from '../state/state-node.js';
import type { TopologyGroup } from '../state/topology-group.js';
import { type LaunchLimit, NodePoolLimits } from '../supply/limits.js';
import { type Meter, readEach, STEPS_FOR_A_POD, type Work } from '../work.js';
import { attemptPlan, countInDomains, STEPS_FOR_A_LEVEL } from './attempt.js';
import { DEFERRED, explainRefusal, explainRelaxation } from './explain.js';
import { type Attempt, Feedback, isBetterAttempt } from './feedback.js';
import { addFallbackTypes } from './instance-type-options.js';
import { plannedNodeClaimOf } from './planned-node-claim.js';
import { firstLevelOf, type PodBatch } from './preferences.js';

interface ScheduleOptions {
  meter: Meter;
  /** Limits on this plan's new nodes, beyond the pools' own. */
  limits?: readonly LaunchLimit[];
  /** A spot NodeClaim needs this many instance types, and keeps no more. */
  spotTypes?: number;
  /** Which of the existing nodes may take pods. */
  accepts?: (node: StateNode) => boolean;
  /** The pods have no node. So some may wait for the next pass, and at a limit a node matters more than a preference. */
  arePending?: boolean;
}

export interface Scheduled {
  plan: ProvisionPlan;
  /** Adds the plan's new nodes to the cluster, for the plans that follow. */
  addNewNodes(): Work<void>;
}

const STEPS_FOR_A_NODE_CLAIM = 5000;
const STEPS_TO_EXPLAIN = 5000;
const STEPS_TO_PLACE_A_POD = 150;

/** Leaves the pods counted on existing nodes. The caller then undoes that, or adds the new nodes too. */
export function* schedule(cluster: Cluster, pods: readonly Pod[], options: ScheduleOptions): Work<Scheduled> {
  const { meter, spotTypes } = options;
  const all = yield* batchesOf(cluster, pods);
  const deferred = options.arePending ? beyondThisPass(all, meter) : new Set<PodBatch>();
  const batches = all.filter((batch) => !deferred.has(batch));
  const best = yield* bestAttempt(cluster, batches, options);

  const plan: ProvisionPlan = { launches: [], placements: [], unschedulable: [], notes: [] };
  for (const { node, level, pods: placed } of best.onExisting) {
    cluster.occupy(node, level.group, placed.length);
    for (const pod of placed) plan.placements.push({ pod: keyOf(pod), target: node.name });
  }
  const launched = new Map<PlannedNodeClaim, PodBatch[]>();
  for (const { node, batches: onNode } of best.onNew) {
    const types = addFallbackTypes(
      node,
      best.limits,
      node.option.capacityType === 'spot' ? spotTypes : undefined,
    );
    const names = onNode.flatMap((batch) => batch.pods.map(keyOf));
    launched.set(plannedNodeClaimOf(node, types, names), onNode);
    if (meter.isPauseDue(STEPS_FOR_A_NODE_CLAIM)) yield;
  }
  plan.launches = [...launched.keys()];
  yield* addReports(plan, cluster, best, meter);
  for (const batch of deferred)
    for (const pod of batch.pods) plan.unschedulable.push({ pod: keyOf(pod), ...DEFERRED });

  function* addNewNodes(): Work<void> {
    best.limits.commit(cluster);
    for (const [{ nodeClaim, nodePool }, onNode] of launched) {
      const name = `${nodePool}-planned-${cluster.planned.length + 1}`;
      const node = { ...stateNodeOf(cluster.snapshot, { nodeClaim }), name };
      cluster.addPlanned(node);
      for (const batch of onNode) cluster.occupy(node, batch.level.group, batch.pods.length);
      if (meter.isPauseDue(STEPS_FOR_A_NODE_CLAIM)) yield;
    }
  }
  return { plan, addNewNodes };
}

/** The planner's one retry loop. A try is corrected until it is sound, and at a limit another may be better. */
function* bestAttempt(
  cluster: Cluster,
  batches: readonly PodBatch[],
  options: ScheduleOptions,
): Work<Attempt> {
  const { meter, spotTypes, accepts, arePending = false } = options;
  const minValues = spotTypes
    ? [{ key: LABEL.instanceType, least: spotTypes, capacityTypes: ['spot'] as const }]
    : [];
  const feedback = new Feedback(cluster, batches);
  let best: Attempt | undefined;
  for (;;) {
    const limits = new NodePoolLimits(options.limits);
    const attempt = yield* attemptPlan(batches, { cluster, feedback, accepts, limits, meter, minValues });
    if (feedback.correct(attempt)) continue;
    if (!best || isBetterAttempt(attempt, best)) best = attempt;
    if (meter.isSpent || !feedback.giveWayAtLimit(best, arePending)) return best;
  }
}

function* addReports(plan: ProvisionPlan, cluster: Cluster, attempt: Attempt, meter: Meter): Work<void> {
  const onNew = attempt.onNew.flatMap(({ batches }) => batches);
  for (const { level, pods } of [...attempt.onExisting, ...onNew]) {
    const note = explainRelaxation(level);
    if (note) for (const pod of pods) plan.notes.push({ pod: keyOf(pod), ...note });
  }
  const pending = [...attempt.refused, ...attempt.unpacked];
  const undo = cluster.checkpoint();
  // A reason may cite a spread's counts, which include the pods on the new nodes.
  for (const { choice, pods } of pending.length > 0 ? onNew : [])
    countInDomains(cluster, choice, pods.length);
  for (const { level, pods } of pending) {
    const report = explainRefusal(cluster, level.last, attempt.limits);
    for (const pod of pods) plan.unschedulable.push({ pod: keyOf(pod), ...report });
    if (meter.isPauseDue(STEPS_TO_EXPLAIN)) yield;
  }
  undo();
}

/** The batches that the meter has no steps for. The costliest wait, so that a few odd pods cannot hold up the rest. */
function beyondThisPass(batches: readonly PodBatch[], meter: Meter): Set<PodBatch> {
  const stepsFor = ({ level, pods }: PodBatch): number =>
    (level.last.dropped.length + 1) * STEPS_FOR_A_LEVEL + pods.length * STEPS_TO_PLACE_A_POD;
  const queue = batches.toSorted(
    (a, b) => b.level.group.priority - a.level.group.priority || stepsFor(a) - stepsFor(b),
  );
  let { left } = meter;
  const deferred = new Set<PodBatch>();
  for (const batch of queue) {
    if (left <= 0) deferred.add(batch);
    left -= stepsFor(batch);
  }
  return deferred;
}

/** One batch for each group, in the order in which they are placed. */
function* batchesOf(cluster: Cluster, pods: readonly Pod[]): Work<PodBatch[]> {
  const byGroup = new Map<PodGroup, Pod[]>();
  yield* readEach(pods, STEPS_FOR_A_POD, (pod) => append(byGroup, cluster.groupOf(pod), pod));
  const batches: PodBatch[] = [];
  yield* readEach(byGroup, STEPS_FOR_A_LEVEL, ([group, members]) => {
    batches.push({ level: firstLevelOf(group, cluster), pods: members });
  });
  return affinityLast(batches.sort((a, b) => largestFirst(a.level.group, b.level.group)));
}

function largestFirst(a: PodGroup, b: PodGroup): number {
  return b.priority - a.priority || b.requests.cpu - a.requests.cpu || b.requests.memory - a.requests.memory;
}

/** Moves each batch with pod affinity behind the batches that it wants to be near. */
function affinityLast(batches: readonly PodBatch[]): PodBatch[] {
  const wantedBy = ({ level }: PodBatch): TopologyGroup[] =>
    level.needs.flatMap((need) => (need.kind === 'count' && need.isAffinity ? [need.topology] : []));
  const ordered = new Set(batches.filter((batch) => wantedBy(batch).length === 0));
  const followers = batches.filter((batch) => !ordered.has(batch));
  const unvisited = new Map<TopologyGroup, PodBatch[]>();
  for (const batch of followers)
    for (const topology of batch.level.group.weights.keys()) append(unvisited, topology, batch);
  const visit = (batch: PodBatch): void => {
    for (const topology of wantedBy(batch)) {
      const counted = unvisited.get(topology);
      unvisited.delete(topology);
      counted?.forEach(visit);
    }
    ordered.add(batch);
  };
  followers.forEach(visit);
  return [...ordered];
}
