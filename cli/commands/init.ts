import { readFileSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { printable } from '../terminal.js';

/** A preset with its comments, in Audit mode, so that applying it refuses nothing. */
async function startingPolicy(preset: string): Promise<string> {
  const { presetPath } = await import('../policy-input.js');
  return readFileSync(presetPath(preset), 'utf8').replace(/^( +mode:) Enforce\b/gm, '$1 Audit');
}

async function init(file: string, { preset }: { preset: string }): Promise<void> {
  const policy = await startingPolicy(preset);
  if (file === '-') return void process.stdout.write(policy);
  try {
    writeFileSync(file, policy, { flag: 'wx' });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const fault = code === 'EEXIST' ? 'exists already' : `cannot be written (${message.split(',')[0]})`;
    throw new Error(`${printable(file)} ${fault}. Name another file, or - to print`, { cause: error });
  }
  const shown = printable(file);
  process.stderr.write(
    `Wrote ${shown}, in Audit mode. To see what Enforce would refuse:\n` +
      `  in files:      banister check --policy ${shown} --enforce-policies PATH\n` +
      `  in a cluster:  banister audit --policy ${shown}\n`,
  );
}

export function registerInit(program: Command): void {
  program
    .command('init')
    .description('write a commented policy to start from')
    .argument('[file]', 'a file that does not exist yet, or - for standard output', 'banister-policy.yaml')
    .option('--preset <name>', 'baseline or production', 'baseline')
    .action(init);
}
