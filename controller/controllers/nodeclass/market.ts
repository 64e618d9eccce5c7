import { marketToConfigMap } from '../../../policies/model/catalog/market-config-map.js';
import { isLiveMarket } from '../../../policies/providers/index.js';
import type { Context } from '../../operator/context.js';
import { repeat } from '../../operator/running.js';

/** Hands the live market to the rules, here and in the webhook. They have the embedded one already. */
export function market(context: Context): Promise<void> {
  const { cloud, writer, state, namespace, timings } = context;
  return repeat(context, 'market', timings.refresh, async () => {
    const current = (state.market = await cloud.market());
    if (!isLiveMarket(current) || current === state.policy.facts.market) return;
    await writer.applyConfigMap(marketToConfigMap(current, namespace));
    state.policy.facts.market = current;
  });
}
