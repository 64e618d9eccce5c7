import { expect, test } from '@jest/globals';
import { silentLogger } from '../../../kube/index.js';
import { DEFAULT_TIMINGS } from '../../operator/timings.js';
import type { Instance } from '../../providers/cloud.js';
import { garbageCollection, unclaimed } from './garbage-collection.js';

test('a NodeClaim that cannot be looked up does not keep a leaked instance running', async () => {
  const nodeClaim = {
    metadata: { name: 'stuck' },
    spec: { nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' } },
    status: { providerID: 'aws:///z/i-stuck', conditions: [{ type: 'Registered', status: 'True' }] },
  };
  const terminated: string[] = [];
  const onePass = new AbortController();
  const context = {
    signal: onePass.signal,
    timings: DEFAULT_TIMINGS,
    logger: silentLogger,
    now: () => Date.now(),
    metrics: { orphansCollected: { inc: () => undefined }, loopErrors: { inc: () => onePass.abort() } },
    state: {
      assertFresh: () => undefined,
      nodeClaims: { list: () => [nodeClaim] },
      nodeOf: () => undefined,
      nodesWithId: () => [],
    },
    reader: { list: async () => [nodeClaim] },
    cloud: {
      list: async () => [{ providerId: 'aws:///z/i-leaked', state: 'running', launchedAt: 0 }],
      get: () => Promise.reject(new Error('throttled')),
      terminate: async (providerId: string) => terminated.push(providerId),
    },
  };
  await garbageCollection(context as never);
  expect(terminated).toEqual(['aws:///z/i-leaked']);
});

test('an instance is unclaimed unless a NodeClaim has its ID, or has its name and no ID yet', () => {
  const instance = (providerId: string, nodeClaim?: string) => ({ providerId, nodeClaim }) as Instance;
  const nodeClaim = (name: string, providerID?: string) =>
    ({ metadata: { name }, status: { providerID } }) as never;
  const strays = [instance('twin', 'launched'), instance('lost', 'deleted'), instance('untagged')];
  const claimed = [instance('first', 'launched'), instance('fresh', 'launching')];
  expect(
    unclaimed([...claimed, ...strays], [nodeClaim('launched', 'first'), nodeClaim('launching')]),
  ).toEqual(strays);
});
