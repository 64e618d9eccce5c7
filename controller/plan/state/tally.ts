import type { Labels, LabelSelector } from '../../../policies/model/kubernetes.js';
import { canonicalLabel, LABEL } from '../../../policies/model/labels.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { labelPairs } from '../../../policies/model/selector.js';
import { append, bump, lowest } from '../collections.js';
import type { StateNode } from './state-node.js';
import type { PodGroup } from './pod-group.js';

/** As much of a node, real or planned, as decides whether it takes part in a topology. */
export type NodeFacts = Pick<StateNode, 'labels' | 'taints' | 'node' | 'type' | 'options'>;

export interface TallySpec {
  /** The node label whose values are the domains. */
  key: string;
  /** The pods that it counts. Without this, classes join by themselves. */
  members?: { hint: LabelSelector | undefined; includes(podClass: PodGroup): boolean };
  /** Pods on other nodes are not counted. */
  covers?(node: NodeFacts): boolean;
}

/** Counts something in each domain of a topology: matching pods in a zone, or volumes on a node. */
export class Tally {
  readonly key: string;
  readonly isPerNode: boolean;
  readonly counts = new Map<string, number>();
  /** Counts the pods whose anti-affinity keeps this tally's pods away. */
  repelledBy?: Tally;

  constructor(
    readonly id: number,
    readonly spec: TallySpec,
  ) {
    this.key = canonicalLabel(spec.key);
    this.isPerNode = this.key === LABEL.hostname;
  }

  domainOf({ name, labels }: { name: string; labels: Labels }): string | undefined {
    return this.isPerNode ? name : labelValue(labels, this.key);
  }

  covers(node: NodeFacts): boolean {
    return this.spec.covers?.(node) ?? true;
  }

  add(host: StateNode, amount: number): void {
    const domain = this.domainOf(host);
    if (domain !== undefined && this.covers(host)) bump(this.counts, domain, amount);
  }
}

/** Every class is filed under this, and so is a tally whose selector names no label. */
const ANY = '';

/** Keeps each class's weights and each tally's counts right, in whichever order they appear. */
export class Tallies {
  private readonly byId = new Map<string, Tally>();
  private readonly talliesByPair = new Map<string, Tally[]>();
  private readonly classesByPair = new Map<string, PodGroup[]>();

  /** Tallies with equal ids are one. */
  get(id: unknown, describe: () => TallySpec): Tally {
    const text = JSON.stringify(id);
    let tally = this.byId.get(text);
    if (!tally) {
      this.byId.set(text, (tally = new Tally(this.byId.size, describe())));
      if (tally.spec.members) this.file(tally);
    }
    return tally;
  }

  addClass(podClass: PodGroup): void {
    for (const pair of [ANY, ...labelPairs(podClass.pod.metadata.labels)]) {
      append(this.classesByPair, pair, podClass);
      for (const tally of this.talliesByPair.get(pair) ?? []) enrol(tally, podClass);
    }
  }

  private file(tally: Tally): void {
    const pairs = labelPairs(tally.spec.members?.hint?.matchLabels);
    const pair = lowest(pairs, (candidate) => this.classesByPair.get(candidate)?.length ?? 0) ?? ANY;
    append(this.talliesByPair, pair, tally);
    for (const podClass of this.classesByPair.get(pair) ?? []) enrol(tally, podClass);
  }
}

function enrol(tally: Tally, podClass: PodGroup): void {
  if (!tally.spec.members?.includes(podClass)) return;
  podClass.weights.set(tally, 1);
  for (const [host, count] of podClass.hosts) if (!host.isGone) tally.add(host, count);
}
