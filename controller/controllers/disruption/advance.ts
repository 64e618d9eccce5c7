// Takes a move as far as it can go now. Each step is read off the cluster, so any leader can take the next.
import { messageOf } from '../../../kube/index.js';
import { formatDuration } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import type { MoveRecord, Outcome } from '../../plan/disruption/ledger.js';
import { type Leaving, whyStop } from '../../plan/disruption/recheck.js';
import type { Snapshot } from '../../plan/state/snapshot.js';
import type { Changes, Stage } from './stage.js';
import { surge } from './surge.js';
import { isTainted } from './sweep.js';

/** With `undone`, the move's nodes stay. */
export interface Ending {
  undone?: string;
  failed?: Outcome['failed'];
}

export interface Progress {
  /** When this process first saw all the move's nodes tainted. */
  taintedAt?: number;
}

/** Nothing while the move is still under way. */
export async function advance(
  stage: Stage,
  snapshot: Snapshot,
  move: MoveRecord,
  progress: Progress,
): Promise<Ending | undefined> {
  const leaving = leavingOf(stage, move);
  if (leaving.length === 0) return {};
  const setback = replacementSetback(stage, move) ?? objection(snapshot, move, leaving);
  if (setback) return setback;

  for (const { node } of leaving.filter(({ node }) => !isTainted(node))) {
    progress.taintedAt = undefined;
    await stage.setTainted(node, true);
  }
  progress.taintedAt ??= stage.now();
  // A binding that the scheduler chose before it saw the taint needs a moment to land.
  if (stage.now() - progress.taintedAt < stage.timings.taintSettle) return undefined;
  if (!move.replacements.every((name) => isUp(stage, name))) return undefined;

  const isLate = stage.now() - move.startedAt > 2 * stage.timings.replacementTimeout;
  try {
    const starting = await surge(stage, snapshot, move.surge);
    if (!starting) return await commit(stage, snapshot, move, leaving);
    return isLate
      ? { undone: `pod ${starting} could not hand over to a new one`, failed: 'Node' }
      : undefined;
  } catch (error) {
    // A write that is always refused, as by another webhook, must not keep the taint and the budget for ever.
    if (!isLate) throw error;
    return { undone: messageOf(error), failed: 'Node' };
  }
}

async function commit(
  stage: Stage,
  snapshot: Snapshot,
  move: MoveRecord,
  leaving: Leaving[],
): Promise<Ending> {
  const fetched = leaving.map(async (each) => ({
    ...each,
    pods: await stage.fetchPodsOn(nameOf(each.node)),
  }));
  const lastWord = objection(snapshot, move, await Promise.all(fetched));
  if (lastWord) return lastWord;
  for (const { claim } of leaving) await disruptClaim(stage, claim, move.reason);
  return {};
}

/** Deletes a claim, with the reason on it for as long as it drains. */
export async function disruptClaim(
  stage: Stage,
  claim: NodeClaim,
  reason: string,
  more: Changes = {},
  label = reason.toLowerCase(),
): Promise<void> {
  await stage.annotateClaim(claim, { [ANNOTATION.disruptionReason]: reason, ...more });
  await stage.deleteClaim(claim, label);
}

/** Without nodes that are already going, by this move or for any other reason. */
function leavingOf(stage: Stage, { nodes }: MoveRecord): Leaving[] {
  return nodes.flatMap(({ nodeClaim }) => {
    const claim = stage.claim(nodeClaim);
    const node = claim && !isDeleting(claim) && stage.nodeOf(claim);
    return node ? [{ claim, node, pods: stage.podsOn(nameOf(node)) }] : [];
  });
}

function objection(snapshot: Snapshot, move: MoveRecord, leaving: readonly Leaving[]): Ending | undefined {
  const undone = leaving.map((each) => whyStop(snapshot, move, each)).find((why) => why !== undefined);
  // Trying again at once costs nothing, unless it launches nodes each time.
  const failed = move.replacements.length > 0 ? 'Node' : undefined;
  return undone === undefined ? undefined : { undone, failed };
}

function isUp(stage: Stage, name: string): boolean {
  const claim = stage.claim(name);
  const node = claim && hasCondition(claim, 'Initialized') && stage.nodeOf(claim);
  return node ? hasCondition(node, 'Ready') : false;
}

function replacementSetback(stage: Stage, { replacements, startedAt }: MoveRecord): Ending | undefined {
  const { replacementTimeout } = stage.timings;
  for (const name of replacements) {
    const claim = stage.claim(name);
    if (!claim || isDeleting(claim))
      return { undone: `its replacement ${name} did not come up`, failed: 'Node' };
    if (!isUp(stage, name) && stage.now() - startedAt > replacementTimeout) {
      const undone = `its replacement ${name} was not ready within ${formatDuration(replacementTimeout)}`;
      return { undone, failed: 'Pool' };
    }
  }
  return undefined;
}
