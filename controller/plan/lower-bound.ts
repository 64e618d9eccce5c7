import type { Pod } from '../../policies/model/kubernetes.js';
import { shadowPrices } from './binpacking/shadow-prices.js';
import { bump, unique } from '../../policies/model/collections.js';
import { firstLevelOf } from './scheduling/preferences.js';
import type { Cluster } from './state/cluster.js';
import type { PodGroup } from './state/pod-group.js';
import { ResourceVector } from './state/resource-vector.js';
import { supplyOf } from './supply/supply.js';

/**
 * Dollars an hour that no set of new nodes for these pods can undercut: the cost of covering their total
 * requests with fractions of the nodes that any of them may use, each less its DaemonSets.
 */
export function lowerBound(cluster: Cluster, pods: readonly Pod[]): number {
  const supply = supplyOf(cluster);
  const counts = new Map<PodGroup, number>();
  for (const pod of pods) bump(counts, cluster.groupOf(pod), 1);
  const sets = [...counts.keys()].flatMap((group) => {
    const level = firstLevelOf(group, cluster).last;
    const templates = supply.dynamicTemplates.filter(({ taints }) => !level.refusedTaint(taints));
    return level.alternatives().map((requirements) => supply.scopeOf(requirements, templates).options);
  });
  const options = unique(unique(sets).flatMap(({ list }) => list));
  const total = ResourceVector.total(counts);
  const prices = shadowPrices(total, [...total.extras.keys()], options, ({ price }) => price);
  return total.worthAt(prices);
}
