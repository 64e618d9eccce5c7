import { backoff } from '../../../../kube/index.js';
import { MINUTE } from '../../../../policies/model/duration.js';
import type { AwsContext } from '../context.js';

const FIRST_RETRY_MS = 5000;
const LAST_RETRY_MS = 15 * MINUTE;

/** A value that is fetched again in the background when it is old. A failure keeps the last good one. */
export class RefreshedValue<Value> {
  value?: Value;
  error?: unknown;
  private dueAt = 0;
  private failures = 0;
  private fetching?: Promise<void>;

  constructor(
    private readonly context: AwsContext,
    private readonly name: string,
    private readonly maxAgeMs: number,
    private readonly fetch: () => Promise<Value>,
  ) {}

  /** Starts a fetch if one is due. It waits only for the very first, and never throws. */
  async poll(): Promise<void> {
    const isFirst = this.value === undefined && this.failures === 0;
    if (this.context.timing.now() >= this.dueAt) this.fetching ??= this.refresh();
    if (isFirst) await this.fetching;
  }

  /** For a value that the caller cannot do without. Until there is one, retries do not slow down. */
  async require(): Promise<Value> {
    if (this.value === undefined) this.failures = 0;
    await this.poll();
    if (this.value === undefined) throw this.error;
    return this.value;
  }

  private async refresh(): Promise<void> {
    const { timing, logger } = this.context;
    try {
      this.value = await this.fetch();
      [this.error, this.failures] = [undefined, 0];
      this.dueAt = timing.now() + this.maxAgeMs;
    } catch (err) {
      this.error = err;
      this.dueAt = timing.now() + backoff(++this.failures, FIRST_RETRY_MS, LAST_RETRY_MS);
      logger.warn({ err }, `could not refresh ${this.name}`);
    } finally {
      this.fetching = undefined;
    }
  }
}
