/** A small language for the types of the fields that Banister reads. Other fields are left alone. */
import { isRecord } from '../../policies/model/objects.js';
import { pathOf, type Steps } from './problem.js';

type Report = (steps: Steps, cause: string) => void;
type Check = (value: unknown, steps: Steps, report: Report) => void;

/** A check, a list of one shape, or a mapping's fields. A field whose name ends in `!` is required. */
export type Shape = Check | [Shape] | { [field: string]: Shape };

export interface Mismatch {
  steps: Steps;
  message: string;
}

export function mismatches(value: unknown, shape: Shape, start: Steps = []): Mismatch[] {
  const found: Mismatch[] = [];
  visit(value, shape, start, (steps, cause) => found.push({ steps, message: `${pathOf(steps)}: ${cause}` }));
  return found;
}

function visit(value: unknown, shape: Shape, steps: Steps, report: Report): void {
  if (typeof shape === 'function') return shape(value, steps, report);
  if (Array.isArray(shape)) {
    if (!Array.isArray(value)) return report(steps, mustBe('a list', value));
    return value.forEach((item, index) => visit(item, shape[0], [...steps, index], report));
  }
  if (!isRecord(value)) return report(steps, mustBe('a mapping', value));
  for (const [name, fieldShape] of Object.entries(shape)) {
    const field = name.endsWith('!') ? name.slice(0, -1) : name;
    if (value[field] !== undefined) visit(value[field], fieldShape, [...steps, field], report);
    else if (field !== name) report([...steps, field], 'missing');
  }
}

export function mustBe(wanted: string, value: unknown): string {
  return `must be ${wanted}, not ${describe(value)}`;
}

function describe(value: unknown): string {
  if (value === null) return 'empty';
  if (typeof value === 'number') return `the number ${value}`;
  if (typeof value === 'boolean') return `the boolean ${value}`;
  if (typeof value !== 'string') return Array.isArray(value) ? 'a list' : 'a mapping';
  const shown = JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  return /\{\{|\$\{/.test(value) ? `${shown}, which is an unrendered template` : shown;
}

export function expecting(wanted: string, accepts: (value: unknown) => boolean): Check {
  return (value, steps, report) => {
    if (!accepts(value)) report(steps, mustBe(wanted, value));
  };
}

export const text: Check = (value, steps, report) => {
  if (typeof value === 'string') return;
  const hint = typeof value === 'object' ? '' : '. Put it in quotes';
  report(steps, mustBe('a string', value) + hint);
};

export function matching(pattern: RegExp, wanted: string): Check {
  return expecting(wanted, (value) => typeof value === 'string' && pattern.test(value));
}

/** The empty string, if among the choices, is accepted but not suggested. */
export function oneOf(...choices: string[]): Check {
  const wanted = `one of ${choices.filter(Boolean).join(', ')}`;
  return expecting(wanted, (value) => choices.includes(value as string));
}

export function mapOf(shape: Shape): Check {
  return (value, steps, report) => {
    if (!isRecord(value)) return report(steps, mustBe('a mapping', value));
    for (const [key, item] of Object.entries(value)) visit(item, shape, [...steps, key], report);
  };
}

/** For a mapping whose shape depends on whether it has a field. */
export function dependingOn(field: string, withIt: Shape, withoutIt: Shape): Check {
  return (value, steps, report) =>
    visit(value, isRecord(value) && value[field] !== undefined ? withIt : withoutIt, steps, report);
}

export const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;

export const flag = expecting('true or false', (value) => typeof value === 'boolean');
export const integer = expecting('a whole number', Number.isSafeInteger);
export const count = expecting('a whole number, zero or more', isCount);
