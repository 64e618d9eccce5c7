import type { Command } from 'commander';

/** Each entry declares a command's flags, and imports its work only when it runs. */
export const COMMANDS: ((program: Command) => void)[] = [];
