import { isRecord } from '../../policies/model/objects.js';
import { parseYaml } from './parse.js';
import type { Steps } from './problem.js';
import { MERGE_KEY } from './scalars.js';

/** A key or a list item: where it is written, and its value. */
interface Entry {
  line: number;
  value: unknown;
}

interface ParsedNode extends Entry {
  isKey: boolean;
}

/** The lines of a text's fields. It parses the text again, so only documents with findings pay for it. */
export class LineIndex {
  private readonly entries = new Map<unknown, Map<string, Entry>>();
  private readonly documents: unknown[];

  constructor(text: string) {
    const open: { line: number; children: ParsedNode[] }[] = [];
    const colon = /[ \t]*:/y;
    this.documents = parseYaml(text, (event, state) => {
      if (event === 'open') return void open.push({ line: state.line + 1, children: [] });
      const { line, children } = open.pop() ?? { line: 1, children: [] };
      const value: unknown = state.result;
      this.record(value, children);
      colon.lastIndex = state.position;
      const isKey = colon.test(state.input);
      open.at(-1)?.children.push({ line: isKey ? state.line + 1 : line, value, isKey });
    });
  }

  /** The line of the field, or of the nearest of its parents that is written. */
  lineOf(document: number, steps: Steps): number {
    let value = this.documents[document];
    let line = this.entries.get(value)?.values().next().value?.line ?? 1;
    for (const step of steps) {
      const entry = this.find(value, String(step), new Set());
      if (!entry) break;
      ({ line, value } = entry);
    }
    return line;
  }

  private find(parent: unknown, step: string, visited: Set<unknown>): Entry | undefined {
    const entries = this.entries.get(parent);
    if (!entries || visited.has(parent)) return undefined;
    visited.add(parent);
    if (entries.has(step)) return entries.get(step);
    const merges = [...entries].filter(([key]) => key.startsWith(MERGE_KEY)).reverse();
    for (const source of merges.flatMap(([, { value }]) => value)) {
      const merged = this.find(source, step, visited);
      if (merged) return merged;
    }
    return undefined;
  }

  /** An alias, or a node that the parser first tried as a key, closes again with the same value. */
  private record(value: unknown, children: ParsedNode[]): void {
    if (this.entries.has(value) || children.length === 0) return;
    if (Array.isArray(value)) this.entries.set(value, itemEntries(value, children));
    else if (isRecord(value)) this.entries.set(value, keyEntries(value, children));
  }
}

function keyEntries(mapping: Record<string, unknown>, children: ParsedNode[]): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  for (const { line, value, isKey } of children) {
    if (!isKey || (typeof value === 'object' && value !== null)) continue;
    const key = String(value);
    entries.set(key, { line, value: mapping[key] });
  }
  return entries;
}

function itemEntries(items: unknown[], children: ParsedNode[]): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  let next = 0;
  items.forEach((item, index) => {
    // An empty item has no node.
    const child = children[next];
    if (!child || (item === null && child.value !== null)) return;
    entries.set(String(index), child);
    next++;
  });
  return entries;
}
