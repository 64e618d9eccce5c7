import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import {
  EventRecorder,
  isConflict,
  isServed,
  KubeClient,
  RESOURCES,
  runWhileLeader,
  silentLogger as logger,
  WatchCache,
  type KubeMetadata,
  type Term,
} from '../kube/index.js';
import { crdManifests } from '../cli/commands/crds.js';
import { eventually, nodePool, pod, useCluster } from './support/index.js';
import { TcpProxy } from './support/tcp-proxy.js';

interface ConfigMap {
  metadata: KubeMetadata;
  data?: Record<string, string | null>;
}

const cluster = useCluster({ crds: 'none' });
const { configMaps } = RESOURCES;
let isReachable = true;
let proxy: TcpProxy;
let direct: KubeClient;
let proxied: KubeClient;
let stop: AbortController;

const configMap = (namespace: string, name: string, value = '1'): ConfigMap => ({
  metadata: { namespace, name },
  data: { value },
});

async function cacheOf(namespace: string): Promise<WatchCache<string, ConfigMap>> {
  const trim = (raw: ConfigMap) => `${raw.metadata.name}=${raw.data?.value}`;
  const cache = new WatchCache(proxied, configMaps, {
    logger,
    namespace,
    trim,
    pageSize: 2,
    watchSeconds: 2,
  });
  await cache.start(stop.signal);
  return cache;
}

beforeAll(async () => {
  const apiPort = Number(new URL(cluster.plane.url).port);
  proxy = await new TcpProxy(() => (isReachable ? apiPort : undefined)).start();
  direct = await KubeClient.connect({ kubeconfig: cluster.kubeconfig });
  proxied = await KubeClient.connect({
    kubeconfig: await cluster.plane.writeKubeconfig('proxied', cluster.plane.adminToken, proxy.url),
  });
});
afterAll(() => [proxy, direct, proxied].forEach((open) => open.close()));
beforeEach(() => void (stop = new AbortController()));
afterEach(() => stop.abort());

test('every verb works, on one connection', async () => {
  const made = await proxied.create(configMaps, configMap('default', 'verbs'));
  const { metadata } = made;
  await proxied.mergePatch(configMaps, metadata, { data: { merged: 'é' } });
  await proxied.jsonPatch(configMaps, metadata, [{ op: 'add', path: '/data/added', value: 'yes' }]);
  await proxied.apply(configMaps, configMap('default', 'verbs', '2'));
  expect((await proxied.get<ConfigMap>(configMaps, metadata))?.data).toEqual({
    value: '2',
    merged: 'é',
    added: 'yes',
  });
  expect(await proxied.replace(configMaps, made).catch(isConflict)).toBe(true);
  expect(await proxied.delete(configMaps, metadata, { uid: 'another' }).catch(isConflict)).toBe(true);
  await proxied.delete(configMaps, metadata, { uid: metadata.uid });
  expect(await proxied.get(configMaps, metadata)).toBeUndefined();
  expect(proxy.connections).toBe(1);
});

test('evicts a pod, and reports one that is gone', async () => {
  await direct
    .call({
      method: 'POST',
      path: '/api/v1/namespaces/default/serviceaccounts',
      body: { metadata: { name: 'default' } },
    })
    .catch(isConflict);
  const { metadata } = await direct.create(RESOURCES.pods, pod('evicted'));
  expect(await direct.evict(metadata, { uid: metadata.uid })).toBe('evicted');
  expect(await direct.evict(metadata)).toBe('gone');
});

test('a cache pages, follows changes, and never lets an old event undo a recorded write', async () => {
  await cluster.createNamespace('paged');
  for (const name of 'abcde') await direct.create(configMaps, configMap('paged', name));
  const cache = await cacheOf('paged');
  expect(cache.list()).toEqual(['a=1', 'b=1', 'c=1', 'd=1', 'e=1']);
  const byValue = cache.index((item) => item.slice(2));
  const seen: unknown[] = [];
  cache.onChange((current) => seen.push(current));

  isReachable = false;
  proxy.cut();
  await direct.apply(configMaps, configMap('paged', 'a', '2'));
  const written = await direct.apply(configMaps, configMap('paged', 'a', '3'));
  cache.record(written);
  expect(byValue('3')).toEqual(['a=3']);
  await direct.delete(configMaps, written.metadata);
  isReachable = true;

  await eventually(() => cache.size === 4);
  cache.record(written);
  expect(seen).not.toContain('a=2');
  expect([cache.get('a', 'paged'), byValue('3')]).toEqual([undefined, []]);
});

