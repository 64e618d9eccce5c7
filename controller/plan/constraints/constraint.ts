import type { Pod, Taint } from '../../../policies/model/kubernetes.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import type { NodeFacts, TopologyGroup } from '../state/topology-group.js';

/** One of kube-scheduler's rules, put in the few terms that the planner knows how to meet. */
export interface Constraint {
  /** The parts of a pod that it looks at. Pods that agree on all of them are planned as one group. */
  reads(pod: Pod): unknown;
  /** Adds a new group, bound or not, to the topology groups by which it keeps other pods away. */
  register?(group: PodGroup, cluster: Cluster): void;
  /** What a pod that is to be placed asks of a node. */
  needs(group: PodGroup, cluster: Cluster): Need[];
}

/** Soft needs are given up in this order. */
export const RELAXATION_ORDER = [
  'pod affinity',
  'pod anti-affinity',
  'node affinity',
  'spread',
  'taint',
  'gate',
] as const;

interface Described {
  /** For reports, with its values. */
  text: string;
  /** The smallest change that would lift it. */
  remedy?: string;
  /** Within a kind, the lightest is given up first. */
  soft?: { kind: (typeof RELAXATION_ORDER)[number]; weight?: number };
}

/** The node's labels must meet one of some requirements. */
export interface LabelNeed extends Described {
  kind: 'labels';
  anyOf: Requirements[];
}

/** The node must have no taint that the pod refuses. */
interface TaintNeed extends Described {
  kind: 'taints';
  refused(taints: readonly Taint[] | undefined): Taint | undefined;
}

/** Bounds the count of a topology group in the domain that the pod goes to. */
export interface CountNeed extends Described {
  kind: 'count';
  topology: TopologyGroup;
  /** The most that the domain may hold, this pod included. */
  ceiling(node: NodeFacts): number;
  /** The domain must already hold a counted pod, unless no domain does and this pod would be counted. */
  isAffinity?: boolean;
  /** A node without the topology's label passes. */
  allowsNoDomain?: boolean;
  /** For a spread, the domains that `ceiling` compares. The planner adds those where it could launch a node. */
  domains?: Set<string>;
  /** For pods that move, the counts before they left. Their new nodes restore these where they can. */
  before?: ReadonlyMap<string, number>;
}

/** No node would help. */
interface UnmeetableNeed extends Described {
  kind: 'unmeetable';
  code: string;
}

export type Need = LabelNeed | TaintNeed | CountNeed | UnmeetableNeed;

/** Whether it is a spread or an anti-affinity that may be given up. */
export function prefersApart(need: Need): need is CountNeed {
  return need.kind === 'count' && need.soft !== undefined && !need.isAffinity;
}

/** How many pods, each adding `weight`, fit under a ceiling. */
export function headroomUnder(ceiling: number, count: number, weight: number): number {
  if (count > ceiling) return 0;
  return weight > 0 ? Math.floor((ceiling - count) / weight) : Infinity;
}

/** How many more pods of a group a need lets into a domain. */
export function headroomIn(
  need: CountNeed,
  group: PodGroup,
  domain: string | undefined,
  node: NodeFacts,
): number {
  if (domain === undefined) return need.allowsNoDomain ? Infinity : 0;
  const { counts } = need.topology;
  const count = counts.get(domain) ?? 0;
  const weight = group.weights.get(need.topology) ?? 0;
  if (need.isAffinity && count === 0 && (weight === 0 || counts.size > 0)) return 0;
  return headroomUnder(need.ceiling(node), count, weight);
}
