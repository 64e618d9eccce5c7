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

/** A step is about one check of one kind of pod against one node. This many take a few seconds. */
export const STEPS_IN_A_PASS = 50_000_000;
export const STEPS_FOR_A_POD = 40;
const STEPS_BETWEEN_PAUSES = 20_000;

/**
 * Counts the steps of one pass, and so bounds it without a clock. Once it is spent, the pass takes on nothing
 * new. It does finish what it has begun, so every pass makes progress.
 */
export class Meter {
  private sincePause = 0;

  constructor(public left: number = STEPS_IN_A_PASS) {}

  get isSpent(): boolean {
    return this.left <= 0;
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

/** Visits the items with pauses. Every pass must read all its input, so this is charged to no meter. */
export function* readEach<Item>(
  items: Iterable<Item>,
  stepsEach: number,
  visit: (item: Item) => void,
): Work<void> {
  const pauses = new Meter();
  for (const item of items) {
    visit(item);
    if (pauses.isPauseDue(stepsEach)) yield;
  }
}
