// Which fields of an object something reads, so that a cache can drop the rest.
import { getOrAdd } from './collections.js';
import { isRecord, own } from './objects.js';

/** A step to each item of a list. Of a map it reads everything. */
export const EACH = '[]';
/** A last step: the value is read in its whole depth. Without it, only whether the value is there. */
export const WHOLE = '**';

/** Field names from an object's root, with `EACH` and `WHOLE`. */
export type FieldRead = readonly string[];

/** Many reads, by their first step. */
export type ReadTree = Map<string, ReadTree>;

export function treeOf(reads: Iterable<FieldRead>): ReadTree {
  const root: ReadTree = new Map();
  for (const read of reads)
    read.reduce((tree, step) => getOrAdd(tree, step, (): ReadTree => new Map()), root);
  return root;
}

/** What is read under a field of a map. */
export function readsUnder(tree: ReadTree | undefined, field: string): ReadTree | undefined {
  return tree?.has(WHOLE) || tree?.has(EACH) ? treeOf([[WHOLE]]) : tree?.get(field);
}

/** `kept` is a trimmed copy of `full`, or nothing. This adds to it all of `full` that is read. */
export function withReads<T>(kept: T | undefined, full: T, tree: ReadTree | undefined): T | undefined {
  if (!tree) return kept;
  if (tree.has(WHOLE)) return full;
  if (Array.isArray(full)) {
    const items: unknown[] | undefined = Array.isArray(kept) ? kept : undefined;
    // Once items have been dropped, the others cannot be matched by position.
    if ((items && items.length !== full.length) || [...tree.keys()].some((step) => step !== EACH))
      return full;
    const each = tree.get(EACH) ?? treeOf([]);
    return full.map((item: unknown, index) => withReads(items?.[index], item, each)) as T;
  }
  if (!isRecord(full) || tree.has(EACH)) return full;
  const before: Record<string, unknown> = isRecord(kept) ? kept : {};
  const read = [...tree]
    .filter(([field]) => Object.hasOwn(full, field))
    .map(([field, under]) => [field, withReads(own(before, field), full[field], under)] as const);
  return { ...before, ...Object.fromEntries(read) } as T;
}
