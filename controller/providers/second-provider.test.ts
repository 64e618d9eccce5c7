// With two providers in the registry, a controller runs one of them.
import '../../policies/providers/testing/register-azure.js';
import { expect, test } from '@jest/globals';
import { LABEL } from '../../policies/model/labels.js';
import { SKU_LABEL } from '../../policies/providers/azure/labels.js';
import { AZURE_MODEL } from '../../policies/providers/azure/model.js';
import { pool, requirement } from '../../policies/testing/objects.js';
import { nodeClass, OTHER_PROVIDER } from '../../policies/testing/pools.js';
import { MemoryApi } from '../operator/testing/memory-api.js';
import { provision } from '../plan/provision.js';
import { pendingPods, sized } from '../plan/testing/builders.js';
import { SimulatedCloud } from './simulated/simulated-cloud.js';

test("a controller leaves a known provider's pool alone if its cloud is another's", () => {
  const api = new MemoryApi();
  const { state } = api.context();
  const catalog = state.provider.catalog(state.provider.offlineMarket());
  state.usableClasses.set('default', { nodeClass: api.put(nodeClass()), catalog });
  const [own, other] = [pool('own'), pool('aks', { template: OTHER_PROVIDER })].map((each) => api.put(each));
  for (const name of ['own', 'aks'])
    api.put(pendingPods(name, 1, sized('1', '1Gi', { nodeSelector: { [LABEL.nodePool]: name } }))[0]);

  const { launches, unschedulable } = provision(state.snapshot());
  expect(launches.map(({ nodePool }) => nodePool)).toEqual(['own']);
  expect(JSON.stringify(unschedulable)).toContain("another provider's AKSNodeClass");
  expect([own, other, own.spec.template, other.spec.template].map(state.isManaged)).toEqual([
    true,
    false,
    true,
    false,
  ]);
  const nodeOf = (label) => ({ metadata: { labels: { [label]: 'default' } } });
  expect(state.isManagedNode(nodeOf('karpenter.azure.com/aksnodeclass'))).toBe(false);
  expect(state.isManagedNode(nodeOf('karpenter.k8s.aws/ec2nodeclass'))).toBe(true);
});

test('the simulated cloud launches from the model that it is given', async () => {
  const stored = [];
  const client = {
    get: async () => undefined,
    create: async (_resource, configMap) => stored.push(configMap),
  };
  const cluster = { nodeClaims: { list: () => [] } };
  const cloud = new SimulatedCloud(
    { client, cluster, namespace: 'banister', clusterName: 'test' },
    AZURE_MODEL,
  );
  const written = { metadata: { name: 'default' }, spec: {} };
  const { status } = await cloud.resolve(written);
  const requirements = [requirement(SKU_LABEL.series, 'In', 'Dpls_v6')];
  const nodeClaim = {
    metadata: { name: 'aks-1', uid: '1' },
    spec: { requirements, resources: { requests: { cpu: '3' } } },
  };

  const { instance } = await cloud.launch({
    nodeClaim,
    nodeClass: { ...written, status },
    unavailable: new Set(),
  });
  const armImage = status.images.find(({ requirements: [{ values }] }) => values[0] === 'arm64');
  expect(instance).toMatchObject({
    instanceType: 'Standard_D4pls_v6',
    capacityType: 'spot',
    imageId: armImage.id,
  });
  expect(JSON.parse(stored[0].data['instance.v1.json']).labels).toMatchObject({
    [SKU_LABEL.family]: 'D',
    [LABEL.zone]: 'eastus-1',
    'kubernetes.azure.com/scalesetpriority': 'spot',
  });
});
