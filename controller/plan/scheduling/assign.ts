// The first half of a plan: each pod gets a host that there is, or the domains of a node that there is not yet.
import type { Pod } from '../../../policies/model/kubernetes.js';
import type { Lot } from '../binpacking/item.js';
import { allLowest, bump, getOrAdd, lowest, sum } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import type { StateNode } from '../state/state-node.js';
import { NodePoolLimits } from '../supply/allowance.js';
import type { Meter, Work } from '../work.js';
import type { Demand, Stage } from './demand.js';
import { HostFinder } from './host-finder.js';
import { domainTalliesOf, expectDomains, headroomAt, type Opening, openingsOf } from './openings.js';
import { offenceOf, type Wish, type Wishes } from './wishes.js';

/** Pods that are to get new nodes at one site. */
export interface PlannedLot extends Lot {
  readonly demand: Demand;
  readonly stage: Stage;
  /** Names the class, stage and alternative: what a quota applies to. */
  readonly route: string;
  /** Its pods are already counted in their domains, and other pods may rely on that. */
  readonly isPinned: boolean;
  /** There is another stage or alternative to try. */
  readonly hasFallback: boolean;
  readonly pods: Pod[];
  count: number;
}

export interface Assignment {
  placed: { pod: Pod; host: StateNode; stage?: Stage }[];
  lots: PlannedLot[];
  refused: { demand: Demand; pods: Pod[] }[];
  /** Takes the lots' pods out of their domains' counts again. */
  unpin(): void;
}

export interface AssignOptions {
  ledger: NodePoolLimits;
  meter: Meter;
  wishes: Wishes;
  /** The most pods that may get new nodes by a route. */
  quotaOf(route: string, isPinned: boolean): number;
  accepts?: (host: StateNode) => boolean;
}

const STEPS_FOR_A_POD = 20;
const STEPS_FOR_A_STAGE = 1000;

export function* assign(
  cluster: Cluster,
  demands: readonly Demand[],
  options: AssignOptions,
): Work<Assignment> {
  const assigner = new Assigner(cluster, options);
  for (const demand of demands) yield* assigner.assign(demand);
  return assigner;
}

class Assigner implements Assignment {
  readonly placed: Assignment['placed'] = [];
  readonly lots: PlannedLot[] = [];
  readonly refused: Assignment['refused'] = [];
  private readonly pins = new Map<Map<string, number>, Map<string, number>>();
  private readonly routed = new Map<string, number>();

  constructor(
    private readonly cluster: Cluster,
    private readonly options: AssignOptions,
  ) {
    cluster.onUndo(() => this.unpin());
  }

  unpin(): void {
    for (const [counts, added] of this.pins)
      for (const [domain, amount] of added) bump(counts, domain, -amount);
    this.pins.clear();
  }

  *assign(demand: Demand): Work<void> {
    // Taken from the end, so that the first pod is placed first.
    const pods = demand.pods.toReversed();
    if (!demand.hard.needs.some(({ kind }) => kind === 'obstacle')) {
      this.expectDomains(demand);
      for (const stage of demand.stages) if (pods.length > 0) yield* this.assignAt(demand, stage, pods);
    }
    if (pods.length > 0) this.refused.push({ demand, pods: pods.reverse() });
  }

  /** A preference narrows no spread, but a gate does: the domains behind it are not the pod's to use. */
  private expectDomains({ stages }: Demand): void {
    const spreads = stages[0]?.domainRules.filter(({ domains }) => domains) ?? [];
    const firm = stages.find(({ needs }) =>
      needs.every(({ kind, soft }) => kind === 'count' || !soft || soft.kind === 'gate'),
    );
    // A what-if's own bounds hide no domain, or the next plan would launch there again.
    if (spreads.length > 0 && firm)
      expectDomains(spreads, openingsOf(this.cluster, firm, new NodePoolLimits()));
  }

