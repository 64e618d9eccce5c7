import { expect, test } from '@jest/globals';
import { type Json, nodeClass, nodePool, useCluster } from './support/index.js';
import { ACCEPTED, collectionOf, nodeClaim, REFUSED } from './support/karpenter-objects.js';

const cluster = useCluster();

const dryRun = (object: Json) =>
  cluster.api('POST', `${collectionOf(object)}?dryRun=All&fieldValidation=Strict`, object);
const patch = (object: Json, spec: object) =>
  cluster.api('PATCH', `${collectionOf(object)}/${object.metadata.name}`, { spec });

test.each(REFUSED)('refuses bad object %#, saying "%s"', async (message, object) => {
  const refusal = String(await dryRun(object).catch((error: Error) => error.message));
  expect(refusal).toContain(': 422 ');
  expect(refusal).toContain(message);
});

test.each(ACCEPTED)('accepts odd object %#', async (object) => {
  expect(await dryRun(object)).toMatchObject({ kind: object.kind });
});

test('fills in the defaults', async () => {
  const defaults = {
    consolidateAfter: '0s',
    consolidationPolicy: 'WhenEmptyOrUnderutilized',
    budgets: [{ nodes: '10%' }],
  };
  const { spec } = await dryRun(nodePool());
  expect(spec.disruption).toEqual(defaults);
  expect(spec.template.spec.expireAfter).toBe('720h');

  const disruption = { consolidationPolicy: 'WhenEmpty' };
  expect((await dryRun(nodePool('a', { spec: { disruption } }))).spec.disruption).toEqual({
    ...defaults,
    ...disruption,
  });
  expect((await dryRun(nodeClass())).spec.metadataOptions).toEqual({
    httpEndpoint: 'enabled',
    httpProtocolIPv6: 'disabled',
    httpPutResponseHopLimit: 1,
    httpTokens: 'required',
  });
});

test('keeps what must not change', async () => {
  const [pool, claim] = [nodePool('fixed'), nodeClaim('fixed')];
  await cluster.apply([pool, claim]);
  const changeClass = (nodeClassRef: object) => patch(pool, { template: { spec: { nodeClassRef } } });
  await expect(changeClass({ kind: 'Other' })).rejects.toThrow('kind of the node class cannot be changed');
  await expect(changeClass({ group: 'other' })).rejects.toThrow('group of the node class cannot be changed');
  await expect(changeClass({ name: 'other' })).resolves.toBeDefined();
  await expect(patch(pool, { replicas: 1 })).rejects.toThrow('stays static or dynamic');
  await expect(patch(claim, { expireAfter: '1h' })).rejects.toThrow('cannot be changed');
});

test('kubectl scales a static pool', async () => {
  await cluster.apply([nodePool('static', { spec: { replicas: 1 } })]);
  await cluster.kubectl(['scale', 'nodepool/static', '--replicas=4']);
  expect((await cluster.get('nodepool', 'static')).spec.replicas).toBe(4);
});

test("kubectl get shows Karpenter's columns", async () => {
  const claim = nodeClaim('shown');
  claim.metadata.labels = {
    'node.kubernetes.io/instance-type': 'm5.large',
    'karpenter.sh/capacity-type': 'spot',
    'topology.kubernetes.io/zone': 'us-east-1a',
  };
  await cluster.apply([nodePool('shown', { spec: { weight: 7 } }), nodeClass('shown'), claim]);
  const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: '2026-01-01T00:00:00Z' }];
  await cluster.api('PATCH', `${collectionOf(claim)}/shown/status`, {
    status: { nodeName: 'n1', conditions },
  });

  const table = async (...args: string[]) => (await cluster.kubectl(['get', ...args])).replace(/ +/g, ' ');
  expect(await table('nodeclaim/shown')).toMatch(
    /^NAME TYPE CAPACITY ZONE NODE READY AGE\nshown m5.large spot us-east-1a n1 True /,
  );
  expect(await table('nodepool/shown', '-owide')).toMatch(
    /^NAME NODECLASS NODES READY AGE WEIGHT CPU MEMORY\nshown default .* 7\b/,
  );
  expect(await table('ec2nc/shown', '-owide')).toMatch(/^NAME READY AGE ROLE\nshown .* node\n/);
});
