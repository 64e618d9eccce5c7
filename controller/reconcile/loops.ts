import { keyOf } from '../../policies/model/objects.js';
import type { Context, Loop, Mode } from './context.js';
import { disruption, observeDisruption } from './disruption/loops.js';
import { lifecycle } from './lifecycle/loop.js';
import { orphans } from './lifecycle/orphans.js';
import { podStartup } from './metrics/pod-startup.js';
import { market } from './pools/market.js';
import { nodeClasses, resolveClassesOnce } from './pools/node-classes.js';
import { poolFindings } from './pools/pool-findings.js';
import { poolStatus } from './pools/pool-status.js';
import { provisioner } from './provisioning/provisioner.js';
import { staticPools } from './provisioning/static-pools.js';
import { steering } from './provisioning/steering.js';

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
