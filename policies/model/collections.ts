export function getOrAdd<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

export function append<Key, Item>(map: Map<Key, Item[]>, key: Key, item: Item): void {
  getOrAdd(map, key, () => []).push(item);
}

export function groupBy<Key, Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

/** Adds to a count, and forgets one that reaches zero. */
export function bump<Key>(counts: Map<Key, number>, key: Key, amount: number): void {
  const total = (counts.get(key) ?? 0) + amount;
  if (total === 0) counts.delete(key);
  else counts.set(key, total);
}

export function sum<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += amountOf(item);
  return total;
}

/** The first of the items with the lowest score. */
export function lowest<Item>(items: Iterable<Item>, scoreOf: (item: Item) => number): Item | undefined {
  let best: Item | undefined;
  let bestScore = Infinity;
  for (const item of items) {
    const score = scoreOf(item);
    if (best === undefined || score < bestScore) [best, bestScore] = [item, score];
  }
  return best;
}

/** All the items that share the lowest score. */
export function allLowest<Item>(items: readonly Item[], scoreOf: (item: Item) => number): Item[] {
  const least = items.reduce((best, item) => Math.min(best, scoreOf(item)), Infinity);
  return items.filter((item) => scoreOf(item) === least);
}

export function unique<Item>(items: Iterable<Item>): Item[] {
  return [...new Set(items)];
}

/** Orders text the same way in every locale. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

/** Every way to take one from each list. */
export function combinations<Value>(lists: readonly (readonly Value[])[], most = Infinity): Value[][] {
  let found: Value[][] = [[]];
  for (const list of lists) {
    const [only] = list;
    // Most lists leave no choice, and copying for each of those would be quadratic.
    if (list.length === 1) for (const start of found) start.push(only as Value);
    else found = found.flatMap((start) => list.map((value) => [...start, value])).slice(0, most);
  }
  return found;
}
