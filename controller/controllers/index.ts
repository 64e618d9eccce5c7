import { keyOf } from '../../policies/model/objects.js';
import { disruption, observeDisruption } from './disruption/loops.js';
import { lifecycle } from './nodeclaim/loop.js';
import { orphans } from './nodeclaim/orphans.js';
import { market } from './nodeclass/market.js';
import { nodeClasses, resolveClassesOnce } from './nodeclass/node-classes.js';
import { poolFindings } from './nodepool/pool-findings.js';
import { poolStatus } from './nodepool/pool-status.js';
import { provisioner } from './provisioning/provisioner.js';
import { staticPools } from './provisioning/static-pools.js';
import { steering } from './provisioning/steering.js';
import type { Context, Controller, Mode } from '../operator/context.js';
import { podStartup } from '../operator/metrics/pod-startup.js';

const cloudUpkeep: Controller = ({ cloud, signal }) => cloud.run(signal);

// These look at the mode, and in observe mode they only report.
const REPORTING = [market, nodeClasses, poolFindings, podStartup, provisioner];

/** What a leader runs, side by side. One line for each loop. */
const LOOPS: Record<Mode, Controller[]> = {
  active: [...REPORTING, cloudUpkeep, lifecycle, orphans, poolStatus, staticPools, steering, disruption],
  observe: [...REPORTING, observeDisruption],
};

/** Picks up where the last leader stopped, then runs the loops until the term ends. */
export async function runControllers(context: Context): Promise<void> {
  const { state, reader, signal } = context;
  state.mayMissNodeClaims = true;
  // If this fails, the first plan does it.
  await state.catchUpOnNodeClaims(reader).catch(() => undefined);
  const unbound = new Set(state.podsOn('').map(keyOf));
  state.nominations.restore(state.nodeClaims.list(), (pod) => unbound.has(pod));
  await resolveClassesOnce(context);
  if (!signal.aborted) await Promise.all(LOOPS[context.mode].map((loop) => loop(context)));
}
