import { expect, test } from '@jest/globals';
import { deployment, eventually, type Json, useCluster } from './support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'], crds: 'none' });

test('the controller manager makes pods, and the scheduler judges them', async () => {
  await cluster.apply(deployment('web', { replicas: 2 }));
  await eventually(async () => {
    const pods = await cluster.list('pods');
    expect(pods.map((pod) => pod.status.conditions?.[0].reason)).toEqual(['Unschedulable', 'Unschedulable']);
  });
});

test('objects outlive a restart of the API server, and history does not outlive a compaction', async () => {
  const before: Json = await cluster.api('GET', '/api/v1/namespaces');
  await cluster.createNamespace('kept');
  await cluster.killApiServer();
  await expect(cluster.api('GET', '/version')).rejects.toThrow();

  await cluster.compactEtcd();
  await cluster.restartApiServer();
  expect((await cluster.get('namespace', 'kept')).metadata.name).toBe('kept');
  const past = `resourceVersion=${before.metadata.resourceVersion}&resourceVersionMatch=Exact`;
  await expect(cluster.api('GET', `/api/v1/namespaces?${past}`)).rejects.toThrow('410');
});

test("Banister's processes get the chart's rights, and no more", async () => {
  const may = async (kubeconfig: string, ...action: string[]) =>
    (await cluster.tryKubectl(['--kubeconfig', kubeconfig, 'auth', 'can-i', ...action])).stdout.trim();
  const webhook = await cluster.kubeconfigFor('webhook');
  const active = await cluster.kubeconfigFor('controller');
  const observer = await cluster.kubeconfigFor('controller', { flags: ['--mode', 'observe'] });

  expect(await may(webhook, 'list', 'pods')).toBe('yes');
  expect(await may(webhook, 'delete', 'nodes')).toBe('no');
  expect(await may(active, 'delete', 'nodes')).toBe('yes');
  expect(await may(active, 'get', 'secrets')).toBe('no');
  expect(await may(observer, 'delete', 'nodes')).toBe('no');
});
