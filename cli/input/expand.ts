import { MAX_ALIASED_VALUES, MAX_INPUT_DEPTH } from './limits.js';
import { keyName, mergeSources, resolveAlias, type YamlNode } from './parse.js';
import { FieldError } from './problem.js';
import { TOO_DEEP, UNRENDERED } from './syntax-errors.js';

const CHARACTERS_PER_VALUE = 64;

/** Turns one file's parsed documents into plain JSON: aliases copied, merges applied, null fields dropped. */
export class Expander {
  private valuesLeft: number;
  private steps: (string | number)[] = [];

  constructor(fileLength: number) {
    // Without aliases, a value takes at least two characters.
    this.valuesLeft = fileLength / 2 + MAX_ALIASED_VALUES;
  }

  document(root: YamlNode): unknown {
    this.steps = [];
    return this.value(root, 0);
  }

  get exhausted(): boolean {
    return this.valuesLeft < 0;
  }

  private value(written: YamlNode, depth: number): unknown {
    const node = resolveAlias(written);
    if (node.type === 'scalar') {
      const { value } = node;
      this.charge(1 + (typeof value === 'string' ? Math.floor(value.length / CHARACTERS_PER_VALUE) : 0));
      return value;
    }
    this.charge(1);
    if (depth >= MAX_INPUT_DEPTH) throw this.error(TOO_DEEP);
    if (node.type === 'list') return node.items.map((item, index) => this.child(index, item, depth));
    const result: Record<string, unknown> = {};
    this.fill(result, node, depth);
    return result;
  }

  private child(step: string | number, node: YamlNode, depth: number): unknown {
    this.steps.push(step);
    const result = this.value(node, depth + 1);
    this.steps.pop();
    return result;
  }

  /** As in kubectl, what comes later wins, be it a key or a merge. In a list of merges the first wins. */
  private fill(result: Record<string, unknown>, node: YamlNode, depth: number): void {
    if (node.type !== 'mapping') throw this.error('<< can merge only mappings');
    if (depth >= MAX_INPUT_DEPTH) throw this.error(TOO_DEEP);
    for (const { key, value, isMerge } of node.fields) {
      const name = keyName(key);
      if (isMerge) this.merge(result, value, depth);
      else if (name === undefined) throw this.error(UNRENDERED);
      else if (/^[\u00A0\u2000-\u200B\u3000]/.test(name)) {
        throw this.error('indented with a non-breaking or other special space: retype it', name);
      } else setField(result, name, this.child(name, value, depth));
    }
  }

  private merge(result: Record<string, unknown>, sources: YamlNode, depth: number): void {
    for (const source of mergeSources(sources).toReversed()) {
      this.charge(1);
      this.fill(result, source, depth + 1);
    }
  }

  private charge(values: number): void {
    this.valuesLeft -= values;
    if (this.exhausted) {
      throw this.error(`aliases expand to more than ${MAX_ALIASED_VALUES} values, which is the limit`);
    }
  }

  private error(message: string, ...more: string[]): FieldError {
    return new FieldError([...this.steps, ...more], message);
  }
}

function setField(record: Record<string, unknown>, key: string, value: unknown): void {
  if (value === null) Reflect.deleteProperty(record, key);
  else if (key !== '__proto__') record[key] = value;
  else Object.defineProperty(record, key, { value, enumerable: true, writable: true, configurable: true });
}
