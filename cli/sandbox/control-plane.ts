import { generateKeyPair, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { promisify } from 'node:util';
import { LOOPBACK, reservePort } from './ports.js';
import type { ControlPlanePrograms } from './programs/control-plane-programs.js';
import { answers, waitFor } from './wait.js';
import type { BackgroundProcess, Workspace } from './workspace.js';

/** What can run beside etcd and the API server. */
export type Component = 'scheduler' | 'controller-manager';
export const ALL_COMPONENTS: Component[] = ['scheduler', 'controller-manager'];

/** `check` and `plan` count on this admission plugin, which EKS turns on. */
export const AS_ON_EKS = { apiserver: ['--enable-admission-plugins=ExtendedResourceToleration'] };

export interface ControlPlaneOptions {
  components: Component[];
  /** More flags for kube-apiserver, kube-scheduler or kube-controller-manager. They override the usual ones. */
  flags?: Partial<Record<Component | 'apiserver', string[]>>;
  /** The environment of each program. */
  env?: NodeJS.ProcessEnv;
}

const CLIENT_FLAGS = [
  '--secure-port=0',
  '--leader-elect=false',
  '--kube-api-qps=200',
  '--kube-api-burst=400',
];

/** Real Kubernetes programs on loopback, with no nodes. They end with the workspace. */
export class ControlPlane {
  readonly adminToken = randomUUID();
  private readonly tokens: Record<Component, string> = {
    scheduler: randomUUID(),
    'controller-manager': randomUUID(),
  };
  private readonly running = new Map<string, BackgroundProcess>();

  private constructor(
    private readonly workspace: Workspace,
    readonly programs: ControlPlanePrograms,
    private readonly options: ControlPlaneOptions,
    private readonly ports: Record<'api' | 'etcd' | 'etcdPeer', number>,
  ) {}

  static async start(
    workspace: Workspace,
    programs: ControlPlanePrograms,
    options: ControlPlaneOptions,
  ): Promise<ControlPlane> {
    const ports = { api: await reservePort(), etcd: await reservePort(), etcdPeer: await reservePort() };
    const plane = new ControlPlane(workspace, programs, options, ports);
    await Promise.all([plane.writeCredentials(), plane.startEtcd()]);
    await plane.startApiServer();
    plane.writeKubeconfig('admin', plane.adminToken);
    await Promise.all(options.components.map((component) => plane.startComponent(component)));
    return plane;
  }

  get url(): string {
    return `https://${LOOPBACK}:${this.ports.api}`;
  }

  get etcdUrl(): string {
    return `http://${LOOPBACK}:${this.ports.etcd}`;
  }

  /** The administrator's kubeconfig file. */
  get kubeconfig(): string {
    return this.workspace.path('admin.kubeconfig');
  }

  /** The API server's certificate and the CA that signed it, as PEM. */
  get ca(): Buffer {
    return readFileSync(this.workspace.path('pki', 'apiserver.crt'));
  }

  get daemons(): BackgroundProcess[] {
    return [...this.running.values()];
  }

  writeKubeconfig(user: string, token: string, server = this.url): string {
    const name = 'banister-sandbox';
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { server, 'certificate-authority-data': this.ca.toString('base64') } }],
      users: [{ name: user, user: { token } }],
      contexts: [{ name, context: { cluster: name, user } }],
      'current-context': name,
    };
    const file = this.workspace.path(`${user}.kubeconfig`);
    writeFileSync(file, JSON.stringify(config, null, 2), { mode: 0o600 });
    return file;
  }

  /** Starts it again after `killApiServer`, at the same address. */
  async startApiServer(): Promise<void> {
    const signingKey = this.workspace.path('service-account.key');
    const hasControllerManager = this.options.components.includes('controller-manager');
    const server = this.launch('kube-apiserver', [
      `--etcd-servers=${this.etcdUrl}`,
      `--bind-address=${LOOPBACK}`,
      `--advertise-address=${LOOPBACK}`,
      `--secure-port=${this.ports.api}`,
      `--cert-dir=${this.workspace.path('pki')}`,
      '--endpoint-reconciler-type=none',
      `--token-auth-file=${this.workspace.path('tokens.csv')}`,
      '--authorization-mode=Node,RBAC',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      '--allow-privileged=true',
      // On etcd 3.4, a watch with no resourceVersion fails while this gate is on.
      '--feature-gates=WatchList=false',
      // Only the controller manager makes the `default` ServiceAccount, which this plugin needs for every pod.
      ...(hasControllerManager ? [] : ['--disable-admission-plugins=ServiceAccount']),
      ...(this.options.flags?.apiserver ?? []),
    ]);
    await waitFor('kube-apiserver', () => this.serves('/readyz'), { needs: [server] });
    await waitFor('the default namespace', () => this.serves('/api/v1/namespaces/default'), {
      needs: [server],
    });
  }

  async killApiServer(): Promise<void> {
    await this.running.get('kube-apiserver')?.kill();
  }

  private async writeCredentials(): Promise<void> {
    const { privateKey } = await promisify(generateKeyPair)('ec', { namedCurve: 'P-256' });
    writeFileSync(
      this.workspace.path('service-account.key'),
      privateKey.export({ type: 'sec1', format: 'pem' }),
    );
    const users = [
      `${this.adminToken},admin,admin,system:masters`,
      ...ALL_COMPONENTS.map((name) => `${this.tokens[name]},system:kube-${name},${name}`),
    ];
    writeFileSync(this.workspace.path('tokens.csv'), users.join('\n'));
  }

  private async startEtcd(): Promise<void> {
    const peerUrl = `http://${LOOPBACK}:${this.ports.etcdPeer}`;
    const etcd = this.launch('etcd', [
      `--data-dir=${this.workspace.path('etcd')}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--unsafe-no-fsync',
    ]);
    await waitFor('etcd', () => answers(`${this.etcdUrl}/health`), { needs: [etcd], intervalMs: 100 });
  }

  private async startComponent(component: Component): Promise<void> {
    const isManager = component === 'controller-manager';
    const daemon = this.launch(`kube-${component}`, [
      `--kubeconfig=${this.writeKubeconfig(component, this.tokens[component])}`,
      ...CLIENT_FLAGS,
      // Pods are then created by the same users as in a real cluster.
      ...(isManager ? ['--use-service-account-credentials'] : []),
      ...(isManager ? [`--flex-volume-plugin-dir=${this.workspace.path('flex-volume')}`] : []),
      ...(this.options.flags?.[component] ?? []),
    ]);
    if (!isManager) return;
    const defaultAccount = '/api/v1/namespaces/default/serviceaccounts/default';
    await waitFor(daemon.name, () => this.serves(defaultAccount), { needs: [daemon] });
  }

  private launch(name: keyof ControlPlanePrograms, flags: string[]): BackgroundProcess {
    // None of the user's ETCD_* or proxy variables. etcd 3.4 starts on Arm only when told to.
    const env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};
    const daemon = this.workspace.start(name, this.programs[name], flags, { ...env, ...this.options.env });
    this.running.set(name, daemon);
    return daemon;
  }

  private async serves(path: string): Promise<boolean> {
    const headers = { authorization: `Bearer ${this.adminToken}` };
    const request = get(this.url + path, {
      ca: this.ca,
      headers,
      agent: false,
      signal: AbortSignal.timeout(10_000),
    });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    return response.resume().statusCode === 200;
  }
}
