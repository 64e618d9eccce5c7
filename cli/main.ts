#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT_UNUSABLE } from './output.js';
import { createProgram } from './program.js';
import { printable } from './terminal.js';

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may close the pipe early. That is not a failure.
  if (error.code === 'EPIPE') process.exit();
  fail(`cannot write the output: ${error.message}`);
});
// There is nowhere left to say so, and the exit code must still be the command's own.
process.stderr.on('error', () => undefined);

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exit(error.exitCode === 0 ? 0 : EXIT_UNUSABLE);
  }
  const showStack = process.env.BANISTER_DEBUG !== undefined;
  fail(error instanceof Error ? (showStack ? error.stack : error.message) : String(error));
}

function fail(cause = ''): void {
  const lines = cause.split('\n').map(printable);
  process.stderr.write(`banister: ${lines.join('\n')}\n`, () => process.exit(EXIT_UNUSABLE));
}
