import type { InstanceDetails } from '../../../policies/model/provider.js';
import type { Context, Controller } from '../../operator/context.js';
import { isManagedNodeClaim } from '../../operator/node-claims.js';
import { inParallel, repeat, reportFailure } from '../../operator/running.js';
import { instanceIdOf, type Notice } from '../../providers/cloud.js';
import { interrupt } from '../interruption/interruptions.js';
import { markDrift, PodChanges } from './claim-status.js';
import { clusterStage } from './cluster-stage.js';
import { Disrupter } from './disrupter.js';
import type { Journal } from './journal.js';
import type { Stage } from './stage.js';
import { WIDTH } from './start.js';

export const disruption: Controller = async (context) => {
  const { cloud, timings, signal } = context;
  const stage = clusterStage(context);
  const disrupter = new Disrupter(stage, context.nodeRepair);
  const podChanges = new PodChanges(context);
  let networks = new Map<string, InstanceDetails>();

  const step = async (): Promise<void> => {
    // One stubborn node must not stop the moves of all the others.
    const report = (error: unknown): void => reportFailure(context, 'disruption', error);
    await disrupter.advance().catch(report);
    if (!disrupter.isPlanDue) return;
    await disrupter.sweep().catch(report);
    await podChanges.save();
    await disrupter.decide();
  };
  await Promise.all([
    repeat(context, 'disruption', Math.min(timings.drainPoll, timings.disruptionPoll), step),
    repeat(context, 'drift', timings.disruptionPoll, () => markDrift(context, networks)),
    repeat(context, 'drift', timings.orphanPoll, async () => {
      networks = new Map((await cloud.list()).map((instance) => [instance.providerId, instance]));
    }),
    repeat(context, 'interruption', timings.drainPoll, async () => {
      for await (const notice of cloud.notices(signal)) {
        await heed(context, stage, disrupter.journal, notice).catch((error: unknown) =>
          reportFailure(context, 'interruption', error),
        );
      }
    }),
  ]);
};

/** It reads no notices, since that would take them from the controller that acts on them. */
export const observeDisruption: Controller = (context) => {
  const stage = clusterStage(context);
  let disrupter: Disrupter | undefined;
  return repeat(context, 'disruption', context.timings.disruptionPoll, async () => {
    if (disrupter && !disrupter.isPlanDue) return;
    // Each reads the ledger anew, which an active controller may have changed.
    disrupter = new Disrupter(stage, context.nodeRepair);
    await disrupter.plan();
  });
};

async function heed({ state }: Context, stage: Stage, journal: Journal, notice: Notice): Promise<void> {
  const ids = new Set(notice.instanceIds);
  const claims = state.nodeClaims
    .list()
    .filter(
      (claim) =>
        isManagedNodeClaim(claim) &&
        claim.status?.providerID &&
        ids.has(instanceIdOf(claim.status.providerID)),
    );
  await inParallel(claims, WIDTH, async (claim) => {
    const outcome = await interrupt(stage, claim, notice.kind, (offering) => state.unavailable.add(offering));
    if (outcome) await journal.end([], [outcome]);
  });
  await notice.acknowledge();
}
