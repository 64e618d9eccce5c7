import type { Logger } from './logger.js';
import { isConflict } from './errors.js';
import { backoff, whenAborted } from './timing.js';

/** May return how many milliseconds to wait before this key is looked at again. A throw retries with back-off. */
export type Reconcile = (key: string) => Promise<number | undefined> | Promise<void> | number | undefined;

export interface QueueOptions {
  name: string;
  logger: Logger;
  reconcile: Reconcile;
  /** How many keys are worked on at once. One key is never worked on twice at once. */
  concurrency?: number;
  baseDelayMs?: number;
  maxDelayMs?: number;
  onError?: (error: unknown, key: string) => void;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A queue of keys in which a key waits at most once. Keys may be added before `run`. */
export class WorkQueue {
  private readonly waiting = new Set<string>();
  private readonly active = new Map<string, Promise<void>>();
  private readonly delayed = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  private readonly failures = new Map<string, number>();
  private signal: AbortSignal | undefined;
  private isDispatchDue = false;

  constructor(private readonly options: QueueOptions) {}

  add(key: string): void {
    if (this.signal?.aborted) return;
    this.waiting.add(key);
    this.dispatchSoon();
  }

  /** Of several delays for one key, the earliest wins. */
  addAfter(key: string, delayMs: number): void {
    const due = performance.now() + delayMs;
    const pending = this.delayed.get(key);
    if (this.signal?.aborted || (pending && pending.due <= due)) return;
    clearTimeout(pending?.timer);
    const fire = (): void => {
      this.delayed.delete(key);
      this.add(key);
    };
    this.delayed.set(key, { due, timer: setTimeout(fire, Math.min(Math.max(delayMs, 0), LONGEST_TIMER_MS)) });
  }

  /** Works until `signal` aborts, and resolves once the work in hand has settled. */
  async run(signal: AbortSignal): Promise<void> {
    this.signal = signal;
    this.dispatchSoon();
    await whenAborted(signal);
    for (const { timer } of this.delayed.values()) clearTimeout(timer);
    await Promise.all(this.active.values());
  }

  /** Waiting a turn lets a burst of changes fold into one, and keeps a busy queue from starving I/O. */
  private dispatchSoon(): void {
    if (this.isDispatchDue) return;
    this.isDispatchDue = true;
    setImmediate(() => {
      this.isDispatchDue = false;
      this.dispatch();
    });
  }

  private dispatch(): void {
    if (!this.signal || this.signal.aborted) return;
    for (const key of this.waiting) {
      if (this.active.size >= (this.options.concurrency ?? 1)) return;
      if (this.active.has(key)) continue;
      this.waiting.delete(key);
      const done = this.work(key).then(() => {
        this.active.delete(key);
        this.dispatchSoon();
      });
      this.active.set(key, done);
    }
  }

  private async work(key: string): Promise<void> {
    const { name, logger, reconcile, onError, baseDelayMs = 100, maxDelayMs = 30_000 } = this.options;
    try {
      const delayMs = await reconcile(key);
      this.failures.delete(key);
      if (typeof delayMs === 'number') this.addAfter(key, delayMs);
    } catch (err) {
      if (this.signal?.aborted) return;
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      logger[isConflict(err) ? 'debug' : 'warn'](
        { queue: name, key, failures, err },
        'failed; will try again',
      );
      onError?.(err, key);
      this.addAfter(key, backoff(failures, baseDelayMs, maxDelayMs));
    }
  }
}
