import { writeFile } from 'node:fs/promises';
import { rotate } from '../../../certs/rotation.js';
import { packagePath } from '../../../cli/package-files.js';
import { reservePort } from '../../../cli/sandbox/ports.js';
import { eventually } from '../../../cli/sandbox/wait.js';
import { post, publishedCa } from '../../support/admission.js';
import type { BanisterProcess } from '../../support/banister-process.js';
import type { Cluster } from '../../support/cluster.js';
import { findTool } from '../../support/tools.js';
import type { Target } from './load.js';
import { podReviews, SPOT_TAINT } from './reviews.js';

export const POD_RULES = [
  { name: 'sized-pods', podRequests: { requests: ['cpu', 'memory'] } },
  { name: 'spot-for-batch', tolerationGate: { taints: [SPOT_TAINT], allowedNamespaces: ['batch-*'] } },
];

export async function banisterTarget(cluster: Cluster, { server }: BanisterProcess): Promise<Target> {
  return {
    pid: server.daemon.pid!,
    port: server.port,
    path: '/validate?timeout=5s',
    ca: await publishedCa(cluster),
  };
}

/** With no log line for each request, as Banister has none. It does not check for updates. */
export async function startOpa(cluster: Cluster): Promise<Target> {
  return startPeer(cluster, 'opa', await findTool('opa'), (port, cert, key) => [
    'run',
    '--server',
    `--addr=127.0.0.1:${port}`,
    `--tls-cert-file=${cert}`,
    `--tls-private-key-file=${key}`,
    '--log-level=error',
    '--skip-version-check',
    packagePath('e2e/bench/admission/guardrails.rego'),
  ]);
}

export function startBareServer(cluster: Cluster): Promise<Target> {
  const script = packagePath('e2e/bench/admission/bare-server.js');
  return startPeer(cluster, 'bare', process.execPath, (port, cert, key) => [script, String(port), cert, key]);
}

async function startPeer(
  { workspace }: Cluster,
  name: string,
  program: string,
  argumentsFor: (port: number, certFile: string, keyFile: string) => string[],
): Promise<Target> {
  const { authority, serving } = await rotate(
    {},
    { now: Date.now(), hosts: ['127.0.0.1'], lifetimeMs: 86_400_000, isTrusted: () => true },
  );
  const [certFile, keyFile] = [workspace.path(`${name}.crt`), workspace.path(`${name}.key`)];
  await Promise.all([writeFile(certFile, serving.cert), writeFile(keyFile, serving.key)]);
  const port = await reservePort();
  const daemon = workspace.start(name, program, argumentsFor(port, certFile, keyFile));
  const [probe] = podReviews(1, () => 'default');
  await eventually(() => post(`https://127.0.0.1:${port}/`, probe!, { ca: authority.cert }), {
    needs: [daemon],
  });
  return { pid: daemon.pid!, port, path: '/', ca: authority.cert };
}
