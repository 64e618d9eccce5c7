import { InvalidArgumentError, Option, type Command } from 'commander';

/** The flags that `webhook` and `controller` share. */
export interface ServerOptions {
  kubeconfig?: string;
  context?: string;
  namespace: string;
  host: string;
  metricsPort: number;
  logLevel: string;
  leaseSeconds: number;
}

export function addServerOptions(command: Command, defaultMetricsPort: number): Command {
  return command
    .option('--kubeconfig <file>', "default: KUBECONFIG, ~/.kube/config, then the pod's service account")
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--namespace <name>', "Banister's own namespace", parseNamespace, 'banister-system')
    .option('--host <address>', 'the address to listen on', '0.0.0.0')
    .option('--metrics-port <port>', 'serves /healthz, /readyz and /metrics', parsePort, defaultMetricsPort)
    .option('--lease-seconds <seconds>', 'how long a silent leader keeps its lease', parsePositive, 15)
    .addOption(
      new Option('--log-level <level>', 'how much to log')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    );
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('Use a port from 0 to 65535.');
  return Number(text);
}

export function parseNonNegative(text: string): number {
  if (!/^\d{1,9}(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Use a number, such as 30.');
  return Number(text);
}

export function parsePositive(text: string): number {
  if (parseNonNegative(text) === 0) throw new InvalidArgumentError('Use a number above zero.');
  return Number(text);
}

export function parseNamespace(text: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('Use at most 63 lower-case letters, digits and hyphens.');
}

export function parseNamespaces(text: string, earlier: string[]): string[] {
  return splitList(text, earlier).map(parseNamespace);
}

export function splitList(text: string, earlier: string[]): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())].filter(Boolean);
}

/** Aborts on the first SIGTERM or SIGINT. A second one ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const shutdown = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT']) process.once(name, () => shutdown.abort());
  return shutdown.signal;
}

/** By default V8 lets the heap grow to several times what is live, which with full caches is mostly garbage. */
export async function keepHeapSmall(growthPercent: number): Promise<void> {
  (await import('node:v8')).setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
}
