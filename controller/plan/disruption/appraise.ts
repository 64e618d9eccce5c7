import type { Work } from '../work.js';
import { NO_SAVING, tryCheaper } from './cheaper.js';
import { consolidationBlocker } from './node-blockers.js';
import type { Round } from './round.js';
import { isSettled, SETTLED } from './settled.js';
import type { Blocker, Candidate } from './types.js';
import { savingOf, upsetOf, worthBlocker } from './worth.js';

const NOT_CONSIDERED: Blocker = { code: 'NotConsidered', message: 'the plan ran out of steps before it' };
const ROOM_NEEDED: Blocker = {
  code: 'NoSaving',
  message: 'its room is better used for the pods of other nodes',
};
const ONLY_STALE_ROOM: Blocker = {
  code: 'NoSaving',
  message: 'its pods fit only on nodes that are empty or drifted',
};

interface Appraisal {
  blocker: Blocker;
  costPerHour?: number;
}

/**
 * Says why each node that is left stays, and what that costs. Each is taken out in turn as though nothing
 * blocked it, so that no free room is counted twice.
 */
export function* explainTheRest(round: Round): Work<void> {
  const reasons = round.open.map((candidate): [Candidate, Blocker | undefined] => [
    candidate,
    round.held.get(candidate)?.blocker ?? consolidationBlocker(round, candidate),
  ]);
  // Nodes that only wait for their turn have the first call on free room.
  reasons.sort(([a, first], [b, second]) => Number(!!first) - Number(!!second) || upsetOf(a) - upsetOf(b));
  for (const [candidate, known] of reasons) {
    const { blocker, costPerHour = 0 } = yield* appraise(round, candidate, known);
    round.block(candidate, blocker, { costPerHour, due: round.held.get(candidate)?.due });
    yield;
  }
}

function* appraise(round: Round, candidate: Candidate, known: Blocker | undefined): Work<Appraisal> {
  if (round.steps <= 0) return { blocker: known ?? NOT_CONSIDERED };
  if (known?.code === 'PodsArriving' || round.isAwaited(candidate)) return { blocker: known ?? ROOM_NEEDED };
  const trial = yield* tryCheaper(round, [candidate], 0, {});
  if (trial.blocker)
    return { blocker: known ?? (trial.blocker.code === 'NoReplacement' ? NO_SAVING : trial.blocker) };
  const { launches } = trial.plan;
  const isEmpty = candidate.pods.length === 0;
  const blocker =
    known ??
    (isEmpty ? undefined : worthBlocker(round, [candidate], trial.plan)) ??
    round.allowance.blocker([candidate], isEmpty ? 'Empty' : 'Underutilized') ??
    (!isEmpty && isSettled(candidate) ? SETTLED : undefined);
  return blocker ? { blocker, costPerHour: savingOf([candidate], launches) } : { blocker: ONLY_STALE_ROOM };
}
