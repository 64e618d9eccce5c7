import { Certificates, expiresAt } from '../certs/index.js';
import {
  ensureNamespace,
  EventRecorder,
  runWhileLeader,
  serveHealth,
  whenAborted,
  type Term,
} from '../kube/index.js';
import { compilePolicy } from '../policies/engine/compile.js';
import { nameOf } from '../policies/model/objects.js';
import { Admissions } from './admission/admissions.js';
import { FloorSlots } from './admission/floor-slots.js';
import { Auditor } from './audit/auditor.js';
import { ClusterFacts } from './facts/cluster-facts.js';
import { KindFinder } from './facts/kind-finder.js';
import { Lookups } from './facts/lookups.js';
import { PolicyStore } from './facts/policy-store.js';
import { WebhookMetrics, type GaugeSample } from './metrics.js';
import { PdbGenerator } from './pdb-generator.js';
import { entriesFor } from './registration/entries.js';
import { Registrar } from './registration/registrar.js';
import { EVENT_SOURCE, excludedNamespaces, type Environment, type WebhookSettings } from './settings.js';
import { StatusWriter } from './status/status-writer.js';
import { readClientCheck, settleMs, startCertificates } from './tls.js';
import { AdmissionApp } from './wire/app.js';
import { TlsServer } from './wire/tls-server.js';

/** Serves until `environment.signal` aborts, then goes unready, finishes what is in flight, and returns. */
export async function runWebhook(settings: WebhookSettings, environment: Environment): Promise<void> {
  // The caches outlive the signal: admissions are still judged while the server drains.
  const drained = new AbortController();
  const webhook = new Webhook(settings, { ...environment, signal: drained.signal });
  const { signal: shutdown, logger } = environment;
  const health = await serveHealth({
    host: settings.host,
    port: settings.metricsPort,
    registry: webhook.metrics.registry,
    whyNotReady: () => (shutdown.aborted ? 'shutting down' : webhook.whyNotReady()),
  });
  try {
    const server = await Promise.race([webhook.start(), whenAborted(shutdown)]);
    if (!server) return;
    const election = webhook.campaign(shutdown);
    await Promise.race([whenAborted(shutdown), election]);
    logger.info('shutting down');
    await Promise.all([server.drain(settings.shutdownDelaySeconds * 1000), election]);
  } finally {
    drained.abort();
    health.close();
  }
}

/** The parts of the server, and the order in which they start. */
class Webhook {
  readonly metrics = new WebhookMetrics();
  private readonly certificates: Certificates;
  private readonly facts: ClusterFacts;
  private readonly store: PolicyStore;
  private readonly kinds: KindFinder;
  private readonly registrar: Registrar;
  private readonly statuses: StatusWriter;
  private readonly auditor: Auditor;
  private readonly pdbGenerator: PdbGenerator;
  private waitingFor = 'the API server';
  private term: Term | undefined;

  constructor(
    private readonly settings: WebhookSettings,
    private readonly environment: Environment,
  ) {
    const { metrics } = this;
    const { name, ownerClusterRole, namespace, auditIntervalSeconds, policyReports } = settings;
    const isLeader = (): boolean => this.term?.signal.aborted === false;
    const certificates = (this.certificates = new Certificates(settleMs(settings)));
    this.facts = new ClusterFacts(environment, namespace, settings.nodeSettings);
    const store = (this.store = new PolicyStore(environment, this.facts, excludedNamespaces(settings)));
    const kinds = (this.kinds = new KindFinder(environment, store));
    this.registrar = new Registrar({
      ...environment,
      certificates,
      name,
      ownerClusterRole,
      isLeader,
      entries: () =>
        entriesFor(store.inForce, (kind) => kinds.resourcesOf(kind), settings, certificates.authorities),
    });
    this.statuses = new StatusWriter({ ...environment, store, kinds, registrar: this.registrar, isLeader });
    this.auditor = new Auditor({
      ...environment,
      store,
      kinds,
      metrics,
      intervalMs: auditIntervalSeconds * 1000,
      writesReports: policyReports,
    });
    const events = new EventRecorder({ ...environment, component: EVENT_SOURCE });
    this.pdbGenerator = new PdbGenerator({ ...environment, store, facts: this.facts, events, isLeader });
    kinds.onSearched(() => this.registrar.refresh());
    store.onChange(() => void metrics.followRules(store.inForce));
    this.addGauges();
  }

