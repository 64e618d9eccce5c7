import { hostname } from 'node:os';
import type { Command } from 'commander';
import { DEFAULT_TIMINGS } from '../../controller/operator/timings.js';
import { MiB } from '../../policies/model/resources.js';
import { parseNamespace, parsePort, parsePositive, shutdownSignal } from '../server-options.js';

interface Flags {
  kubeconfig?: string;
  namespace: string;
  pod?: string;
  host: string;
  metricsPort: number;
  startupPort?: number;
  memoryLimitMib?: number;
}

/** Unlike `controller --supervise`, it never parses the controller's flags, so no mistake in them can end it. */
export function registerSupervise(program: Command): void {
  program
    .command('supervise')
    .description("keep a controller running beside the webhook, as the chart's shared pod does")
    .argument('<args...>', 'after --, the command to run, such as: controller --cloud aws')
    .option('--host <address>', 'the address to listen on', '0.0.0.0')
    .option('--metrics-port <port>', "the controller's, to answer on while it is down", parsePort, 8081)
    .option('--memory-limit-mib <number>', "the container's limit (default: its cgroup's)", parsePositive)
    .option('--startup-port <port>', 'serves a /readyz that stops a bad rollout', parsePort)
    .option('--namespace <name>', "this pod's namespace", parseNamespace, 'banister-system')
    .option('--pod <name>', "this pod's name (default: the host name)")
    .option('--kubeconfig <file>', "default: KUBECONFIG, ~/.kube/config, then the pod's service account")
    .action(runSupervise);
}

async function runSupervise(args: string[], flags: Flags): Promise<void> {
  const signal = shutdownSignal();
  const { createLogger } = await import('../../kube/index.js');
  const { RolloutGate } = await import('../../controller/operator/rollout-gate.js');
  const { supervise } = await import('../../controller/operator/supervisor.js');
  const logger = createLogger('supervisor');
  const { startupPort, memoryLimitMib, pod = hostname() } = flags;
  const gate =
    startupPort === undefined ? undefined : new RolloutGate({ ...flags, startupPort, pod }, logger);
  const close = await gate?.start(signal);
  const { onStarted, onFailed } = gate ?? {};
  const memoryLimit = memoryLimitMib && memoryLimitMib * MiB;
  const options = { ...flags, args, timings: DEFAULT_TIMINGS, memoryLimit, onStarted, onFailed };
  await supervise(options, logger, signal).finally(close);
}
