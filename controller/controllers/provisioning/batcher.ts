import type { WorkQueue } from '../../../kube/index.js';
import type { Context } from '../../operator/context.js';
import { queueFor } from '../../operator/running.js';

/** Gathers triggers that come close together, so that one plan sees a whole scale-up. */
export class Batcher {
  readonly queue: WorkQueue;
  private batch: { openedAt: number; closesAt: number } | undefined;

  /** `task` runs after `batchIdle` of quiet, `batchMax` after the first trigger, or else every `replan`. */
  constructor(
    private readonly context: Context,
    task: () => Promise<void>,
  ) {
    const { replan } = context.timings;
    const reconcile = async (): Promise<number> => {
      const remaining = (this.batch?.closesAt ?? 0) - performance.now();
      if (remaining > 0) return remaining;
      this.batch = undefined;
      await task();
      return replan;
    };
    this.queue = queueFor(context, {
      name: 'provisioner',
      reconcile,
      baseDelayMs: replan,
      maxDelayMs: replan,
    });
  }

  trigger(): void {
    const { batchIdle, batchMax } = this.context.timings;
    const now = performance.now();
    const openedAt = this.batch?.openedAt ?? now;
    this.batch = { openedAt, closesAt: Math.min(now + batchIdle, openedAt + batchMax) };
    this.queue.addAfter('pods', this.batch.closesAt - now);
  }
}
