import {
  ensureNamespace,
  RESOURCES,
  WatchCache,
  WorkQueue,
  type KubeClient,
  type KubeMetadata,
  type Logger,
} from '../kube/index.js';
import type { Certificates } from './certificates.js';
import { rotate, type Keyring } from './rotation.js';
import { certificatesIn, isAuthority, isPair } from './x509.js';

export interface SecretSourceOptions {
  client: KubeClient;
  logger: Logger;
  namespace: string;
  name: string;
  hosts: string[];
  /** Of a serving certificate. */
  lifetimeMs: number;
}

interface Secret {
  metadata: KubeMetadata & { labels?: Record<string, string> };
  data?: Record<string, string>;
}

const LONGEST_CHECK_INTERVAL_MS = 10_000;

/** Issues and rotates certificates in a Secret. Replicas race to write it: one wins, and the rest follow. */
export class SecretSource {
  private readonly secrets: WatchCache<Secret>;
  private last: Keyring | undefined;

  constructor(
    private readonly certificates: Certificates,
    private readonly options: SecretSourceOptions,
  ) {
    const { client, logger, namespace, name } = options;
    this.secrets = new WatchCache(client, RESOURCES.secrets, {
      logger,
      namespace,
      fieldSelector: `metadata.name=${name}`,
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { logger, name } = this.options;
    const queue = new WorkQueue({
      name: 'certificates',
      logger,
      maxDelayMs: 5000,
      reconcile: () => this.reconcile(),
    });
    this.secrets.onChange(() => queue.add(name));
    await this.secrets.start(signal);
    queue.add(name);
    await queue.run(signal);
  }

  private async reconcile(): Promise<number> {
    const { namespace, name, hosts, lifetimeMs } = this.options;
    const secret = this.secrets.get(name, namespace);
    const isTrusted = (authority: string): boolean => this.certificates.isTrusted(authority);
    const keyring = await rotate(this.salvage(decode(secret)), {
      now: Date.now(),
      hosts,
      lifetimeMs,
      isTrusted,
    });
    const data = encode(keyring);
    if (Object.entries(data).some(([key, value]) => secret?.data?.[key] !== value))
      await this.write(secret, data);
    this.last = keyring;
    this.certificates.offer(keyring.serving, [keyring.authority.cert, ...keyring.retired]);
    return Math.min(LONGEST_CHECK_INTERVAL_MS, lifetimeMs / 30);
  }

  /** A lost authority is never reused, so deleting the Secret replaces every key, in the usual safe steps. */
  private salvage(stored: Partial<Keyring>): Partial<Keyring> {
    const serving = stored.serving ?? this.last?.serving;
    if (stored.authority) return { ...stored, serving };
    const { authorities, published } = this.certificates;
    return { serving, retired: [...authorities, ...published] };
  }

  private async write(secret: Secret | undefined, data: Record<string, string>): Promise<void> {
    const { client, logger, namespace, name } = this.options;
    if (secret) {
      this.secrets.record(
        await client.replace(RESOURCES.secrets, { ...secret, data: { ...secret.data, ...data } }),
      );
    } else {
      await ensureNamespace(client, namespace);
      const metadata = { namespace, name, labels: { 'app.kubernetes.io/managed-by': 'banister' } };
      this.secrets.record(await client.create<Secret>(RESOURCES.secrets, { metadata, data }));
    }
    logger.info({ namespace, secret: name }, 'stored certificates');
  }
}

/** The first certificate of `ca.crt` goes with `ca.key`; the rest are retired. */
function encode({ authority, retired, serving }: Keyring): Record<string, string> {
  const base64 = (text: string): string => Buffer.from(text).toString('base64');
  return {
    'ca.crt': base64([authority.cert, ...retired].join('')),
    'ca.key': base64(authority.key),
    'tls.crt': base64(serving.cert),
    'tls.key': base64(serving.key),
  };
}

/** Leaves out each part that is missing or corrupt. */
function decode(secret: Secret | undefined): Partial<Keyring> {
  const read = (key: string): string => Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
  const [cert = '', ...retired] = certificatesIn(read('ca.crt'));
  const authority = { cert, key: read('ca.key') };
  const serving = { cert: certificatesIn(read('tls.crt'))[0] ?? '', key: read('tls.key') };
  return {
    authority: isPair(authority) && isAuthority(cert) ? authority : undefined,
    retired,
    serving: isPair(serving) ? serving : undefined,
  };
}
