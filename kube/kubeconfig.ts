import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import type { Agent, RequestOptions } from 'node:https';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type * as ClientNode from '@kubernetes/client-node';
import { chooseEntries, type ChosenEntries, type KubeconfigChoice } from './kubeconfig-files.js';

export type { KubeconfigChoice };

export interface Credentials {
  server: string;
  tls: { ca?: string; cert?: string; key?: string; servername?: string; rejectUnauthorized?: boolean };
  headers: Record<string, string>;
  /** The context's namespace. */
  namespace?: string;
  /** Holds a token that is replaced before it expires. */
  tokenFile?: string;
  proxyAgent?: Agent;
}

/**
 * Importing client-node costs 75 MB for the life of a process, so a short-lived child does it.
 * Only a kubeconfig with a proxy needs the library here, for its agent.
 */
export async function loadCredentials(choice: KubeconfigChoice): Promise<Credentials> {
  const library = pathToFileURL(createRequire(import.meta.url).resolve('@kubernetes/client-node')).href;
  try {
    const entries = await chooseEntries(choice);
    const resolve = entries?.cluster['proxy-url'] ? resolveCredentials : resolveInChild;
    return await withFreshToken(await resolve(library, entries));
  } catch (cause) {
    const source = choice.kubeconfig ? `kubeconfig ${choice.kubeconfig}` : 'the default kubeconfig';
    throw new Error(`cannot use ${source}: ${(cause as Error).message}`, { cause });
  }
}

export async function withFreshToken(credentials: Credentials): Promise<Credentials> {
  if (!credentials.tokenFile) return credentials;
  const token = (await readFile(credentials.tokenFile, 'utf8')).trim();
  return { ...credentials, headers: { ...credentials.headers, Authorization: `Bearer ${token}` } };
}

function resolveInChild(library: string, entries?: ChosenEntries): Promise<Credentials> {
  const script = `require('node:stream/consumers').json(process.stdin)
    .then(({ library, entries }) => (${resolveCredentials.toString()})(library, entries))
    .then(
      (credentials) => console.log(JSON.stringify(credentials)),
      (error) => { console.error(error.message); process.exitCode = 1; })`;
  return new Promise((resolve, reject) => {
    const { stdin } = execFile(
      process.execPath,
      ['--no-warnings', '-e', script],
      { timeout: 120_000 },
      (error, out, why) => {
        if (error) reject(new Error(why.trim() || 'authentication did not finish'));
        else resolve(JSON.parse(out) as Credentials);
      },
    );
    // Not an argument, which other users of the machine could read.
    stdin?.on('error', () => undefined).end(JSON.stringify({ library, entries }));
  });
}

/** Also runs as the text of the child's script, so it may use nothing from outside its own body. */
async function resolveCredentials(library: string, entries?: ChosenEntries): Promise<Credentials> {
  const { KubeConfig } = (await import(library)) as typeof ClientNode;
  const config = new KubeConfig();
  if (entries) {
    const name = 'chosen';
    config.loadFromString(
      JSON.stringify({
        'current-context': name,
        contexts: [{ name, context: { cluster: name, user: name, namespace: entries.namespace } }],
        clusters: [{ name, cluster: entries.cluster }],
        users: [{ name, user: entries.user }],
      }),
    );
  } else config.loadFromDefault();
  const cluster = config.getCurrentCluster();
  if (!cluster || (!entries && cluster.server === 'http://localhost:8080')) {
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
    tokenFile: entries?.user.tokenFile ?? provider?.config?.tokenFile,
    proxyAgent: cluster.proxyUrl ? (options.agent as Agent) : undefined,
  };
}
