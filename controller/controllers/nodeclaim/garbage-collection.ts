// Collects instances that have no NodeClaim, and NodeClaims that have lost their node.
import { RESOURCES } from '../../../kube/index.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Condition, Node } from '../../../policies/model/kubernetes.js';
import { conditionOf, hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim } from '../../operator/node-claims.js';
import { inParallel, repeat } from '../../operator/running.js';
import { patchStatus } from '../../operator/writes.js';
import type { Instance } from '../../providers/cloud.js';
import { isKept, keepNode, readCrds } from '../termination/lost-crds.js';
import { collectEnded } from './early-end.js';

const AT_ONCE = 8;

export async function garbageCollection(context: Context): Promise<void> {
  const collect = (): Promise<void> => collectEnded(context, context.state.nodeClaims.list());
  await Promise.all([
    collectOrphans(context),
    repeat(context, 'joining', context.timings.instancePoll, collect),
  ]);
}

function collectOrphans(context: Context): Promise<void> {
  return repeat(context, 'orphans', context.timings.orphanPoll, async () => {
    context.state.assertFresh();
    // A listing that fails, or is not whole, throws: nothing is collected then.
    const instances = await context.cloud.list();
    const listed = new Set(instances.map(({ providerId }) => providerId));
    // A NodeClaim that cannot be settled must not keep a leaked instance running.
    await collectNodeClaims(context, listed).finally(() => collectInstances(context, instances));
  });
}

async function collectInstances(context: Context, instances: Instance[]): Promise<void> {
  const { state, reader, writer, cloud, timings, metrics, logger } = context;
  const settled = instances.filter(
    ({ state, launchedAt }) => state !== 'shutting-down' && context.now() - launchedAt > timings.orphanAge,
  );
  const suspects = unclaimed(settled, state.nodeClaims.list()).filter(
    ({ providerId }) => !state.nodesWithId(providerId).some(isKept),
  );
  if (suspects.length === 0) return;
  // Only the API server's word condemns an instance. It is asked after the cloud, so it knows of every launch.
  const confirmed = unclaimed(suspects, await reader.list<NodeClaim>(RESOURCES.nodeClaims));
  await inParallel(confirmed, AT_ONCE, async ({ providerId, launchedAt }) => {
    // Its NodeClaim may have gone with an earlier CRD, while no controller ran.
    const node = state.nodesWithId(providerId).find((it) => state.isManagedNode(it));
    const { lost, madeAt } = node ? await readCrds(context) : {};
    if (node && (isKept(node) || launchedAt < (madeAt?.nodeClaims ?? Infinity)))
      return keepNode(context, node, lost ?? 'NodeClaim');
    await cloud.terminate(providerId);
    metrics.orphansCollected.inc();
    logger.warn({ providerId }, 'terminated an instance that had no NodeClaim');
    for (const node of state.nodesWithId(providerId)) await writer.delete(node);
  });
}

/** A NodeClaim that has not recorded its launch yet owns any instance that bears its name, alone or among others. */
export function unclaimed(instances: readonly Instance[], nodeClaims: readonly NodeClaim[]): Instance[] {
  const providerIds = new Set(nodeClaims.map(({ status }) => status?.providerID));
  const launching = new Set(nodeClaims.filter(({ status }) => !status?.providerID).map(nameOf));
  return instances.filter(
    ({ providerId, nodeClaim = '', sharedBy = [] }) =>
      !providerIds.has(providerId) && ![nodeClaim, ...sharedBy].some((name) => launching.has(name)),
  );
}

async function collectNodeClaims(context: Context, listed: ReadonlySet<string>): Promise<void> {
  const registered = context.state.nodeClaims
    .list()
    .filter(
      (nodeClaim) =>
        context.state.isManaged(nodeClaim) && hasCondition(nodeClaim, 'Registered') && !isDeleting(nodeClaim),
    );
  await inParallel(registered, AT_ONCE, async (nodeClaim) => {
    const loss = await whatIsLost(context, nodeClaim, listed);
    if (!loss) return;
    context.events.warning(nodeClaim, 'GarbageCollected', loss);
    await deleteNodeClaim(context, nodeClaim, 'garbage_collected');
  });
}

async function whatIsLost(
  context: Context,
  nodeClaim: NodeClaim,
  listed: ReadonlySet<string>,
): Promise<string | undefined> {
  const providerId = nodeClaim.status?.providerID ?? '';
  const node = context.state.nodeOf(nodeClaim);
  const isAlive =
    (node && hasCondition(node, 'Ready')) || listed.has(providerId) || (await context.cloud.get(providerId));
  if (!isAlive) return 'its instance is gone';
  return (await timeWithoutNode(context, nodeClaim, node)) > context.timings.registrationTimeout
    ? 'its Node is gone'
    : undefined;
}

/** Its kubelet may still run pods, and register again. The NodeClaim's Ready condition keeps the time. */
async function timeWithoutNode(
  context: Context,
  nodeClaim: NodeClaim,
  node: Node | undefined,
): Promise<number> {
  const setReady = (change: Partial<Condition>): Promise<NodeClaim> =>
    patchStatus(context, nodeClaim, {}, [{ type: 'Ready', ...change }]);
  if (node) {
    if (hasCondition(nodeClaim, 'Initialized') && !hasCondition(nodeClaim, 'Ready'))
      await setReady({ status: 'True' });
    return 0;
  }
  const marked = await setReady({ status: 'False', reason: 'NodeNotFound', message: 'its Node is gone' });
  return context.now() - Date.parse(conditionOf(marked, 'Ready')?.lastTransitionTime ?? '');
}
