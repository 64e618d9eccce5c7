// Keeps each static pool at its `spec.replicas`.
import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import { isDisrupted } from '../../../policies/model/taints.js';
import { providerOfPool } from '../../../policies/providers/index.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim, poolNameOf } from '../../operator/node-claims.js';
import { follow, queueFor, runWork } from '../../operator/running.js';
import { pinnedUntil } from '../../plan/disruption/pod-protection.js';
import { readCluster } from '../../plan/read-cluster.js';
import { needsNewHome } from '../../plan/state/waiting.js';
import { staticLaunches } from '../../plan/static-pools.js';
import { createNodeClaims } from './provisioner.js';

/** For each pool. New claims start the next round, so a huge `replicas` cannot keep pending pods waiting. */
const LAUNCHES_IN_A_ROUND = 200;

export function staticPools(context: Context): Promise<void> {
  const { state, timings } = context;
  const reconcile = async (): Promise<number> => {
    await context.exclusively(() => scale(context));
    return timings.replan;
  };
  const queue = queueFor(context, { name: 'static-pools', reconcile });
  const lookSoon = (pool: NodePool | undefined): void => {
    if (pool && isStaticPool(pool)) queue.addAfter('all', timings.batchIdle);
  };
  follow(context, state.nodePools, lookSoon);
  follow(context, state.nodeClaims, (claim) => lookSoon(state.nodePools.get(poolNameOf(claim))));
  return queue.run(context.signal);
}

async function scale(context: Context): Promise<void> {
  const { state, reader, signal } = context;
  const pools = state.nodePools
    .list()
    .filter((pool) => isStaticPool(pool) && providerOfPool(pool) && !isDeleting(pool));
  if (pools.length === 0) return;
  await state.catchUpOnNodeClaims(reader);
  state.assertFresh();
  for (const claim of pools.flatMap((pool) => surplusOf(context, pool)))
    await deleteNodeClaim(context, claim, 'deprovisioned');
  if (pools.every((pool) => liveClaims(context, pool).length >= (pool.spec.replicas ?? 0))) return;
  const cluster = await runWork(readCluster(state.snapshot()), signal);
  await createNodeClaims(context, staticLaunches(cluster, LAUNCHES_IN_A_ROUND));
}

function liveClaims({ state }: Context, pool: NodePool): NodeClaim[] {
  return state.nodeClaimsOfPool(nameOf(pool)).filter((claim) => !isDeleting(claim));
}

/** While a node is being replaced, the pool is one over on purpose. */
function surplusOf(context: Context, pool: NodePool): NodeClaim[] {
  const claims = liveClaims(context, pool);
  const surplus = claims.length - (pool.spec.replicas ?? 0);
  if (surplus <= 0 || claims.some((claim) => isInMove(context, claim))) return [];
  const costs = new Map(claims.map((claim) => [claim, costOfLosing(context, claim)]));
  return claims.sort((a, b) => (costs.get(a) ?? 0) - (costs.get(b) ?? 0)).slice(0, surplus);
}

function isInMove({ state }: Context, claim: NodeClaim): boolean {
  const isAnnounced = isDisrupted(state.nodeOf(claim)?.spec?.taints);
  return isAnnounced || claim.metadata.annotations?.[ANNOTATION.replaces] !== undefined;
}

/** First go claims that are not up yet, then nodes by their number of pods, and last those that are protected. */
function costOfLosing({ state, now }: Context, claim: NodeClaim): number {
  const node = state.nodeOf(claim);
  if (!node || !hasCondition(claim, 'Initialized')) return -1;
  const pods = state.podsOn(nameOf(node)).filter(needsNewHome);
  const isProtected =
    node.metadata.annotations?.[ANNOTATION.doNotDisrupt] === 'true' ||
    pods.some((pod) => pinnedUntil(pod) > now());
  return pods.length + (isProtected ? Number.MAX_SAFE_INTEGER / 2 : 0);
}
