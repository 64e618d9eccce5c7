import type { Command } from 'commander';
import { registerCrds } from './crds.js';
import { registerDemo, registerSandbox } from './sandbox.js';

/** Each entry declares a command's flags, and imports its work only when it runs. */
export const COMMANDS: ((program: Command) => void)[] = [
  registerSandbox,
  registerDemo,
  registerCrds,
  // One line for each command.
];
