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
  program.hook('preSubcommand', (_program, chosen) => unsetSwitchesThatAreOff(chosen));
  for (const register of COMMANDS) register(program);
  return program;
}

/** Commander turns a switch on whenever its variable exists, even as "false". */
function unsetSwitchesThatAreOff(command: Command): void {
  for (const { envVar, required, optional } of command.options) {
    const isOff = envVar && !required && !optional && /^(|0|false|no)$/i.test(process.env[envVar] ?? '');
    if (isOff) Reflect.deleteProperty(process.env, envVar);
  }
}
