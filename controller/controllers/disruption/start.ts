// The first steps of a move: write it down, taint its nodes, launch their replacements.
import { createHash } from 'node:crypto';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { inParallel } from '../../operator/running.js';
import { annotated } from '../../plan/disruption/consolidate.js';
import type { MoveRecord } from '../../plan/disruption/ledger.js';
import { podMark } from '../../plan/disruption/recheck.js';
import type { Move } from '../../plan/disruption/types.js';
import type { PlannedNodeClaim } from '../../plan/provision-plan.js';
import { find, type Snapshot } from '../../plan/state/snapshot.js';
import type { Journal } from './journal.js';
import type { Stage } from './stage.js';

/** Moves in flight take at most this much of the ledger. Further ones wait for the next plan. */
const MOST_BYTES = 400_000;
export const WIDTH = 8;

export function startMoves(
  stage: Stage,
  journal: Journal,
  planned: Snapshot,
  moves: readonly Move[],
): Promise<void> {
  return stage.exclusively(async () => {
    let bytes = JSON.stringify((await journal.read()).moves).length;
    const starting = stillValid(stage, planned, moves)
      .map((move) => withNames(move, planned.now))
      .map((move) => ({ move, record: recordOf(move, planned, stage.now()) }))
      .filter(({ record }) => (bytes += JSON.stringify(record).length) <= MOST_BYTES);
    if (starting.length === 0) return;
    await journal.begin(starting.map(({ record }) => record));
    await inParallel(starting, WIDTH, ({ move }) => start(stage, move));
  });
}

/** Provisioning went on while the plan was made: it may have used up a limit, or chosen one of these nodes. */
function stillValid(stage: Stage, planned: Snapshot, moves: readonly Move[]): Move[] {
  const { nodeClaims, nominations } = stage.snapshot();
  const hasLaunched = nodeClaims.some((claim) => !find(planned.nodeClaims, nameOf(claim)));
  const nominated = new Set(nominations.values());
  const isFree = (name: string): boolean => {
    const claim = stage.claim(name);
    return claim !== undefined && !isDeleting(claim) && !nominated.has(name);
  };
  return moves.filter(
    ({ nodes, launches }) =>
      !(hasLaunched && launches.length > 0) && nodes.every(({ nodeClaim }) => isFree(nodeClaim)),
  );
}

/** Replacements are named beforehand, so that the ledger knows them whenever the process dies. */
function withNames(move: Move, now: number): Move {
  const replaces = move.nodes.map(({ nodeClaim }) => nodeClaim).join(',');
  const named = (launch: PlannedNodeClaim, index: number): PlannedNodeClaim => {
    const suffix = createHash('sha256').update(`${replaces} ${now} ${index}`).digest('hex').slice(0, 8);
    const name = `${launch.nodePool.slice(0, 54).replace(/\.$/, '')}-${suffix}`;
    const claim = { ...launch.nodeClaim, metadata: { ...launch.nodeClaim.metadata, name } };
    return annotated({ ...launch, nodeClaim: claim }, { [ANNOTATION.replaces]: replaces });
  };
  return { ...move, launches: move.launches.map(named) };
}

function recordOf(move: Move, planned: Snapshot, startedAt: number): MoveRecord {
  const { reason, message, nodes, surge } = move;
  const replacements = move.launches.map(({ nodeClaim: claim }) => nameOf(claim));
  const pods = move.pods.flatMap((key) => find(planned.pods, key) ?? []).map(podMark);
  return { reason, message, startedAt, nodes, replacements, pods, surge };
}

async function start(stage: Stage, move: Move): Promise<void> {
  stage.onStart(move);
  for (const { nodeClaim } of move.nodes) {
    const claim = stage.claim(nodeClaim);
    const node = claim && stage.nodeOf(claim);
    if (node) await stage.setTainted(node, true);
  }
  for (const launch of move.launches) await stage.createClaim(launch, move.reason.toLowerCase());
}
