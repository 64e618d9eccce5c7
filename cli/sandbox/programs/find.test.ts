import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { Workspace } from '../workspace.js';
import { findControlPlanePrograms } from './control-plane-programs.js';
import { downloadControlPlane, KUBERNETES_PROGRAMS, releaseSource } from './download.js';
import { findPrograms } from './find.js';

const ALL = [...KUBERNETES_PROGRAMS, 'etcd'];
const CACHED = 'cache/kubernetes-1.34.3';

let workspace: Workspace;
let mirror: Server;
let files: Map<string, string | Buffer>;
let env: NodeJS.ProcessEnv;

beforeEach(async () => {
  workspace = new Workspace();
  files = new Map();
  mirror = createServer((request, response) => {
    const file = files.get(request.url!);
    response.writeHead(file === undefined ? 404 : 200).end(file);
  });
  await once(mirror.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`;
  env = {
    PATH: workspace.path('path'),
    BANISTER_CACHE_DIR: workspace.path('cache'),
    BANISTER_KUBERNETES_MIRROR: `${url}/k8s`,
    BANISTER_ETCD_MIRROR: `${url}/etcd`,
  };
});

afterEach(async () => {
  mirror.close().closeAllConnections();
  await workspace.close();
});

function writePrograms(folder: string, names: string[], script = ''): void {
  mkdirSync(workspace.path(folder), { recursive: true });
  for (const name of names)
    writeFileSync(workspace.path(folder, name), `#!/bin/sh\n${script}`, { mode: 0o755 });
}

/** A conda client that notes its arguments, and slowly copies programs into the prefix. */
function writeConda(name: string): void {
  writePrograms('channel', ALL);
  const script = `PATH=/usr/bin:/bin; echo "$@" >> ${workspace.path('calls')}
    sleep 0.3; mkdir -p "$4"; cp -R ${workspace.path('channel')} "$4/bin"`;
  writePrograms('path', [name], script);
}

function condaCalls(): string[] {
  return readFileSync(workspace.path('calls'), 'utf8').trim().split('\n');
}

async function foldersFound(): Promise<string[]> {
  const paths = Object.values(await findControlPlanePrograms({ env }));
  return [...new Set(paths.map((path) => dirname(path).slice(workspace.folder.length + 1)))];
}

describe('the search', () => {
  test('prefers KUBEBUILDER_ASSETS to PATH, and PATH to conda', async () => {
    writeConda('micromamba');
    writePrograms('path', ALL);
    expect(await foldersFound()).toEqual(['path']);
    writePrograms('assets', ALL);
    env.KUBEBUILDER_ASSETS = workspace.path('assets');
    expect(await foldersFound()).toEqual(['assets']);
  });

  test('takes a pinned program from PATH only where nothing can install it', async () => {
    const pinned = { name: 'pinned', programs: ['etcd'] as const, condaPackages: ['etcd=1'], isPinned: true };
    writePrograms('path', ['etcd']);
    expect(await findPrograms(pinned, { env })).toEqual({ etcd: workspace.path('path/etcd') });
    writeConda('micromamba');
    expect(await findPrograms(pinned, { env })).toEqual({ etcd: workspace.path('cache/pinned/bin/etcd') });
  });

  test('takes the kubectl beside the API server, not a stray one earlier on PATH', async () => {
    writePrograms('path', ['kubectl']);
    writePrograms('later', ALL);
    env.PATH += `:${workspace.path('later')}`;
    expect(await foldersFound()).toEqual(['later']);
  });

  test.each(['micromamba', 'mamba', 'conda'])(
    'installs once with %s, from conda-forge only',
    async (name) => {
      writeConda(name);
      writePrograms('path', ['kubectl', 'kube-apiserver', 'etcd']);
      const parallel = await Promise.all([foldersFound(), foldersFound(), foldersFound()]);
      expect([...parallel, await foldersFound()].flat()).toEqual(Array(4).fill(`${CACHED}/bin`));
      expect(condaCalls()).toEqual([
        expect.stringContaining('--override-channels --channel conda-forge kubernetes-server'),
      ]);
    },
  );

  test('redoes an install whose process died, and takes over its lock', async () => {
    writeConda('micromamba');
    writePrograms(`${CACHED}/bin`, ALL);
    const deadPid = execFileSync('/bin/sh', ['-c', 'echo $$'], { encoding: 'utf8' }).trim();
    symlinkSync(deadPid, workspace.path(`${CACHED}.lock`));
    expect(await foldersFound()).toEqual([`${CACHED}/bin`]);
    expect(condaCalls()).toHaveLength(1);
    expect(readdirSync(workspace.path('cache'))).toEqual(['kubernetes-1.34.3']);
  });

  test('says what it tried and what to install', async () => {
    writePrograms('path', ['conda'], 'echo no such package; exit 1');
    writePrograms('path', ['kubectl']);
    const { message } = (await foldersFound().catch((error: unknown) => error)) as Error;
    expect(message).toContain(
      'could not find or install kube-apiserver, kube-scheduler, kube-controller-manager, etcd.',
    );
    expect(message).toContain('Tried conda-forge, with conda: no such package');
    expect(message).toContain('Tried their release downloads: ');
    expect(message).toContain('Install micromamba, mamba or conda');
  });
});

describe('the release download', () => {
  const apiServer = '/k8s/v1.34.3/bin/linux/arm64/kube-apiserver';
  const build = 'etcd-v3.6.4-linux-arm64';
  const archive = `/etcd/v3.6.4/${build}.tar.gz`;
  const sha256 = (path: string) => createHash('sha256').update(files.get(path)!).digest('hex');

  function download(platform: NodeJS.Platform = 'linux') {
    const source = { ...releaseSource(env), platform, arch: 'arm64' as const };
    return findPrograms(
      {
        name: 'plane',
        programs: ['etcd', ...KUBERNETES_PROGRAMS],
        condaPackages: ['etcd'],
        fallback: {
          source: 'a mirror',
          install: (prefix, report) => downloadControlPlane(source, join(prefix, 'bin'), report),
        },
      },
      { env },
    );
  }

  beforeEach(() => {
    for (const name of KUBERNETES_PROGRAMS) {
      const path = join(dirname(apiServer), name);
      files.set(path, `#!/bin/sh\necho ${name}`).set(`${path}.sha256`, sha256(path));
    }
    writePrograms(build, ['etcd', 'etcdctl'], 'echo etcd');
    files.set(archive, execFileSync('tar', ['-cz', '-C', workspace.folder, build]));
    files.set(
      '/etcd/v3.6.4/SHA256SUMS',
      `${'0'.repeat(64)}  other.tar.gz\n${sha256(archive)}  ${build}.tar.gz\n`,
    );
  });

  test('follows a failed conda, and gives programs that run', async () => {
    writePrograms('path', ['micromamba'], 'exit 1');
    const outputs = Object.values(await download()).map((path) => execFileSync(path).toString().trim());
    expect(outputs.sort()).toEqual(ALL.toSorted());
  });

  test.each([apiServer, archive])('keeps nothing if %s does not match its sum', async (path) => {
    files.set(path, 'something else');
    await expect(download()).rejects.toThrow(`${path} has SHA-256 ${sha256(path)}, but`);
    expect(existsSync(workspace.path('cache/plane'))).toBe(false);
  });

  test('refuses a sum that is missing or is no sum', async () => {
    files.set('/etcd/v3.6.4/SHA256SUMS', `${sha256(archive)}  other.tar.gz`);
    await expect(download()).rejects.toThrow('SHA256SUMS holds no SHA-256 sum');
    files.set(`${apiServer}.sha256`, '<html>');
    await expect(download()).rejects.toThrow('kube-apiserver.sha256 holds no SHA-256 sum');
    files.delete(`${apiServer}.sha256`);
    await expect(download()).rejects.toThrow('kube-apiserver.sha256: HTTP 404');
  });

  test('says that there is none for macOS', async () => {
    await expect(download('darwin')).rejects.toThrow('for Linux on x64 and arm64, not darwin arm64');
  });
});
