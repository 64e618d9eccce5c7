import { isDeepStrictEqual } from 'node:util';
import { certificatesIn, type Certificates } from '../../certs/index.js';
import { RESOURCES, WatchCache, WorkQueue, type KubeClient, type Logger } from '../../kube/index.js';
import { MUTATING, VALIDATING, type WebhookConfiguration, type WebhookEntry } from './configurations.js';
import { isSwitchedOff } from './emergency-switch.js';

export interface Entries {
  validating: WebhookEntry[];
  mutating: WebhookEntry[];
}

export interface RegistrarOptions {
  client: KubeClient;
  logger: Logger;
  certificates: Certificates;
  /** Of both configurations. */
  name: string;
  /** When this ClusterRole is deleted, the garbage collector deletes both configurations. */
  ownerClusterRole?: string;
  entries: () => Entries;
  isLeader: () => boolean;
}

type Configurations = WatchCache<WebhookConfiguration>;

/** Slows a contest with anything else that rewrites the configurations. */
const REPAIR_DELAY_MS = 250;
const ATTEMPTS_BEFORE_SERVING = 5;

/**
 * Keeps the two webhook configurations. Any replica writes when what it wants has changed. Only the leader
 * undoes another's edit, so that replicas of two versions do not fight during an upgrade.
 */
export class Registrar {
  private readonly validating: Configurations;
  private readonly mutating: Configurations;
  private readonly queue: WorkQueue;
  private readonly handlers = new Set<() => void>();
  private failures = 0;
  private written: Entries | undefined;

  constructor(private readonly options: RegistrarOptions) {
    const { client, logger, name, certificates } = options;
    const selection = { logger, fieldSelector: `metadata.name=${name}` };
    this.validating = new WatchCache(client, VALIDATING, selection);
    this.mutating = new WatchCache(client, MUTATING, selection);
    this.queue = new WorkQueue({
      name: 'registration',
      logger,
      maxDelayMs: 3000,
      reconcile: () => this.reconcile(),
      onError: () => this.failures++,
    });
    certificates.onChange(() => this.refresh());
    for (const cache of [this.validating, this.mutating]) {
      cache.onChange(() => {
        certificates.notePublished(this.publishedAuthorities());
        this.queue.addAfter(name, REPAIR_DELAY_MS);
      });
    }
  }

  /** A replica that cannot write must still come up, or the entries that fail closed would lock the cluster. */
  get canServe(): boolean {
    return (
      this.written !== undefined || (this.failures >= ATTEMPTS_BEFORE_SERVING && this.validating.size > 0)
    );
  }

  get isSwitchedOff(): boolean {
    return isSwitchedOff(this.validating.get(this.options.name));
  }

  /** Whether the API server has been told of all that the policies need now. */
  get isCurrent(): boolean {
    return isDeepStrictEqual(this.written, this.wanted());
  }

  onRegistered(handler: () => void): void {
    this.handlers.add(handler);
  }

  refresh(): void {
    this.queue.add(this.options.name);
  }

  async sync(signal: AbortSignal): Promise<void> {
    await Promise.all([this.validating.start(signal), this.mutating.start(signal)]);
  }

  /** Call once the policies are known and the port is served. */
  run(signal: AbortSignal): Promise<void> {
    this.refresh();
    return this.queue.run(signal);
  }

  private wanted(): Entries {
    return this.isSwitchedOff ? { validating: [], mutating: [] } : this.options.entries();
  }

  private async reconcile(): Promise<void> {
    const wanted = this.wanted();
    const mayOverwrite = this.options.isLeader() || !isDeepStrictEqual(this.written, wanted);
    const validating = this.validating.get(this.options.name);
    // Mutating first, since a pod that relies on defaults must have them by the time it is judged.
    await this.keep(this.mutating, this.mutating.get(this.options.name), wanted.mutating, mayOverwrite);
    await this.keep(this.validating, validating, wanted.validating, mayOverwrite);
    this.written = wanted;
    for (const handler of this.handlers) handler();
  }

  /** Locked on the version from which `webhooks` was decided, so that it can never undo the emergency switch. */
  private async keep(
    cache: Configurations,
    current: WebhookConfiguration | undefined,
    webhooks: WebhookEntry[],
    mayOverwrite: boolean,
  ): Promise<void> {
    const { client, logger, name, ownerClusterRole } = this.options;
    const isOwned =
      !ownerClusterRole ||
      current?.metadata.ownerReferences?.some((owner) => owner.name === ownerClusterRole);
    if (current && (!mayOverwrite || (isOwned && isSame(current.webhooks ?? [], webhooks)))) return;
    const labels = { ...current?.metadata.labels, 'app.kubernetes.io/managed-by': 'banister' };
    const next = { metadata: { ...current?.metadata, name, labels, ...(await this.ownership()) }, webhooks };
    cache.record(
      await (current ? client.replace(cache.resource, next) : client.create(cache.resource, next)),
    );
    logger.info({ kind: cache.resource.kind, webhooks: webhooks.map((entry) => entry.name) }, 'registered');
  }

  private async ownership(): Promise<Pick<WebhookConfiguration['metadata'], 'ownerReferences'>> {
    const { client, ownerClusterRole: name } = this.options;
    if (!name) return {};
    const owner = await client.get(RESOURCES.clusterRoles, { name });
    if (!owner) throw new Error(`ClusterRole "${name}" is gone, so Banister is being uninstalled`);
    return {
      ownerReferences: [
        { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name, uid: owner.metadata?.uid },
      ],
    };
  }

  /** The authorities that every entry trusts. */
  private publishedAuthorities(): string[] | undefined {
    const entries = [...this.validating.list(), ...this.mutating.list()].flatMap(
      ({ webhooks }) => webhooks ?? [],
    );
    const bundles = new Set(entries.map(({ clientConfig }) => clientConfig.caBundle ?? ''));
    const [first, ...rest] = [...bundles].map((bundle) =>
      certificatesIn(Buffer.from(bundle, 'base64').toString()),
    );
    return first?.filter((authority) => rest.every((others) => others.includes(authority)));
  }
}

/** AKS adds terms of its own to every namespace selector, and would add them again after each repair. */
const AKS_SELECTOR_KEYS = ['control-plane', 'kubernetes.azure.com/managedby'];

function isSame(current: WebhookEntry[], wanted: WebhookEntry[]): boolean {
  const comparable = (entry: WebhookEntry): unknown => {
    const terms = entry.namespaceSelector.matchExpressions ?? [];
    const matchExpressions = terms.filter(({ key }) => !AKS_SELECTOR_KEYS.includes(key));
    return JSON.parse(
      JSON.stringify({ ...entry, namespaceSelector: { ...entry.namespaceSelector, matchExpressions } }),
    );
  };
  return isDeepStrictEqual(current.map(comparable), wanted.map(comparable));
}
