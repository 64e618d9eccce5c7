// A control plane and a real kubelet with containerd. A kubelet changes kernel settings, so all of it runs as
// another user, in namespaces of its own, and ends with its first process.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../../cli/package-files.js';
import { outputOf, run, type RunResult } from '../../../cli/sandbox/run.js';
import { waitFor } from '../../../cli/sandbox/wait.js';
import { type BackgroundProcess, Workspace } from '../../../cli/sandbox/workspace.js';
import type { Json } from '../json.js';
import { Images, PAUSE_IMAGE } from './images.js';
import { findNodePrograms, type NodePrograms } from './programs.js';

const FIRST_ID = 100_000;

export class RealNode {
  readonly workspace = new Workspace();
  readonly adminToken = randomUUID();
  private readonly home = this.workspace.path('node');
  private programs!: NodePrograms;
  private init!: BackgroundProcess;

  /** `checkouts` has, by the name of each image to load, the folder to build it from. */
  async start(checkouts: Record<string, string>): Promise<void> {
    if (process.getuid?.() !== 0) throw new Error('a real node needs root, to map ids and to build images');
    this.programs = await findNodePrograms();
    const images = new Images(this.programs, this.workspace.path('buildah'), this.path('images'));
    await images.buildBases();
    for (const [image, checkout] of Object.entries(checkouts)) await images.buildBanister(image, checkout);
    await this.furnish();

    const holder = this.workspace.start('user-namespace', 'unshare', ['--user', 'sleep', 'infinity']);
    const userNamespaceOf = (pid: unknown): string => readlinkSync(`/proc/${pid}/ns/user`);
    await waitFor('a user namespace', () => userNamespaceOf(holder.pid) !== userNamespaceOf('self'), {
      needs: [holder],
    });
    for (const map of ['uid_map', 'gid_map'])
      writeFileSync(`/proc/${holder.pid}/${map}`, `0 ${FIRST_ID} 65536`);
    const entering = ['--user', `--target=${holder.pid}`, '--setuid=0', '--setgid=0'];
    const unsharing = ['unshare', '--net', '--mount', '--pid', '--uts', '--ipc', '--fork', '--kill-child'];
    const env = { PATH: process.env.PATH };
    this.init = this.workspace.start(
      'node',
      'nsenter',
      [...entering, ...unsharing, 'sh', this.path('boot.sh')],
      env,
    );
    // Until then it is still in this machine's network.
    await waitFor('the kubelet', () => readdirSync(this.home).includes('kubelet.log'), {
      needs: [this.init],
    });
    const ready = ['wait', '--for=condition=Ready', 'node/node', '--timeout=5s'];
    await waitFor('the node', () => this.kubectl(ready), { needs: [this.init] });
  }

  path(name: string): string {
    return join(this.home, name);
  }

  /** Runs a program of this machine in the cluster's network, as its administrator. */
  attempt(program: string, args: string[], stdin?: string): Promise<RunResult> {
    return run('nsenter', this.inNetwork(program, args), { env: this.clientEnv(), stdin });
  }

  output(program: string, args: string[], stdin?: string): Promise<string> {
    return outputOf('nsenter', this.inNetwork(program, args), { env: this.clientEnv(), stdin });
  }

  background(name: string, program: string, args: string[]): BackgroundProcess {
    return this.workspace.start(name, 'nsenter', this.inNetwork(program, args));
  }

  kubectl(args: string[], object?: object): Promise<string> {
    return this.output(this.programs.kubectl, args, object && JSON.stringify(object));
  }

  tryKubectl(args: string[], object?: object): Promise<RunResult> {
    return this.attempt(this.programs.kubectl, args, object && JSON.stringify(object));
  }

  async list(...args: string[]): Promise<Json[]> {
    return JSON.parse(await this.kubectl(['get', ...args, '-o', 'json'])).items;
  }

  recentLogs(): string {
    const tail = (file: string): string => readFileSync(file, 'utf8').split('\n').slice(-15).join('\n');
    const logs = readdirSync(this.home).filter((name) =>
      /^(kubelet|containerd|kube-apiserver)\.log$/.test(name),
    );
    return logs.map((name) => `--- ${name} ---\n${tail(this.path(name))}\n`).join('');
  }

  private inNetwork(program: string, args: string[]): string[] {
    return ['--net', `--target=${this.init.pid}`, program, ...args];
  }

  private clientEnv(): NodeJS.ProcessEnv {
    const cache = this.workspace.path('client-cache');
    const caches = { KUBECACHEDIR: cache, HELM_CACHE_HOME: cache, HELM_CONFIG_HOME: cache };
    return { ...caches, KUBECONFIG: this.path('admin.kubeconfig'), KUBERC: 'off' };
  }

  /** The node's user may not read this one's home, so it gets copies. */
  private async furnish(): Promise<void> {
    for (const folder of ['bin', 'cni']) mkdirSync(this.path(folder));
    for (const [name, path] of Object.entries(this.programs.inside))
      copyFileSync(path, this.path(`bin/${name}`));
    copyFileSync(packagePath('e2e', 'support', 'node', 'boot.sh'), this.path('boot.sh'));
    for (const [name, content] of Object.entries(configurationIn(this.home, this.adminToken)))
      writeFileSync(this.path(name), typeof content === 'string' ? content : JSON.stringify(content));
    chmodSync(this.workspace.folder, 0o711);
    await outputOf('chown', ['-R', `${FIRST_ID}:${FIRST_ID}`, this.home]);
  }
}

function configurationIn(home: string, adminToken: string): Record<string, string | object> {
  const kubeletToken = randomUUID();
  const kubeconfig = (token: string): object => ({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      {
        name: 'it',
        cluster: { server: 'https://10.96.0.1', 'certificate-authority': `${home}/pki/apiserver.crt` },
      },
    ],
    users: [{ name: 'it', user: { token } }],
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    'current-context': 'it',
  });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ipam = { type: 'host-local', subnet: '10.244.0.0/24', routes: [{ dst: '10.96.0.0/16' }] };
  return {
    'tokens.csv': `${adminToken},admin,admin,system:masters\n${kubeletToken},system:node:node,node,system:nodes\n`,
    'accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
    'admin.kubeconfig': kubeconfig(adminToken),
    'kubelet.kubeconfig': kubeconfig(kubeletToken),
    'resolv.conf': 'nameserver 127.0.0.1\n',
    'cni/pods.conflist': {
      cniVersion: '1.0.0',
      name: 'pods',
      plugins: [{ type: 'bridge', bridge: 'cni0', isGateway: true, ipam }],
    },
    'containerd.toml': `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${PAUSE_IMAGE}"
  disable_cgroup = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  restrict_oom_score_adj = true
  cni = { bin_dir = "${home}/bin", conf_dir = "${home}/cni" }
`,
    'kubelet.json': {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      featureGates: { KubeletInUserNamespace: true },
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: 'AlwaysAllow' },
      cgroupsPerQOS: false,
      enforceNodeAllocatable: [],
      evictionHard: {},
      failSwapOn: false,
      localStorageCapacityIsolation: false,
      makeIPTablesUtilChains: false,
      resolvConf: `${home}/resolv.conf`,
      volumePluginDir: '/var/lib/volume-plugins',
      // A mounted Secret is refreshed this often.
      syncFrequency: '5s',
    },
  };
}
