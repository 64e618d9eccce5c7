import { packagePath } from '../package-files.js';
import { LOOPBACK, reservePort } from './ports.js';
import { answers, waitFor } from './wait.js';
import type { BackgroundProcess, Workspace } from './workspace.js';

export const BANISTER_MAIN = packagePath('dist', 'cli', 'main.js');
export const BANISTER_NAMESPACE = 'banister-system';

export interface SandboxServerOptions {
  kubeconfig: string;
  /** More flags. A later flag overrides an earlier one. */
  flags?: string[];
  env?: NodeJS.ProcessEnv;
  /** The webhook's TLS port. */
  port?: number;
  metricsPort?: number;
  /** The entry file of another build of Banister. */
  main?: string;
}

/** A `banister webhook` or `banister controller` process on loopback. */
export interface Server {
  daemon: BackgroundProcess;
  port: number;
  metricsPort: number;
  /** The base of the webhook's `/validate` and `/mutate`. */
  url: string;
  /** The base of `/healthz`, `/readyz` and `/metrics`. */
  metricsUrl: string;
}

export async function launchServer(
  workspace: Workspace,
  command: 'webhook' | 'controller',
  options: SandboxServerOptions,
): Promise<Server> {
  const port = options.port ?? (await reservePort());
  const metricsPort = options.metricsPort ?? (await reservePort());
  const url = `https://${LOOPBACK}:${port}`;
  const ownFlags =
    command === 'webhook'
      ? [`--port=${port}`, `--url=${url}`, '--shutdown-delay-seconds=0']
      : ['--cloud=simulated', '--cluster-name=sandbox'];
  const flags = [
    `--kubeconfig=${options.kubeconfig}`,
    `--namespace=${BANISTER_NAMESPACE}`,
    `--host=${LOOPBACK}`,
    `--metrics-port=${metricsPort}`,
    ...ownFlags,
    ...(options.flags ?? []),
  ];
  const env = { ...process.env, ...options.env };
  const { main = BANISTER_MAIN } = options;
  const daemon = workspace.start(command, process.execPath, [main, command, ...flags], env);
  return { daemon, port, metricsPort, url, metricsUrl: `http://${LOOPBACK}:${metricsPort}` };
}

export async function untilReady({ daemon, metricsUrl }: Server): Promise<void> {
  await waitFor(`the ${daemon.name} to be ready`, () => answers(`${metricsUrl}/readyz`), { needs: [daemon] });
}