  private *assignAt(demand: Demand, stage: Stage, pods: Pod[]): Work<void> {
    const { cluster } = this;
    const { ledger, meter, accepts, wishes } = this.options;
    const finder = new HostFinder(cluster, stage, meter, accepts);
    const lots = new Map<Opening, PlannedLot>();
    let openings: Opening[] | undefined;
    meter.spend(STEPS_FOR_A_STAGE);
    while (pods.length > 0 && !meter.isSpent) {
      if (meter.isPauseDue(STEPS_FOR_A_POD)) yield;
      const found = finder.next();
      if (found) {
        const taken = take(pods, found.count);
        cluster.occupy(found.host, stage.podClass, taken.length);
        for (const pod of taken) this.placed.push({ pod, host: found.host, stage });
        continue;
      }
      const wished = wishes.openFor(stage.podClass);
      const opening = this.choose(stage, (openings ??= openingsOf(cluster, stage, ledger)), wished);
      if (!opening) return;
      const lot = getOrAdd(lots, opening, () => this.newLot(demand, stage, opening));
      // One at a time where the next pod may have to go to another domain.
      const most = stage.domainRules.length + wished.length > 0 ? 1 : this.quotaLeft(stage, opening);
      this.addTo(lot, opening, take(pods, most));
    }
  }

  /** Among the openings that the rules allow, by wishes, then pool weight, then the evenness of spreads. */
  private choose(stage: Stage, openings: readonly Opening[], wishes: readonly Wish[]): Opening | undefined {
    const { domainRules } = stage;
    const allowed = openings.filter(
      (opening) =>
        this.quotaLeft(stage, opening) > 0 &&
        domainRules.every((rule) => headroomAt(opening, rule, stage) > 0),
    );
    const kindest = allLowest(allowed, ({ site }) => offenceOf(site, wishes));
    const heaviest = allLowest(kindest, ({ shape }) => -shape.pool.weight);
    return lowest(heaviest, ({ site }) =>
      sum(domainRules, ({ domains, tally }) =>
        domains ? (tally.counts.get(site.domains.get(tally.key) ?? '') ?? 0) : 0,
      ),
    );
  }

  private quotaLeft(stage: Stage, opening: Opening): number {
    const route = routeOf(stage, opening);
    return this.options.quotaOf(route, opening.site.domains.size > 0) - (this.routed.get(route) ?? 0);
  }

  private newLot(demand: Demand, stage: Stage, opening: Opening): PlannedLot {
    const lot: PlannedLot = {
      demand,
      stage,
      podClass: stage.podClass,
      scope: opening.scope(),
      rules: stage.nodeRules,
      route: routeOf(stage, opening),
      isPinned: opening.site.domains.size > 0,
      hasFallback: stage !== demand.hard || opening.alternative < stage.alternatives().length - 1,
      pods: [],
      count: 0,
    };
    this.lots.push(lot);
    return lot;
  }

  private addTo(lot: PlannedLot, { site }: Opening, pods: readonly Pod[]): void {
    for (const pod of pods) lot.pods.push(pod);
    lot.count += pods.length;
    bump(this.routed, lot.route, pods.length);
    for (const tally of lot.isPinned ? domainTalliesOf(lot.stage) : []) {
      const domain = site.domains.get(tally.key);
      const amount = (lot.podClass.weights.get(tally) ?? 0) * pods.length;
      if (domain === undefined || amount === 0) continue;
      bump(tally.counts, domain, amount);
      bump(
        getOrAdd(this.pins, tally.counts, () => new Map<string, number>()),
        domain,
        amount,
      );
    }
  }
}

function routeOf({ podClass, dropped }: Stage, { alternative }: Opening): string {
  return `${podClass.id}/${dropped.length}/${alternative}`;
}

function take(reversed: Pod[], most: number): Pod[] {
  return reversed.splice(Math.max(0, reversed.length - most)).reverse();
}
