import type { Requirements } from '../../../policies/model/requirements.js';
import { bump, sum } from '../collections.js';
import { type CountNeed, headroomUnder } from '../constraints/constraint.js';
import type { Room } from '../state/room.js';
import type { NodeFacts, Tally } from '../state/tally.js';
import type { Shape } from '../supply/shape.js';
import type { Zones } from '../supply/zones.js';
import type { Contents, Item } from './item.js';

export function factsOf({ type, pool }: Shape): NodeFacts {
  return { labels: type.labels, taints: pool.taints, type };
}

export function daemonCount({ daemons }: Shape, tally: Tally): number {
  return sum(daemons, ({ weights }) => weights.get(tally) ?? 0);
}

/** A new node, as it is being filled. */
export class Load {
  readonly contents: Contents = new Map();
  readonly room: Room;
  /** The zones that all its pods allow, whether or not its shape is sold there. */
  zones = -1;
  /** What its pods ask of the labels that they may choose. */
  open?: Requirements;
  private counts?: Map<Tally, number>;
  /** The bounds of the pods on it, which hold for later pods too: nobody knows which will be bound first. */
  private ceilings?: Map<Tally, number>;

  constructor(readonly shape: Shape) {
    this.room = shape.room.copy();
  }

  /** The same pods on another shape, if they fit there. */
  static of(shape: Shape, contents: Iterable<[Item, number]>): Load | undefined {
    const load = new Load(shape);
    for (const [item, count] of contents) {
      if (load.headroom(item, true) < count) return undefined;
      load.add(item, count);
    }
    return load;
  }

  /** How many more fit. With `mayStart`, a pod that wants the company of its own kind may be the first. */
  headroom(item: Item, mayStart = false): number {
    let most = this.room.fit(item.size);
    if (most === 0 || !this.suits(item)) return 0;
    if (item.marks.size === 0 && item.rules.length === 0) return most;
    if (this.missingCompany(item, mayStart)) return 0;
    for (const rule of item.rules)
      most = Math.min(most, this.under(rule.ceiling(factsOf(this.shape)), rule.tally, item));
    for (const tally of item.marks.keys()) {
      const ceiling = this.ceilings?.get(tally);
      if (ceiling !== undefined) most = Math.min(most, this.under(ceiling, tally, item));
    }
    return most;
  }

  /** Dollars an hour, in the cheapest zone that its pods allow. */
  priceIn(zones: Zones): number {
    return zones.cheapest(this.shape, this.zones).price;
  }

  missingCompany({ rules, marks }: Item, mayStart: boolean): CountNeed | undefined {
    return rules.find(
      ({ wantsCompany, tally }) =>
        wantsCompany && this.countOf(tally) === 0 && !(mayStart && marks.has(tally)),
    );
  }

  add(item: Item, count: number): void {
    const { zones, open } = item.scope;
    bump(this.contents, item, count);
    this.room.take(item.size, count);
    this.zones &= zones;
    if (open) this.open = this.open?.and(open) ?? open;
    if (item.marks.size > 0) {
      for (const [tally, weight] of item.marks)
        bump((this.counts ??= new Map<Tally, number>()), tally, weight * count);
    }
    for (const rule of item.rules) {
      this.ceilings ??= new Map();
      const present = this.ceilings.get(rule.tally) ?? Infinity;
      this.ceilings.set(rule.tally, Math.min(present, rule.ceiling(factsOf(this.shape))));
    }
  }

  private suits({ scope }: Item): boolean {
    const { shape } = this;
    if ((this.zones & shape.zones & scope.zones) === 0 || !scope.shapes.has(shape)) return false;
    return (
      !scope.open || !this.open || !shape.pool.requirements.and(this.open).and(scope.open).contradiction()
    );
  }

  private countOf(tally: Tally): number {
    return (this.counts?.get(tally) ?? 0) + daemonCount(this.shape, tally);
  }

  private under(ceiling: number, tally: Tally, { marks }: Item): number {
    return headroomUnder(ceiling, this.countOf(tally), marks.get(tally) ?? 0);
  }
}
