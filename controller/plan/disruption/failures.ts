import { createTimeout } from 'retry';
import { formatDuration, HOUR, MINUTE } from '../../../policies/model/duration.js';
import { append } from '../collections.js';
import type { Outcome } from './ledger.js';
import type { Blocker, Candidate } from './types.js';

const BACKOFF = { factor: 2, minTimeout: 5 * MINUTE, maxTimeout: 4 * HOUR };

/** Backs off after moves that were undone, so that a bad image is not tried on node after node. */
export class Failures {
  private readonly byClaim = new Map<string, Outcome[]>();
  private readonly byPool = new Map<string, Outcome[]>();

  constructor(
    history: readonly Outcome[],
    private readonly now: number,
  ) {
    for (const outcome of history) {
      const { failed, nodeClaim, nodePool, reason } = outcome;
      if (failed) append(this.byClaim, nodeClaim, outcome);
      if (failed === 'Pool') append(this.byPool, nodePool, outcome);
      if (!failed && (reason === 'Drifted' || reason === 'Underutilized')) this.byPool.delete(nodePool);
    }
  }

  /** An empty node needs no replacement, so nothing that failed before can fail again. */
  blocker({ ref, pods }: Candidate): Blocker | undefined {
    if (pods.length === 0) return undefined;
    const ofPool = this.byPool.get(ref.nodePool);
    return this.pauseAfter(this.byClaim.get(ref.nodeClaim), 'it') ?? this.pauseAfter(ofPool, 'its pool');
  }

  private pauseAfter(failures: readonly Outcome[] | undefined, subject: string): Blocker | undefined {
    const last = failures?.at(-1);
    if (!last) return undefined;
    // Moves that failed together count once.
    const times = new Set(failures?.map(({ at }) => at)).size;
    const pause = createTimeout(times - 1, BACKOFF);
    const message = `${subject} waits ${formatDuration(pause)} after a move that failed: ${last.message}`;
    return this.now < last.at + pause ? { code: 'MoveFailed', message } : undefined;
  }
}
