// Pods with affinity by hostname start a node together with the pods that they must be beside.
import { sum } from '../collections.js';
import type { Tally } from '../state/tally.js';
import type { Contents, Item } from './item.js';
import type { Load } from './load.js';

const MAX_CHAIN = 8;

export class Company {
  private readonly seekers: Item[];
  /** Tallies of which a planned node already holds a pod. */
  private readonly started = new Set<Tally>();

  constructor(private readonly waiting: Contents) {
    this.seekers = [...waiting.keys()].filter(({ wantsCompany }) => wantsCompany);
  }

  /** Whether other pods may still need this item beside them, so that it must not be used as filler. */
  isWanted(item: Item, seed: Item): boolean {
    return (
      seed.wantsCompany &&
      item !== seed &&
      this.seekers.some(
        (seeker) => this.leftOf(seeker) > 0 && wantedBy(seeker).some((tally) => item.marks.has(tally)),
      )
    );
  }

  /** Puts the seed on an empty node, with its company. Gives how many such pods it placed, or zero. */
  start(load: Load, seed: Item): number {
    if (!this.admit(load, seed, 0)) return 0;
    let placed = 1;
    if (!seed.wantsCompany) return placed;
    for (const seeker of this.seekers) {
      const present = load.contents.get(seeker) ?? 0;
      const count = Math.min(this.shareOf(seeker) - present, load.headroom(seeker));
      if (count > 0) load.add(seeker, count);
      placed += Math.max(0, count);
    }
    return placed;
  }

  /** Records a node. Says whether another just like it could follow. */
  record({ contents }: Load): boolean {
    if (this.seekers.length === 0) return true;
    for (const { marks } of contents.keys()) for (const tally of marks.keys()) this.started.add(tally);
    return ![...contents.keys()].some(({ wantsCompany }) => wantsCompany);
  }

  private admit(load: Load, item: Item, depth: number): boolean {
    const mayStart = this.mayStart(item);
    for (let rule; (rule = load.missingCompany(item, mayStart));) {
      const anchors = depth < MAX_CHAIN ? this.anchorsOf(rule.tally, item) : [];
      const anchor = anchors.find((other) => other.wantsCompany || load.headroom(other) > 0);
      if (!anchor || !this.admit(load, anchor, depth + 1)) return false;
    }
    if (load.headroom(item, mayStart) === 0 || (load.contents.get(item) ?? 0) >= this.leftOf(item))
      return false;
    load.add(item, 1);
    return true;
  }

  private mayStart(item: Item): boolean {
    return wantedBy(item).every((tally) => tally.counts.size === 0 && !this.started.has(tally));
  }

  private anchorsOf(tally: Tally, seeker: Item): Item[] {
    return [...this.waiting.keys()].filter((item) => item !== seeker && item.marks.has(tally));
  }

  /** How many must go on each node, so that none is left when the pods that they follow run out. */
  private shareOf(seeker: Item): number {
    const supplies = wantedBy(seeker).map((tally) =>
      sum(this.anchorsOf(tally, seeker), (item) => this.leftOf(item)),
    );
    return Math.ceil(this.leftOf(seeker) / Math.max(1, Math.min(...supplies)));
  }

  private leftOf(item: Item): number {
    return this.waiting.get(item) ?? 0;
  }
}

function wantedBy({ rules }: Item): Tally[] {
  return rules.filter(({ wantsCompany }) => wantsCompany).map(({ tally }) => tally);
}
