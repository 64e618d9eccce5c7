import type { Labels, LabelSelector } from './kubernetes.js';
import { own } from './objects.js';

/** As in Kubernetes: `{}` matches everything, and no selector matches nothing. */
export function selects(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  if (selector == null) return false;
  for (const key in selector.matchLabels) {
    if (own(labels, key) !== selector.matchLabels[key]) return false;
  }
  for (const { key, operator, values } of selector.matchExpressions ?? []) {
    if (!expressionHolds(operator, values ?? [], own(labels, key))) return false;
  }
  return true;
}

function expressionHolds(operator: string, values: string[], value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    default:
      return false;
  }
}

export function selectorKeys(selector: LabelSelector): string[] {
  return [
    ...Object.keys(selector.matchLabels ?? {}),
    ...(selector.matchExpressions ?? []).map(({ key }) => key),
  ];
}

export function labelPairs(labels: Labels | undefined): string[] {
  return Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
}

/** For each term that names values, the `key=value` pairs of which a matching object must have one. */
function requiredPairs(selector: LabelSelector): string[][] {
  const listed = (selector.matchExpressions ?? [])
    .filter(({ operator }) => operator === 'In')
    .map(({ key, values }) => [...new Set(values)].map((value) => `${key}=${value}`));
  return [...labelPairs(selector.matchLabels).map((pair) => [pair]), ...listed];
}

function append<Item>(buckets: Map<string, Item[]>, pair: string, item: Item): void {
  const bucket = buckets.get(pair);
  if (bucket) bucket.push(item);
  else buckets.set(pair, [item]);
}

/** The choice with the fewest items filed under it, since labels such as `team` are shared by many. */
function narrowest(choices: string[][], buckets: Map<string, unknown[]>): string[] | undefined {
  const load = (pairs: string[]): number =>
    pairs.reduce((sum, pair) => sum + (buckets.get(pair)?.length ?? 0), 0);
  return choices.sort((a, b) => load(a) - load(b))[0];
}

/** Finds which of many selectors match a set of labels, without trying each. */
export class SelectorIndex<Item> {
  private readonly byPair = new Map<string, Item[]>();
  private readonly broad: Item[] = [];

  constructor(
    items: Iterable<Item>,
    private readonly selectorOf: (item: Item) => LabelSelector | undefined,
  ) {
    for (const item of items) {
      const selector = selectorOf(item);
      if (selector == null) continue;
      const pairs = narrowest(requiredPairs(selector), this.byPair);
      if (pairs) for (const pair of pairs) append(this.byPair, pair, item);
      else this.broad.push(item);
    }
  }

  selecting(labels: Labels | undefined): Item[] {
    const candidates = this.broad.concat(...labelPairs(labels).map((pair) => this.byPair.get(pair) ?? []));
    return candidates.filter((item) => selects(this.selectorOf(item), labels));
  }
}

/** Finds which of many labelled items a selector matches, without trying each. */
export class LabelIndex<Item> {
  private readonly byPair = new Map<string, Item[]>();

  constructor(
    private readonly items: readonly Item[],
    private readonly labelsOf: (item: Item) => Labels | undefined,
  ) {
    for (const item of items) {
      for (const pair of labelPairs(labelsOf(item))) append(this.byPair, pair, item);
    }
  }

  selectedBy(selector: LabelSelector | undefined): Item[] {
    if (selector == null) return [];
    const pairs = narrowest(requiredPairs(selector), this.byPair);
    const candidates = pairs?.flatMap((pair) => this.byPair.get(pair) ?? []) ?? this.items;
    return candidates.filter((item) => selects(selector, this.labelsOf(item)));
  }
}