  whyNotReady(): string | undefined {
    return this.registrar.canServe ? undefined : `waiting for ${this.waitingFor}`;
  }

  /** The port opens only once verdicts are right, and is registered only once it is open. */
  async start(): Promise<TlsServer> {
    const { settings, environment, certificates } = this;
    const { logger, signal } = environment;
    const server = new TlsServer(this.createApp(), certificates, logger, await readClientCheck(settings));
    await this.registrar.sync(signal);
    this.waitingFor = 'a certificate, the policies and their facts';
    await Promise.all([startCertificates(certificates, settings, environment), this.store.start()]);
    await this.kinds.start();
    const port = await server.listen(settings.host, settings.port);
    logger.info({ host: settings.host, port, rules: this.store.inForce.rules.length }, 'serving admissions');
    this.waitingFor = 'the webhook configurations';
    void Promise.all([this.registrar.run(signal), this.statuses.run(), this.pdbGenerator.run()]);
    return server;
  }

  async campaign(signal: AbortSignal): Promise<void> {
    const { client, logger } = this.environment;
    const { namespace, name, leaseSeconds } = this.settings;
    await ensureNamespace(client.with({ signal }), namespace).catch((err: unknown) =>
      logger.warn({ err }, 'cannot check the namespace'),
    );
    await runWhileLeader(
      { client, logger, signal, namespace, name: `${name}-webhook`, leaseSeconds },
      (term) => {
        this.term = term;
        this.registrar.refresh();
        this.pdbGenerator.refresh();
        return this.auditor.run(term);
      },
    );
  }

  private createApp(): AdmissionApp {
    const { facts, metrics, store } = this;
    const { client, logger } = this.environment;
    const { namespace, name, timeoutSeconds } = this.settings;
    const timeoutMs = timeoutSeconds * 1000;
    const { validate, mutate } = new Admissions({
      logger,
      metrics,
      facts,
      // Each use of breakGlass is an event, a repeated one too.
      events: new EventRecorder({ client, logger, component: EVENT_SOURCE, repeatAfterMs: 0 }),
      world: () => store.world(),
      // A scale may need two look-ups, one after the other.
      lookups: new Lookups(client, Math.floor(timeoutMs / 3), logger, metrics, facts),
      floorSlots: new FloorSlots({ client, logger, metrics, namespace, name, timeoutMs }),
      onViolatorAdmitted: () => this.auditor.noteViolator(),
    });
    return new AdmissionApp({ validate, mutate, logger, metrics });
  }

  private addGauges(): void {
    const { metrics, certificates, store, facts, registrar } = this;
    metrics.gauge('certificate_expiry_timestamp_seconds', () => {
      const inUse = Object.entries({
        serving: certificates.serving?.cert,
        ca: certificates.authorities[0],
      });
      return inUse.flatMap(([certificate, pem]): GaugeSample[] =>
        pem ? [[{ certificate }, expiresAt(pem) / 1000]] : [],
      );
    });
    metrics.gauge('enforcement_enabled', () => [[{}, Number(!registrar.isSwitchedOff)]]);
    metrics.gauge('policy_in_force', () =>
      store.policies
        .list()
        .map((policy) => [{ policy: nameOf(policy) }, Number(compilePolicy(policy).problems.length === 0)]),
    );
    metrics.gauge('cache_silent_seconds', () =>
      [store.policies, store.exceptions, ...facts.caches].map((cache) => [
        { resource: cache.resource.plural },
        cache.secondsSilent,
      ]),
    );
  }
}
