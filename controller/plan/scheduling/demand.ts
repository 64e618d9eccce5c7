import type { Pod } from '../../../policies/model/kubernetes.js';
import { describeExcess, type Excess } from '../../../policies/model/limits.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { append, collect } from '../collections.js';
import { type CountNeed, headroomIn, type Need, SOFTNESS } from '../constraints/constraint.js';
import { CONSTRAINTS } from '../constraints/index.js';
import type { Cluster } from '../state/cluster.js';
import { type StateNode, meets } from '../state/state-node.js';
import type { PodGroup } from '../state/pod-group.js';
import { STEPS_FOR_A_POD } from '../read-cluster.js';
import { combinations } from '../supply/sites.js';
import type { Meter, Work } from '../work.js';

/** The pods of one class that are to be placed. */
export interface Demand {
  readonly podClass: PodGroup;
  readonly pods: readonly Pod[];
  /** All its needs at first, and then one soft need fewer at each stage. */
  readonly stages: readonly Stage[];
  /** The last stage: only what the pods cannot do without. */
  readonly hard: Stage;
}

const MAX_ALTERNATIVES = 64;
const STEPS_FOR_A_CLASS = 500;

/** A set of needs that a class tries to meet all at once. */
export class Stage {
  /** Those that count pods on one node, and those that count them across a zone or the like. */
  readonly nodeRules: CountNeed[];
  readonly domainRules: CountNeed[];
  /** Those that a new node's own DaemonSet pods can break: all but the spreads over domains. */
  readonly firmRules: CountNeed[];
  private combined?: Requirements[];

  constructor(
    readonly podClass: PodGroup,
    readonly needs: readonly Need[],
    readonly dropped: readonly Need[],
  ) {
    const counts = needs.filter((need) => need.kind === 'count');
    this.nodeRules = counts.filter(({ tally }) => tally.isPerNode);
    this.domainRules = counts.filter(({ tally }) => !tally.isPerNode);
    this.firmRules = counts.filter(({ domains }) => !domains);
  }

  /** The sets of labels that would do for a new node, in the order that the pod lists them. */
  alternatives(): Requirements[] {
    if (!this.combined) {
      const lists = this.needs.flatMap((need) => (need.kind === 'labels' ? [need.anyOf] : []));
      this.combined = combinations(lists, MAX_ALTERNATIVES).map((parts) =>
        Requirements.NONE.and(collect(parts, (part) => [...part])),
      );
    }
    return this.combined;
  }

  tolerates(taints: StateNode['taints']): boolean {
    return taints.length === 0 || this.needs.every((need) => need.kind !== 'taints' || !need.refused(taints));
  }

  /** Whether the host's labels and taints will do. */
  suits(host: StateNode): boolean {
    const isMet = (need: Need): boolean =>
      need.kind === 'labels'
        ? need.anyOf.some((requirements) => meets(host, requirements))
        : need.kind !== 'obstacle';
    return this.tolerates(host.taints) && this.needs.every(isMet);
  }

  /** How many more of the pods the rules allow on the host. */
  headroom(host: StateNode, rules: readonly CountNeed[]): number {
    let most = Infinity;
    for (const rule of rules)
      most = Math.min(most, headroomIn(rule, this.podClass, rule.tally.domainOf(host), host));
    return most;
  }
}

/** Groups pods into classes, in the order in which they are to be placed. */
export function* demandsOf(cluster: Cluster, pods: readonly Pod[], meter: Meter): Work<Demand[]> {
  const byClass = new Map<PodGroup, Pod[]>();
  for (const pod of pods) {
    append(byClass, cluster.groupOf(pod), pod);
    if (meter.isPauseDue(STEPS_FOR_A_POD)) yield;
  }
  const demands: Demand[] = [];
  for (const [podClass, members] of byClass) {
    demands.push(demandOf(cluster, podClass, members));
    if (meter.isPauseDue(STEPS_FOR_A_CLASS)) yield;
  }
  return leadersFirst(demands.sort(largestFirst));
}

export function demandOf(cluster: Cluster, podClass: PodGroup, pods: readonly Pod[]): Demand {
  const needs = podClass.excess
    ? [obstacleOf(podClass.excess)]
    : collect(CONSTRAINTS, (constraint) => constraint.needs(podClass, cluster));
  const orderOf = ({ soft }: Need): number => (soft ? SOFTNESS.indexOf(soft.kind) : 0);
  const soft = needs
    .filter((need) => need.soft)
    .sort((a, b) => orderOf(a) - orderOf(b) || (a.soft?.weight ?? 0) - (b.soft?.weight ?? 0));
  const ranks = new Map(soft.map((need, rank) => [need, rank]));
  const without = (dropped: Need[]): Stage =>
    new Stage(
      podClass,
      needs.filter((need) => (ranks.get(need) ?? Infinity) >= dropped.length),
      dropped,
    );
  const hard = without(soft);
  return { podClass, pods, hard, stages: [...soft.map((_, count) => without(soft.slice(0, count))), hard] };
}

function obstacleOf(excess: Excess): Need {
  const text = `its ${excess.path} ${describeExcess(excess)}`;
  return { kind: 'obstacle', code: 'TooComplex', text, remedy: `Use at most ${excess.most}.` };
}

function largestFirst({ podClass: a }: Demand, { podClass: b }: Demand): number {
  return (
    (b.pod.spec.priority ?? 0) - (a.pod.spec.priority ?? 0) ||
    b.size.cpu - a.size.cpu ||
    b.size.memory - a.size.memory
  );
}

function wantedBy({ stages }: Demand): CountNeed[] {
  return (stages[0]?.needs ?? []).filter((need) => need.kind === 'count').filter((need) => need.wantsCompany);
}

const isFollower = (demand: Demand): boolean => wantedBy(demand).length > 0;

/** Moves each class with pod affinity behind the classes that it wants to be near. */
function leadersFirst(demands: Demand[]): Demand[] {
  const followers = demands.filter(isFollower);
  if (followers.length === 0) return demands;
  const counted = new Map<CountNeed['tally'], Demand[]>();
  for (const demand of followers)
    for (const tally of demand.podClass.weights.keys()) append(counted, tally, demand);

  const ordered = new Set(demands.filter((demand) => !isFollower(demand)));
  const visited = new Set<CountNeed['tally']>();
  const visit = (demand: Demand): void => {
    for (const { tally } of wantedBy(demand)) {
      if (visited.has(tally)) continue;
      visited.add(tally);
      counted.get(tally)?.forEach(visit);
    }
    ordered.add(demand);
  };
  followers.forEach(visit);
  return [...ordered];
}
