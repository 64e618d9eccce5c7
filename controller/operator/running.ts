// The few ways in which controllers run.
import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import {
  type ChangeHandler,
  isConflict,
  type ObjectStore,
  type QueueOptions,
  WorkQueue,
} from '../../kube/index.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import type { Work } from '../plan/work.js';
import type { Context } from './context.js';

const SLICE_MS = 10;

/** Runs a long computation, pausing so that the lease is renewed and probes are answered. */
export async function runWork<Result>(work: Work<Result>, signal?: AbortSignal): Promise<Result> {
  let pauseAt = performance.now() + SLICE_MS;
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    if (performance.now() < pauseAt) continue;
    await nextTurn();
    signal?.throwIfAborted();
    pauseAt = performance.now() + SLICE_MS;
  }
}

/** A work queue whose failures are logged and counted. Run it with the term's signal. */
export function queueFor(context: Context, options: Omit<QueueOptions, 'logger'>): WorkQueue {
  const { logger, metrics } = context;
  const onError = (error: unknown): void => {
    if (!isConflict(error)) metrics.loopErrors.inc({ loop: options.name });
  };
  return new WorkQueue({ logger, onError, ...options });
}

/** Runs a task now, and again `intervalMs` after each run. After a failure it waits no longer than that. */
export function repeat(
  context: Context,
  name: string,
  intervalMs: number,
  task: () => Promise<void>,
): Promise<void> {
  const reconcile = (): Promise<number> => task().then(() => intervalMs);
  const queue = queueFor(context, { name, reconcile, baseDelayMs: 1000, maxDelayMs: intervalMs });
  queue.add(name);
  return queue.run(context.signal);
}

/** For a failure that must not stop the rest of a reconcile. */
export function reportFailure({ signal, logger, metrics }: Context, name: string, err: unknown): void {
  if (signal.aborted || isConflict(err)) return;
  logger.warn({ loop: name, err }, 'failed; will try again');
  metrics.loopErrors.inc({ loop: name });
}

/** Calls the handler for every change, until the term ends. */
export function onChange<T>({ signal }: Context, store: ObjectStore<T>, handler: ChangeHandler<T>): void {
  if (!signal.aborted) signal.addEventListener('abort', store.onChange(handler), { once: true });
}

/** Calls the handler with the name of each object that is added, removed, or given a new spec. */
export function onSpecChange<T extends KubeObject>(
  context: Context,
  store: ObjectStore<T>,
  handler: (name: string) => void,
): void {
  const specOf = (object: T | undefined): string => `${object?.metadata.uid} ${object?.metadata.generation}`;
  onChange(context, store, (current, previous, { name = '' }) => {
    if (specOf(current) !== specOf(previous)) handler(name);
  });
}

/** Calls the handler for every object now, then with each one that is added, changed or removed. */
export function follow<T>(context: Context, store: ObjectStore<T>, handler: (object: T) => void): void {
  for (const object of store.list()) handler(object);
  onChange(context, store, (current, previous) => handler(current ?? (previous as T)));
}

/** Tries every item, `width` at a time. It throws the first failure only once all have settled. */
export async function inParallel<Item>(
  items: readonly Item[],
  width: number,
  task: (item: Item) => Promise<unknown>,
): Promise<void> {
  const limit = pLimit(width);
  const results = await Promise.allSettled(items.map((item) => limit(task, item)));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}
