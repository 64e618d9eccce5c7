import { getOrAdd } from '../collections.js';
import { headroomUnder } from '../constraints/constraint.js';
import type { Item } from './item.js';
import { factsOf } from './load.js';
import { priceAlone } from './prices.js';

/** How an item fares by itself, on the shapes that it prefers. */
export interface Profile {
  /** Dollars an hour, for one pod. */
  price: number;
  poolWeight: number;
  /** The most that its rules allow on one node. */
  perNode: number;
}

export class Profiles {
  private readonly known = new Map<Item, Profile>();

  of(item: Item): Profile {
    return getOrAdd(this.known, item, () => profileOf(item));
  }

  /** The order in which items start nodes: those with the least choice first, and then the largest. */
  readonly compare = (left: Item, right: Item): number => {
    const [a, b] = [this.of(left), this.of(right)];
    return (
      Number(right.wantsCompany) - Number(left.wantsCompany) ||
      b.poolWeight - a.poolWeight ||
      right.priority - left.priority ||
      Math.floor(right.count / b.perNode) - Math.floor(left.count / a.perNode) ||
      left.scope.shapes.list.length - right.scope.shapes.list.length ||
      zoneCount(left) - zoneCount(right) ||
      b.price - a.price
    );
  };
}

function zoneCount({ scope }: Item): number {
  let count = 0;
  for (let bits = scope.zones; bits !== 0; bits &= bits - 1) count++;
  return count;
}

function profileOf({ scope, size, rules, marks }: Item): Profile {
  for (let rank = 0; rank < scope.shapes.ranks.length; rank++) {
    const shapes = scope.shapes.front(rank, scope.zones, size);
    const first = shapes.find(({ room }) => room.fit(size) > 0);
    if (!first) continue;
    const limits = rules.map((rule) =>
      headroomUnder(rule.ceiling(factsOf(first)), 0, marks.get(rule.tally) ?? 0),
    );
    return {
      price: priceAlone(size, shapes),
      poolWeight: first.pool.weight,
      perNode: Math.max(1, Math.min(...limits)),
    };
  }
  return { price: 0, poolWeight: 0, perNode: Infinity };
}
