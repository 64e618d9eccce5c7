// Why a node may not be disrupted by choice, short of trying its pods somewhere else.
import { formatDuration, parseDuration } from '../../../policies/model/duration.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { conditionOf, keyOf, own } from '../../../policies/model/objects.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import { quote } from '../../../policies/model/wording.js';
import { pinBlocker, type SingleReplicas, sizeBlocker } from './pod-blockers.js';
import type { Round } from './round.js';
import type { Blocker, Candidate } from './types.js';

const PODS_ARRIVING: Blocker = { code: 'PodsArriving', message: 'pods are on their way to it' };

export function annotationBlocker(objects: readonly KubeObject[]): Blocker | undefined {
  const isPinned = objects.some(
    ({ metadata }) => own(metadata.annotations, ANNOTATION.doNotDisrupt) === 'true',
  );
  return isPinned ? { code: 'DoNotDisrupt', message: 'the node has karpenter.sh/do-not-disrupt' } : undefined;
}

/** With a `terminationGracePeriod`, drift is not held up by a pod or a PDB. */
export function driftBlocker(round: Round, candidate: Candidate): Blocker | undefined {
  const { claim, pods } = candidate;
  const { podBlockers } = round;
  const blocker = nodeBlocker(round, candidate) ?? podBlockers.admission(pods) ?? sizeBlocker(pods);
  if (blocker || claim.spec.terminationGracePeriod) return blocker;
  // A node must be patched some day, so a lone pod that cannot surge goes down, unless policy says not.
  const isLeft = singleReplicasIn(round, candidate) === 'Leave';
  return evictionBlocker(round, candidate) ?? (isLeft ? podBlockers.single(pods, 'Leave') : undefined);
}

export function consolidationBlocker(round: Round, candidate: Candidate): Blocker | undefined {
  return (
    settingBlocker(candidate) ??
    sizeBlocker(candidate.pods) ??
    nodeBlocker(round, candidate) ??
    evictionBlocker(round, candidate) ??
    round.podBlockers.admission(candidate.pods) ??
    round.podBlockers.single(candidate.pods, singleReplicasIn(round, candidate)) ??
    ageBlocker(round, candidate) ??
    calmBlocker(round, candidate)
  );
}

/** The keys of the single replicas whose replacements start before the node is drained. */
export function podsToSurge(round: Round, candidate: Candidate): string[] {
  if (singleReplicasIn(round, candidate) === 'Evict') return [];
  return round.podBlockers.toSurge(candidate.pods).map(keyOf);
}

/** Where rules disagree, the most careful one wins. */
function singleReplicasIn({ snapshot }: Round, { pool }: Candidate): SingleReplicas {
  const asked = snapshot.guardrails.pace(pool).map((pace) => pace.singleReplicas);
  return (['Leave', 'Surge', 'Evict'] as const).find((each) => asked.includes(each)) ?? 'Surge';
}

function nodeBlocker(round: Round, candidate: Candidate): Blocker | undefined {
  const { claim, node } = candidate;
  const isReplacement = own(claim.metadata.annotations, ANNOTATION.replaces) !== undefined;
  return (
    annotationBlocker([node, claim]) ??
    round.failures.blocker(candidate) ??
    (isReplacement || round.isAwaited(candidate) ? PODS_ARRIVING : undefined)
  );
}

function evictionBlocker({ podBlockers, snapshot }: Round, { host }: Candidate): Blocker | undefined {
  return pinBlocker(host.pods, snapshot.now) ?? podBlockers.budget(host.pods);
}

function settingBlocker({ pool, ref, pods }: Candidate): Blocker | undefined {
  const off = (why: string): Blocker => ({
    code: 'ConsolidationOff',
    message: `NodePool ${quote(ref.nodePool)} ${why}`,
  });
  const { consolidateAfter, consolidationPolicy } = pool.spec.disruption ?? {};
  if (isStaticPool(pool)) return off('has a fixed number of replicas');
  if (consolidateAfter === 'Never') return off('has consolidateAfter: Never');
  return consolidationPolicy === 'WhenEmpty' && pods.length > 0
    ? off('consolidates only WhenEmpty')
    : undefined;
}

function ageBlocker({ snapshot }: Round, { claim, pool, pods }: Candidate): Blocker | undefined {
  const age = snapshot.now - timeOf(claim.metadata.creationTimestamp);
  const pace = snapshot.guardrails.pace(pool).find(({ minNodeAge = 0 }) => minNodeAge > Math.max(age, 0));
  if (!pace || pods.length === 0) return undefined;
  const message = `rule ${pace.rule} leaves a node alone for its first ${formatDuration(pace.minNodeAge ?? 0)}`;
  return { code: 'MinNodeAge', message };
}

function calmBlocker({ snapshot }: Round, { claim, pool, pods }: Candidate): Blocker | undefined {
  const written = pool.spec.disruption?.consolidateAfter ?? '0s';
  const calm = parseDuration(written) ?? Infinity;
  const changes = [
    conditionOf(claim, 'Initialized')?.lastTransitionTime,
    claim.status?.lastPodEventTime,
    ...pods.map((pod) => conditionOf(pod, 'PodScheduled')?.lastTransitionTime),
  ];
  if (calm === 0 || snapshot.now - Math.max(...changes.map(timeOf)) >= calm) return undefined;
  return { code: 'ConsolidateAfter', message: `its pods changed within consolidateAfter (${written})` };
}

export function timeOf(timestamp: string | undefined): number {
  return Date.parse(timestamp ?? '') || 0;
}
