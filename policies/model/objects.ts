import type { Condition, KubeObject, OwnerReference } from './kubernetes.js';

/** Reads a key that a user chose, so that `constructor` is not found on the prototype. */
export function own<Value>(
  record: Readonly<Record<string, Value>> | undefined,
  key: string,
): Value | undefined {
  return record != null && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads JSON that others wrote, where the caller checks the shape anyway. */
export function parsedOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value at a dotted path, such as `spec.template`. */
export function valueAt(root: unknown, path: string): unknown {
  return path.split('.').reduce((value, key) => (isRecord(value) ? own(value, key) : undefined), root);
}

/** A copy with another value at a dotted path. What is not on the path is shared. */
export function withValue<Root>(root: Root, path: string, value: unknown): Root {
  const [key = '', ...rest] = path.split('.');
  return { ...root, [key]: rest.length > 0 ? withValue(valueAt(root, key), rest.join('.'), value) : value };
}

/** Extends a field path by a key that a user chose: `spec.limits.cpu`, or `spec.limits["nvidia.com/gpu"]`. */
export function fieldPath(parent: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${parent}[${JSON.stringify(key)}]`;
  return parent === '' ? key : `${parent}.${key}`;
}

/** A pod that a controller makes has no name yet at admission. */
export function nameOf(object: KubeObject): string {
  return object.metadata.name || (object.metadata.generateName ?? '');
}

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export function keyOf(object: KubeObject): string {
  return object.metadata.namespace ? `${object.metadata.namespace}/${nameOf(object)}` : nameOf(object);
}

/** The API group, which is empty for the core group. */
export function groupOf({ apiVersion = '' }: { apiVersion?: string }): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** Milliseconds since the epoch. */
export function createdAt({ metadata }: KubeObject): number {
  return Date.parse(metadata.creationTimestamp ?? '');
}

/** Kubernetes keeps whole seconds. */
export function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp != null;
}

interface WithConditions {
  status?: { conditions?: Condition[] };
}

export function conditionOf(object: WithConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

export function hasCondition(object: WithConditions, type: string): boolean {
  return conditionOf(object, type)?.status === 'True';
}
