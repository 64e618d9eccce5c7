// Lists of objects near etcd's limit on size, and pods that are trimmed to what the policies read.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { banister } from '../cli/testing/banister.js';
import { ClusterState } from '../controller/operator/state/cluster-state.js';
import { DEFAULT_TIMINGS } from '../controller/operator/timings.js';
import { admissionBlocker } from '../controller/plan/disruption/blockers.js';
import { KubeClient, RESOURCES, silentLogger as logger, WatchCache } from '../kube/index.js';
import { POLICIES } from './support/admission.js';
import { deployment, eventually, nodePool, pod, policy, useCluster } from './support/index.js';
import type { Json } from './support/cluster.js';

const LARGE = 12;
const cluster = useCluster();
const stop = new AbortController();
let client: KubeClient;
let state: ClusterState;

beforeAll(async () => {
  client = await KubeClient.connect({ kubeconfig: cluster.kubeconfig });
  await cluster.createNamespace('large');
  for (let index = 0; index < LARGE; index++) {
    const annotations = { note: 'é<'.repeat(50_000) };
    const workload = deployment(`large-${index}`, { namespace: 'large', annotations, requests: {} });
    workload.spec.template.spec.containers[0].env = [{ name: 'DATA', value: 'x'.repeat(800_000) }];
    await client.create(RESOURCES.deployments, workload);
  }
  state = new ClusterState({
    createCache: (resource, more) => new WatchCache(client, resource, { logger, ...more }),
    timings: DEFAULT_TIMINGS,
    now: Date.now,
    excludedNamespaces: [],
  });
  await state.start(stop.signal);
});
afterAll(() => {
  stop.abort();
  client.close();
});

test('a page of large objects comes in batches, and whole from `pages`', async () => {
  const { items } = await cluster.api('GET', '/apis/apps/v1/deployments');
  const batches = [];
  for await (const batch of client.batches<Json>(RESOURCES.deployments)) batches.push(batch.items);
  expect(Math.max(...batches.map(({ length }) => length))).toBeLessThan(3);
  expect(batches.flat()).toEqual(items.map((it) => ({ ...it, apiVersion: 'apps/v1', kind: 'Deployment' })));

  const sizes = [];
  for await (const page of client.pages(RESOURCES.deployments, { pageSize: 8 }))
    sizes.push(page.items.length);
  expect(sizes).toEqual([8, 4]);
});

test('a cache of a custom resource, whose list ends with its version, goes on to follow changes', async () => {
  const create = (name: string) => {
    const pool = nodePool(name);
    pool.spec.template.metadata = { annotations: { note: 'x'.repeat(1_000_000) } };
    return client.create(RESOURCES.nodePools, pool);
  };
  for (const name of 'abcde') await create(name);
  const trim = ({ metadata }: Json) => metadata.name;
  const cache = new WatchCache<string, Json>(client, RESOURCES.nodePools, { logger, trim });
  await cache.start(stop.signal);
  expect(cache.list().join('')).toBe('abcde');
  for (const name of 'abcde') await client.delete(RESOURCES.nodePools, { name });
  await eventually(() => cache.size === 0);
});

test('the controller keeps little of each large Deployment', () => {
  expect(state.deployments.size).toBe(LARGE);
  expect(JSON.stringify(state.deployments.list()).length).toBeLessThan(LARGE * 2000);
});

test("a rule that arrives later sees the fields of an operator's pod, in the controller and in a report", async () => {
  const made = pod('db-1', { namespace: 'large', podSpec: { nodeName: 'one' } });
  made.metadata.ownerReferences = [
    { apiVersion: 'example.com/v1', kind: 'Cluster', name: 'db', uid: 'u', controller: true },
  ];
  made.spec.containers[0].env = [{ name: 'DEBUG', value: 'unread' }];
  await client.create(RESOURCES.pods, made);
  await eventually(() => state.pods.size === 1);
  expect(JSON.stringify(state.pods.list())).not.toContain('DEBUG');

  const blocker = () => admissionBlocker(state.snapshot(), state.pods.list())?.message;
  const onArrival = [];
  state.policy.policies.onChange(() => onArrival.push(blocker()));
  const expression = "object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'DEBUG'))";
  await cluster.api(
    'POST',
    POLICIES,
    policy('quiet', [{ name: 'no-debug', cel: { kinds: ['Pod'], expression } }]),
  );
  await eventually(() => blocker()?.includes('would be refused: [no-debug]'));
  expect(onArrival).toEqual([expect.stringContaining('is being read again')]);
  expect(JSON.stringify(state.pods.list())).not.toContain('unread');

  const size = { cpu: '2', memory: '8Gi', pods: '29' };
  const labels = {
    'node.kubernetes.io/instance-type': 'm5.large',
    'topology.kubernetes.io/zone': 'us-east-1a',
  };
  await cluster.api('POST', '/api/v1/nodes', {
    metadata: { name: 'one', labels },
    status: { capacity: size, allocatable: size },
  });
  const { stdout } = await banister(['report', '--kubeconfig', cluster.kubeconfig, '-o', 'json']);
  expect(JSON.parse(stdout).guardrails.findings).toMatchObject([{ rule: 'no-debug', name: 'db-1' }]);
});

test('the webhook starts among them, and its audit judges each', async () => {
  await cluster.api(
    'POST',
    POLICIES,
    policy('sized', [{ name: 'sized', podRequests: { requests: ['cpu'] } }]),
  );
  const webhook = await cluster.startWebhook();
  await eventually(
    async () => (await webhook.metric('banister_audit_violations', { rule: 'sized' })) === LARGE,
  );
});
