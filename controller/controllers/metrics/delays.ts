// Reports what NodeClaims and NodePools are waiting for, as events and as a gauge.
import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import { SECOND } from '../../../policies/model/duration.js';
import { nameOf } from '../../../policies/model/objects.js';
import { groupBy } from '../../../policies/model/collections.js';
import type { Context, Controller } from '../../operator/context.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { repeat } from '../../operator/running.js';
import { type Delay, nodeClaimDelay, nodePoolDelays, withSince } from '../../plan/state/delays.js';

/** The oldest come last. */
function delaysIn({ state }: Context): (Delay & { object: NodeClaim | NodePool; nodepool: string })[] {
  const ofPools = state.nodePools
    .list()
    .flatMap((object) =>
      nodePoolDelays(object).map((delay) => ({ ...delay, object, nodepool: nameOf(object) })),
    );
  const ofNodeClaims = state.nodeClaims.list().flatMap((object) => {
    const delay = nodeClaimDelay(object);
    return delay ? [{ ...delay, object, nodepool: poolNameOf(object) }] : [];
  });
  const known = [...ofPools, ...ofNodeClaims].filter(({ object, since }) => since && state.isManaged(object));
  return known.sort((a, b) => b.since - a.since);
}

export function measureDelays(context: Context): void {
  for (const { nodepool, reason, since } of delaysIn(context))
    context.metrics.cluster.delay.set({ nodepool, reason }, Math.max(0, context.now() - since) / SECOND);
}

/** Every node takes a while to start and to drain, so a delay is no warning at first. */
export const delayEvents: Controller = (context) =>
  repeat(context, 'delays', context.timings.replan, () => {
    const { state, events, timings, now } = context;
    const nominated = groupBy(state.nominations.current(), ([, target]) => target);
    for (const { object, reason, message, since } of delaysIn(context)) {
      if (now() - since < timings.delayEvent) continue;
      const type = now() - since < timings.delayWarning ? 'normal' : 'warning';
      const pods = nominated.get(nameOf(object))?.flatMap(([pod]) => state.podAt(pod) ?? []) ?? [];
      const text = withSince(`${object.kind} ${nameOf(object)}: ${message}`, since);
      for (const subject of [object, ...pods]) events[type](subject, reason, text);
    }
    return Promise.resolve();
  });
