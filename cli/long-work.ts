// For the commands that plan a whole cluster many times over.
import { setFlagsFromString } from 'node:v8';
import { SECOND } from '../policies/model/duration.js';
import { printable } from './terminal.js';

const PROGRESS_EVERY_MS = 3 * SECOND;

/** Each plan leaves much garbage, and on a large machine V8 would let the heap grow to four times what is in use. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=60');
}

/** Gives a function that says on standard error what is going on, but only every few seconds. */
export function progressLines(): (what: string) => void {
  let shownAt = performance.now();
  return (what) => {
    if (performance.now() - shownAt < PROGRESS_EVERY_MS) return;
    shownAt = performance.now();
    process.stderr.write(`${printable(what)}\n`);
  };
}
