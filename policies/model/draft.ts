import { isRecord } from './objects.js';

const COPIED_LISTS = new Set(['containers', 'initContainers']);
const SHARED_MAPS = new Set(['labels', 'nodeSelector']);

/**
 * A copy whose fields can be set. A large object has its bulk in lists, labels and a node selector, so those
 * are shared with the original, and must be replaced and never changed. Containers are copied.
 */
export function draftOf<Value>(value: Value): Value {
  if (!isRecord(value)) return value;
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) {
    const field = copy[key];
    if (typeof field !== 'object' || SHARED_MAPS.has(key)) continue;
    copy[key] = Array.isArray(field) && COPIED_LISTS.has(key) ? field.map(draftOf) : draftOf(field);
  }
  return copy as Value;
}
