// cel-js has no cost limit, so its evaluator is made to pay for every node that it runs.
import type { ASTNode, Environment } from '@marcbachmann/cel-js';

export const STEP_LIMIT = 200_000;
export const CHARACTERS_PER_STEP = 32;
const ITEMS_PER_STEP = 8;
const STEPS_PER_ERROR = 50;

/** These hand on the list that `map` or `filter` is building, once for each item, and read none of it. */
const PASSING_ON: ReadonlySet<string> = new Set(['accuPush', 'accuValue', '?:']);

interface Evaluator {
  run(node: ASTNode, scope: unknown): unknown;
  /** Gives an error back, where `run` throws it. */
  tryEval(node: ASTNode, scope: unknown): unknown;
}

/** Says nothing of whether the expression holds, so it is no fault that an old one could excuse. */
export class OutOfSteps extends Error {}

export class CelMeter {
  /** The operands of `==`, `!=` and `in`, whose whole depth may be read. */
  readonly compared = new WeakSet<ASTNode>();
  private left = STEP_LIMIT;
  // Made once: `all` and `exists` catch an error and go on, so it may be thrown for each item that is left.
  private readonly exhausted = new OutOfSteps(`it takes more than ${STEP_LIMIT} steps`);

  constructor(environment: Environment) {
    const evaluator = evaluatorOf(environment);
    const run = evaluator.run.bind(evaluator);
    evaluator.run = (node, scope) => {
      this.spend(1);
      const value = run(node, scope);
      const isCompared = this.compared.has(node);
      if (isCompared || !PASSING_ON.has(node.op)) this.payFor(value, isCompared);
      return value;
    };
    const tryEval = evaluator.tryEval.bind(evaluator);
    evaluator.tryEval = (node, scope) => {
      if (this.left < 0) return this.exhausted;
      const value = tryEval(node, scope);
      // An error takes as long as many steps, and `all` and `exists` can meet one for every item.
      if (value instanceof Error) this.left -= STEPS_PER_ERROR;
      return value;
    };
  }

  /** `||` can absorb an error, and `all` reports only its first, so running out is checked again at the end. */
  limit<Result>(evaluate: () => Result): Result {
    this.left = STEP_LIMIT;
    try {
      return evaluate();
    } finally {
      this.spend(0);
    }
  }

  spend(steps: number): void {
    this.left -= steps;
    if (this.left < 0) throw this.exhausted;
  }

  /** Whatever takes a value next may read or copy all of it. */
  private payFor(value: unknown, isDeep: boolean): void {
    if (typeof value === 'string' || value instanceof Uint8Array)
      return this.spend(value.length / CHARACTERS_PER_STEP);
    if (typeof value !== 'object' || value === null) return;
    if (!isDeep) return this.spend(sizeOf(value) / ITEMS_PER_STEP);
    const items: unknown[] =
      value instanceof Map ? [...(value as Map<unknown, unknown>).values()] : Object.values(value);
    this.spend(items.length);
    for (const item of items) this.payFor(item, true);
  }
}

function sizeOf(value: object): number {
  if (value instanceof Map) return value.size;
  return Array.isArray(value) ? value.length : 0;
}

/** cel-js calls functions with its evaluator as `this`. */
function evaluatorOf(environment: Environment): Evaluator {
  const found: Evaluator[] = [];
  environment.registerFunction('_evaluator(): bool', function (this: Evaluator) {
    found[0] = this;
    return true;
  });
  environment.evaluate('_evaluator()');
  const [evaluator] = found;
  if (typeof evaluator?.run !== 'function' || typeof evaluator.tryEval !== 'function')
    throw new Error('this version of cel-js cannot be given a step limit');
  return evaluator;
}
