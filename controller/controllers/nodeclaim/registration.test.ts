import { expect, test } from '@jest/globals';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node } from '../../../policies/model/kubernetes.js';
import { taintsFor, whyNotInitialized } from './registration.js';

const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
const nodeClaim = (name: string): NodeClaim => ({
  metadata: { name },
  spec: {
    nodeClassRef,
    requirements: [],
    resources: { requests: { cpu: '1', 'nvidia.com/gpu': '1', 'example.com/none': '0' } },
  },
});

test.each([
  ['False', [], '1', 'NodeNotReady'],
  ['True', ['node.cloudprovider.kubernetes.io/uninitialized'], '1', 'StartupTaintsExist'],
  ['True', ['readiness.k8s.io/network'], '1', 'StartupTaintsExist'],
  ['True', [], '0', 'ResourceNotRegistered'],
  ['True', ['dedicated'], '1', undefined],
] as const)('a node with Ready %s, taints %j and %s GPUs waits for %s', (status, keys, gpus, reason) => {
  const node: Node = {
    metadata: {},
    spec: { taints: keys.map((key) => ({ key, effect: 'NoSchedule' })) },
    status: { conditions: [{ type: 'Ready', status }], allocatable: { cpu: '2', 'nvidia.com/gpu': gpus } },
  };
  expect(whyNotInitialized(nodeClaim('gpu'), node)?.reason).toBe(reason);
});

const CUSTOM = { amiFamily: 'Custom' };
const INITIALIZED = [{ type: 'Initialized', status: 'True' }];
test.each([
  ['AL2023', { amiSelectorTerms: [{ alias: 'al2023@latest' }] }, {}, [], 'own'],
  ['Bottlerocket', { amiFamily: 'Bottlerocket' }, {}, [], 'own'],
  ['Custom', CUSTOM, {}, [], 'own team cni'],
  ['Custom that opts out', CUSTOM, { 'karpenter.sh/do-not-sync-taints': 'true' }, [], 'own'],
  ['Custom that has come back', CUSTOM, {}, INITIALIZED, 'own team'],
])('the taints of a node of %s, once registered', (_name, spec, labels, conditions, expected) => {
  const taint = (key: string, effect = 'NoSchedule') => ({ key, effect });
  const tainted = {
    spec: { nodeClassRef, taints: [taint('own'), taint('team')], startupTaints: [taint('cni')] },
    status: { conditions },
  };
  const node = {
    metadata: { labels },
    spec: { taints: [taint('karpenter.sh/unregistered', 'NoExecute'), taint('own')] },
  };
  const taints = taintsFor(tainted as never, { spec } as never, node as never);
  expect(taints.map(({ key }) => key).join(' ')).toBe(expected);
});
