import { fieldPath } from '../../policies/model/objects.js';
import { printable } from '../terminal.js';

/** Something in the input that could not be handled. */
export interface InputProblem {
  file: string;
  /** Absent when the whole file is at fault. */
  line?: number;
  message: string;
}

/** A field of a document, as the keys and indexes that lead to it. */
export type Steps = readonly (string | number)[];

/** Thrown for a value that cannot be used. The catcher knows the file, and finds the line from the steps. */
export class FieldError extends Error {
  constructor(
    readonly steps: Steps,
    message: string,
  ) {
    super(message);
  }
}

export function pathOf(steps: Steps): string {
  return steps.reduce<string>(
    (path, step) => (typeof step === 'number' ? `${path}[${step}]` : fieldPath(path, step)),
    '',
  );
}

export function describeProblem({ file, line, message }: InputProblem): string {
  return printable(`${file}${line === undefined ? '' : `:${line}`}: ${message}`);
}

/** A file may be read twice, as a policy and as input. */
export function withoutRepeats(problems: InputProblem[]): InputProblem[] {
  return [...new Map(problems.map((problem) => [describeProblem(problem), problem])).values()];
}
