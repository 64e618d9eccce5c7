import { explainTheRest } from './disruption/appraise.js';
import { consolidate, removeEmpty } from './disruption/consolidate.js';
import { expire, repair } from './disruption/forceful.js';
import { findDrifted, replaceDrifted } from './disruption/replace-drifted.js';
import { Round } from './disruption/round.js';
import type { DisruptionPlan, DisruptOptions } from './disruption/types.js';
import { readCluster } from './read-cluster.js';
import type { Snapshot } from './state/snapshot.js';
import { finish, type Work } from './work.js';

/** A step is one pod tried somewhere else. This is enough for every node of a cluster of 200,000 pods. */
const DISRUPTION_STEPS = 3_000_000;

/** Which nodes should go now, and why each of the others stays. */
export function disrupt(snapshot: Snapshot, steps?: number, options?: DisruptOptions): DisruptionPlan {
  return finish(disruptWork(snapshot, steps, options));
}

export function* disruptWork(
  snapshot: Snapshot,
  steps = DISRUPTION_STEPS,
  options: DisruptOptions = {},
): Work<DisruptionPlan> {
  const cluster = yield* readCluster(snapshot);
  const round = new Round(snapshot, cluster, options, steps);
  yield* round.reserveForWaiting();

  if (options.repairAfter !== undefined) repair(round, options.repairAfter);
  yield* expire(round);
  yield* removeEmpty(round);
  const drifted = findDrifted(round);
  yield* replaceDrifted(round, drifted);
  yield* consolidate(round, new Set([...drifted.keys()].map(({ host }) => host)));
  if (!options.only) yield* explainTheRest(round);
  return round.result();
}
