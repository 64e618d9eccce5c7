// The usual changes to an object, each skipped when it would change nothing.
import { isDeepStrictEqual } from 'node:util';
import { ignoreNotFound } from '../../kube/index.js';
import type { Condition, KubeObject } from '../../policies/model/kubernetes.js';
import { own, timestamp } from '../../policies/model/objects.js';
import type { MergePatch } from './cluster-writer.js';
import type { Context } from './context.js';

interface WithStatus extends KubeObject {
  status?: { conditions?: Condition[] };
}

/** A condition to set, or with no `status`, to remove. The reason defaults to the type. */
export type ConditionChange = Pick<Condition, 'type'> & Partial<Condition>;

/** A merge patch that conflicts if the object has changed since it was read. */
export function patch<T extends KubeObject>({ writer }: Context, object: T, changes: MergePatch): Promise<T> {
  const { resourceVersion } = object.metadata;
  return writer.mergePatch(object, { ...changes, metadata: { resourceVersion, ...changes.metadata } });
}

/** A merge patch for fields that no one else writes. It returns nothing if the object is gone. */
export function patchUnlocked<T extends KubeObject>(
  { writer }: Context,
  object: T,
  changes: MergePatch,
): Promise<T | undefined> {
  const metadata = { uid: object.metadata.uid, ...changes.metadata };
  return writer.mergePatch(object, { ...changes, metadata }).catch(ignoreNotFound);
}

/** Writes these status fields and conditions, if any differs. Other conditions stay. */
export async function patchStatus<T extends WithStatus>(
  context: Context,
  object: T,
  fields: object,
  changes: readonly ConditionChange[] = [],
): Promise<T> {
  const status = { ...fields, conditions: withConditions(object, changes, context.now()) };
  const stored: Record<string, unknown> = { conditions: [], ...object.status };
  const isSame = Object.entries(status).every(([name, value]) =>
    isDeepStrictEqual(stored[name] ?? null, JSON.parse(JSON.stringify(value ?? null))),
  );
  return isSame ? object : patch(context, object, { status });
}

/** Sets these annotations, and removes those that are `null`, if any differs. */
export async function annotate<T extends KubeObject>(
  context: Context,
  object: T,
  annotations: Record<string, string | null>,
): Promise<T> {
  const isSame = Object.entries(annotations).every(
    ([key, value]) => (own(object.metadata.annotations, key) ?? null) === value,
  );
  return isSame ? object : patch(context, object, { metadata: { annotations } });
}

export async function addFinalizer<T extends KubeObject>(
  context: Context,
  object: T,
  finalizer: string,
): Promise<T> {
  const { finalizers = [] } = object.metadata;
  if (finalizers.includes(finalizer)) return object;
  return patch(context, object, { metadata: { finalizers: [...finalizers, finalizer] } });
}

/** Whether this call was the one that removed it. */
export async function removeFinalizer<T extends KubeObject>(
  context: Context,
  object: T,
  finalizer: string,
): Promise<boolean> {
  if (!object.metadata.finalizers?.includes(finalizer)) return false;
  const finalizers = object.metadata.finalizers.filter((name) => name !== finalizer);
  return (await patch(context, object, { metadata: { finalizers } }).catch(ignoreNotFound)) !== undefined;
}

const MAX_MESSAGE_LENGTH = 2048;

/** `Ready`, from the conditions that it needs. */
export function readiness(needed: readonly ConditionChange[]): ConditionChange {
  const unmet = needed.filter(({ status }) => status !== 'True');
  if (unmet.length === 0) return { type: 'Ready', status: 'True' };
  const status = unmet.some(({ status }) => status === 'False') ? 'False' : 'Unknown';
  return {
    type: 'Ready',
    status,
    reason: unmet[0]?.reason,
    message: unmet.map(({ message }) => message).join('; '),
  };
}

export function withConditions(
  object: WithStatus,
  changes: readonly ConditionChange[],
  now: number,
): Condition[] {
  const byType = new Map(object.status?.conditions?.map((condition) => [condition.type, condition]));
  for (const { type, status, reason = type, message = '' } of changes) {
    if (status === undefined) {
      byType.delete(type);
      continue;
    }
    const before = byType.get(type);
    byType.set(type, {
      type,
      status,
      reason,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(now),
      observedGeneration: object.metadata.generation,
    });
  }
  return [...byType.values()];
}
