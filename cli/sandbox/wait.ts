import { setTimeout as sleep } from 'node:timers/promises';
import type { BackgroundProcess } from './workspace.js';

export interface WaitOptions {
  timeoutMs?: number;
  intervalMs?: number;
  /** Give up at once if one of these stops. */
  needs?: BackgroundProcess[];
}

/**
 * Repeats `check` until it neither throws nor returns false, and gives its result.
 * When the time is up, throws the last failure.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 120_000, intervalMs = 250, needs = [] }: WaitOptions = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    for (const daemon of needs) daemon.assertRunning();
    const isLastTry = Date.now() >= deadline;
    try {
      const result = await check();
      if (result !== false) return result as Exclude<T, false>;
    } catch (error) {
      if (isLastTry) throw error;
    }
    if (isLastTry) throw new Error(`still not so after ${timeoutMs / 1000} s`);
    await sleep(intervalMs);
  }
}

/** Like `eventually`, with an error that says what was awaited. */
export async function waitFor<T>(
  what: string,
  check: () => T | Promise<T>,
  options?: WaitOptions,
): Promise<Exclude<T, false>> {
  try {
    return await eventually(check, options);
  } catch (cause) {
    throw new Error(`waiting for ${what}: ${(cause as Error).message}`, { cause });
  }
}

/** Whether a plain HTTP address answers with success. */
export async function answers(url: string): Promise<boolean> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
    await response.arrayBuffer();
    return response.ok;
  } catch {
    return false;
  }
}
