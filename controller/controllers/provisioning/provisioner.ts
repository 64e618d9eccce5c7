// Turns waiting pods into NodeClaims: gather, plan, create.
import { messageOf } from '../../../kube/index.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { createNodeClaim } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import { inParallel, onChange, reportFailure, runWork } from '../../operator/running.js';
import type { PlannedNodeClaim, ProvisionPlan } from '../../plan/provision-plan.js';
import { provisionWork } from '../../plan/provision.js';
import { isUnschedulable } from '../../plan/state/waiting.js';
import { BatchWindow } from './batch-window.js';
import { reportNomination, reportPlan } from './report.js';

const CREATES_AT_ONCE = 16;
const EMPTY_PLAN: ProvisionPlan = { launches: [], placements: [], unschedulable: [], notes: [] };

export async function provisioner(context: Context): Promise<void> {
  const { signal } = context;
  const window = new BatchWindow(context.timings);
  triggerOnChanges(context, window);
  window.trigger();
  for (await window.closed(signal); !signal.aborted; await window.closed(signal)) {
    await context
      .exclusively(() => provisionOnce(context))
      .catch((error: unknown) => reportFailure(context, 'provisioner', error));
  }
  reportPlan(context, EMPTY_PLAN);
}

function triggerOnChanges(context: Context, window: BatchWindow): void {
  const { pods, nodes, nodeClaims, nodePools, nodeClasses } = context.state;
  const whenGoing = (current: KubeObject | undefined, previous: KubeObject | undefined): void => {
    if (previous && !isDeleting(previous) && (!current || isDeleting(current))) window.trigger();
  };
  onChange(context, pods, (pod, previous) => {
    if (pod && isUnschedulable(pod) && !(previous && isUnschedulable(previous))) window.trigger();
  });
  onChange(context, nodes, whenGoing);
  onChange(context, nodeClaims, whenGoing);
  onChange(context, nodeClasses, () => window.trigger());
  onChange(context, nodePools, (pool, previous) => {
    if (pool?.metadata.generation !== previous?.metadata.generation) window.trigger();
  });
}

async function provisionOnce(context: Context): Promise<void> {
  const { state, reader, metrics, signal } = context;
  const hasWork = state.podsOn('').some(isUnschedulable) || state.nodeClaims.list().some(isDeleting);
  if (!hasWork) return reportPlan(context, EMPTY_PLAN);
  await state.catchUpOnNodeClaims(reader);
  const stopTimer = metrics.scheduling.startTimer({ controller: 'provisioner' });
  const plan = await runWork(provisionWork(state.snapshot()), signal);
  stopTimer();
  try {
    if (context.mode === 'observe') return;
    for (const { pod, target } of plan.placements) state.nominations.nominate(pod, target);
    await launchAll(context, plan.launches, 'provisioned');
    for (const { pod, target } of plan.placements) reportNomination(context, pod, target);
  } finally {
    reportPlan(context, plan);
  }
}

/** Events wait until every claim is made, so that they do not slow the launches. */
export async function launchAll(
  context: Context,
  launches: readonly PlannedNodeClaim[],
  reason: string,
): Promise<void> {
  const created: [PlannedNodeClaim, string][] = [];
  try {
    await inParallel(launches, CREATES_AT_ONCE, async (launch) => {
      const claim = await createNodeClaim(context, launch, reason).catch((error: unknown) => {
        const pool = context.state.nodePools.get(launch.nodePool);
        if (pool)
          context.events.warning(pool, 'FailedCreate', `cannot create a NodeClaim: ${messageOf(error)}`);
        throw error;
      });
      created.push([launch, nameOf(claim)]);
    });
  } finally {
    for (const [{ pods }, name] of created) for (const pod of pods) reportNomination(context, pod, name);
  }
}