test('a cache leaves a stalled connection', async () => {
  await cluster.createNamespace('stalled');
  const cache = await cacheOf('stalled');
  await direct.create(configMaps, configMap('stalled', 'before'));
  await eventually(() => cache.size === 1);
  proxy.stall();
  await direct.create(configMaps, configMap('stalled', 'after'));
  await eventually(() => cache.size === 2, { timeoutMs: 60_000 });
  proxy.cut();
});

test('a cache lists again when the history it needs is gone, and notices deletions', async () => {
  await cluster.createNamespace('compacted');
  const old = await direct.create(configMaps, configMap('compacted', 'old'));
  const cache = await cacheOf('compacted');
  isReachable = false;
  proxy.cut();
  await direct.delete(configMaps, old.metadata);
  await direct.create(configMaps, configMap('compacted', 'new'));
  await cluster.compactEtcd();
  await cluster.restartApiServer();
  isReachable = true;
  await eventually(() => expect(cache.list()).toEqual(['new=1']), { timeoutMs: 60_000 });
});

test('a cache waits for a CRD, and empties when it goes', async () => {
  const cache = new WatchCache(direct, RESOURCES.nodePools, { logger });
  await cache.start(stop.signal);
  expect([cache.state, await isServed(direct, RESOURCES.nodePools)]).toEqual(['missing', false]);
  await cluster.apply(await crdManifests(), '--server-side');
  await eventually(() => direct.create(RESOURCES.nodePools, nodePool()));
  await eventually(() => expect([cache.state, cache.size]).toEqual(['synced', 1]));
  await direct.delete(RESOURCES.customResourceDefinitions, { name: 'nodepools.karpenter.sh' });
  await eventually(() => expect([cache.state, cache.size]).toEqual(['missing', 0]));
});

test('a leader that is cut off stops before the next starts, and the last releases the lease', async () => {
  const terms: Term[] = [];
  let overlaps = 0;
  const campaign = (client: KubeClient) =>
    runWhileLeader(
      { client, logger, namespace: 'default', name: 'lead', leaseSeconds: 4, signal: stop.signal },
      async (term) => {
        overlaps += terms.filter((earlier) => !earlier.signal.aborted).length;
        terms.push(term);
      },
    );
  const campaigns = [campaign(proxied)];
  await eventually(() => terms.length > 0);
  campaigns.push(campaign(direct));
  isReachable = false;
  proxy.stall();
  await eventually(() => terms.length > 1);
  isReachable = true;

  expect(overlaps).toBe(0);
  await expect(terms[0]!.client.create(configMaps, configMap('default', 'late'))).rejects.toThrow(
    'no longer holds',
  );
  stop.abort();
  await Promise.all(campaigns);
  expect((await cluster.get('lease', 'lead')).spec.holderIdentity).toBe('');
});

test('a frozen leader refuses to act before any timer has fired', async () => {
  let refusal: unknown;
  await runWhileLeader(
    { client: direct, logger, namespace: 'default', name: 'frozen', leaseSeconds: 3, signal: stop.signal },
    async (term) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
      refusal = await term.client
        .create(configMaps, configMap('default', 'frozen'))
        .catch((error: Error) => error.name);
      stop.abort();
    },
  );
  expect(refusal).toBe('LeadershipLostError');
});

test('a repeated event is sent once', async () => {
  const subject = await direct.create(configMaps, configMap('default', 'noisy'));
  const recorder = new EventRecorder({ client: direct, logger, component: 'test' });
  for (const message of ['same', 'same', 'other']) recorder.warning(subject, 'Noisy', message);
  await recorder.flush();
  const events = await cluster.list(
    'events',
    '--field-selector',
    `involvedObject.uid=${subject.metadata.uid}`,
  );
  expect(events.map((event) => event.message).sort()).toEqual(['other', 'same']);
});
