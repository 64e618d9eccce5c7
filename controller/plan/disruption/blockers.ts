// Why a node may not be disrupted voluntarily, short of trying its pods somewhere else.
import { createTimeout } from 'retry';
import { formatDuration, HOUR, MINUTE, parseDuration } from '../../../policies/model/duration.js';
import type { DisruptionReason } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { describeExcess, podExcesses } from '../../../policies/model/limits.js';
import { memoize } from '../../../policies/model/memo.js';
import { conditionOf, controllerOf, createdAt, keyOf, own } from '../../../policies/model/objects.js';
import { isOnlyAtRisk } from '../../../policies/model/rebalance.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import { quote } from '../../../policies/model/wording.js';
import { append } from '../../../policies/model/collections.js';
import { evictionBlockerIn, isReschedulable } from '../state/eviction.js';
import { find, type Snapshot } from '../state/snapshot.js';
import { DisruptionBudgets } from './budgets.js';
import { type Candidate, isEmptyNode } from './candidates.js';
import { type CommandLog, type NodeOutcome, shortUid, type StartedCommand } from './command-log.js';
import type { Blocker } from './command.js';
import type { DisruptionPass } from './pass.js';
import { singleReplicaBlocker } from './replicas.js';

const PODS_ARRIVING: Blocker = { code: 'PodsArriving', message: 'pods are on their way to it' };
const FAILURE_BACKOFF = { factor: 2, minTimeout: 5 * MINUTE, maxTimeout: 4 * HOUR };

/** A node with all its pods. Those of DaemonSets can hold up a drain too. */
export interface NodeToDrain extends Pick<Candidate, 'node' | 'nodeClaim'> {
  pods: readonly Pod[];
}

export function consolidationBlocker(
  pass: DisruptionPass,
  candidate: Candidate,
  at = pass.snapshot.now,
): Blocker | undefined {
  return (
    settingBlocker(candidate) ??
    voluntaryBlocker(pass, candidate, 'Underutilized') ??
    floorBlocker(pass.snapshot, candidate) ??
    ageBlocker(pass.snapshot, candidate) ??
    consolidateAfterBlocker(candidate, at)
  );
}

/** The blockers that drift and consolidation share. */
export function voluntaryBlocker(
  pass: DisruptionPass,
  candidate: Candidate,
  reason: DisruptionReason,
): Blocker | undefined {
  const { stateNode, node, nodeClaim } = candidate;
  const isReplacement = own(nodeClaim.metadata.annotations, ANNOTATION.replaces) !== undefined;
  const blocker =
    sizeBlocker(candidate.pods) ??
    annotationBlocker(candidate) ??
    (isReplacement || pass.isNominated(candidate) ? PODS_ARRIVING : undefined) ??
    drainBlocker(pass.snapshot, { node, nodeClaim, pods: stateNode.pods }, reason, { onlyLasting: false }) ??
    failureBlocker(pass, candidate);
  if (blocker || overridesPods(candidate, reason)) return blocker;
  return singleReplicaBlocker(pass, candidate, reason === 'Drifted');
}

/** Why a command that has started must be undone, as far as one of its nodes shows. */
export function whyUndo(
  snapshot: Snapshot,
  command: StartedCommand,
  leaving: NodeToDrain,
): string | undefined {
  const planned = new Set(command.pods);
  const late = leaving.pods.find((pod) => isReschedulable(pod) && !planned.has(shortUid(pod)));
  if (late) return `pod ${keyOf(late)} arrived after the decision`;
  const pool = find(snapshot.nodePools, leaving.nodeClaim.metadata.labels?.[LABEL.nodePool] ?? '');
  const blocker =
    annotationBlocker(leaving) ??
    drainBlocker(snapshot, leaving, command.reason, { onlyLasting: true }) ??
    // An operator stops everything with a budget of 0, so that also stops what has begun.
    (pool && new DisruptionBudgets(snapshot).blocker([{ pool }], command.reason));
  return blocker?.message;
}

function annotationBlocker({ node, nodeClaim }: NodeToDrain): Blocker | undefined {
  const isKept = [node, nodeClaim].some(
    ({ metadata }) => own(metadata.annotations, ANNOTATION.doNotDisrupt) === 'true',
  );
  return isKept ? { code: 'DoNotDisrupt', message: `the node has ${ANNOTATION.doNotDisrupt}` } : undefined;
}

function drainBlocker(
  snapshot: Snapshot,
  subject: NodeToDrain,
  reason: DisruptionReason,
  { onlyLasting }: { onlyLasting: boolean },
): Blocker | undefined {
  const { pods } = subject;
  for (const pod of overridesPods(subject, reason) ? [] : pods) {
    const blocker = evictionBlockerIn(snapshot)(pod);
    if (blocker && (blocker.isLasting || !onlyLasting)) return blocker;
  }
  return admissionBlocker(snapshot, pods.filter(isReschedulable));
}

/** With a `terminationGracePeriod`, no pod or PDB holds up drift. They do hold a node that is only at risk. */
function overridesPods({ nodeClaim }: NodeToDrain, reason: DisruptionReason): boolean {
  return reason === 'Drifted' && !isOnlyAtRisk(nodeClaim) && Boolean(nodeClaim.spec.terminationGracePeriod);
}

