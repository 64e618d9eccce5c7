// Decides which nodes should go now, and says why each of the others stays.
import { consolidationBlocker } from './disruption/blockers.js';
import { type Candidate, isEmptyNode } from './disruption/candidates.js';
import { type CommandLog, EMPTY_COMMAND_LOG } from './disruption/command-log.js';
import type { Blocker, DisruptionPlan } from './disruption/command.js';
import {
  consolidate,
  findOversized,
  removeEmpty,
  simulateCheaper,
  spotTypesBlocker,
} from './disruption/consolidation.js';
import { type DriftedNode, findDrifted, replaceDrifted } from './disruption/drift.js';
import { expire, expiresSoon, repair } from './disruption/forceful.js';
import { DisruptionPass, type NodeFilter } from './disruption/pass.js';
import { savingBlocker, savingOf } from './disruption/savings.js';
import { readCluster } from './read-cluster.js';
import type { Snapshot } from './state/snapshot.js';
import { finish, Meter, type Work } from './work.js';

/** Every pass tries the nodes in the same order, so its bound grows with the cluster, or the last would starve. */
const LEAST_STEPS = 500_000_000;
const STEPS_FOR_EACH_POD = 10_000;
const NOT_CONSIDERED: Blocker = { code: 'NotConsidered', message: 'the plan ran out of steps before it' };
const KEEPS_BUFFER: Blocker = { code: 'CapacityBuffer', message: 'it keeps room for a CapacityBuffer' };

export interface DisruptOptions {
  log?: CommandLog;
  /** Turns repair on: how long a node may be unhealthy, in milliseconds. */
  repairAfter?: number;
  /** Consolidates only these NodeClaims, to check an earlier decision again. */
  only?: ReadonlySet<string>;
  /** Leaves out why the other nodes stay. */
  isBrief?: boolean;
  /** Bounds the work of the pass. */
  steps?: number;
}

export function disrupt(snapshot: Snapshot, options?: DisruptOptions): DisruptionPlan {
  return finish(disruptWork(snapshot, options));
}

export function* disruptWork(snapshot: Snapshot, options: DisruptOptions = {}): Work<DisruptionPlan> {
  const { log = EMPTY_COMMAND_LOG, repairAfter, only } = options;
  const steps = options.steps ?? Math.max(LEAST_STEPS, STEPS_FOR_EACH_POD * snapshot.pods.length);
  const pass = new DisruptionPass(yield* readCluster(snapshot), new Meter(steps), log);
  const toConsolidate = (): Candidate[] =>
    [...pass.undecided].filter(({ ref }) => only?.has(ref.nodeClaim) ?? true);
  const drifted = findDrifted(pass);

  yield* pass.reserveForWaiting();
  if (repairAfter !== undefined) repair(pass, repairAfter);
  yield* expire(pass);
  yield* removeEmpty(pass, toConsolidate());
  const oversized = yield* findOversized(pass);
  const expiring = pass.candidates.filter((candidate) => expiresSoon(candidate, snapshot.now));
  const soonToGo = [...drifted.keys(), ...expiring, ...oversized];
  pass.plan.soonToGo = soonToGo.map(({ ref }) => ref.node);
  yield* replaceDrifted(pass, drifted, allBut(soonToGo));
  const empty = [...pass.undecided].filter(isEmptyNode);
  yield* consolidate(pass, toConsolidate(), oversized, allBut([...soonToGo, ...empty]));
  const spare = [...pass.candidates, ...pass.uninitialized].filter(({ chunks }) => chunks.length > 0);
  if (spare.length > 0)
    pass.plan.spare = spare.flatMap((each) => (pass.isNominated(each) ? [] : each.ref.node));
  if (!only && !options.isBrief) yield* explainTheRest(pass, drifted);
  return pass.plan;
}

function allBut(candidates: readonly Candidate[]): NodeFilter {
  const avoided = new Set(candidates.map(({ stateNode }) => stateNode));
  return (stateNode) => !avoided.has(stateNode);
}

/**
 * Says why each node that is left stays, and what that costs. Each is taken out in turn as though nothing
 * blocked it, so that no free room is counted twice.
 */
function* explainTheRest(pass: DisruptionPass, drifted: ReadonlyMap<Candidate, DriftedNode>): Work<void> {
  const rest: { candidate: Candidate; known: Blocker | undefined }[] = [];
  for (const candidate of pass.undecided) {
    rest.push({ candidate, known: drifted.get(candidate)?.blocker ?? consolidationBlocker(pass, candidate) });
    yield;
  }
  // Nodes that only wait for their turn get free room first.
  rest.sort(
    (a, b) =>
      Number(!!a.known) - Number(!!b.known) || a.candidate.disruptionCost - b.candidate.disruptionCost,
  );
  for (const { candidate, known } of rest) {
    const { blocker, saving } = yield* explain(pass, candidate, known);
    pass.block(candidate, blocker, drifted.get(candidate)?.message, saving);
    yield;
  }
}

function* explain(
  pass: DisruptionPass,
  candidate: Candidate,
  known: Blocker | undefined,
): Work<{ blocker: Blocker; saving?: number }> {
  const noSaving = (message: string): { blocker: Blocker } => ({
    blocker: known ?? { code: 'NoSaving', message },
  });
  if (pass.meter.isSpent) return { blocker: known ?? NOT_CONSIDERED };
  if (known?.code === 'PodsArriving' || pass.isNominated(candidate))
    return noSaving('its room is better used for the pods of other nodes');
  const { plan, blocker: unplaced } = yield* simulateCheaper(pass, [candidate], 0);
  if (unplaced?.code === 'NoReplacement') {
    if (candidate.pods.length === 0) return { blocker: known ?? KEEPS_BUFFER };
    const tooFew = known ? undefined : yield* spotTypesBlocker(pass, candidate);
    const what =
      candidate.chunks.length > 0 ? 'its pods and the room that it keeps for a buffer' : 'its pods';
    return (
      tooFew ?? noSaving(`${what} fit neither on other nodes nor on cheaper ones that the pools may launch`)
    );
  }
  if (unplaced) return { blocker: known ?? unplaced };
  const isEmpty = isEmptyNode(candidate);
  const blocker =
    known ??
    (isEmpty ? undefined : savingBlocker(pass, [candidate], plan)) ??
    pass.budgets.blocker([candidate], isEmpty ? 'Empty' : 'Underutilized');
  if (!blocker) return noSaving('its pods would go to a node that is itself about to go');
  return { blocker, saving: savingOf([candidate], plan) };
}
