// Tells users what a plan decided, in events, logs and metrics.
import { describeLaunch } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import type { PlannedNodeClaim, PodReport, ProvisionPlan } from '../../plan/provision-plan.js';

export function reportPlan(context: Context, plan: ProvisionPlan): void {
  const { metrics, state } = context;
  state.unplaceable = new Set(plan.unschedulable.map(({ pod }) => pod));
  for (const report of plan.unschedulable) tell(context, report, 'FailedScheduling');
  for (const report of plan.notes) tell(context, report, report.code);
  countPending(context, plan);
  metrics.plannedNodes.reset();
  metrics.plannedSpend.reset();
  for (const launch of plan.launches) {
    metrics.plannedNodes.inc({ nodepool: launch.nodePool });
    metrics.plannedSpend.inc({ nodepool: launch.nodePool }, launch.pricePerHour);
    if (context.mode === 'observe') reportWouldLaunch(context, launch);
  }
}

export function reportNomination({ state, events }: Context, podKey: string, target: string): void {
  const pod = state.podAt(podKey);
  const kind = state.nodeClaims.get(target) ? 'nodeclaim' : 'node';
  if (pod) events.normal(pod, 'Nominated', `Pod should schedule on: ${kind}/${target}`);
}

function tell({ state, events }: Context, report: PodReport, eventReason: string): void {
  const pod = state.podAt(report.pod);
  if (pod) events.warning(pod, eventReason, report.reason);
}

function countPending({ metrics, state, mode }: Context, plan: ProvisionPlan): void {
  const count = (podKey: string, reason: string): void => {
    const pod = state.podAt(podKey);
    if (pod && !pod.spec.nodeName) metrics.pendingPods.inc({ reason });
  };
  metrics.pendingPods.reset();
  for (const { pod, code } of plan.unschedulable) count(pod, code);
  for (const { pod } of plan.placements) count(pod, 'NodeStarting');
  for (const pod of plan.launches.flatMap(({ pods }) => pods)) {
    count(pod, mode === 'observe' ? 'WouldLaunch' : 'NodeStarting');
  }
}

function reportWouldLaunch({ state, events, logger }: Context, launch: PlannedNodeClaim): void {
  const message = `Banister would launch ${describeLaunch(launch)}. ${launch.reason}`;
  logger.info({ nodePool: launch.nodePool, plan: describeLaunch(launch) }, 'would launch');
  const subjects = [state.nodePools.get(launch.nodePool), ...launch.pods.map((pod) => state.podAt(pod))];
  for (const subject of subjects) if (subject) events.normal(subject, 'WouldLaunch', message);
}
