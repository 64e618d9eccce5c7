import { expect, test } from '@jest/globals';
import { silentLogger } from '../../../kube/index.js';
import { DEFAULT_TIMINGS } from '../../operator/timings.js';
import { orphans } from './orphans.js';

test('a claim that cannot be looked up does not keep a leaked instance running', async () => {
  const claim = {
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
      nodeClaims: { list: () => [claim] },
      nodeOf: () => undefined,
      nodesWithId: () => [],
    },
    reader: { list: async () => [claim] },
    cloud: {
      list: async () => [{ providerId: 'aws:///z/i-leaked', state: 'running', launchedAt: 0 }],
      get: () => Promise.reject(new Error('throttled')),
      terminate: async (providerId: string) => terminated.push(providerId),
    },
  };
  await orphans(context as never);
  expect(terminated).toEqual(['aws:///z/i-leaked']);
});
