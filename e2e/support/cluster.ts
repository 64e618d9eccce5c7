import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { ControlPlane, type ControlPlaneOptions } from '../../cli/sandbox/control-plane.js';
import { Kubectl, type Manifests } from '../../cli/sandbox/kubectl.js';
import { findControlPlanePrograms } from '../../cli/sandbox/programs/control-plane-programs.js';
import { outputOf, type RunResult } from '../../cli/sandbox/run.js';
import {
  BANISTER_MAIN,
  BANISTER_NAMESPACE,
  launchServer,
  type SandboxServerOptions,
} from '../../cli/sandbox/servers.js';
import { eventually } from '../../cli/sandbox/wait.js';
import { Workspace } from '../../cli/sandbox/workspace.js';
import { BanisterProcess } from './banister-process.js';
import type { Json } from './json.js';
import { ServiceAccounts } from './service-accounts.js';

export type { Json };

export interface ClusterOptions extends Partial<ControlPlaneOptions> {
  /** What `banister crds` prints (the default), only `--own`, or none. */
  crds?: 'all' | 'own' | 'none';
  /** Files or folders with more CRDs. */
  crdPaths?: string[];
}

export interface ProcessOptions extends Partial<SandboxServerOptions> {
  /** False returns at once, without waiting for `/readyz`. */
  wait?: boolean;
}

/** A real control plane for one test file or benchmark. By default only etcd and the API server run. */
export class Cluster {
  workspace!: Workspace;
  plane!: ControlPlane;
  private client!: Kubectl;
  private agent?: Agent;
  private readonly accounts = new ServiceAccounts(this);
  private readonly processes: BanisterProcess[] = [];

  async start({
    components = [],
    flags,
    env,
    crds = 'all',
    crdPaths = [],
  }: ClusterOptions = {}): Promise<this> {
    const programs = await findControlPlanePrograms({ report: (line) => process.stderr.write(`${line}\n`) });
    this.workspace = new Workspace();
    this.plane = await ControlPlane.start(this.workspace, programs, { components, flags, env });
    this.client = new Kubectl(this.workspace, this.plane);
    this.agent = new Agent({ ca: this.plane.ca, keepAlive: true, maxSockets: 32 });

    await this.createNamespace(BANISTER_NAMESPACE);
    for (const path of crdPaths) await this.client.installCrds(['-f', path]);
    if (crds !== 'none') {
      const printed = await outputOf(process.execPath, [
        BANISTER_MAIN,
        'crds',
        ...(crds === 'own' ? ['--own'] : []),
      ]);
      await this.client.installCrds(['-f', '-'], printed);
    }
    return this;
  }

  async stop(): Promise<void> {
    this.agent?.destroy();
    await this.workspace?.close();
  }

  /** The administrator's kubeconfig file. */
  get kubeconfig(): string {
    return this.plane.kubeconfig;
  }

  /** Gives standard output, and throws unless kubectl succeeds. */
  kubectl(args: string[], stdin?: Manifests): Promise<string> {
    return this.client.run(args, stdin);
  }

  tryKubectl(args: string[], stdin?: Manifests): Promise<RunResult> {
    return this.client.attempt(args, stdin);
  }

  apply(manifests: Manifests, ...flags: string[]): Promise<string> {
    return this.kubectl(['apply', '-f', '-', ...flags], manifests);
  }

  tryApply(manifests: Manifests, ...flags: string[]): Promise<RunResult> {
    return this.tryKubectl(['apply', '-f', '-', ...flags], manifests);
  }

  /** `kubectl get ARGS -o json`. */
  get<T = Json>(...args: string[]): Promise<T> {
    return this.client.get<T>(...args);
  }

  async list<T = Json>(...args: string[]): Promise<T[]> {
    return (await this.get<{ items: T[] }>(...args)).items;
  }

  /** One call as the administrator. Far cheaper than kubectl, for polling and bulk set-up. PATCH is a merge patch. */
  async api<T = Json>(method: string, path: string, body?: object): Promise<T> {
    const headers = {
      authorization: `Bearer ${this.plane.adminToken}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    const payload = body ? JSON.stringify(body) : '';
    const call = request(this.plane.url + path, { method, headers, agent: this.agent });
    call.setHeader('content-length', Buffer.byteLength(payload)).end(payload);
    const [response] = (await once(call, 'response')) as [IncomingMessage];
    const answer = await text(response);
    if (response.statusCode! >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    return JSON.parse(answer) as T;
  }

  async createNamespace(name: string, labels: Record<string, string> = {}): Promise<void> {
    await this.api('POST', '/api/v1/namespaces', { metadata: { name, labels } });
  }

  killApiServer(): Promise<void> {
    return this.plane.killApiServer();
  }

  /** Kills it if it still runs, and waits until the new one is ready. */
  async restartApiServer(): Promise<void> {
    await this.plane.killApiServer();
    await this.plane.startApiServer();
  }

  /** Drops all of etcd's history. The API server's own watch cache keeps some until it restarts. */
  async compactEtcd(): Promise<void> {
    const { header } = await this.etcd('put', { key: btoa('/banister-test/compaction'), value: '' });
    await this.etcd('compaction', { revision: header.revision, physical: true });
  }

  /** A kubeconfig of the chart's ServiceAccount for that command. `server` can be a proxy to the API server. */
  async kubeconfigFor(
    command: 'webhook' | 'controller',
    { flags = [], server }: { flags?: string[]; server?: string } = {},
  ): Promise<string> {
    const token = await this.accounts.tokenFor(command, flags);
    return this.plane.writeKubeconfig(`${command}-${randomUUID()}`, token, server);
  }

  startWebhook(options: ProcessOptions = {}): Promise<BanisterProcess> {
    return this.startProcess('webhook', options);
  }

  /** On the simulated cloud, unless `flags` say otherwise. */
  startController(options: ProcessOptions = {}): Promise<BanisterProcess> {
    return this.startProcess('controller', options);
  }

  /** The end of each Banister process's log, and of any control plane program that has stopped. */
  recentLogs(): string {
    const stopped = this.plane?.daemons.filter((daemon) => !daemon.running) ?? [];
    return [...stopped, ...this.processes.slice(-4).map(({ server }) => server.daemon)]
      .map((daemon) => `--- ${daemon.name} (pid ${daemon.pid}) ---\n${daemon.logTail(30)}\n`)
      .join('');
  }

  private async startProcess(
    command: 'webhook' | 'controller',
    options: ProcessOptions,
  ): Promise<BanisterProcess> {
    const kubeconfig = options.kubeconfig ?? (await this.kubeconfigFor(command, options));
    const settings = { ...options, kubeconfig };
    const started = new BanisterProcess(await launchServer(this.workspace, command, settings), (previous) =>
      launchServer(this.workspace, command, {
        ...settings,
        port: previous.port,
        metricsPort: previous.metricsPort,
      }),
    );
    this.processes.push(started);
    if (options.wait !== false) await started.ready();
    return started;
  }

  private etcd(operation: string, body: object): Promise<Json> {
    return eventually(async () => {
      const response = await fetch(`${this.plane.etcdUrl}/v3/kv/${operation}`, {
        method: 'POST',
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`etcd ${operation}: ${await response.text()}`);
      return response.json();
    });
  }
}
