import type { Pod, Taint } from '../../../policies/model/kubernetes.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import type { NodeFacts, Tally } from '../state/tally.js';

/** One of kube-scheduler's rules, put in the few terms that the planner knows how to meet. */
export interface Constraint {
  /** The parts of a pod that it looks at. Pods that agree on all of them are planned as one class. */
  reads(pod: Pod): unknown;
  /** Adds a new class, bound or not, to the tallies by which it keeps other pods away. */
  mark?(podClass: PodGroup, cluster: Cluster): void;
  /** What a class that is to be placed asks of a node. */
  needs(podClass: PodGroup, cluster: Cluster): Need[];
}

/** Soft needs are given up in this order. */
export const SOFTNESS = [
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
  soft?: { kind: (typeof SOFTNESS)[number]; weight?: number };
}

export interface LabelNeed extends Described {
  kind: 'labels';
  anyOf: Requirements[];
}

export interface TaintNeed extends Described {
  kind: 'taints';
  refused(taints: readonly Taint[] | undefined): Taint | undefined;
}

/** Bounds a tally in the domain that the pod goes to. */
export interface CountNeed extends Described {
  kind: 'count';
  tally: Tally;
  /** The most that the domain may hold, this pod included. */
  ceiling(node: NodeFacts): number;
  /** The domain must already hold something, unless none does and this pod would count. */
  wantsCompany?: boolean;
  /** A node without the topology's label passes. */
  allowsNoDomain?: boolean;
  /** The domains that `ceiling` compares. The planner adds those where it could launch a node. */
  domains?: Set<string>;
}

/** No node would help. */
export interface Obstacle extends Described {
  kind: 'obstacle';
  code: string;
}

export type Need = LabelNeed | TaintNeed | CountNeed | Obstacle;

/** How many pods, each adding `weight`, fit under a ceiling. */
export function headroomUnder(ceiling: number, count: number, weight: number): number {
  if (count > ceiling) return 0;
  return weight > 0 ? Math.floor((ceiling - count) / weight) : Infinity;
}

/** How many more pods of a class a need lets into a domain. */
export function headroomIn(
  need: CountNeed,
  podClass: PodGroup,
  domain: string | undefined,
  node: NodeFacts,
): number {
  if (domain === undefined) return need.allowsNoDomain ? Infinity : 0;
  const { counts } = need.tally;
  const count = counts.get(domain) ?? 0;
  const weight = podClass.weights.get(need.tally) ?? 0;
  if (need.wantsCompany && count === 0 && (weight === 0 || counts.size > 0)) return 0;
  return headroomUnder(need.ceiling(node), count, weight);
}
