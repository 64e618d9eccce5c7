// Writes whose results go straight into the caches, so that the next plan sees them.
import { isDeepStrictEqual } from 'node:util';
import { ignoreNotFound, type WatchCache } from '../../kube/index.js';
import type { Condition, KubeObject } from '../../policies/model/kubernetes.js';
import { own, timestamp } from '../../policies/model/objects.js';
import type { Context } from './context.js';

export interface Patch {
  metadata?: object;
  spec?: object;
  status?: object;
}

interface WithStatus extends KubeObject {
  status?: { conditions?: Condition[] };
}

/** A condition to set, or with no `status`, to remove. The reason defaults to the type. */
export type ConditionChange = Pick<Condition, 'type'> & Partial<Condition>;

/** A merge patch that conflicts if the object has changed since it was read. */
export async function patch<T extends KubeObject>(
  { client }: Context,
  cache: WatchCache<T>,
  object: T,
  changes: Patch,
): Promise<T> {
  const metadata = { resourceVersion: object.metadata.resourceVersion, ...changes.metadata };
  const options = { subresource: changes.status && 'status' };
  const written = await client.mergePatch<T>(
    cache.resource,
    object.metadata,
    { ...changes, metadata },
    options,
  );
  cache.record(written);
  return written;
}

/** Writes these status fields and conditions, if any differs. Other conditions stay. */
export async function patchStatus<T extends WithStatus>(
  context: Context,
  cache: WatchCache<T>,
  object: T,
  fields: object,
  changes: readonly ConditionChange[] = [],
): Promise<T> {
  const status = { ...fields, conditions: withConditions(object, changes, context.now()) };
  const stored: Record<string, unknown> = { conditions: [], ...object.status };
  const isSame = Object.entries(status).every(([name, value]) =>
    isDeepStrictEqual(stored[name] ?? null, JSON.parse(JSON.stringify(value ?? null))),
  );
  return isSame ? object : patch(context, cache, object, { status });
}

/** Sets these annotations, and removes those that are `null`, if any differs. */
export async function annotate<T extends KubeObject>(
  context: Context,
  cache: WatchCache<T>,
  object: T,
  annotations: Record<string, string | null>,
): Promise<T> {
  const isSame = Object.entries(annotations).every(
    ([key, value]) => (own(object.metadata.annotations, key) ?? null) === value,
  );
  return isSame ? object : patch(context, cache, object, { metadata: { annotations } });
}

export async function addFinalizer<T extends KubeObject>(
  context: Context,
  cache: WatchCache<T>,
  object: T,
  finalizer: string,
): Promise<T> {
  const { finalizers = [] } = object.metadata;
  if (finalizers.includes(finalizer)) return object;
  return patch(context, cache, object, { metadata: { finalizers: [...finalizers, finalizer] } });
}

/** Whether this call was the one that removed it. */
export async function removeFinalizer<T extends KubeObject>(
  context: Context,
  cache: WatchCache<T>,
  object: T,
  finalizer: string,
): Promise<boolean> {
  if (!object.metadata.finalizers?.includes(finalizer)) return false;
  const finalizers = object.metadata.finalizers.filter((name) => name !== finalizer);
  return (
    (await patch(context, cache, object, { metadata: { finalizers } }).catch(ignoreNotFound)) !== undefined
  );
}

/** Deletes this object, and never a later one of the same name. Gives it back while a finalizer keeps it. */
export async function remove<T extends KubeObject>(
  { client }: Context,
  cache: WatchCache<T>,
  object: T,
): Promise<T | undefined> {
  if (object.metadata.deletionTimestamp) return object;
  const kept = await client.delete<T>(cache.resource, object.metadata, { uid: object.metadata.uid });
  if (kept) cache.record(kept);
  return kept;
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
