// The writes that take a node out of service. Termination, disruption and interruption all use these.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { nameOf } from '../../../policies/model/objects.js';
import { DISRUPTED_TAINT, isSameTaint } from '../../../policies/model/taints.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim } from '../../operator/node-claims.js';
import { patch, patchUnlocked } from '../../operator/writes.js';
import { evictionBlocker } from '../../plan/state/eviction.js';
import { describeHold, evictionPaceOf, pdbsOf } from './eviction-pace.js';

export const WRITES_AT_ONCE = 8;
export const NO_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';

export async function setDisruptedTaint(
  context: Context,
  node: Node,
  isWanted: boolean,
  labels?: Record<string, string | null>,
): Promise<void> {
  const others = node.spec?.taints?.filter((taint) => !isSameTaint(taint, DISRUPTED_TAINT)) ?? [];
  const taints = isWanted ? [...others, DISRUPTED_TAINT] : others;
  await patch(context, node, { metadata: { labels }, spec: { taints } });
}

/** Deletes a NodeClaim, which carries the reason for as long as it drains. `label` is the reason in metrics. */
export async function disruptNodeClaim(
  context: Context,
  nodeClaim: NodeClaim,
  reason: string,
  { annotations = {}, label = reason.toLowerCase() } = {},
): Promise<void> {
  const metadata = { annotations: { [ANNOTATION.disruptionReason]: reason, ...annotations } };
  await patchUnlocked(context, nodeClaim, { metadata });
  await deleteNodeClaim(context, nodeClaim, label);
}

/** The one way to evict a pod. `why` goes into the pod's event. Returns why the pod stays, if it does. */
export async function evictPod(
  context: Context,
  pod: Pod,
  why: string,
  isEmergency = false,
): Promise<string | undefined> {
  const blocker = evictionBlocker(pod, [], context.now());
  if (blocker) return blocker.message;
  const result = await evictionPaceOf(context).evict(pod, isEmergency);
  if (typeof result === 'object') return result.doubt;
  if (result === 'evicted') context.events.normal(pod, 'Evicted', why);
  return result === 'blocked' ? describeHold(pod, pdbsOf(context, pod)) : undefined;
}

/** The PDBs that select the pod, with commas between. */
export function pdbNamesOf(context: Context, pod: Pod): string {
  return pdbsOf(context, pod).map(nameOf).join(', ');
}
