// Where it costs little, a workload's replicas go to several nodes and zones, though its pods ask for nothing.
import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { isDeleting, keyOf } from '../../../policies/model/objects.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { bump, getOrAdd, groupBy, lowest, sum } from '../../../policies/model/collections.js';
import type { Shares } from '../binpacking/pack-item.js';
import { preferredZoneOf } from '../node-claims.js';
import type { PodReport } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { StateNode } from '../state/state-node.js';
import type { Attempt } from './feedback.js';
import type { PodBatch } from './preferences.js';

interface Replicas {
  total: number;
  byZone: Map<string | undefined, number>;
}

/** Where the replicas of each workload are, or are about to be. */
export class DefaultSpread {
  private readonly pending = new Map<string | undefined, number>();
  private readonly known = new Map<string, Replicas>();

  /** The batches are the pods that no node counts yet. */
  constructor(
    private readonly cluster: Cluster,
    batches: readonly PodBatch[],
  ) {
    for (const { level, pods } of batches) bump(this.pending, level.group.workload, pods.length);
  }

  sharesOf(batches: readonly PodBatch[]): Shares {
    const counts = [...podsByWorkload(batches)].map(([workload, { length }]) => ({
      length,
      total: workload ? this.replicasOf(workload).total : Infinity,
    }));
    return {
      third: sum(counts, ({ length, total }) => Math.min(length, Math.ceil(total / 3))),
      half: sum(counts, ({ length, total }) => Math.min(length, Math.floor(total / 2) || 1)),
    };
  }

  /** Picks the zone with the least of a new node's workloads. Gives none if the node holds them whole. */
  chooseZone(batches: readonly PodBatch[], zones: readonly string[]): string | undefined {
    const shared = [...podsByWorkload(batches)]
      .flatMap(([workload, { length: pods }]) => (workload ? { pods, ...this.replicasOf(workload) } : []))
      .filter(({ pods, total }) => pods < total);
    const crowding = (zone: string): number =>
      sum(shared, ({ pods, total, byZone }) => (pods * (byZone.get(zone) ?? 0)) / total);
    const zone = shared.length > 0 ? lowest(zones, crowding) : undefined;
    for (const { pods, byZone } of shared) bump(byZone, zone, pods);
    return zone;
  }

  /** One for each workload that a new node would hold too much of, unless its pods ask to be together. */
  warnings({ onNew }: Attempt): PodReport[] {
    return onNew.flatMap(({ node, batches }) => {
      const free = batches.filter(({ level }) => !level.nodeNeeds.some(({ isAffinity }) => isAffinity));
      return [...podsByWorkload(free)].flatMap(([workload, pods]) => {
        const replicas = workload ? this.replicasOf(workload).total : 0;
        // A spot node can go at any time, so less of a workload on one is worth a word.
        const most = Math.min(
          replicas / 2,
          node.option.capacityType === 'spot' ? Math.ceil(replicas / 3) : Infinity,
        );
        if (!pods[0] || replicas < 2 || pods.length <= most) return [];
        const share = `${pods.length} of the ${replicas} replicas of ${workload}`;
        const advice = `A topology spread by ${LABEL.hostname} with DoNotSchedule keeps them apart.`;
        const reason = `${share} would share one ${node.option.capacityType} node. ${advice}`;
        return { pod: keyOf(pods[0]), code: 'ReplicasShareNode', reason };
      });
    });
  }

  private replicasOf(workload: string): Replicas {
    return getOrAdd(this.known, workload, () => {
      const byZone: Replicas['byZone'] = new Map();
      for (const { nodes } of this.cluster.groupsOf(workload).filter(({ pod }) => !isDeleting(pod)))
        for (const [node, count] of nodes) if (!node.isGone) bump(byZone, zoneOf(node), count);
      return { byZone, total: (this.pending.get(workload) ?? 0) + sum(byZone.values(), (count) => count) };
    });
  }
}

function zoneOf({ labels, nodeClaim }: Pick<StateNode, 'labels' | 'nodeClaim'>): string | undefined {
  return labelValue(labels, LABEL.zone) ?? (nodeClaim && preferredZoneOf(nodeClaim));
}

function podsByWorkload(batches: readonly PodBatch[]): Map<string | undefined, Pod[]> {
  const byWorkload = [...groupBy(batches, ({ level }) => level.group.workload)];
  return new Map(byWorkload.map(([workload, own]) => [workload, own.flatMap(({ pods }) => pods)]));
}
