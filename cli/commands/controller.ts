import { type Command, Option } from 'commander';
import type { OperatorOptions } from '../../controller/operator/operator.js';
import { DEFAULT_TIMINGS } from '../../controller/operator/timings.js';
import { CLOUDS } from '../../controller/providers/index.js';
import { addAwsOptions, parseClusterName } from '../aws-options.js';
import { addNodeSettingOptions } from '../node-setting-options.js';
import {
  addServerOptions,
  keepHeapSmall,
  parseNamespaces,
  type ServerOptions,
  shutdownSignal,
} from '../server-options.js';
import { parseTimings } from '../timings-option.js';

type Flags = ServerOptions & OperatorOptions & { supervise?: boolean };

export function registerController(program: Command): void {
  const command = program
    .command('controller')
    .description('launch nodes for pending pods, and remove spare ones');
  addAwsOptions(addNodeSettingOptions(addServerOptions(command, 8081)))
    .addOption(
      new Option('--cloud <name>', 'where nodes come from')
        .choices(Object.keys(CLOUDS))
        .makeOptionMandatory(),
    )
    .requiredOption('--cluster-name <name>', "marks this cluster's instances", parseClusterName)
    .addOption(
      new Option('--mode <mode>', 'observe plans and reports, and changes nothing')
        .choices(['active', 'observe'])
        .default('active'),
    )
    .option('--exclude-namespaces <names>', 'no policy binds here, as for the webhook', parseNamespaces, [])
    .addOption(
      new Option('--timings <list>', 'override timers, such as batchIdle=2s,batchMax=30s')
        .argParser(parseTimings)
        .default(DEFAULT_TIMINGS, 'none'),
    )
    .option('--node-repair', 'replace nodes that stay unhealthy, regardless of PDBs')
    .option('--replace-on-rebalance', 'replace a spot node when the cloud advises leaving it')
    .option('--supervise', 'run in a child process, and restart it when it fails')
    .action(runController);
}

async function runController(flags: Flags): Promise<void> {
  const { createLogger, KubeClient } = await import('../../kube/index.js');
  const signal = shutdownSignal();
  const logger = createLogger('controller', flags.logLevel);
  const { isSupervised, reportToSupervisor, supervise } =
    await import('../../controller/operator/supervisor.js');
  if (flags.supervise && !isSupervised()) return supervise(flags, logger, signal);
  const onStarted = isSupervised() ? reportToSupervisor(flags.timings) : undefined;
  await keepHeapSmall(20);
  const { Operator } = await import('../../controller/operator/operator.js');
  const { runControllers } = await import('../../controller/controllers/index.js');
  await new Operator(flags, await KubeClient.connect(flags), logger, runControllers).run(signal, onStarted);
  // A cloud's SDK may still hold a connection open.
  process.exit();
}
