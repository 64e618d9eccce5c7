import { MINUTE, SECOND } from '../../../policies/model/duration.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { createdAt, isDeleting } from '../../../policies/model/objects.js';
import { isManagedNodeClaim } from '../../operator/node-claims.js';
import { inParallel } from '../../operator/running.js';
import type { Ledger } from '../../plan/disruption/ledger.js';
import { consolidationsIn, loadOf, peakLoadOf } from '../../plan/disruption/settled.js';
import { needsNewHome } from '../../plan/state/waiting.js';
import type { Stage } from './stage.js';
import { WIDTH } from './start.js';

/** A node launched this soon after a consolidation, or during its drain, is taken to be for pods left over. */
const AFTERMATH = 5 * MINUTE;

/** Marks the claims that consolidation brought about with the most that each has held. */
export async function recordPeakLoads(stage: Stage, ledger: Ledger): Promise<void> {
  const aftermaths = consolidationsIn(ledger).map(({ at, nodeClaim }) => ({
    // Creation times are cut to whole seconds.
    from: at - SECOND,
    to: stage.claim(nodeClaim) ? Infinity : at + AFTERMATH,
  }));
  const claims = stage
    .snapshot()
    .nodeClaims.filter((claim) => isManagedNodeClaim(claim) && !isDeleting(claim));
  await inParallel(claims, WIDTH, async (claim) => {
    const peak = peakLoadOf(claim);
    const created = createdAt(claim);
    if (peak === undefined && !aftermaths.some(({ from, to }) => from < created && created < to)) return;
    const node = claim.status?.nodeName;
    const load = node ? loadOf(stage.podsOn(node).filter(needsNewHome)) : 0;
    if (load > (peak ?? -1)) await stage.annotateClaim(claim, { [ANNOTATION.peakLoad]: String(load) });
  });
}
