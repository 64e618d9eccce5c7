import { setTimeout as delay } from 'node:timers/promises';
import { createTimeout } from 'retry';

/** Waits, and returns early, with no error, once `signal` aborts. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await delay(milliseconds, undefined, { signal }).catch(() => undefined);
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve(), { once: true }));
}

/**
 * How long to wait after this many failures in a row: up to `firstMs` after the first, and doubling from there.
 * The wait is shortened at random by up to half, so that replicas do not retry in step.
 */
export function backoff(failures: number, firstMs: number, maxMs = Infinity): number {
  // The library draws its jitter before it applies a cap, so the cap is applied first here.
  const longest = createTimeout(failures - 1, { factor: 2, minTimeout: firstMs, maxTimeout: maxMs });
  return createTimeout(0, { factor: 1, minTimeout: longest / 2, maxTimeout: longest, randomize: true });
}
