// Undoes whatever belongs to no command in the log. To undo a command is to forget it, and then to run this.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { isDeleting, keyOf, nameOf } from '../../../policies/model/objects.js';
import { isDisrupted } from '../../../policies/model/taints.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim } from '../../operator/node-claims.js';
import { inParallel } from '../../operator/running.js';
import { annotate } from '../../operator/writes.js';
import type { CommandLog } from '../../plan/disruption/command-log.js';
import { isReschedulable } from '../../plan/state/eviction.js';
import { setDisruptedTaint, WRITES_AT_ONCE } from '../termination/actions.js';
import { isSurged, undoSurge } from './surge.js';

export async function cleanUp(context: Context, { commands }: CommandLog): Promise<void> {
  const { nodeClaims, pods } = context.state.snapshot();
  const inCommands = new Set(
    commands.flatMap(({ nodes, replacements }) => [
      ...nodes.map(({ nodeClaim }) => nodeClaim),
      ...replacements,
    ]),
  );
  const surging = new Set(commands.flatMap(({ surge }) => surge));
  const chores = [
    ...nodeClaims
      .filter((each) => context.state.isManaged(each) && !isDeleting(each) && !inCommands.has(nameOf(each)))
      .map((nodeClaim) => () => restoreNodeClaim(context, nodeClaim)),
    ...pods
      .filter((pod) => isSurged(pod) && !isDeleting(pod) && !surging.has(keyOf(pod)))
      .map((pod) => () => undoSurge(context, pod)),
  ];
  await inParallel(chores, WRITES_AT_ONCE, (chore) => chore());
}

async function restoreNodeClaim(context: Context, nodeClaim: NodeClaim): Promise<void> {
  const { state } = context;
  const { disruptionReason, urgent, terminationTimestamp, replaces } = ANNOTATION;
  const { annotations = {} } = nodeClaim.metadata;
  const node = state.nodeOf(nodeClaim);
  if (node && isDisrupted(node.spec?.taints) && !isDeleting(node))
    await setDisruptedTaint(context, node, false);
  // A repair that was cut short left a deadline, which would let a later drain pass every PDB.
  if (annotations[disruptionReason] === 'Unhealthy')
    await annotate(context, nodeClaim, {
      [disruptionReason]: null,
      [urgent]: null,
      [terminationTimestamp]: null,
    });

  const replaced = annotations[replaces]?.split(',').flatMap((name) => state.nodeClaims.get(name) ?? []);
  if (!replaced || replaced.some(isDeleting)) return;
  const isUsed = node !== undefined && state.podsOn(nameOf(node)).some(isReschedulable);
  if (replaced.length > 0 && !isUsed) await deleteNodeClaim(context, nodeClaim, 'undone');
  else await annotate(context, nodeClaim, { [replaces]: null });
}
