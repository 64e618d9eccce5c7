import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import type { Agent, RequestOptions } from 'node:https';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type * as ClientNode from '@kubernetes/client-node';

export interface KubeconfigChoice {
  /** Without it: `KUBECONFIG`, then `~/.kube/config`, then the pod's service account. */
  kubeconfig?: string;
  context?: string;
}

export interface Credentials {
  server: string;
  tls: { ca?: string; cert?: string; key?: string; servername?: string; rejectUnauthorized?: boolean };
  headers: Record<string, string>;
  /** The context's namespace. */
  namespace?: string;
  /** Holds a token that the kubelet replaces before it expires. */
  tokenFile?: string;
  proxyUrl?: string;
  proxyAgent?: Agent;
}

/**
 * Importing client-node costs 75 MB for the life of a process, so a short-lived child does it.
 * Only a kubeconfig with a proxy needs the library here, for its agent.
 */
export async function loadCredentials(choice: KubeconfigChoice): Promise<Credentials> {
  const library = pathToFileURL(createRequire(import.meta.url).resolve('@kubernetes/client-node')).href;
  const credentials = await resolveInChild(library, choice);
  return credentials.proxyUrl ? resolveCredentials(library, choice) : credentials;
}

export async function withFreshToken(credentials: Credentials): Promise<Credentials> {
  if (!credentials.tokenFile) return credentials;
  const token = (await readFile(credentials.tokenFile, 'utf8')).trim();
  return { ...credentials, headers: { ...credentials.headers, Authorization: `Bearer ${token}` } };
}

function resolveInChild(library: string, choice: KubeconfigChoice): Promise<Credentials> {
  const script = `(${resolveCredentials.toString()})(...JSON.parse(process.argv[1])).then(
    (credentials) => console.log(JSON.stringify({ ...credentials, proxyAgent: undefined })),
    (error) => { console.error(error.reason ?? error.message); process.exitCode = 1; })`;
  const { kubeconfig, context } = choice;
  const input = JSON.stringify([library, { kubeconfig, context }]);
  return new Promise((resolve, reject) => {
    execFile(
      process.execPath,
      ['--no-warnings', '-e', script, input],
      { timeout: 120_000 },
      (error, out, why) => {
        if (!error) return resolve(JSON.parse(out) as Credentials);
        const source = kubeconfig ? `kubeconfig ${kubeconfig}` : 'the default kubeconfig';
        reject(new Error(`cannot use ${source}: ${why.trim() || 'authentication did not finish'}`));
      },
    );
  });
}

/** Also runs as the text of the child's script, so it may use nothing from outside its own body. */
async function resolveCredentials(library: string, choice: KubeconfigChoice): Promise<Credentials> {
  const { KubeConfig } = (await import(library)) as typeof ClientNode;
  const config = new KubeConfig();
  if (choice.kubeconfig) config.loadFromFile(choice.kubeconfig);
  else config.loadFromDefault();
  if (choice.context) config.setCurrentContext(choice.context);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`context "${config.getCurrentContext() ?? ''}" names no cluster`);
  if (!choice.kubeconfig && cluster.server === 'http://localhost:8080' && !cluster.skipTLSVerify) {
    throw new Error('none was found. Pass --kubeconfig or set KUBECONFIG');
  }
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const headers = { ...options.headers } as Record<string, string>;
  if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  const { ca, cert, key } = options as Record<string, Buffer | string | undefined>;
  const provider = config.getCurrentUser()?.authProvider as { config?: { tokenFile?: string } } | undefined;
  return {
    server: cluster.server,
    tls: {
      ca: ca?.toString(),
      cert: cert?.toString(),
      key: key?.toString(),
      servername: options.servername,
      rejectUnauthorized: options.rejectUnauthorized ?? true,
    },
    headers,
    namespace: config.getContextObject(config.getCurrentContext())?.namespace,
    tokenFile: provider?.config?.tokenFile,
    proxyUrl: cluster.proxyUrl,
    proxyAgent: cluster.proxyUrl ? (options.agent as Agent) : undefined,
  };
}
