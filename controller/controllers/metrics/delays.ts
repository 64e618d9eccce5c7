// Reports what NodeClaims and NodePools are waiting for, as events and as a gauge.
import { SECOND } from '../../../policies/model/duration.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { nameOf } from '../../../policies/model/objects.js';
import { groupBy } from '../../../policies/model/collections.js';
import type { Context, Controller } from '../../operator/context.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { repeat } from '../../operator/running.js';
import { type Delay, delaysOf, withSince } from '../../plan/state/delays.js';

/** The oldest come last. */
function delaysIn({ state }: Context): (Delay & { object: KubeObject })[] {
  return [...state.nodePools.list(), ...state.nodeClaims.list()]
    .filter(state.isManaged)
    .flatMap((object) => delaysOf(object).map((delay) => ({ ...delay, object })))
    .filter(({ since }) => !Number.isNaN(since))
    .sort((a, b) => b.since - a.since);
}

export function measureDelays(context: Context): void {
  for (const { object, reason, since } of delaysIn(context)) {
    const nodepool = object.kind === 'NodePool' ? nameOf(object) : poolNameOf(object);
    context.metrics.cluster.delay.set({ nodepool, reason }, Math.max(0, context.now() - since) / SECOND);
  }
}

/** Every node takes a while to start and to drain, so a delay is no warning at first. */
export const delayEvents: Controller = (context) =>
  repeat(context, 'delays', context.timings.replan, () => {
    const { state, events, timings, now } = context;
    const nominated = groupBy(state.nominations.current(), ([, target]) => target);
    for (const { object, reason, message, since } of delaysIn(context)) {
      if (now() - since < timings.delayEvent) continue;
      const type = now() - since < timings.delayWarning ? 'normal' : 'warning';
      const node = state.nodes.get(state.nodeClaims.get(nameOf(object))?.status?.nodeName ?? '');
      const pods = nominated.get(nameOf(object))?.map(([pod]) => state.podAt(pod)) ?? [];
      const text = withSince(`${object.kind} ${nameOf(object)}: ${message}`, since);
      for (const subject of [object, node, ...pods]) if (subject) events[type](subject, reason, text);
    }
    return Promise.resolve();
  });
