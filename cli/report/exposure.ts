// Which workloads go down at once if some nodes are lost, with the pods where they are now.
import { isFaultDomain } from '../../policies/model/catalog/offline-market.js';
import { allLowest, bump, compareText, groupBy, unique } from '../../policies/model/collections.js';
import type { Pod } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { isDeleting } from '../../policies/model/objects.js';
import { labelValue } from '../../policies/model/requirements.js';
import { weightOf } from '../../simulation/bill.js';
import { isHit, isServing } from '../../simulation/loss.js';
import type { RunningNode } from './nodes.js';
import type { Exposure } from './report.js';
import { type Owners, splitId } from './workloads.js';

export function exposureOf(nodes: readonly RunningNode[], { workloadIdOf }: Owners): Exposure[] {
  const servingOn = (some: readonly RunningNode[]): Pod[] =>
    some.flatMap(({ pods }) => pods.filter((pod) => isServing(pod) && !isDeleting(pod)));
  const countByWorkload = (pods: Pod[]): Map<string, number> => {
    const counts = new Map<string, number>();
    for (const pod of pods) bump(counts, workloadIdOf(pod), 1);
    return counts;
  };
  const serving = countByWorkload(servingOn(nodes));
  const losing = (scenario: string, lost: readonly RunningNode[]): Exposure => {
    const pods = servingOn(lost);
    const down = [...countByWorkload(pods)].filter(([id, count]) => count === serving.get(id));
    return {
      scenario,
      nodes: lost.length,
      pods: pods.length,
      down: unique(down.map(([id]) => splitId(id).workload)).sort(),
    };
  };

  const zones = [...groupBy(nodes, ({ labels }) => labelValue(labels, LABEL.zone))].flatMap(([zone, lost]) =>
    zone === undefined || isFaultDomain(zone) ? [] : losing(`zone/${zone}`, lost),
  );
  const spot = losing(
    'spot',
    nodes.filter(({ labels }) => isHit(labels, { of: 'spot' })),
  );
  // Of several equal nodes, the one whose loss hurts most.
  const largest = allLowest(nodes, ({ allocatable }) => -weightOf(allocatable))
    .map((node) => losing(`node/${node.name}`, [node]))
    .sort(worstFirst)
    .slice(0, 1);
  return [...[...zones, spot].sort(worstFirst), ...largest].sort((a, b) => b.down.length - a.down.length);
}

function worstFirst(a: Exposure, b: Exposure): number {
  return b.down.length - a.down.length || b.pods - a.pods || compareText(a.scenario, b.scenario);
}
