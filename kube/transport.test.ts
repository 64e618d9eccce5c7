import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type RequestListener, type Server } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { KubeClient } from './client.js';
import { listen } from './health-server.js';
import { RESOURCES } from './resources.js';

// Answers that a healthy API server cannot be made to give. The rest is in e2e/kube.test.ts.
let server: Server | undefined;
let folder: string;
const target = { name: 'a' };

async function connect(handler: RequestListener, user: object = {}): Promise<KubeClient> {
  server = createServer(handler);
  const cluster = {
    server: `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`,
    'insecure-skip-tls-verify': true,
  };
  const config = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user }],
  };
  await writeFile(join(folder, 'config'), JSON.stringify(config));
  return KubeClient.connect({ kubeconfig: join(folder, 'config') });
}

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'banister-kube-'));
});
afterEach(async () => {
  server?.close().closeAllConnections();
  await rm(folder, { recursive: true });
});

test('tries again after a 429, but reports a blocked eviction at once', async () => {
  let calls = 0;
  const client = await connect((_request, response) =>
    response.writeHead(++calls === 3 ? 200 : 429).end('{}'),
  );
  await expect(client.get(RESOURCES.nodes, target)).resolves.toEqual({});
  await expect(client.evict({ name: 'a', namespace: 'b' })).resolves.toBe('blocked');
  expect(calls).toBe(4);
});

test('gives up on a body that never ends, and on an abort', async () => {
  const client = await connect((_request, response) => response.writeHead(200).write('{'));
  await expect(client.with({ timeoutMs: 200 }).get(RESOURCES.nodes, target)).rejects.toThrow(
    'no answer in 0.2 s',
  );
  await expect(
    client.with({ signal: AbortSignal.timeout(200) }).get(RESOURCES.nodes, target),
  ).rejects.toThrow(/abort/);
});

test.each([10, 5_000_000])('a list that stalls or is cut after %d bytes is an error', async (bytes) => {
  const start = `{"metadata":{},"items":[{"data":"${'x'.repeat(bytes)}"}`;
  const client = await connect(({ url }, response) =>
    response.write(start, () => url?.includes('pods') && response.destroy()),
  );
  await expect(client.list(RESOURCES.pods)).rejects.toThrow('cannot reach the API server');
  await expect(client.with({ timeoutMs: 500 }).list(RESOURCES.nodes)).rejects.toThrow('no answer in 0.5 s');
});

test('asks for fewer objects after a page of large ones, and for more again after small ones', async () => {
  const limits: unknown[] = [];
  const client = await connect(({ url = '' }, response) => {
    const page = limits.push(/limit=(\d+)/.exec(url)?.[1]);
    const items = [{ data: 'x'.repeat(page === 1 ? 60_000 : 10) }];
    response.end(JSON.stringify({ metadata: { continue: page < 3 ? 'more' : '' }, items }));
  });
  expect(await client.list(RESOURCES.pods)).toHaveLength(3);
  expect(limits).toEqual(['250', '52', '250']);
});

test('runs the exec plugin again once its token is refused', async () => {
  const tokenFile = join(folder, 'credential');
  const issue = (token: string) => writeFile(tokenFile, JSON.stringify({ status: { token } }));
  await issue('old');
  const client = await connect(
    (request, response) =>
      response.writeHead(request.headers.authorization === 'Bearer new' ? 200 : 401).end('{}'),
    { exec: { command: 'cat', args: [tokenFile] } },
  );
  await issue('new');
  await expect(client.get(RESOURCES.nodes, target)).resolves.toEqual({});
});

test('follows a tokenFile, named from the kubeconfig, as its token is replaced', async () => {
  let valid = 'old';
  await writeFile(join(folder, 'token'), 'old\n');
  const seen: unknown[] = [];
  const client = await connect(
    ({ headers: { authorization } }, response) => {
      seen.push(authorization);
      response.writeHead(authorization === `Bearer ${valid}` ? 200 : 401).end('{}');
    },
    { tokenFile: 'token' },
  );
  await client.get(RESOURCES.nodes, target);
  await writeFile(join(folder, 'token'), (valid = 'new'));
  await client.get(RESOURCES.nodes, target);
  expect(seen).toEqual(['Bearer old', 'Bearer old', 'Bearer new']);
});

test('a guard stops writes but not reads, and an empty name never reaches the collection', async () => {
  const methods: unknown[] = [];
  const client = await connect((request, response) => (methods.push(request.method), response.end('{}')));
  const guarded = client.with({ guard: () => expect('leading').toBe('lost') });
  await expect(guarded.delete(RESOURCES.nodes, target)).rejects.toThrow('lost');
  await expect(client.delete(RESOURCES.nodes, { name: '' })).rejects.toThrow('needs its name');
  await guarded.get(RESOURCES.nodes, target);
  expect(methods).toEqual(['GET']);
});

test('names a kubeconfig that cannot be read, without quoting it', async () => {
  const kubeconfig = join(folder, 'broken');
  await expect(KubeClient.connect({ kubeconfig })).rejects.toThrow(
    `cannot use kubeconfig ${kubeconfig}: ENOENT`,
  );
  await writeFile(kubeconfig, 'users:\n\t- token: hunter2');
  const error = await KubeClient.connect({ kubeconfig }).catch((thrown: Error) => thrown.message);
  expect(error).toMatch(/tab/);
  expect(error).not.toMatch(/hunter2/);
});
