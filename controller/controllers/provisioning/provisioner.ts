// Turns pending pods into NodeClaims: gather, plan, create, report.
import { messageOf } from '../../../kube/index.js';
import { bufferStatus } from '../../../policies/model/capacity-buffers.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import type { Context, Controller } from '../../operator/context.js';
import { createNodeClaim, describeLaunch } from '../../operator/node-claims.js';
import { inParallel, onChange, onSpecChange, reportFailure, runWork } from '../../operator/running.js';
import { worthTrying } from '../../operator/shortages.js';
import { patchStatus, patchUnlocked } from '../../operator/writes.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../../plan/provision-plan.js';
import { provisionWork } from '../../plan/provision.js';
import { isUnschedulable } from '../../plan/state/waiting.js';
import { Batcher } from './batcher.js';

const CREATES_AT_ONCE = 16;
const EMPTY_PLAN: ProvisionPlan = { launches: [], placements: [], unschedulable: [], notes: [] };

export const provisioner: Controller = (context) =>
  planInBatches(context, async (plan) => {
    try {
      for (const { pod, target } of plan.placements) context.state.nominations.nominate(pod, target);
      await storeLessons(context, plan);
      await createNodeClaims(context, plan.launches);
      for (const { pod, target } of plan.placements) reportNomination(context, pod, target);
      await inParallel(plan.buffers ?? [], CREATES_AT_ONCE, (report) =>
        patchStatus(context, report.buffer, ...bufferStatus(report)),
      ).catch((error: unknown) => reportFailure(context, 'provisioner', error));
    } finally {
      reportPlan(context, plan, 'NodeStarting');
    }
  });

/** Makes the same plans as the provisioner, and only says what it would launch. */
export const observeProvisioning: Controller = (context) =>
  planInBatches(context, (plan) => {
    const { state, events, logger } = context;
    reportPlan(context, plan, 'WouldLaunch');
    for (const launch of plan.launches) {
      const message = `Banister would launch ${describeLaunch(launch)}. ${launch.reason}`;
      logger.info({ nodePool: launch.nodePool, plan: describeLaunch(launch) }, 'would launch');
      const subjects = [state.nodePools.get(launch.nodePool), ...launch.pods.map((pod) => state.podAt(pod))];
      for (const subject of subjects) if (subject) events.normal(subject, 'WouldLaunch', message);
    }
  });

async function planInBatches(
  context: Context,
  act: (plan: ProvisionPlan) => Promise<void> | void,
): Promise<void> {
  const { state, signal, exclusively } = context;
  let isHoldingBack = false;
  const planAndAct = async (): Promise<void> => {
    const plan = await makePlan(context);
    isHoldingBack = worthTrying(context, plan.launches).length < plan.launches.length;
    await act(plan);
  };
  const batcher = new Batcher(context, () => exclusively(planAndAct));
  // The launch that ends a shortage frees those that waited for it.
  onChange(context, state.nodeClaims, (current, previous) => {
    if (isHoldingBack && current?.status?.providerID && !previous?.status?.providerID) batcher.trigger();
  });
  const whenGoing = (current: KubeObject | undefined, previous: KubeObject | undefined): void => {
    if (previous && !isDeleting(previous) && (!current || isDeleting(current))) batcher.trigger();
  };
  onChange(context, state.pods, (pod, previous) => {
    if (pod && isUnschedulable(pod) && !(previous && isUnschedulable(previous))) batcher.trigger();
  });
  onChange(context, state.nodes, whenGoing);
  onChange(context, state.nodeClaims, whenGoing);
  for (const classes of state.nodeClasses.values()) onChange(context, classes, () => batcher.trigger());
  onSpecChange(context, state.nodePools, () => batcher.trigger());
  onSpecChange(context, state.nodeOverlays, () => batcher.trigger());
  onSpecChange(context, state.capacityBuffers, () => batcher.trigger());
  batcher.trigger();
  await batcher.queue.run(signal);
  // A replica that no longer leads must not keep showing its last plan.
  await act(EMPTY_PLAN);
}

async function makePlan({ state, reader, metrics, signal }: Context): Promise<ProvisionPlan> {
  const hasWork = state.podsOn('').some(isUnschedulable) || state.nodeClaims.list().some(isDeleting);
  if (!hasWork && state.capacityBuffers.list().length === 0) return EMPTY_PLAN;
  await state.catchUpOnNodeClaims(reader);
  const stopTimer = metrics.scheduling.startTimer({ controller: 'provisioner' });
  const plan = await runWork(provisionWork(state.snapshot()), signal);
  stopTimer();
  return plan;
}

/** A failure holds no launch up: the next plan learns the same from the nodes. */
export async function storeLessons(context: Context, { lessons = [] }: ProvisionPlan): Promise<void> {
  await inParallel(lessons, CREATES_AT_ONCE, ({ object, annotations }) =>
    patchUnlocked(context, object, { metadata: { annotations } }),
  ).catch((error: unknown) => reportFailure(context, 'provisioner', error));
}

/** The pods' events wait until every NodeClaim is made, so that they do not slow the launches. */
export async function createNodeClaims(
  context: Context,
  launches: readonly PlannedNodeClaim[],
): Promise<void> {
  const { state, events } = context;
  const created = new Map<string, readonly string[]>();
  await inParallel(worthTrying(context, launches), CREATES_AT_ONCE, async (launch) => {
    try {
      created.set(nameOf(await createNodeClaim(context, launch, 'provisioned')), launch.pods);
    } catch (error) {
      const pool = state.nodePools.get(launch.nodePool);
      if (pool) events.warning(pool, 'FailedCreate', `cannot create a NodeClaim: ${messageOf(error)}`);
      throw error;
    }
  }).finally(() => {
    for (const [name, pods] of created) for (const pod of pods) reportNomination(context, pod, name);
  });
}

function reportNomination({ state, events }: Context, podKey: string, target: string): void {
  const pod = state.podAt(podKey);
  const kind = state.nodeClaims.get(target) ? 'nodeclaim' : 'node';
  if (pod) events.normal(pod, 'Nominated', `Pod should schedule on: ${kind}/${target}`);
}

/** `launchReason` is the label under which the pods of the plan's launches count as pending. */
function reportPlan({ state, events, metrics }: Context, plan: ProvisionPlan, launchReason: string): void {
  const warn = (podKey: string, reason: string, message: string): void => {
    const pod = state.podAt(podKey);
    if (pod) events.warning(pod, reason, message);
  };
  const countPending = (podKey: string, reason: string): void => {
    const pod = state.podAt(podKey);
    if (pod && !pod.spec.nodeName) metrics.pendingPods.inc({ reason });
  };
  state.unplaceable = new Set(plan.unschedulable.map(({ pod }) => pod));
  for (const { pod, code, reason } of plan.unschedulable) warn(pod, 'FailedScheduling', `${code}: ${reason}`);
  for (const { pod, code, reason } of [...plan.notes, ...(plan.warnings ?? [])]) warn(pod, code, reason);
  for (const gauge of [metrics.pendingPods, metrics.plannedNodes, metrics.plannedSpend]) gauge.reset();
  for (const { pod, code } of plan.unschedulable) countPending(pod, code);
  for (const { pod } of plan.placements) countPending(pod, 'NodeStarting');
  for (const { nodePool, pricePerHour, pods } of plan.launches) {
    metrics.plannedNodes.inc({ nodepool: nodePool });
    metrics.plannedSpend.inc({ nodepool: nodePool }, pricePerHour);
    for (const pod of pods) countPending(pod, launchReason);
  }
}
