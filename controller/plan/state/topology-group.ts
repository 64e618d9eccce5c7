import type { TypeOfferings } from '../../../policies/model/catalog/catalog.js';
import type { InstanceType } from '../../../policies/model/catalog/types.js';
import type { Labels, LabelSelector, Node, Pod, Taint } from '../../../policies/model/kubernetes.js';
import { canonicalLabel, LABEL } from '../../../policies/model/labels.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { bump } from '../../../policies/model/collections.js';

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

export interface TopologySpec {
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
