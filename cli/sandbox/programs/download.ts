import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { chmod, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { outputOf } from '../run.js';
import type { ProgressListener } from './find.js';

export const KUBERNETES_VERSION = '1.34.3';
export const KUBERNETES_PROGRAMS = [
  'kube-apiserver',
  'kube-scheduler',
  'kube-controller-manager',
  'kubectl',
] as const;
const ETCD_VERSION = '3.6.4';

const GO_ARCHITECTURES: Partial<Record<NodeJS.Architecture, string>> = { x64: 'amd64', arm64: 'arm64' };

export interface ReleaseSource {
  kubernetesUrl: string;
  etcdUrl: string;
  platform: NodeJS.Platform;
  arch: NodeJS.Architecture;
}

export function releaseSource(env: NodeJS.ProcessEnv): ReleaseSource {
  return {
    kubernetesUrl: env.BANISTER_KUBERNETES_MIRROR || 'https://dl.k8s.io/release',
    etcdUrl: env.BANISTER_ETCD_MIRROR || 'https://github.com/etcd-io/etcd/releases/download',
    platform: process.platform,
    arch: process.arch,
  };
}

/** Fetches the Kubernetes and etcd projects' own builds into `bin`, each checked against its published sum. */
export async function downloadControlPlane(
  source: ReleaseSource,
  bin: string,
  report: ProgressListener,
): Promise<void> {
  const arch = GO_ARCHITECTURES[source.arch];
  if (source.platform !== 'linux' || !arch) {
    throw new Error(
      `server builds are fetched for Linux on x64 and arm64, not ${source.platform} ${source.arch}`,
    );
  }
  await mkdir(bin, { recursive: true });
  for (const name of KUBERNETES_PROGRAMS) {
    const url = `${source.kubernetesUrl}/v${KUBERNETES_VERSION}/bin/linux/${arch}/${name}`;
    report(`Downloading ${url}`);
    await downloadVerified(url, await publishedSum(`${url}.sha256`), join(bin, name));
    await chmod(join(bin, name), 0o755);
  }
  await downloadEtcd(
    `${source.etcdUrl}/v${ETCD_VERSION}`,
    `etcd-v${ETCD_VERSION}-linux-${arch}`,
    bin,
    report,
  );
}

async function downloadEtcd(
  releaseUrl: string,
  build: string,
  bin: string,
  report: ProgressListener,
): Promise<void> {
  const archive = `${build}.tar.gz`;
  const file = join(bin, archive);
  report(`Downloading ${releaseUrl}/${archive}`);
  await downloadVerified(
    `${releaseUrl}/${archive}`,
    await publishedSum(`${releaseUrl}/SHA256SUMS`, archive),
    file,
  );
  await outputOf('tar', [
    '-xzf',
    file,
    '-C',
    bin,
    '--no-same-owner',
    '--strip-components=1',
    `${build}/etcd`,
  ]);
  await rm(file);
}

/** Reads a file that is one sum, or that has a line `SUM  NAME` for each file. */
async function publishedSum(url: string, fileName?: string): Promise<string> {
  const lines = (await (await get(url)).text()).split('\n').map((line) => line.trim().split(/\s+\*?/));
  const [sum = ''] = lines.find(([, name]) => fileName === undefined || name === fileName) ?? [];
  if (!/^[0-9a-f]{64}$/i.test(sum)) throw new Error(`${url} holds no SHA-256 sum for this download`);
  return sum.toLowerCase();
}

async function downloadVerified(url: string, expectedSum: string, file: string): Promise<void> {
  const hash = createHash('sha256');
  const { body } = await get(url);
  async function* hashed(): AsyncIterable<Uint8Array> {
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(hashed, createWriteStream(file));
  const sum = hash.digest('hex');
  if (sum !== expectedSum) throw new Error(`${url} has SHA-256 ${sum}, but ${expectedSum} is published`);
}

async function get(url: string): Promise<Response> {
  const response = await fetch(url).catch((error: Error) => {
    throw new Error(`${url}: ${((error.cause ?? error) as Error).message}`);
  });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`${url}: HTTP ${response.status}`);
}
