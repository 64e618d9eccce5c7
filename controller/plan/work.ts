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
