// Groups get their domains one after another, so an early one may take a zone that shuts out a later one.
// A group that was refused leaves hints, and on the next try the groups that it depends on follow them.
import { append, sum } from '../collections.js';
import type { CountNeed } from '../constraints/constraint.js';
import type { Cluster } from '../state/cluster.js';
import type { PodGroup } from '../state/pod-group.js';
import type { RelaxationLevel } from './preferences.js';
import { type DomainChoice, domainChoicesOf, domainsAmong } from './topology.js';

/** The pods that the need counts should go to one of these domains, or for anti-affinity, stay out of them. */
interface Hint {
  need: CountNeed;
  domains: ReadonlySet<string>;
}

export class TopologyHints {
  private readonly byGroup = new Map<PodGroup, Hint[]>();
  private readonly learnt = new Set<RelaxationLevel>();

  constructor(
    private readonly cluster: Cluster,
    /** The last level of each group in the plan. */
    private readonly levels: readonly RelaxationLevel[],
  ) {}

  /** Says whether there is a new hint, so that another try could go differently. */
  learnFrom(refused: RelaxationLevel): boolean {
    if (this.learnt.has(refused)) return false;
    this.learnt.add(refused);
    let isNew = false;
    for (const need of refused.domainNeeds.filter(({ domains }) => !domains)) {
      if (this.countedBy(need, new Set([refused])).length === 0) continue;
      const domains = new Set(domainsAmong(domainChoicesOf(this.cluster, refused), need.topology.key));
      if (domains.size > 0) this.add({ need, domains }, new Set([refused]));
      isNew ||= domains.size > 0;
    }
    return isNew;
  }

  hasAnyFor(group: PodGroup): boolean {
    return this.unmetFor(group).length > 0;
  }

  /** How far a choice goes against the hints. Below zero, it meets some. */
  penaltyOf(choice: DomainChoice): number {
    return sum(this.unmetFor(choice.level.group), ({ need, domains }) => {
      if (!domains.has(choice.domains.get(need.topology.key) ?? '')) return 0;
      return need.isAffinity ? -1 : 1 / domains.size;
    });
  }

  private unmetFor(group: PodGroup): Hint[] {
    const isMet = ({ need, domains }: Hint): boolean =>
      need.isAffinity === true && [...domains].some((domain) => need.topology.counts.has(domain));
    return this.byGroup.get(group)?.filter((hint) => !isMet(hint)) ?? [];
  }

  /** If pod A is wanted in a zone and must be beside pod B, then B is wanted there too. */
  private add({ need, domains }: Hint, visited: Set<RelaxationLevel>): void {
    const others = this.countedBy(need, visited);
    for (const other of others) visited.add(other);
    for (const { group, domainNeeds } of others) {
      append(this.byGroup, group, { need, domains });
      for (const next of need.isAffinity ? domainNeeds : []) {
        if (next.isAffinity && next.topology.key === need.topology.key)
          this.add({ need: next, domains }, visited);
      }
    }
  }

  private countedBy({ topology }: CountNeed, except: ReadonlySet<RelaxationLevel>): RelaxationLevel[] {
    return this.levels.filter((level) => level.group.weights.has(topology) && !except.has(level));
  }
}
