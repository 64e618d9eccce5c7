import { InvalidArgumentError, type Command } from 'commander';
import type { WebhookSettings } from '../../webhook/settings.js';
import { addNodeSettingOptions } from '../node-setting-options.js';
import {
  addServerOptions,
  keepHeapSmall,
  parseNamespaces,
  splitList,
  parseNonNegative,
  parsePort,
  parsePositive,
  shutdownSignal,
  type ServerOptions,
} from '../server-options.js';

const NINETY_DAYS = 90 * 86_400;

export function registerWebhook(program: Command): void {
  const command = program
    .command('webhook')
    .description('serve admissions over TLS, keep the webhook configurations, and audit what already runs');
  addNodeSettingOptions(addServerOptions(command, 8080))
    .option('--port <port>', 'serves /validate and /mutate', parsePort, 9443)
    .option(
      '--url <url>',
      'the base that the API server calls, when Banister runs outside the cluster',
      parseBaseUrl,
    )
    .option('--service <name>', 'the Service that it calls otherwise', 'banister')
    .option('--service-port <port>', "that Service's port", parsePort, 443)
    .option('--name <name>', 'the name of the webhook configurations', 'banister')
    .option('--owner-cluster-role <name>', 'the configurations are deleted with this ClusterRole')
    .option(
      '--exclude-namespaces <names>',
      'never judged, besides kube-system and its own',
      parseNamespaces,
      [],
    )
    .option('--timeout-seconds <seconds>', 'how long the API server waits for an answer', parseTimeout, 5)
    .option('--shutdown-delay-seconds <seconds>', 'keep serving after SIGTERM, unready', parseNonNegative, 5)
    .option(
      '--tls-secret <name>',
      'the Secret in which Banister keeps the certificates that it issues',
      'banister-tls',
    )
    .option(
      '--certificate-lifetime-seconds <seconds>',
      'of a certificate that it issues',
      parsePositive,
      NINETY_DAYS,
    )
    .option('--tls-cert-file <file>', 'serve this certificate instead')
    .option('--tls-key-file <file>', 'its key')
    .option('--tls-ca-file <file>', 'its authority, unless the API server already trusts it')
    .option('--client-ca-file <file>', 'require a client certificate that this authority signed')
    .option('--client-names <names>', 'and one of these common names', splitList, [])
    .option('--audit-interval-seconds <seconds>', 'the pause between background audits', parsePositive, 60)
    .option('--no-policy-reports', 'write no PolicyReports, even where their CRD is installed')
    .action(run);
}

async function run(options: ServerOptions & WebhookSettings): Promise<void> {
  checkFlags(options);
  await keepHeapSmall(30);
  const signal = shutdownSignal();
  const { createLogger, KubeClient } = await import('../../kube/index.js');
  const [client, { runWebhook }] = await Promise.all([
    KubeClient.connect(options),
    import('../../webhook/server.js'),
  ]);
  await runWebhook(options, { client, signal, logger: createLogger('webhook', options.logLevel) });
  process.exit();
}

function checkFlags({
  tlsCertFile,
  tlsKeyFile,
  tlsCaFile,
  clientCaFile,
  clientNames,
}: WebhookSettings): void {
  if ((tlsCertFile ?? tlsKeyFile ?? tlsCaFile) && !(tlsCertFile && tlsKeyFile)) {
    throw new Error('your own certificate needs both --tls-cert-file and --tls-key-file');
  }
  if (clientNames.length > 0 && !clientCaFile) throw new Error('--client-names needs --client-ca-file');
}

function parseBaseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:' || url.search || url.hash || url.username) {
    throw new InvalidArgumentError('Use https://HOST:PORT, with no user, query or fragment.');
  }
  return (url.origin + url.pathname).replace(/\/+$/, '');
}

function parseTimeout(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 30) return Number(text);
  throw new InvalidArgumentError('Kubernetes allows a whole number from 1 to 30.');
}
