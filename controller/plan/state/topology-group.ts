import type { TypeOfferings } from '../../../policies/model/catalog/catalog.js';
import type { InstanceType } from '../../../policies/model/catalog/types.js';
import type { Labels, LabelSelector, Node, Pod, Taint } from '../../../policies/model/kubernetes.js';
import { canonicalLabel, LABEL } from '../../../policies/model/labels.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { labelPairs } from '../../../policies/model/selector.js';
import { append, bump, lowest } from '../collections.js';

/** What the constraints read of a node, whether it exists or could be launched. */
export interface NodeFacts {
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly node?: Node;
  readonly type?: InstanceType;
  /** For a NodeClaim that is not launched, what it may yet become. */
  readonly options?: readonly TypeOfferings[];
}

/** A node whose pods are counted. */
export interface CountedNode extends NodeFacts {
  readonly name: string;
  /** It is being removed, really or in a simulation, so it takes no pods and counts in no topology. */
  isGone: boolean;
}

/** Equal pods, as the topology groups see them. */
export interface CountedPods {
  readonly pod: Pod;
  /** What one of the pods adds to each topology group that counts it. */
  readonly weights: Map<TopologyGroup, number>;
  /** How many of the pods are on each node. */
  readonly nodes: Map<CountedNode, number>;
}

interface TopologySpec {
  /** The node label whose values are the domains. */
  key: string;
  /** The pods to count. `selector` only narrows the search. Without this, a constraint sets the weights. */
  members?: { selector: LabelSelector | undefined; includes(pod: Pod): boolean };
  /** Pods on other nodes are not counted. */
  covers?(node: NodeFacts): boolean;
}

/** Counts something in each domain of a topology: matching pods in a zone, or volumes on a node. */
export class TopologyGroup {
  readonly key: string;
  readonly isPerNode: boolean;
  readonly counts = new Map<string, number>();
  /** Counts the pods whose anti-affinity keeps this group's pods away. */
  inverse?: TopologyGroup;

  constructor(
    readonly id: number,
    readonly spec: TopologySpec,
  ) {
    this.key = canonicalLabel(spec.key);
    this.isPerNode = this.key === LABEL.hostname;
  }

  domainOf({ name, labels }: CountedNode): string | undefined {
    return this.isPerNode ? name : labelValue(labels, this.key);
  }

  covers(node: NodeFacts): boolean {
    return this.spec.covers?.(node) ?? true;
  }

  add(node: CountedNode, amount: number): void {
    const domain = this.domainOf(node);
    if (domain !== undefined && this.covers(node)) bump(this.counts, domain, amount);
  }
}

/** All pods are indexed under this, and so is a topology group whose selector names no label. */
const ANY_LABEL = '';

/** Matches pods with the topology groups that count them, in whichever order the two appear. */
export class TopologyIndex {
  private readonly byId = new Map<string, TopologyGroup>();
  private readonly topologiesByLabel = new Map<string, TopologyGroup[]>();
  private readonly podsByLabel = new Map<string, CountedPods[]>();

  /** Finds the group with an equal id, or else makes it. */
  get(id: unknown, describe: () => TopologySpec): TopologyGroup {
    const text = JSON.stringify(id);
    let topology = this.byId.get(text);
    if (!topology) {
      this.byId.set(text, (topology = new TopologyGroup(this.byId.size, describe())));
      if (topology.spec.members) this.addTopology(topology);
    }
    return topology;
  }

  addPods(pods: CountedPods): void {
    for (const label of [ANY_LABEL, ...labelPairs(pods.pod.metadata.labels)]) {
      append(this.podsByLabel, label, pods);
      for (const topology of this.topologiesByLabel.get(label) ?? []) countIfMember(topology, pods);
    }
  }

  private addTopology(topology: TopologyGroup): void {
    const labels = labelPairs(topology.spec.members?.selector?.matchLabels);
    const rarest = lowest(labels, (label) => this.podsByLabel.get(label)?.length ?? 0) ?? ANY_LABEL;
    append(this.topologiesByLabel, rarest, topology);
    for (const pods of this.podsByLabel.get(rarest) ?? []) countIfMember(topology, pods);
  }
}

function countIfMember(topology: TopologyGroup, { pod, weights, nodes }: CountedPods): void {
  if (!topology.spec.members?.includes(pod)) return;
  weights.set(topology, 1);
  for (const [node, count] of nodes) if (!node.isGone) topology.add(node, count);
}
