import { isDeepStrictEqual } from 'node:util';
import { isRecord, own } from '../../policies/model/objects.js';
import { toYaml } from '../yaml.js';

/** The changes between two objects as YAML, each line marked `+`, `-` or, for its parents, ` `. */
export function diffLines(before: unknown, after: unknown): string[] {
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, index) => itemDiff(before[index], after[index])).flat();
  }
  if (!isRecord(before) || !isRecord(after)) return [...marked('-', before), ...marked('+', after)];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => fieldDiff(key, own(before, key), own(after, key)));
}

function fieldDiff(key: string, before: unknown, after: unknown): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (typeof before === 'object' && typeof after === 'object') {
    const inner = diffLines(before, after).map((line) => `${line.charAt(0)}  ${line.slice(1)}`);
    return inner.length === 0 ? [] : [` ${key}:`, ...inner];
  }
  const field = (value: unknown): object | undefined => (value === undefined ? undefined : { [key]: value });
  return [...marked('-', field(before)), ...marked('+', field(after))];
}

function itemDiff(before: unknown, after: unknown): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isRecord(before) || !isRecord(after)) {
    const item = (value: unknown): unknown[] | undefined => (value === undefined ? undefined : [value]);
    return [...marked('-', item(before)), ...marked('+', item(after))];
  }
  const changes = diffLines(before, after);
  if (changes.length === 0) return [];
  const lines = [...marked(' ', before.name === undefined ? undefined : { name: before.name }), ...changes];
  return lines.map((line, index) => `${line.charAt(0)}${index === 0 ? '- ' : '  '}${line.slice(1)}`);
}

function marked(mark: string, value: unknown): string[] {
  if (value === undefined) return [];
  const yaml = toYaml(value);
  return yaml
    .trimEnd()
    .split('\n')
    .map((line) => mark + line);
}
