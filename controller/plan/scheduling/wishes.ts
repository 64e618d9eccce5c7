// Classes get their domains one after another, so an early one may take a zone that shuts out a later one.
// A class that was refused leaves wishes, and on the next try the classes that it depends on heed them.
import { append, sum } from '../collections.js';
import type { CountNeed } from '../constraints/constraint.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import { NodePoolLimits } from '../supply/allowance.js';
import type { Site } from '../supply/sites.js';
import type { Demand } from './demand.js';
import { openingsOf } from './openings.js';

/** That the pods which a rule counts go to one of these domains, or for anti-affinity, stay out of them. */
export interface Wish {
  rule: CountNeed;
  domains: ReadonlySet<string>;
}

export class Wishes {
  private readonly byClass = new Map<PodGroup, Wish[]>();
  private readonly heard = new Set<Demand>();

  constructor(
    private readonly cluster: Cluster,
    private readonly demands: readonly Demand[],
  ) {}

  /** Says whether another try could go differently. */
  learnFrom(refused: readonly { demand: Demand }[]): boolean {
    const learnt = refused.filter(({ demand }) => !this.heard.has(demand) && this.hear(demand));
    return learnt.length > 0;
  }

  /** The wishes that bear on where a class goes, and that are not yet granted. */
  openFor(podClass: PodGroup): Wish[] {
    const isGranted = ({ rule, domains }: Wish): boolean =>
      rule.wantsCompany === true && [...domains].some((domain) => rule.tally.counts.has(domain));
    return this.byClass.get(podClass)?.filter((wish) => !isGranted(wish)) ?? [];
  }

  private hear(demand: Demand): boolean {
    this.heard.add(demand);
    let isNew = false;
    for (const rule of demand.hard.domainRules.filter(({ domains }) => !domains)) {
      if (this.countedBy(rule, new Set([demand])).length === 0) continue;
      const openings = openingsOf(this.cluster, demand.hard, new NodePoolLimits());
      const domains = new Set(openings.flatMap(({ site }) => site.domains.get(rule.tally.key) ?? []));
      if (domains.size === 0) continue;
      this.tell({ rule, domains }, new Set([demand]));
      isNew = true;
    }
    return isNew;
  }

  /** A class that is wanted somewhere wants the classes that it follows there too. */
  private tell({ rule, domains }: Wish, told: Set<Demand>): void {
    const others = this.countedBy(rule, told);
    for (const other of others) told.add(other);
    for (const { podClass, hard } of others) {
      append(this.byClass, podClass, { rule, domains });
      for (const next of rule.wantsCompany ? hard.domainRules : []) {
        if (next.wantsCompany && next.tally.key === rule.tally.key) this.tell({ rule: next, domains }, told);
      }
    }
  }

  private countedBy({ tally }: CountNeed, except: ReadonlySet<Demand>): Demand[] {
    return this.demands.filter((demand) => demand.podClass.weights.has(tally) && !except.has(demand));
  }
}

/** How far a site goes against the wishes. Below zero, it grants some. */
export function offenceOf(site: Site, wishes: readonly Wish[]): number {
  return sum(wishes, ({ rule, domains }) => {
    if (!domains.has(site.domains.get(rule.tally.key) ?? '')) return 0;
    return rule.wantsCompany ? -1 : 1 / domains.size;
  });
}
