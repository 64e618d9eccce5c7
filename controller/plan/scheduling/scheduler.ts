// Places pods on existing nodes, and else on new ones. Provisioning and simulations both end here.
import type { Offering } from '../../../policies/model/catalog/types.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { keyOf } from '../../../policies/model/objects.js';
import { append } from '../../../policies/model/collections.js';
import type { ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { stateNodeOf } from '../state/state-node.js';
import type { TopologyGroup } from '../state/topology-group.js';
import { type LaunchLimit, NodePoolLimits } from '../supply/limits.js';
import { type Meter, readEach, STEPS_FOR_A_POD, type Work } from '../work.js';
import { type AtLimit, giveWayAtLimits } from './at-limit.js';
import { type AttemptOptions, attemptPlan, countInDomains, STEPS_FOR_A_LEVEL } from './attempt.js';
import { DefaultSpread } from './default-spread.js';
import { DEFERRED, explainRefusal, explainRelaxation } from './explain.js';
import { type Attempt, Feedback } from './feedback.js';
import { likeForLike } from './like-for-like.js';
import { plannedNodeClaimOf } from './planned-node-claim.js';
import { firstLevelOf, type PodBatch } from './preferences.js';

export interface ScheduleOptions extends AttemptOptions {
  /** Limits on this plan's new nodes, beyond the pools' own. */
  limits?: readonly LaunchLimit[];
  /** A spot NodeClaim needs this many instance types, and keeps no more. */
  spotTypes?: number;
  /** Whether to add the plan's new nodes to the cluster, for the plans that follow. */
  keep?: (plan: ProvisionPlan) => boolean;
}

/** To write a NodeClaim, or a refusal. */
const STEPS_FOR_A_RESULT = 5000;
const STEPS_TO_PLACE_A_POD = 150;

/** Leaves the pods counted on the existing nodes that they get. */
export function* schedule(
  cluster: Cluster,
  pods: readonly Pod[],
  options: ScheduleOptions,
): Work<ProvisionPlan> {
  const { meter, spotTypes } = options;
  const all = yield* batchesOf(cluster, pods);
  const deferred = options.arePending ? beyondThisPass(all, meter) : new Set<PodBatch>();
  const batches = all.filter((batch) => !deferred.has(batch));
  const best = yield* giveWayAtLimits(cluster, batches, options, (tried, way) =>
    soundAttempt(cluster, tried, options, way),
  );

  const plan: ProvisionPlan = { launches: [], placements: [], unschedulable: [], notes: [] };
  for (const { node, level, pods: placed } of best.onExisting) {
    cluster.occupy(node, level.group, placed.length);
    for (const pod of placed) plan.placements.push({ pod: keyOf(pod), target: node.name });
  }
  const spread = new DefaultSpread(
    cluster,
    best.onNew.flatMap((each) => each.batches),
  );
  plan.warnings = spread.warnings(best);
  // The nodes whose zones are fixed come first, so that the others can avoid them.
  const isPinned = ({ node }: Attempt['onNew'][number]): number =>
    Number((node.zones & (node.zones - 1)) === 0);
  for (const { node, batches: onNode } of best.onNew.sort((a, b) => isPinned(b) - isPinned(a))) {
    const chooseZone = (offerings: Offering[]): string | undefined => {
      const harmless = offerings.filter(
        (each) => best.feedback.domainsOpenedBy(node.option, each).length === 0,
      );
      return spread.chooseZone(
        onNode,
        harmless.map(({ zone }) => zone),
      );
    };
    const names = onNode.flatMap((batch) => batch.pods.map(keyOf));
    plan.launches.push(plannedNodeClaimOf(node, best.limits, { pods: names, spotTypes, chooseZone }));
    if (meter.isPauseDue(STEPS_FOR_A_RESULT)) yield;
  }
  yield* addReports(plan, cluster, best, meter);
  for (const batch of deferred)
    for (const pod of batch.pods) plan.unschedulable.push({ pod: keyOf(pod), ...DEFERRED });
  if (options.keep?.(plan)) yield* addNewNodes(plan, cluster, best, meter);
  return plan;
}

function* addNewNodes(plan: ProvisionPlan, cluster: Cluster, attempt: Attempt, meter: Meter): Work<void> {
  attempt.limits.commit(cluster);
  for (const [index, { nodeClaim, nodePool }] of plan.launches.entries()) {
    const name = `${nodePool}-planned-${cluster.planned.length + 1}`;
    const node = { ...stateNodeOf(cluster.snapshot, { nodeClaim }), name };
    cluster.addPlanned(node);
    for (const { level, pods } of attempt.onNew[index]?.batches ?? [])
      cluster.occupy(node, level.group, pods.length);
    if (meter.isPauseDue(STEPS_FOR_A_RESULT)) yield;
  }
}

/** The planner's one retry loop. A try is corrected until it is sound. */
function* soundAttempt(
  cluster: Cluster,
  batches: readonly PodBatch[],
  options: ScheduleOptions,
  { sparesLimits, keepsSpreads }: AtLimit,
): Work<Attempt> {
  const minValues = options.spotTypes
    ? [{ key: LABEL.instanceType, least: options.spotTypes, capacityTypes: ['spot'] as const }]
    : [];
  const feedback = new Feedback(cluster, batches, keepsSpreads);
  for (;;) {
    const limits = new NodePoolLimits(options.limits);
    const attempt = yield* attemptPlan(batches, {
      ...options,
      cluster,
      feedback,
      limits,
      minValues,
      sparesLimits,
    });
    if (!feedback.correct(attempt)) return attempt;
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
    if (meter.isPauseDue(STEPS_FOR_A_RESULT)) yield;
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
    batches.push({
      level: firstLevelOf(group, cluster, likeForLike(cluster, group, members)),
      pods: members,
    });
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
