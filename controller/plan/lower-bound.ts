import type { Pod } from '../../policies/model/kubernetes.js';
import { shadowPrices } from './binpacking/shadow-prices.js';
import { bump, unique } from '../../policies/model/collections.js';
import { firstLevelOf } from './scheduling/preferences.js';
import type { Cluster } from './state/cluster.js';
import type { PodGroup } from './state/pod-group.js';
import { ResourceVector } from './state/resource-vector.js';
import type { LaunchOption } from './supply/launch-option.js';
import { type LaunchOptionSet, supplyOf } from './supply/supply.js';

/**
 * Dollars an hour that no set of new nodes for these pods can undercut: the cost of covering their total
 * requests with fractions of the nodes that any of them may use, each less its DaemonSets. A burstable
 * type counts for its baseline, unless some pod has no other choice, or `minValues` may call for it.
 */
export function lowerBound(cluster: Cluster, pods: readonly Pod[]): number {
  const supply = supplyOf(cluster);
  const counts = new Map<PodGroup, number>();
  for (const pod of pods) bump(counts, cluster.groupOf(pod), 1);
  const sets = new Set<LaunchOptionSet>();
  const pastBaseline = new Set<LaunchOptionSet>();
  for (const group of counts.keys()) {
    const level = firstLevelOf(group, cluster).last;
    const templates = supply.dynamicTemplates.filter(({ taints }) => !level.refusedTaint(taints));
    const holdsPod = ({ baseline, template, available }: LaunchOption): boolean =>
      baseline !== 'past' && template.minValues.length === 0 && available.fit(group.requests) > 0;
    for (const { options } of level
      .alternatives()
      .map((each) => supply.scopeFor(group.requests, each, templates)))
      (options.list.some(holdsPod) ? sets : pastBaseline).add(options);
  }
  const options = unique([
    ...[...sets].flatMap(({ list }) => list.filter(({ baseline }) => baseline !== 'past')),
    ...[...pastBaseline].flatMap(({ list }) => list),
  ]);
  const total = ResourceVector.total(counts);
  const prices = shadowPrices(total, [...total.extras.keys()], options, ({ price }) => price);
  return total.worthAt(prices);
}