export function admissionBlocker({ guardrails }: Snapshot, pods: readonly Pod[]): Blocker | undefined {
  for (const pod of pods) {
    if (controllerOf(pod) && guardrails.lacksFields?.(pod)) {
      const message = `the replacement of pod ${keyOf(pod)} may be refused: a policy has changed, and the pod is being read again`;
      return { code: 'AdmissionRefused', message };
    }
    const [refusal] = controllerOf(pod) ? guardrails.refusals(pod) : [];
    if (!refusal) continue;
    const why = `[${refusal.rule}] ${refusal.path}: ${refusal.message}`;
    return {
      code: 'AdmissionRefused',
      message: `the replacement of pod ${keyOf(pod)} would be refused: ${why}`,
    };
  }
  return undefined;
}

/** The planner places no pod that is past a limit on size, so it cannot tell where that pod would go. */
function sizeBlocker(pods: readonly Pod[]): Blocker | undefined {
  for (const pod of pods) {
    const [excess] = podExcesses(pod);
    if (!excess) continue;
    const message = `the planner skips pod ${keyOf(pod)}: its ${excess.path} ${describeExcess(excess)}`;
    return { code: 'NoReplacement', message };
  }
  return undefined;
}

/** A pool's failures are forgotten once one of its nodes has been replaced. */
const failuresIn = memoize(({ history }: CommandLog) => {
  const byNodeClaim = new Map<string, NodeOutcome[]>();
  const byPool = new Map<string, NodeOutcome[]>();
  for (const outcome of history) {
    const { failed, nodeClaim, nodePool, reason } = outcome;
    if (failed) append(byNodeClaim, nodeClaim, outcome);
    if (failed === 'Pool') append(byPool, nodePool, outcome);
    if (!failed && (reason === 'Drifted' || reason === 'Underutilized')) byPool.delete(nodePool);
  }
  return { byNodeClaim, byPool };
});

/** Backs off after commands that were undone, so that a bad image is not tried on node after node. */
function failureBlocker({ log, snapshot }: DisruptionPass, candidate: Candidate): Blocker | undefined {
  // An empty node needs no replacement, so nothing that failed before can fail again.
  if (isEmptyNode(candidate)) return undefined;
  const backOff = (subject: string, failures: readonly NodeOutcome[] = []): Blocker | undefined => {
    const last = failures.at(-1);
    if (!last) return undefined;
    // Commands that failed together count once.
    const pause = createTimeout(new Set(failures.map(({ at }) => at)).size - 1, FAILURE_BACKOFF);
    const message = `${subject} waits ${formatDuration(pause)} after a move that failed: ${last.message}`;
    return snapshot.now < last.at + pause ? { code: 'MoveFailed', message } : undefined;
  };
  const { byNodeClaim, byPool } = failuresIn(log);
  const { nodeClaim, nodePool } = candidate.ref;
  return backOff('it', byNodeClaim.get(nodeClaim)) ?? backOff('its pool', byPool.get(nodePool));
}

function settingBlocker({ stateNode, pool, ref, pods }: Candidate): Blocker | undefined {
  const off = (why: string): Blocker => ({
    code: 'ConsolidationOff',
    message: `NodePool ${quote(ref.nodePool)} ${why}`,
  });
  const { consolidateAfter, consolidationPolicy } = pool.spec.disruption ?? {};
  if (!ref.nodePool)
    return { code: 'ConsolidationOff', message: 'it is in no NodePool, so it can only expire' };
  if (!stateNode.pool && pods.length > 0)
    return off('no longer exists, so the node goes once it is empty or expires');
  if (isStaticPool(pool)) return off('has a fixed number of replicas');
  if (consolidateAfter === 'Never') return off('has consolidateAfter: Never');
  if (consolidationPolicy === 'WhenEmpty' && pods.length > 0) return off('consolidates only WhenEmpty');
  return undefined;
}

function floorBlocker({ guardrails, pods }: Snapshot, candidate: Candidate): Blocker | undefined {
  const { floorRestingOn } = guardrails.successors(pods);
  const pod = candidate.pods.find(floorRestingOn);
  if (!pod) return undefined;
  const message = `rule ${floorRestingOn(pod)} needs pod ${keyOf(pod)} on on-demand, and its successor would not be pinned`;
  return { code: 'OnDemandFloor', message };
}

function ageBlocker(
  { guardrails, now }: Snapshot,
  { nodeClaim, pool, pods }: Candidate,
): Blocker | undefined {
  const age = Math.max(now - createdAt(nodeClaim), 0);
  const pace = guardrails.pace(pool).find(({ minNodeAge = 0 }) => minNodeAge > age);
  if (!pace || pods.length === 0) return undefined;
  const message = `rule ${pace.rule} leaves a node alone for its first ${formatDuration(pace.minNodeAge ?? 0)}`;
  return { code: 'MinNodeAge', message };
}

export function consolidateAfterBlocker(
  { nodeClaim, pool, pods }: Candidate,
  now: number,
): Blocker | undefined {
  const written = pool.spec.disruption?.consolidateAfter ?? '0s';
  const wait = parseDuration(written) ?? Infinity;
  const changes = [
    conditionOf(nodeClaim, 'Initialized')?.lastTransitionTime,
    nodeClaim.status?.lastPodEventTime,
    ...pods.map((pod) => conditionOf(pod, 'PodScheduled')?.lastTransitionTime),
  ];
  const lastChange = Math.max(...changes.map((time) => Date.parse(time ?? '') || 0));
  if (wait === 0 || now - lastChange >= wait) return undefined;
  return { code: 'ConsolidateAfter', message: `its pods changed within consolidateAfter (${written})` };
}
