import { Command, type Option } from 'commander';
import { COMMANDS } from './commands/index.js';
import { packageVersion } from './package-files.js';

/** Gives every flag a variable: `--metrics-port` is `BANISTER_METRICS_PORT`. */
class Subcommand extends Command {
  // Commander listens for a variable only if the option has it when it is added.
  override addOption(option: Option): this {
    return super.addOption(option.env(`BANISTER_${option.name().toUpperCase().replaceAll('-', '_')}`));
  }
}

export function createProgram(): Command {
  const program = new Command('banister')
    .description('Guardrails for Karpenter: one policy at kubectl apply, in CI and in the node controller.')
    .version(packageVersion())
    .exitOverride();
  program.createCommand = (name) => new Subcommand(name);
  program.hook('preSubcommand', (_program, chosen) => unsetBlankVariables(chosen));
  for (const register of COMMANDS) register(program);
  return program;
}

/** Commander uses any variable that exists: an empty one, as CI systems leave them, and "false" for a switch. */
function unsetBlankVariables(command: Command): void {
  for (const { envVar, required, optional } of command.options) {
    const blank = required || optional ? /^$/ : /^(|0|false|no|off)$/i;
    if (envVar && blank.test(process.env[envVar] ?? '')) Reflect.deleteProperty(process.env, envVar);
  }
}
