// Removes whatever belongs to no move in the ledger. Undoing a move is forgetting it, and then this.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { isDeleting, keyOf, nameOf, own } from '../../../policies/model/objects.js';
import { isDisrupted } from '../../../policies/model/taints.js';
import { isManagedNodeClaim } from '../../operator/node-claims.js';
import { inParallel } from '../../operator/running.js';
import type { Ledger } from '../../plan/disruption/ledger.js';
import { needsNewHome } from '../../plan/state/waiting.js';
import type { Stage } from './stage.js';
import { WIDTH } from './start.js';
import { isSurged, unsurge } from './surge.js';

export function isTainted(node: Node): boolean {
  return isDisrupted(node.spec?.taints);
}

export async function sweep(stage: Stage, { moves }: Ledger): Promise<void> {
  const { nodeClaims, pods } = stage.snapshot();
  const inMoves = new Set(
    moves.flatMap((move) => [...move.nodes.map(({ nodeClaim }) => nodeClaim), ...move.replacements]),
  );
  const surging = new Set(moves.flatMap((move) => move.surge));
  const claims = nodeClaims.filter(
    (claim) => isManagedNodeClaim(claim) && !isDeleting(claim) && !inMoves.has(nameOf(claim)),
  );
  const strays = pods.filter((pod) => isSurged(pod) && !isDeleting(pod) && !surging.has(keyOf(pod)));
  const chores = [
    ...claims.map((claim) => () => tidyClaim(stage, claim)),
    ...strays.map((pod) => () => unsurge(stage, pod)),
  ];
  await inParallel(chores, WIDTH, (chore) => chore());
}

async function tidyClaim(stage: Stage, claim: NodeClaim): Promise<void> {
  const node = stage.nodeOf(claim);
  if (node && isTainted(node) && !isDeleting(node)) await stage.setTainted(node, false);
  // Left by a repair that was cut short, its deadline would let a later drain pass every budget.
  if (own(claim.metadata.annotations, ANNOTATION.disruptionReason) === 'Unhealthy') {
    const { disruptionReason, urgent, terminationTimestamp } = ANNOTATION;
    await stage.annotateClaim(claim, {
      [disruptionReason]: null,
      [urgent]: null,
      [terminationTimestamp]: null,
    });
  }

  const replaces = own(claim.metadata.annotations, ANNOTATION.replaces);
  const replaced = replaces?.split(',').flatMap((name) => stage.claim(name) ?? []);
  if (!replaced || replaced.some(isDeleting)) return;
  const isUsed = node !== undefined && stage.podsOn(nameOf(node)).some(needsNewHome);
  if (replaced.length > 0 && !isUsed) await stage.deleteClaim(claim, 'undone');
  else await stage.annotateClaim(claim, { [ANNOTATION.replaces]: null });
}
