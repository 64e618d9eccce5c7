// Backs off a pool whose nodes keep failing to join, so that a bad image is not launched again and again.
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { createdAt } from '../../../policies/model/objects.js';
import { poolNameOf } from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import {
  JOIN_FAILURES,
  joinFailuresOf,
  nextFailures,
  recipeOf,
  whyPaused,
} from '../../operator/state/join-failures.js';
import { annotate } from '../../operator/writes.js';

export async function recordJoinFailure(context: Context, claim: NodeClaim): Promise<void> {
  const { state, timings, events } = context;
  const pool = state.nodePools.get(poolNameOf(claim));
  if (!pool) return;
  const nodeClass = state.classOf(pool);
  const before = joinFailuresOf(pool, nodeClass);
  // Claims that were launched together fail together, and count once.
  if (before && createdAt(claim) < Date.parse(before.lastAt)) return;
  const failures = nextFailures(before, recipeOf(pool, nodeClass), context.now(), timings);
  await annotate(context, pool, { [JOIN_FAILURES]: JSON.stringify(failures) });
  const pause = whyPaused(failures, context.now());
  if (pause) events.warning(pool, 'BackingOff', pause);
}

/** One node that joins clears the record. */
export async function recordJoin(context: Context, claim: NodeClaim): Promise<void> {
  const pool = context.state.nodePools.get(poolNameOf(claim));
  if (pool) await annotate(context, pool, { [JOIN_FAILURES]: null });
}
