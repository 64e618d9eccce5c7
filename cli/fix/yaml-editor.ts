// Turns edits of one document into splices of its text, in the style that the text has.
import {
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  Scalar,
  stringify,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { FieldEdit } from '../../policies/engine/mend.js';
import { isRecord, parsedOrNothing } from '../../policies/model/objects.js';
import { pathOf, type Steps } from '../input/problem.js';
import { scalarValue } from '../input/scalars.js';
import { inline, stepsOf, Unsafe, valueAtSteps } from './edits.js';

/** Puts `text` in place of what is from `start` to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

type Field = Pair<ParsedNode, ParsedNode | null>;
type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;
type Addition = Record<string, unknown> | unknown[];

/** The deepest node on a path that is written, and the steps that are left. */
interface Reached {
  node: ParsedNode;
  holder?: { field: Field; map: YAMLMap.Parsed };
  rest: Steps;
}

/** All that happens to one collection, or to a null that becomes one. */
interface Change extends Omit<Reached, 'rest'> {
  added?: Addition;
  removed: Set<unknown>;
  comment?: string;
}

export class YamlEditor {
  readonly isJson: boolean;
  private readonly aliased = new Set<string>();
  private readonly style: { indent?: number; indentSeq?: boolean } = {};
  private readonly changes = new Map<ParsedNode, Change>();
  private readonly made: Splice[] = [];
  /** By the end of their line. */
  private readonly comments = new Map<number, string>();
  private readonly uncommented = new Set<number>();

  constructor(
    private readonly text: string,
    private readonly root: ParsedNode,
    document: Document,
    private readonly value: unknown,
  ) {
    this.isJson = parsedOrNothing(text.slice(root.range[0], root.range[1])) !== undefined;
    if (this.isJson) this.style.indent = /\n( +)/.exec(text)?.[1]?.length;
    else
      visit(document, {
        Alias: (_key, { source }) => void this.aliased.add(source),
        Pair: (_key, pair) => this.learnStyle(pair as Field),
      });
  }

  /** Throws `Unsafe` if the edit would change anything else too. */
  check(edit: FieldEdit): void {
    const { rest, holder } = this.reach(stepsOf(edit.path));
    if ((edit.op === 'rename' || edit.op === 'remove') && (rest.length > 0 || !holder))
      throw new Unsafe(`${edit.path} is not written in this file`);
  }

  add(edit: FieldEdit): void {
    const { node, holder, rest } = this.reach(stepsOf(edit.path));
    if (edit.op === 'rename' && holder) return this.replace(holder.field.key, edit.to);
    if (edit.op === 'remove' && holder) {
      const parent = this.reach(stepsOf(edit.path).slice(0, -1));
      return void this.changeOf(parent).removed.add(holder.field);
    }
    if (edit.op !== 'set' && edit.op !== 'append') return;
    if (edit.op === 'set' && rest.length === 0) {
      this.replace(node, edit.value);
      if (edit.outdates) this.uncomment(node.range[1], edit.outdates);
      return this.comment(node.range[1], edit.comment);
    }
    const change = this.changeOf({ node, holder });
    const comment = edit.op === 'set' && !this.isJson ? edit.comment : undefined;
    const isFlow = isNull(node) ? holder?.map.flow : (node as Collection).flow;
    if (isFlow) change.comment ??= comment;
    const leaf =
      comment && !isFlow ? Object.assign(new Scalar(edit.value), { comment: ` ${comment}` }) : edit.value;
    let parent = change as unknown as Record<string, unknown>;
    const steps = ['added', ...rest];
    for (const step of steps.slice(0, -1)) parent = (parent[step] ??= {}) as typeof parent;
    const key = String(steps.at(-1));
    if (edit.op === 'set') parent[key] = leaf;
    else ((parent[key] ??= []) as unknown[]).push(leaf);
  }

  /** Where several start at one place, they are in the order in which they must be written. */
  splices(): Splice[] {
    // A collection and its last child end at the same place, and the child's lines come first.
    const innerFirst = [...this.changes.values()].sort((a, b) => b.node.range[0] - a.node.range[0]);
    for (const change of innerFirst) {
      if (isNull(change.node)) this.fillNull(change);
      else if ((change.node as Collection).flow) this.changeFlow(change, change.node as Collection);
      else this.changeBlock(change, change.node as Collection);
    }
    // At the end of a line, what belongs to it comes first, then its comment, then new lines.
    const isNewLine = ({ text }: Splice): boolean => text.startsWith('\n');
    const comments = [...this.comments].map(([at, text]) => ({ start: at, end: at, text: ` # ${text}` }));
    return [...this.made.filter((it) => !isNewLine(it)), ...comments, ...this.made.filter(isNewLine)];
  }

  /** Another document in the same style, with no line end after it. */
  render(value: unknown): string {
    if (!this.isJson) return this.block(value, 0).slice(1);
    const isOneLine = !this.text.slice(this.root.range[0], this.root.range[1]).includes('\n');
    return JSON.stringify(value, null, isOneLine ? 0 : this.jsonIndent());
  }

  private learnStyle({ key, value }: Field): void {
    if (!(isMap(value) || isSeq(value)) || value.flow) return;
    const depth = this.indentOf(value) - this.columnOf(key.range[0]);
    if (isSeq(value)) this.style.indentSeq ??= depth > 0;
    else if (depth > 0) this.style.indent ??= depth;
  }

  private reach(steps: Steps): Reached {
    let reached: Omit<Reached, 'rest'> = { node: this.root };
    for (let depth = 0; ; depth++) {
      const { node } = reached;
      const here = (): string => pathOf(steps.slice(0, depth)) || 'the object';
      if (isAlias(node))
        throw new Unsafe(`${here()} is the alias *${node.source}, so others would change too`);
      if (node.anchor && this.aliased.has(node.anchor))
        throw new Unsafe(`${here()} has the anchor &${node.anchor}, so its aliases would change too`);
      const step = steps[depth];
      if (step === undefined || isNull(node)) return { ...reached, rest: steps.slice(depth) };
      const item = isSeq(node) && node.items[Number(step)];
      if (item) {
        reached = { node: item };
        continue;
      }
      if (!isMap(node)) throw new Unsafe(`${here()} is not a mapping`);
      const field = node.items.find(({ key }) => isScalar(key) && key.source === step);
      const merge = node.items.findLastIndex(({ key }) => isScalar(key) && key.source === '<<');
      const isMerged = field
        ? merge > node.items.indexOf(field)
        : valueAtSteps(this.value, steps.slice(0, depth + 1)) !== undefined;
      if (isMerged) throw new Unsafe(`${here()} has a merge key (<<) that may supply ${step}`);
      if (!field) return { ...reached, rest: steps.slice(depth) };
      if (!field.value) throw new Unsafe(`${step} is written with no colon`);
      reached = { node: field.value, holder: { field, map: node } };
    }
  }

  private changeOf({ node, holder }: Omit<Reached, 'rest'>): Change {
    const change = this.changes.get(node) ?? { node, holder, removed: new Set() };
    this.changes.set(node, change);
    return change;
  }

  /** A string keeps the quotes of what it replaces. */
  private replace(node: ParsedNode, value: unknown): void {
    if (isScalar(node) && scalarValue(node) === value) return;
    const quote = typeof value === 'string' && isScalar(node) ? node.type : undefined;
    const written = quote?.startsWith('QUOTE') ? Object.assign(new Scalar(value), { type: quote }) : value;
    const [start] = node.range;
    const text = this.isJson ? inline(value) : this.flow(written);
    if (start < node.range[1]) return void this.made.push({ start, end: this.endOf(node), text });
    const [before, after] = [this.text[start - 1] === ':' ? ' ' : '', this.text[start] === '#' ? ' ' : ''];
    this.insert(start, before + text + after);
  }

  private fillNull({ node, holder, added, comment }: Change): void {
    if (!holder || holder.map.flow) {
      this.replace(node, added);
      return this.comment(node.range[1], comment);
    }
    const [start, end] = node.range;
    if (start < end)
      this.made.push({ start: this.text[start - 1] === ' ' ? start - 1 : start, end, text: '' });
    const isFlush = Array.isArray(added) && this.style.indentSeq === false;
    const column = this.indentOf(holder.map) + (isFlush ? 0 : (this.style.indent ?? 2));
    this.insert(this.lineEnd(end), this.block(added, column));
  }

  private changeBlock({ added, removed, holder }: Change, node: Collection): void {
    if (removed.size === node.items.length && !added && holder)
      this.insert(this.text.indexOf(':', holder.field.key.range[1]) + 1, ' {}');
    for (const field of removed as Set<Field>) {
      const [start, end] = [startOf(field), this.endOf(field)];
      const after = this.text.slice(end, this.lineEnd(end));
      // A comment on the line stays.
      if (after.trim()) this.made.push({ start, end: end + after.search(/\S/), text: '' });
      else this.made.push({ start: start - this.columnOf(start) - 1, end: end + after.length, text: '' });
    }
    if (added) this.insert(this.lineEnd(this.endOf(node)), this.block(added, this.indentOf(node)));
  }

  private changeFlow({ added, removed, comment }: Change, node: Collection): void {
    const items: (Field | ParsedNode)[] = node.items;
    const lastKept = items.findLastIndex((item) => !removed.has(item));
    items.forEach((item, index) => {
      if (!removed.has(item)) return;
      const [before, next] = [items[index - 1], items[index + 1]];
      const start = index > lastKept && before ? this.endOf(before) : startOf(item);
      const end = index < lastKept && next ? startOf(next) : this.endOf(item);
      const around = this.text.slice(start, startOf(item)) + this.text.slice(this.endOf(item), end);
      this.made.push({ start, end, text: around.includes('#') ? around.replace(',', '') : '' });
    });
    if (!added) return;
    const [first, last] = [items[0], items.at(-1)];
    const at = last ? this.endOf(last) : node.range[0] + 1;
    const comma = lastKept >= 0 ? ',' : '';
    const tail = this.text.slice(at, node.range[1]);
    const lead = first ? this.text.slice(node.range[0], startOf(first)) : '';
    if (!lead.includes('\n') || !tail.includes('\n')) {
      const entries = (this.isJson ? inline(added) : this.flow(added)).slice(1, -1);
      this.insert(at, comma ? `, ${entries}` : entries);
      return this.comment(at, comment);
    }
    // One entry on each line.
    const margin = /\n[ \t]*/.exec(lead.slice(lead.lastIndexOf('\n')))?.[0] ?? '\n';
    const parts = Array.isArray(added)
      ? added.map((item) => [item])
      : Object.entries(added).map(([key, value]) => ({ [key]: value }));
    const entries = parts.map((part) =>
      this.isJson ? this.jsonEntry(part).replaceAll('\n', margin) : this.flow(part).slice(1, -1),
    );
    const hasComma = /^\s*,/.test(tail);
    if (!hasComma) this.insert(at, comma);
    const ending = `${hasComma ? ',' : ''}${comment ? ` # ${comment}` : ''}`;
    this.insert(this.lineEnd(at), margin + entries.join(`,${margin}`) + ending);
  }

  private jsonEntry(part: object): string {
    const [key, value] = Object.entries(part)[0] ?? [];
    const text = JSON.stringify(value, null, this.jsonIndent());
    return isRecord(part) ? `${JSON.stringify(key)}: ${text}` : text;
  }

  private jsonIndent(): number | string {
    return this.style.indent ?? '\t';
  }

  private uncomment(at: number, comment: string): void {
    const end = this.lineEnd(at);
    const start = end - ` # ${comment}`.length;
    if (this.text.slice(start, end) !== ` # ${comment}` || this.uncommented.has(end)) return;
    this.uncommented.add(end);
    this.made.push({ start, end, text: '' });
  }

  private comment(at: number, comment: string | undefined): void {
    if (comment && !this.isJson) this.comments.set(this.lineEnd(at), comment);
  }

  private insert(at: number, text: string): void {
    this.made.push({ start: at, end: at, text });
  }

  /** Each line has its line end before it, so that a file with no final one keeps none. */
  private block(value: unknown, column: number): string {
    const lines = stringify(value, { ...WRITING, ...this.style }).trimEnd();
    return `\n${lines}`.replaceAll('\n', `\n${' '.repeat(column)}`);
  }

  /** Written as an item, since more must be quoted between brackets. */
  private flow(value: unknown): string {
    return stringify([value], { ...WRITING, collectionStyle: 'flow', flowCollectionPadding: false })
      .trim()
      .slice(1, -1);
  }

  /** Where the last value ends, before any comment or line end. */
  private endOf(item: Field | ParsedNode): number {
    if (!('range' in item)) return this.endOf(item.value ?? item.key);
    const last = (isMap(item) || isSeq(item)) && !item.flow && item.items.at(-1);
    if (last) return this.endOf(last);
    return this.text[item.range[1] - 1] === '\n' ? item.range[1] - 1 : item.range[1];
  }

  private indentOf(node: Collection): number {
    const start = node.range[0];
    const line = this.text.slice(start - this.columnOf(start), start);
    // A first key may have an anchor or a tag before it.
    return isMap(node) ? line.search(/[^ -]|$/) : line.length;
  }

  private columnOf(at: number): number {
    return at === 0 ? 0 : at - this.text.lastIndexOf('\n', at - 1) - 1;
  }

  private lineEnd(at: number): number {
    const end = this.text.indexOf('\n', at);
    return end < 0 ? this.text.length : end;
  }
}

const WRITING = { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false };

const isNull = (node: ParsedNode): boolean => isScalar(node) && scalarValue(node) === null;
const startOf = (item: Field | ParsedNode): number => ('range' in item ? item : item.key).range[0];
