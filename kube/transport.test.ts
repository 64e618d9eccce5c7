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
