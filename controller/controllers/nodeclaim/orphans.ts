// Collects instances that have no claim, and claims that have lost their node.
import { RESOURCES } from '../../../kube/index.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Condition, Node } from '../../../policies/model/kubernetes.js';
import { conditionOf, hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { deleteNodeClaim, isManagedNodeClaim } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import { inParallel, repeat } from '../../operator/running.js';
import { patchStatus } from '../../operator/writes.js';
import type { Instance } from '../../providers/cloud.js';

const AT_ONCE = 8;

export function orphans(context: Context): Promise<void> {
  return repeat(context, 'orphans', context.timings.orphanPoll, async () => {
    context.state.assertFresh();
    // A listing that fails, or is not whole, throws: nothing is collected then.
    const instances = await context.cloud.list();
    const listed = new Set(instances.map(({ providerId }) => providerId));
    // A claim that cannot be settled must not keep a leaked instance running.
    await collectClaims(context, listed).finally(() => collectInstances(context, instances));
  });
}

async function collectInstances(context: Context, instances: Instance[]): Promise<void> {
  const { state, reader, writer, cloud, timings, metrics, logger } = context;
  const settled = instances.filter(
    ({ state, launchedAt }) => state !== 'shutting-down' && context.now() - launchedAt > timings.orphanAge,
  );
  const suspects = unclaimed(settled, state.nodeClaims.list());
  if (suspects.length === 0) return;
  // Only the API server's word condemns an instance. It is asked after the cloud, so it knows of every launch.
  const confirmed = unclaimed(suspects, await reader.list<NodeClaim>(RESOURCES.nodeClaims));
  await inParallel(confirmed, AT_ONCE, async ({ providerId }) => {
    await cloud.terminate(providerId);
    metrics.orphansCollected.inc();
    logger.warn({ providerId }, 'terminated an instance that had no NodeClaim');
    for (const node of state.nodesWithId(providerId)) await writer.delete(node);
  });
}

/** A claim that has not recorded its launch yet owns the instance that bears its name. */
export function unclaimed(instances: readonly Instance[], claims: readonly NodeClaim[]): Instance[] {
  const providerIds = new Set(claims.map(({ status }) => status?.providerID));
  const launching = new Set(claims.filter(({ status }) => !status?.providerID).map(nameOf));
  return instances.filter(
    ({ providerId, nodeClaim = '' }) => !providerIds.has(providerId) && !launching.has(nodeClaim),
  );
}

async function collectClaims(context: Context, listed: ReadonlySet<string>): Promise<void> {
  const registered = context.state.nodeClaims
    .list()
    .filter((claim) => isManagedNodeClaim(claim) && hasCondition(claim, 'Registered') && !isDeleting(claim));
  await inParallel(registered, AT_ONCE, async (claim) => {
    const loss = await whatIsLost(context, claim, listed);
    if (!loss) return;
    context.events.warning(claim, 'GarbageCollected', loss);
    await deleteNodeClaim(context, claim, 'garbage_collected');
  });
}

async function whatIsLost(
  context: Context,
  claim: NodeClaim,
  listed: ReadonlySet<string>,
): Promise<string | undefined> {
  const providerId = claim.status?.providerID ?? '';
  const node = context.state.nodeOf(claim) ?? (await storedNodeOf(context, claim));
  const isAlive =
    (node && hasCondition(node, 'Ready')) || listed.has(providerId) || (await context.cloud.get(providerId));
  if (!isAlive) return 'its instance is gone';
  return (await timeWithoutNode(context, claim, node)) > context.timings.registrationTimeout
    ? 'its Node is gone'
    : undefined;
}

async function storedNodeOf({ reader }: Context, { status }: NodeClaim): Promise<Node | undefined> {
  const node = status?.nodeName
    ? await reader.get<Node>(RESOURCES.nodes, { name: status.nodeName })
    : undefined;
  return node?.spec?.providerID === status?.providerID ? node : undefined;
}

/** Its kubelet may still run pods, and register again. The claim's Ready condition keeps the time. */
async function timeWithoutNode(context: Context, claim: NodeClaim, node: Node | undefined): Promise<number> {
  const setReady = (change: Partial<Condition>): Promise<NodeClaim> =>
    patchStatus(context, claim, {}, [{ type: 'Ready', ...change }]);
  if (node) {
    if (hasCondition(claim, 'Initialized') && !hasCondition(claim, 'Ready'))
      await setReady({ status: 'True' });
    return 0;
  }
  const marked = await setReady({ status: 'False', reason: 'NodeNotFound', message: 'its Node is gone' });
  return context.now() - Date.parse(conditionOf(marked, 'Ready')?.lastTransitionTime ?? '');
}
