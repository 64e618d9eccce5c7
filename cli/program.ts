import { Command } from 'commander';
import { COMMANDS } from './commands/index.js';
import { packageVersion } from './package-files.js';

export function createProgram(): Command {
  const program = new Command('banister')
    .description('Guardrails for Karpenter: one policy at kubectl apply, in CI and in the node controller.')
    .version(packageVersion())
    .exitOverride();
  for (const register of COMMANDS) register(program);
  for (const command of program.commands) bindEnvironment(command);
  return program;
}

/** Gives every flag a variable: `--metrics-port` is `BANISTER_METRICS_PORT`. */
function bindEnvironment(command: Command): void {
  for (const option of command.options) {
    option.env(`BANISTER_${option.name().toUpperCase().replaceAll('-', '_')}`);
  }
  // Commander turns a switch on whenever its variable exists, even as "false".
  command.parent?.hook('preSubcommand', (_program, chosen) => {
    if (chosen !== command) return;
    for (const { envVar, required, optional } of command.options) {
      const isOff = envVar && !required && !optional && /^(|0|false|no)$/i.test(process.env[envVar] ?? '');
      if (isOff) Reflect.deleteProperty(process.env, envVar);
    }
  });
}
