import { EXIT_FINDING, EXIT_UNUSABLE } from './exit-codes.js';
import { describeProblem, type InputProblem } from './input/problem.js';

/** Prints a command's result, then its problems on standard error, and sets the exit code. */
export function finish(result: string, hasFindings: boolean, problems: InputProblem[] = []): void {
  // First, so that it holds even if the reader closes the pipe early.
  if (problems.length > 0) process.exitCode = EXIT_UNUSABLE;
  else if (hasFindings) process.exitCode = EXIT_FINDING;
  process.stdout.write(result);
  process.stderr.write(problems.map((problem) => `error: ${describeProblem(problem)}\n`).join(''));
}
