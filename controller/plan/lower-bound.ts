import type { Pod } from '../../policies/model/kubernetes.js';
import { pricesFor, worthOfSize } from './binpacking/prices.js';
import { groupBy, sum, unique } from './collections.js';
import { demandOf } from './scheduling/demand.js';
import type { Cluster } from './state/cluster.js';

/**
 * Dollars an hour that no set of new nodes for these pods can undercut: the cost of covering their total
 * requests with fractions of the nodes that any of them may use, each less its DaemonSets.
 */
export function lowerBound(cluster: Cluster, pods: readonly Pod[]): number {
  const { supply } = cluster;
  const classes = [...groupBy(pods, (pod) => cluster.groupOf(pod))];
  const sets = classes.flatMap(([podClass]) => {
    const { hard } = demandOf(cluster, podClass, []);
    const pools = supply.dynamicPools.filter(({ taints }) => hard.tolerates(taints));
    return hard.alternatives().map((requirements) => supply.scopeOf(requirements, pools).shapes);
  });
  const shapes = unique(unique(sets).flatMap(({ list }) => list));
  const demand = classes.map(([{ size }, members]) => ({ size, count: members.length }));
  const extras = unique(demand.flatMap(({ size }) => size.extras.map(([name]) => name)));
  const prices = pricesFor(demand, extras, shapes, { costOf: ({ price }) => price });
  return sum(demand, ({ size, count }) => worthOfSize(size, prices) * count);
}
