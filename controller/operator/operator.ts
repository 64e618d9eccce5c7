// The controller's process: caches, health, the election, and for each term the controllers.
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { collectDefaultMetrics } from 'prom-client';
import {
  ensureNamespace,
  EventRecorder,
  type KubeClient,
  type Logger,
  runWhileLeader,
  serveHealth,
  sleep,
  type Term,
  WatchCache,
} from '../../kube/index.js';
import type { CloudFlags, CloudProvider } from '../providers/cloud.js';
import { type CloudName, CLOUDS, providersOfCloud } from '../providers/index.js';
import { apiServerWriter, DISCARDING_WRITER } from './cluster-writer.js';
import type { Controller, OperatorMode } from './context.js';
import { guardedCloud, readOnlyCloud } from './guarded-cloud.js';
import { KarpenterLease } from './karpenter-lease.js';
import { Metrics } from './metrics.js';
import { ClusterState } from './state/cluster-state.js';
import { RESTARTS_SO_FAR } from './supervisor.js';
import type { Timings } from './timings.js';

export interface OperatorOptions extends CloudFlags {
  mode: OperatorMode;
  cloud: CloudName;
  namespace: string;
  excludeNamespaces: readonly string[];
  host: string;
  metricsPort: number;
  leaseSeconds: number;
  timings: Timings;
  nodeRepair?: boolean;
  replaceOnRebalance?: boolean;
}

// An observer has its own election, so that it never keeps an active controller from leading.
const LEASE_NAMES: Record<OperatorMode, string> = {
  active: 'banister-controller',
  observe: 'banister-observer',
};
const POLL_MS = 250;

export class Operator {
  private readonly metrics: Metrics = new Metrics(() => this.whyNotReady() === undefined);
  private readonly state: ClusterState;
  private readonly karpenter: KarpenterLease | undefined;
  private isStarted = false;

  constructor(
    private readonly options: OperatorOptions,
    private readonly client: KubeClient,
    private readonly logger: Logger,
    private readonly runControllers: Controller,
  ) {
    const { mode, timings, namespace, excludeNamespaces } = options;
    this.state = new ClusterState({
      createCache: (resource, more) => new WatchCache(client, resource, { logger, ...more }),
      timings,
      now: Date.now,
      excludedNamespaces: [namespace, ...excludeNamespaces],
      providers: providersOfCloud(options.cloud),
    });
    this.karpenter = mode === 'active' ? new KarpenterLease(this.state, Date.now) : undefined;
    collectDefaultMetrics({ register: this.metrics.registry });
    this.metrics.restarts.inc(RESTARTS_SO_FAR);
  }

  /** Resolves once `signal` has aborted, the work in hand has settled and the Lease is released. */
  async run(signal: AbortSignal, onStarted?: () => void): Promise<void> {
    const { options, client, logger, state } = this;
    const { registry } = this.metrics;
    const { host, metricsPort, mode } = options;
    const whyNotReady = (): string | undefined => (signal.aborted ? 'shutting down' : this.whyNotReady());
    const health = await serveHealth({ host, port: metricsPort, registry, whyNotReady });
    logger.info({ mode, cloud: options.cloud, metricsPort: health.port, pid: process.pid }, 'starting');
    try {
      const cloud = await CLOUDS[options.cloud]({ ...options, client, logger, registry, cluster: state });
      await state.start(signal);
      if (this.missingCrd()) logger.error(this.missingCrd());
      await waitUntil(() => !this.missingCrd(), signal);
      if (!signal.aborted) await ensureNamespace(client, options.namespace);
      this.isStarted = true;
      if (!signal.aborted) onStarted?.();
      while (!signal.aborted) await this.campaign(cloud, signal);
    } finally {
      health.close();
    }
  }

  private whyNotReady(): string | undefined {
    const problem = this.state.whyStale() ?? this.missingCrd() ?? this.karpenter?.refusal();
    return problem ?? (this.isStarted ? undefined : 'starting');
  }

  private missingCrd(): string | undefined {
    const { nodeClaims, nodePools, nodeClasses } = this.state;
    const classes = [...nodeClasses.values()];
    const needed = classes.some(({ state }) => state === 'synced') ? [] : classes;
    const missing = [nodeClaims, nodePools, ...needed].find(({ state }) => state === 'missing')?.resource;
    return missing && `the ${missing.kind} CRD is missing. Install it: banister crds | kubectl create -f -`;
  }

  /** Stands for election from when Karpenter is not running until it is. */
  private async campaign(cloud: CloudProvider, shutdown: AbortSignal): Promise<void> {
    const { client, logger, karpenter } = this;
    const { namespace, leaseSeconds, mode } = this.options;
    if (karpenter?.refusal()) logger.error(karpenter.refusal());
    await waitUntil(() => !karpenter?.refusal(), shutdown);
    const ending = new AbortController();
    const signal = AbortSignal.any([shutdown, ending.signal]);
    void waitUntil(() => Boolean(karpenter?.refusal()), signal).then(() => ending.abort());
    const election = { client, logger, namespace, name: LEASE_NAMES[mode], signal, leaseSeconds };
    await runWhileLeader(election, (term) => this.lead(cloud, term)).finally(() => ending.abort());
  }

  private async lead(cloud: CloudProvider, { signal, client, assertLeading }: Term): Promise<void> {
    const { options, logger, metrics, state } = this;
    const { mode, namespace, timings, nodeRepair = false, replaceOnRebalance } = options;
    // Observe mode is this one decision. Its controllers may ask for any change, and none is made.
    const effects =
      mode === 'observe'
        ? { writer: DISCARDING_WRITER, cloud: readOnlyCloud(cloud, options.cloud, metrics) }
        : {
            writer: apiServerWriter(client, state),
            cloud: guardedCloud(cloud, options.cloud, metrics, assertLeading),
          };
    setMaxListeners(0, signal);
    metrics.leader.set(1);
    await this.runControllers({
      ...{ mode, namespace, timings, nodeRepair, replaceOnRebalance, signal, state, logger, metrics },
      ...effects,
      reader: client,
      events: new EventRecorder({ client, logger, component: 'banister' }),
      now: Date.now,
      exclusively: pLimit(1),
    }).finally(() => metrics.leader.set(0));
  }
}

async function waitUntil(isTrue: () => boolean, signal: AbortSignal): Promise<void> {
  while (!signal.aborted && !isTrue()) await sleep(POLL_MS, signal);
}
