import { keyOf } from '../../policies/model/objects.js';
import { disruption, observeDisruption } from '../controllers/disruption/loops.js';
import { lifecycle } from '../controllers/nodeclaim/loop.js';
import { orphans } from '../controllers/nodeclaim/orphans.js';
import { market } from '../controllers/nodeclass/market.js';
import { nodeClasses, resolveClassesOnce } from '../controllers/nodeclass/node-classes.js';
import { poolFindings } from '../controllers/nodepool/pool-findings.js';
import { poolStatus } from '../controllers/nodepool/pool-status.js';
import { provisioner } from '../controllers/provisioning/provisioner.js';
import { staticPools } from '../controllers/provisioning/static-pools.js';
import { steering } from '../controllers/provisioning/steering.js';
import type { Context, Loop, Mode } from './context.js';
import { podStartup } from './metrics/pod-startup.js';

const cloudUpkeep: Loop = ({ cloud, signal }) => cloud.run(signal);

// These look at the mode, and in observe mode they only report.
const REPORTING = [market, nodeClasses, poolFindings, podStartup, provisioner];

/** What a leader runs, side by side. One line for each loop. */
const LOOPS: Record<Mode, Loop[]> = {
  active: [...REPORTING, cloudUpkeep, lifecycle, orphans, poolStatus, staticPools, steering, disruption],
  observe: [...REPORTING, observeDisruption],
};

/** Picks up where the last leader stopped, then runs the loops until the term ends. */
export async function runLoops(context: Context): Promise<void> {
  const { state, client, signal } = context;
  state.mayMissClaims = true;
  // If this fails, the first plan does it.
  await state.catchUpOnClaims(client).catch(() => undefined);
  const unbound = new Set(state.podsOn('').map(keyOf));
  state.nominations.restore(state.nodeClaims.list(), (pod) => unbound.has(pod));
  await resolveClassesOnce(context);
  if (!signal.aborted) await Promise.all(LOOPS[context.mode].map((loop) => loop(context)));
}
