// Removes nodes for the money: empty ones, then those whose pods fit elsewhere, then by repacking.
import { ANNOTATION } from '../../../policies/model/labels.js';
import { count, formatDollars } from '../../../policies/model/wording.js';
import { lowerBound } from '../lower-bound.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../provision-plan.js';
import type { StateNode } from '../state/state-node.js';
import type { Work } from '../work.js';
import { tryCheaper } from './cheaper.js';
import { groupsToRepack } from './groups.js';
import { consolidationBlocker, podsToSurge } from './node-blockers.js';
import type { Round } from './round.js';
import { isConsolidating, isSettled, isSure, SETTLED } from './settled.js';
import type { TrialOptions } from './trial.js';
import type { Blocker, Candidate } from './types.js';
import { leastSaving, priceOf, savingOf, upsetOf, worthBlocker } from './worth.js';

export function* removeEmpty(round: Round): Work<void> {
  for (const candidate of round.open
    .filter(({ pods }) => pods.length === 0)
    .sort((a, b) => b.price - a.price)) {
    if (!isAsked(round, candidate)) continue;
    if (consolidationBlocker(round, candidate) ?? round.allowance.blocker([candidate], 'Empty')) continue;
    round.cluster.remove(candidate.host);
    const move = { launches: [], surge: [], savingPerHour: candidate.price, message: 'it is empty' };
    round.move([candidate], { reason: 'Empty', ...move });
    yield;
  }
}

export function* consolidate(round: Round, stale: ReadonlySet<StateNode>): Work<void> {
  const able: Candidate[] = [];
  for (const candidate of round.open.filter((each) => each.pods.length > 0 && isAsked(round, each))) {
    if (!consolidationBlocker(round, candidate)) able.push(candidate);
    yield;
  }
  // The most dollars for each eviction come first.
  able.sort((a, b) => b.price / upsetOf(b) - a.price / upsetOf(a));
  const avoids = new Set([
    ...stale,
    ...round.open.filter(({ pods }) => pods.length === 0).map(({ host }) => host),
  ]);
  const loose = able.filter((candidate) => !isSettled(candidate));
  for (const candidate of loose) yield* attempt(round, [candidate], { avoids, maxLaunches: 0 });
  for (const group of groupsToRepack(round, loose)) {
    if (mayPayOff(round, group)) yield* repack(round, group, avoids);
    else yield;
  }
  for (const candidate of loose) yield* repack(round, [candidate], avoids);
  if (!isConsolidating(round)) yield* makeOneSureMove(round, able, avoids);
}

/** A plan that counts on other nodes' room must save more, so one that does not may pass where it failed. */
function* repack(round: Round, group: readonly Candidate[], avoids: ReadonlySet<StateNode>): Work<void> {
  const outcome = yield* attempt(round, group, { avoids });
  if (outcome === 'MinSaving') yield* attempt(round, group, { onlyNewNodes: true });
}

/** Settled nodes go only by a plan that kube-scheduler cannot spoil. */
function* makeOneSureMove(
  round: Round,
  able: readonly Candidate[],
  avoids: ReadonlySet<StateNode>,
): Work<void> {
  const settled = able.filter(isSettled);
  const ontoOneNewNode = { onlyNewNodes: true, maxLaunches: 1 };
  function* moves(group: readonly Candidate[], options: TrialOptions): Work<boolean> {
    return (yield* attempt(round, group, options)) === 'Moved';
  }
  for (const candidate of settled) if (yield* moves([candidate], { avoids, maxLaunches: 0 })) return;
  for (const group of groupsToRepack(round, able)) {
    if (group.some(isSettled) && mayPayOff(round, group) && (yield* moves(group, ontoOneNewNode))) return;
    yield;
  }
  for (const candidate of settled) if (yield* moves([candidate], ontoOneNewNode)) return;
}

/** Most groups are too well packed for any new nodes to beat, and a bound shows that at little cost. */
function mayPayOff(round: Round, group: readonly Candidate[]): boolean {
  const bound = lowerBound(
    round.cluster,
    group.flatMap(({ pods }) => pods),
  );
  return priceOf(group) - bound >= leastSaving(round, group);
}

function isAsked({ options }: Round, { ref }: Candidate): boolean {
  return options.only?.has(ref.nodeClaim) ?? true;
}

type Attempt = 'Moved' | 'NotTried' | Blocker['code'];

function* attempt(round: Round, candidates: readonly Candidate[], options: TrialOptions): Work<Attempt> {
  const isFree = candidates.every((candidate) => round.isFree(candidate));
  if (!isFree || round.steps <= 0 || round.allowance.blocker(candidates, 'Underutilized')) return 'NotTried';
  const { plan, blocker } = yield* tryCheaper(round, candidates, leastSaving(round, candidates), {
    ...options,
    objects: (proposed) =>
      candidates.some(isSettled) && !isSure(candidates, proposed)
        ? SETTLED
        : worthBlocker(round, candidates, proposed),
  });
  yield;
  if (blocker) return blocker.code;
  round.move(candidates, {
    reason: 'Underutilized',
    launches: plan.launches.map((launch) => annotated(launch, { [ANNOTATION.peakLoad]: '0' })),
    surge: candidates.flatMap((candidate) => podsToSurge(round, candidate)),
    savingPerHour: savingOf(candidates, plan.launches),
    message: describe(candidates, plan),
  });
  return 'Moved';
}

export function annotated(launch: PlannedNodeClaim, more: Record<string, string>): PlannedNodeClaim {
  const { metadata } = launch.nodeClaim;
  const annotations = { ...metadata.annotations, ...more };
  return { ...launch, nodeClaim: { ...launch.nodeClaim, metadata: { ...metadata, annotations } } };
}

function describe(candidates: readonly Candidate[], { launches }: ProvisionPlan): string {
  const saving = `which saves ${formatDollars(savingOf(candidates, launches))} an hour`;
  const pods = candidates.length === 1 ? 'its pods' : `the pods of ${candidates.length} nodes`;
  const place = launches.length === 0 ? 'other nodes' : count(launches.length, 'new node');
  return `${pods} fit on ${place}, ${saving}`;
}
