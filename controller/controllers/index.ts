import type { Controller, Mode } from '../operator/context.js';
import { podStartup } from '../operator/metrics/pod-startup.js';
import { disruption, observeDisruption } from './disruption/loops.js';
import { lifecycle } from './nodeclaim/loop.js';
import { orphans } from './nodeclaim/orphans.js';
import { market } from './nodeclass/market.js';
import { nodeClasses, resolveClassesOnce } from './nodeclass/node-classes.js';
import { nodePoolFindings, nodePoolStatus } from './nodepool/nodepool.js';
import { nominatedNodeNames } from './provisioning/nominated-node-name.js';
import { observeProvisioning, provisioner } from './provisioning/provisioner.js';
import { staticPools } from './provisioning/static-pools.js';

const cloudUpkeep: Controller = ({ cloud, signal }) => cloud.run(signal);

const IN_BOTH_MODES = [market, nodeClasses, nodePoolFindings, podStartup];

const CONTROLLERS: Record<Mode, Controller[]> = {
  active: [
    provisioner,
    nominatedNodeNames,
    staticPools,
    lifecycle,
    orphans,
    nodePoolStatus,
    disruption,
    cloudUpkeep,
  ],
  observe: [observeProvisioning, observeDisruption],
};

/** Picks up where the last leader stopped, then runs the controllers side by side until the term ends. */
export const runControllers: Controller = async (context) => {
  const { state, reader, signal, mode } = context;
  state.mayMissNodeClaims = true;
  // If this fails, the first plan does it.
  await state.catchUpOnNodeClaims(reader).catch(() => undefined);
  await resolveClassesOnce(context);
  if (!signal.aborted) await Promise.all([...IN_BOTH_MODES, ...CONTROLLERS[mode]].map((run) => run(context)));
};
