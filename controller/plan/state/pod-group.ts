import type { Pod } from '../../../policies/model/kubernetes.js';
import { type Excess, podExcesses } from '../../../policies/model/limits.js';
import { sizeWhileResized } from '../../../policies/model/pod-resize.js';
import { podSize, workloadOf } from '../../../policies/model/pods.js';
import type { Resources } from '../../../policies/model/resources.js';
import { labelPairs } from '../../../policies/model/selector.js';
import { append, lowest } from '../../../policies/model/collections.js';
import { ResourceVector } from './resource-vector.js';
import { type CountedNode, TopologyGroup, type TopologySpec } from './topology-group.js';

/** Pods that no constraint can tell apart, such as the replicas of a Deployment. */
export class PodGroup {
  /** What one pod requests, by resource name and in the form for inner loops. */
  readonly size: Resources;
  readonly requests: ResourceVector;
  readonly priority: number;
  /** What its pods are replicas of, if anything. */
  readonly workload: string | undefined;
  /** The first limit on size that the pod is past. Such a pod is counted where it runs, but is never placed. */
  readonly excess: Excess | undefined;
  /** What one pod adds to each topology group that counts it. */
  readonly weights = new Map<TopologyGroup, number>();
  /** How many of the pods are on each node. */
  readonly nodes = new Map<CountedNode, number>();

  constructor(
    readonly id: number,
    /** Any one of the pods. */
    readonly pod: Pod,
  ) {
    [this.excess] = podExcesses(pod);
    this.size = sizeWhileResized(pod) ?? podSize(pod.spec);
    this.requests = ResourceVector.of(this.size);
    this.priority = pod.spec.priority ?? 0;
    this.workload = workloadOf(pod);
  }
}

/** All pod groups are indexed under this, and so is a topology group whose selector names no label. */
const ANY_LABEL = '';

/** Matches pod groups with the topology groups that count them, in whichever order the two appear. */
export class TopologyIndex {
  private readonly byId = new Map<string, TopologyGroup>();
  private readonly topologiesByLabel = new Map<string, TopologyGroup[]>();
  private readonly groupsByLabel = new Map<string, PodGroup[]>();

  /** Finds the topology group with an equal id, or else makes it. */
  get(id: unknown, describe: () => TopologySpec): TopologyGroup {
    const text = JSON.stringify(id);
    let topology = this.byId.get(text);
    if (!topology) {
      this.byId.set(text, (topology = new TopologyGroup(this.byId.size, describe())));
      if (topology.spec.members) this.addTopology(topology);
    }
    return topology;
  }

  addPodGroup(group: PodGroup): void {
    for (const label of [ANY_LABEL, ...labelPairs(group.pod.metadata.labels)]) {
      append(this.groupsByLabel, label, group);
      for (const topology of this.topologiesByLabel.get(label) ?? []) countIfMember(topology, group);
    }
  }

  private addTopology(topology: TopologyGroup): void {
    const labels = labelPairs(topology.spec.members?.selector?.matchLabels);
    const rarest = lowest(labels, (label) => this.groupsByLabel.get(label)?.length ?? 0) ?? ANY_LABEL;
    append(this.topologiesByLabel, rarest, topology);
    for (const group of this.groupsByLabel.get(rarest) ?? []) countIfMember(topology, group);
  }
}

function countIfMember(topology: TopologyGroup, { pod, weights, nodes }: PodGroup): void {
  if (!topology.spec.members?.includes(pod)) return;
  weights.set(topology, 1);
  for (const [node, count] of nodes) if (!node.isGone) topology.add(node, count);
}
