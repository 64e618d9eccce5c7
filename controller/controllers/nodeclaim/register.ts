import { formatDuration } from '../../../policies/model/duration.js';
import type { NodeClaim, NodeClass } from '../../../policies/model/karpenter.js';
import type { Node, Taint } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { conditionOf, hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { isSameTaint, UNREGISTERED_TAINT } from '../../../policies/model/taints.js';
import { providerOf } from '../../../policies/providers/index.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim, poolNameOf, TERMINATION_FINALIZER } from '../../operator/node-claims.js';
import { patch, patchStatus } from '../../operator/writes.js';
import { recordJoin, recordJoinFailure } from '../nodepool/registration-health.js';
import { publishNominations } from '../provisioning/nominated-node-name.js';
import type { Step } from './loop.js';

/** Gives a node that has joined what its claim promises, and opens it to pods. */
export const register: Step = async (context, claim) => {
  const { state, metrics } = context;
  const node = state.nodeOf(claim);
  if (!node) return waitForNode(context, claim);
  // Only once: a startup taint put back after it was cleared would block the node for good.
  if (!isRegistered(node)) {
    await publishNominations(context, claim);
    await takeOver(context, claim, state.nodeOf(claim) ?? node);
  }
  await recordJoin(context, claim);
  const registered = await patchStatus(context, claim, { nodeName: nameOf(node) }, [
    { type: 'Registered', status: 'True' },
  ]);
  metrics.nodesCreated.inc({ nodepool: poolNameOf(claim), zone: claim.metadata.labels?.[LABEL.zone] ?? '' });
  return registered;
};

/** A kubelet whose Node object was removed by force registers it anew, with the taint. */
export async function welcomeBack(context: Context, claim: NodeClaim): Promise<void> {
  const node = hasCondition(claim, 'Registered') ? context.state.nodeOf(claim) : undefined;
  const isBack = node?.spec?.taints?.some((taint) => isSameTaint(taint, UNREGISTERED_TAINT));
  if (node && isBack && !isDeleting(node)) await takeOver(context, claim, node);
}

async function waitForNode(context: Context, claim: NodeClaim): Promise<number | undefined> {
  const { timings, events, state } = context;
  const launchedAt = conditionOf(claim, 'Launched')?.lastTransitionTime ?? claim.metadata.creationTimestamp;
  const left = Date.parse(launchedAt ?? '') + timings.registrationTimeout - context.now();
  if (left > 0) return left;
  state.assertFresh();
  const waited = formatDuration(timings.registrationTimeout);
  const advice = "Check the node's image, user data, role and route to the API server.";
  events.warning(claim, 'RegistrationTimeout', `the instance did not join in ${waited}. ${advice}`);
  await recordJoinFailure(context, claim);
  await deleteNodeClaim(context, claim, 'registration_timeout');
  return undefined;
}

function isRegistered({ metadata }: Node): boolean {
  return (
    metadata.labels?.[LABEL.registered] === 'true' && !!metadata.finalizers?.includes(TERMINATION_FINALIZER)
  );
}

async function takeOver(context: Context, claim: NodeClaim, node: Node): Promise<void> {
  const { uid, labels, annotations = {} } = claim.metadata;
  const { ownerReferences = [], finalizers = [] } = node.metadata;
  const owner = { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', name: nameOf(claim), uid };
  const forNode = Object.entries(annotations).filter(([key]) => !key.startsWith('banister.dev/'));
  await patch(context, node, {
    metadata: {
      labels: {
        ...labels,
        [LABEL.registered]: 'true',
        ...(hasCondition(claim, 'Initialized') && { [LABEL.initialized]: 'true' }),
      },
      annotations: Object.fromEntries(forNode),
      finalizers: [...new Set([...finalizers, TERMINATION_FINALIZER])],
      ownerReferences: [...ownerReferences.filter((other) => other.uid !== uid), owner],
    },
    spec: { taints: taintsFor(claim, context.state.nodeClasses.get(claim.spec.nodeClassRef.name), node) },
  });
}

/** A node whose user data is the user's own joins without the NodeClaim's taints. */
export function taintsFor(claim: NodeClaim, nodeClass: NodeClass | undefined, node: Node): Taint[] {
  const present = node.spec?.taints?.filter((taint) => !isSameTaint(taint, UNREGISTERED_TAINT)) ?? [];
  const hasTaints = !nodeClass || providerOf(claim.spec.nodeClassRef)?.nodeClass.registersTaints(nodeClass);
  if (hasTaints || node.metadata.labels?.[LABEL.doNotSyncTaints] === 'true') return present;
  const { taints = [], startupTaints = [] } = claim.spec;
  // Whatever cleared the startup taints once may not do so again for a Node that has come back.
  const wanted = hasCondition(claim, 'Initialized') ? taints : [...taints, ...startupTaints];
  return [...present, ...wanted.filter((taint) => !present.some((other) => isSameTaint(taint, other)))];
}
