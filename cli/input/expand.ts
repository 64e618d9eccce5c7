import { isRecord } from '../../policies/model/objects.js';
import { MAX_ALIASED_VALUES, MAX_DEPTH } from './limits.js';
import { TOO_DEEP, UNRENDERED } from './parse.js';
import { FieldError } from './problem.js';
import { MERGE_KEY } from './scalars.js';

/** What the parser makes of a mapping used as a key, which is how it reads `{{ .Values.x }}`. */
const TEMPLATE_KEY = '[object Object]';
const CHARACTERS_PER_VALUE = 64;

/** Turns one file's parsed documents into plain JSON: aliases copied, merges applied, null fields dropped. */
export class Expander {
  private valuesLeft: number;
  private steps: (string | number)[] = [];

  constructor(fileLength: number) {
    // Without aliases, a value takes at least two characters.
    this.valuesLeft = fileLength / 2 + MAX_ALIASED_VALUES;
  }

  document(parsed: unknown): unknown {
    this.steps = [];
    return this.value(parsed, 0);
  }

  get exhausted(): boolean {
    return this.valuesLeft < 0;
  }

  private value(parsed: unknown, depth: number): unknown {
    if (typeof parsed === 'string') {
      this.charge(1 + Math.floor(parsed.length / CHARACTERS_PER_VALUE));
      return parsed.startsWith(MERGE_KEY) ? '<<' : parsed;
    }
    this.charge(1);
    if (typeof parsed !== 'object' || parsed === null) return parsed;
    if (depth >= MAX_DEPTH) throw this.error(TOO_DEEP);
    if (Array.isArray(parsed)) return parsed.map((item, index) => this.child(index, item, depth));
    const result: Record<string, unknown> = {};
    this.fill(result, parsed, depth);
    return result;
  }

  private child(step: string | number, parsed: unknown, depth: number): unknown {
    this.steps.push(step);
    const result = this.value(parsed, depth + 1);
    this.steps.pop();
    return result;
  }

  /** As in kubectl, what comes later wins, be it a key or a merge. In a list of merges the first wins. */
  private fill(result: Record<string, unknown>, parsed: unknown, depth: number): void {
    if (!isRecord(parsed)) throw this.error('<< can merge only mappings');
    if (depth >= MAX_DEPTH) throw this.error(TOO_DEEP);
    for (const [key, value] of Object.entries(parsed)) {
      if (key.startsWith(MERGE_KEY)) this.merge(result, value, depth);
      else if (key === TEMPLATE_KEY) throw this.error(UNRENDERED);
      else if (/^[\u00A0\u2000-\u200B\u3000]/.test(key)) {
        throw this.error('indented with a non-breaking or other special space: retype it', key);
      } else setField(result, key, this.child(key, value, depth));
    }
  }

  private merge(result: Record<string, unknown>, sources: unknown, depth: number): void {
    for (const source of [sources].flat().reverse()) {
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
