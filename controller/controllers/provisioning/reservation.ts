// kube-scheduler would fill the first new node with any waiting pods, and the rest would no longer fit the
// later nodes. So a new node is cordoned while it starts, which lets only DaemonSets in. Then it gets a taint
// that only the pods nominated for it are made to tolerate. The Node holds each step and its deadline.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod, PodSpec, Taint } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { nameOf } from '../../../policies/model/objects.js';
import { extendedResourcesOf, isDaemonPod } from '../../../policies/model/pods.js';
import { daemonPodTolerates } from '../../../policies/model/pool-daemons.js';
import { nodeAlternatives } from '../../../policies/model/requirements.js';
import { amountOf, parseResources } from '../../../policies/model/resources.js';
import {
  blockingTaint,
  isReservedTaint,
  isTolerated,
  RESERVED_TAINT,
  withoutReservation,
} from '../../../policies/model/taints.js';
import type { Context } from '../../operator/context.js';
import { inParallel, reportFailure } from '../../operator/running.js';
import { patch, patchUnlocked } from '../../operator/writes.js';
import { isUnschedulable } from '../../plan/state/waiting.js';

export const RESERVATION_POLL_MS = 500;
const PATCHES_AT_ONCE = 16;

/** Whether other pods than its own wait, and could take the room of its pods or of its DaemonSets. */
export function isContested(context: Context, nodeClaim: NodeClaim): boolean {
  const own = new Set(waitingFor(context, nodeClaim));
  return context.state.podsOn('').some((pod) => !own.has(pod) && isUnschedulable(pod));
}

function waitingFor({ state }: Context, nodeClaim: NodeClaim): Pod[] {
  const nominated = state.nominations.podsFor(nameOf(nodeClaim)).flatMap((key) => state.podAt(key) ?? []);
  return nominated.filter(isUnschedulable);
}

/** Takes a reservation's next step when that is due. With `hasStarted`, nothing else holds the node up. */
export async function advanceReservation(
  context: Context,
  nodeClaim: NodeClaim,
  node: Node,
  hasStarted: boolean,
): Promise<Node> {
  const { state, timings, now } = context;
  const deadline = node.metadata.annotations?.[ANNOTATION.reservedUntil];
  if (deadline === undefined) return node;
  const left = Date.parse(deadline) - now();
  const taints = withoutReservation(node);
  const reserved = node.spec?.taints?.find(isReservedTaint);
  const ready = waitingFor(context, nodeClaim).filter((pod) => canStart(pod, node, taints));
  const isUsable = hasStarted || ready.length > 0;
  const awaitsDaemons = isUsable && lacksDaemons(context, node, taints);
  // A busy kube-scheduler may not have come to them yet, and the taint must not shut them out.
  if (awaitsDaemons)
    ready.push(...state.podsOn('').filter((pod) => isDaemonPod(pod) && selects(pod.spec, node)));
  const change = (lastsMs: number | undefined, spec?: object): Promise<Node> => {
    const until = lastsMs === undefined ? null : new Date(now() + lastsMs).toISOString();
    return patch(context, node, { metadata: { annotations: { [ANNOTATION.reservedUntil]: until } }, spec });
  };
  if (reserved) {
    const holds = left > 0 && ready.length > 0 && (await admit(context, ready, reserved));
    return holds ? node : change(undefined, { taints });
  }
  const isHeld = node.spec?.unschedulable;
  if (isHeld && left > 0 && (!isUsable || awaitsDaemons))
    return isUsable && left > timings.daemonWait ? change(timings.daemonWait) : node;
  if (!isHeld || ready.length === 0 || !isContested(context, nodeClaim))
    return change(undefined, { unschedulable: null, taints });
  const taint = { ...RESERVED_TAINT, value: nodeClaim.metadata.uid };
  return change(timings.reservation, { unschedulable: null, taints: [...taints, taint] });
}

/** Whether the node has come far enough for the pod. It may be the pod that clears a startup taint. */
function canStart({ spec }: Pod, node: Node, taints: readonly Taint[]): boolean {
  const allocatable = parseResources(node.status?.allocatable);
  const isOffered = (name: string): boolean => amountOf(allocatable, name) > 0;
  return !blockingTaint(taints, spec.tolerations) && extendedResourcesOf(spec).every(isOffered);
}

function selects(spec: PodSpec, node: Node): boolean {
  return nodeAlternatives(spec).some((term) => !term.unmetBy(node.metadata.labels, nameOf(node)));
}

function lacksDaemons({ state }: Context, node: Node, taints: readonly Taint[]): boolean {
  const belongs = (spec: PodSpec): boolean => selects(spec, node) && daemonPodTolerates(spec, taints);
  const expected = state.daemonSets.list().filter(({ spec }) => belongs(spec.template.spec));
  return state.podsOn(nameOf(node)).filter(isDaemonPod).length < expected.length;
}

/** Gives the pods a toleration of the taint. It is false if one is refused, as by a webhook. */
async function admit(context: Context, pods: readonly Pod[], taint: Taint): Promise<boolean> {
  const outside = pods.filter(({ spec }) => !isTolerated(taint, spec.tolerations));
  try {
    await inParallel(outside, PATCHES_AT_ONCE, (pod) =>
      patchUnlocked(context, pod, { spec: { tolerations: [...(pod.spec.tolerations ?? []), taint] } }),
    );
    return true;
  } catch (error) {
    reportFailure(context, 'steering', error);
    return false;
  }
}
