#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT_UNUSABLE } from './exit-codes.js';
import { createProgram } from './program.js';

// A reader such as `head` may close the pipe early. That is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') process.exit();
  throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exit(error.exitCode === 0 ? 0 : EXIT_UNUSABLE);
  }
  const showStack = process.env.BANISTER_DEBUG !== undefined;
  const cause = error instanceof Error ? (showStack ? error.stack : error.message) : String(error);
  process.stderr.write(`banister: ${cause}\n`, () => process.exit(EXIT_UNUSABLE));
}
