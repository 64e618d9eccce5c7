// A pool that breaks a rule gets an event and keeps scaling, so that a new policy never starves a cluster.
import { formatFinding } from '../../../policies/engine/messages.js';
import { nameOf } from '../../../policies/model/objects.js';
import { providerOfPool } from '../../../policies/providers/index.js';
import type { Context } from '../../operator/context.js';
import { onChange, queueFor } from '../../operator/running.js';

export function poolFindings(context: Context): Promise<void> {
  const { state, events, timings } = context;
  const reconcile = (name: string): Promise<number | undefined> => {
    const pool = state.nodePools.get(name);
    if (!pool || !providerOfPool(pool)) return Promise.resolve(undefined);
    for (const finding of state.policy.guardrails(context.now()).poolFindings(pool)) {
      events.warning(pool, 'PolicyViolation', `policy "${finding.policy}": ${formatFinding(finding)}`);
    }
    return Promise.resolve(timings.refresh);
  };
  const queue = queueFor(context, { name: 'pool-findings', reconcile });
  const judgeAll = (): void => state.nodePools.list().forEach((pool) => queue.add(nameOf(pool)));
  judgeAll();
  onChange(context, state.policy.policies, judgeAll);
  onChange(context, state.nodePools, (pool, previous) => {
    if (pool && pool.metadata.generation !== previous?.metadata.generation) queue.add(nameOf(pool));
  });
  return queue.run(context.signal);
}
