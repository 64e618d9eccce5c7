// As in Karpenter, a pod's preferences start as requirements, and are given up one at a time.
import type { Pod, Taint } from '../../../policies/model/kubernetes.js';
import { describeExcess, type Excess } from '../../../policies/model/limits.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { allLowest, combinations, lowest } from '../../../policies/model/collections.js';
import { type CountNeed, headroomIn, type Need, RELAXATION_ORDER } from '../constraints/constraint.js';
import { CONSTRAINTS } from '../constraints/index.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { meetsRequirements, type StateNode } from '../state/state-node.js';

/** Some pods of one group, at one level. Pods keep this form from the start of scheduling to its end. */
export interface PodBatch {
  readonly level: RelaxationLevel;
  readonly pods: readonly Pod[];
}

const MAX_ALTERNATIVES = 64;

/** The needs that a group's pods try to meet all at once. */
export class RelaxationLevel {
  /** The needs that count pods on one node, and those that count them across a zone or the like. */
  readonly nodeNeeds: CountNeed[];
  readonly domainNeeds: CountNeed[];
  /** The last level, which has only what the pods cannot do without. */
  readonly last: RelaxationLevel;
  private combined?: Requirements[];

  constructor(
    readonly group: PodGroup,
    readonly needs: readonly Need[],
    readonly dropped: readonly Need[],
    /** It has one soft need fewer. */
    readonly next?: RelaxationLevel,
  ) {
    const counts = needs.filter((need) => need.kind === 'count');
    this.nodeNeeds = counts.filter(({ topology }) => topology.isPerNode);
    this.domainNeeds = counts.filter(({ topology }) => !topology.isPerNode);
    this.last = next?.last ?? this;
  }

  get spreads(): CountNeed[] {
    return this.domainNeeds.filter(({ domains }) => domains);
  }

  /** The first level, from this one on, that has no such need. */
  without(isUnwanted: (need: Need) => boolean): RelaxationLevel {
    return this.next && this.needs.some(isUnwanted) ? this.next.without(isUnwanted) : this;
  }

  /** The sets of labels that would do for a new node, in the order that the pod lists them. */
  alternatives(): Requirements[] {
    const lists = (): Requirements[][] =>
      this.needs.flatMap((need) => (need.kind === 'labels' ? [need.anyOf] : []));
    return (this.combined ??= combinations(lists(), MAX_ALTERNATIVES).map((parts) =>
      parts.reduce((all, part) => all.and(part), Requirements.NONE),
    ));
  }

  refusedTaint(taints: readonly Taint[] | undefined): Taint | undefined {
    return this.needs
      .map((need) => (need.kind === 'taints' ? need.refused(taints) : undefined))
      .find(Boolean);
  }

  /** Whether the node's labels and taints will do. */
  suits(node: StateNode): boolean {
    const isMet = (need: Need): boolean =>
      need.kind === 'labels'
        ? need.anyOf.some((requirements) => meetsRequirements(node, requirements))
        : need.kind !== 'unmeetable';
    return !this.refusedTaint(node.taints) && this.needs.every(isMet);
  }

  /** How many more of the pods fit on the node, by its resources and by these needs. */
  headroom(node: StateNode, needs: readonly CountNeed[]): number {
    let most = node.available.fit(this.group.requests);
    for (const need of needs)
      most = Math.min(most, headroomIn(need, this.group, need.topology.domainOf(node), node));
    return most;
  }
}

/** The level that has all of a group's needs. The others follow from it. */
export function firstLevelOf(
  group: PodGroup,
  cluster: Cluster,
  ease = (need: Need): Need => need,
): RelaxationLevel {
  const needs = group.excess
    ? [tooComplex(group.excess)]
    : CONSTRAINTS.flatMap((constraint) => constraint.needs(group, cluster));
  return levelOf(group, needs.map(ease), []);
}

/** The level that has these needs, with those that follow from it. */
export function levelOf(group: PodGroup, needs: readonly Need[], dropped: readonly Need[]): RelaxationLevel {
  const orderOf = ({ soft }: Need): number => (soft ? RELAXATION_ORDER.indexOf(soft.kind) : Infinity);
  const least = lowest(allLowest(needs, orderOf), ({ soft }) => soft?.weight ?? 0);
  const kept = needs.filter((need) => need !== least);
  return new RelaxationLevel(group, needs, dropped, least?.soft && levelOf(group, kept, [...dropped, least]));
}

function tooComplex(excess: Excess): Need {
  const text = `its ${excess.path} ${describeExcess(excess)}`;
  return { kind: 'unmeetable', code: 'TooComplex', text, remedy: `Use at most ${excess.most}.` };
}
