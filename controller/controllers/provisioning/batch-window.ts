import { sleep } from '../../../kube/index.js';
import type { Timings } from '../../operator/timings.js';

/** Gathers triggers that come close together, so that one plan sees a whole scale-up. */
export class BatchWindow {
  private firstAt: number | undefined;
  private lastAt = 0;
  private wake: (() => void) | undefined;

  constructor(private readonly timings: Pick<Timings, 'batchIdle' | 'batchMax' | 'replan'>) {}

  trigger(): void {
    this.lastAt = performance.now();
    this.firstAt ??= this.lastAt;
    this.wake?.();
  }

  /** Resolves after `batchIdle` of quiet, `batchMax` after the first trigger, or `replan` with no trigger. */
  async closed(signal: AbortSignal): Promise<void> {
    if (this.firstAt === undefined) await this.opened(signal);
    while (!signal.aborted && this.remaining() > 0) await sleep(this.remaining(), signal);
    this.firstAt = undefined;
  }

  private remaining(): number {
    if (this.firstAt === undefined) return 0;
    const closesAt = Math.min(this.lastAt + this.timings.batchIdle, this.firstAt + this.timings.batchMax);
    return Math.max(0, closesAt - performance.now());
  }

  private async opened(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const woken = new AbortController();
    const wake = (this.wake = (): void => woken.abort());
    signal.addEventListener('abort', wake);
    await sleep(this.timings.replan, woken.signal);
    signal.removeEventListener('abort', wake);
    this.wake = undefined;
  }
}
