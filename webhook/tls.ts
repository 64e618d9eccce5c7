import { certificatesIn, FileSource, readPem, SecretSource, type Certificates } from '../certs/index.js';
import { servingHost, type Environment, type WebhookSettings } from './settings.js';
import type { ClientCheck } from './wire/tls-server.js';

const LONGEST_SETTLE_MS = 10_000;

/** How long API servers get to learn of a new authority before it is used. */
export function settleMs({ certificateLifetimeSeconds }: WebhookSettings): number {
  return Math.min(LONGEST_SETTLE_MS, certificateLifetimeSeconds * 100);
}

/** Resolves once there is a certificate to serve, and keeps it fresh from then on. */
export async function startCertificates(
  certificates: Certificates,
  settings: WebhookSettings,
  { client, logger, signal }: Environment,
): Promise<void> {
  const {
    tlsCertFile: certFile,
    tlsKeyFile: keyFile,
    tlsCaFile: caFile,
    namespace,
    tlsSecret: name,
  } = settings;
  const host = servingHost(settings);
  if (certFile && keyFile) {
    const files = new FileSource(certificates, { logger, certFile, keyFile, caFile, host });
    await files.load();
    return void files.run(signal);
  }
  const lifetimeMs = settings.certificateLifetimeSeconds * 1000;
  const secret = new SecretSource(certificates, {
    client,
    logger,
    namespace,
    name,
    hosts: [host],
    lifetimeMs,
  });
  await new Promise<void>((resolve) => {
    certificates.onChange(resolve);
    void secret.run(signal).then(resolve);
  });
}

export async function readClientCheck({
  clientCaFile,
  clientNames,
}: WebhookSettings): Promise<ClientCheck | undefined> {
  if (!clientCaFile) return undefined;
  const authorities = certificatesIn(await readPem(clientCaFile)).join('');
  if (!authorities) throw new Error(`${clientCaFile} holds no PEM certificate`);
  return { authorities, names: clientNames };
}
