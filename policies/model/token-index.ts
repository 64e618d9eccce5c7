import { append, bump, lowest } from './collections.js';

/** What an item asks of a query, which is a set of tokens. It may ask for more than this. */
export interface TokenNeeds {
  /** The query must have a token of each list. */
  anyOf: string[][];
  /** The query must have none of these. */
  noneOf?: string[];
}

/** Finds which of many items could suit a query, without trying each. */
export class TokenIndex<Item> {
  private readonly byNeeded = new Map<string, Item[]>();
  private readonly byForbidden = new Map<string, Item[]>();
  private readonly broad: Item[] = [];

  constructor(items: Iterable<Item>, needsOf: (item: Item) => TokenNeeds) {
    const all = [...items].map((item) => ({ item, ...needsOf(item) }));
    const needed = tally(all.flatMap(({ anyOf }) => anyOf.flat()));
    const forbidden = tally(all.flatMap(({ noneOf = [] }) => noneOf));
    for (const { item, anyOf, noneOf = [] } of all) {
      // A token that few items need finds few. One that many forbid rules many out at once.
      const rarest = lowest(anyOf, (tokens) => tokens.reduce((sum, it) => sum + (needed.get(it) ?? 0), 0));
      const commonest = lowest(noneOf, (token) => -(forbidden.get(token) ?? 0));
      if (rarest) for (const token of new Set(rarest)) append(this.byNeeded, token, item);
      else if (commonest !== undefined) append(this.byForbidden, commonest, item);
      else this.broad.push(item);
    }
  }

  /** Groups that hold every item that suits the tokens, and may hold others. */
  candidates(tokens: readonly string[]): (readonly Item[])[] {
    const groups = [this.broad];
    if (this.byForbidden.size > 0) {
      const present = new Set(tokens);
      for (const [token, group] of this.byForbidden) if (!present.has(token)) groups.push(group);
    }
    for (const token of tokens) {
      const group = this.byNeeded.get(token);
      if (group) groups.push(group);
    }
    return groups;
  }
}

function tally(tokens: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const token of tokens) bump(counts, token, 1);
  return counts;
}
