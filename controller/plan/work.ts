/**
 * A long computation that yields every few milliseconds' worth of steps. It is pure and has no clock:
 * the controller uses the pauses to renew its lease and answer probes, and the result is the same.
 */
export type Work<Result> = Generator<void, Result, void>;

/** Runs work to its end without pausing. */
export function finish<Result>(work: Work<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** A step is about one check of one kind of pod against one node. This is room for some 500,000 pods. */
export const DEFAULT_STEPS = 2_000_000_000;
const STEPS_BETWEEN_PAUSES = 20_000;

/** Counts steps, which bound a plan in place of a clock. */
export class Meter {
  private sincePause = 0;

  constructor(private left: number = DEFAULT_STEPS) {}

  get isSpent(): boolean {
    return this.left <= 0;
  }

  copy(): Meter {
    return new Meter(this.left);
  }

  spend(steps: number): void {
    this.left -= steps;
    this.sincePause += steps;
  }

  /** Spends steps, and says whether it is time to `yield`. */
  isPauseDue(steps = 0): boolean {
    this.spend(steps);
    if (this.sincePause < STEPS_BETWEEN_PAUSES) return false;
    this.sincePause = 0;
    return true;
  }
}
