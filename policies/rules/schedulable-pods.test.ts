import { expect, test } from '@jest/globals';
import { LABEL } from '../model/labels.js';
import { node, pod, pool, workload } from '../testing/objects.js';
import { nodeClass, OTHER_PROVIDER, outcome, types } from '../testing/pools.js';

const RULE = { schedulablePods: {} };
const POOLS = [
  pool('small', { requirements: [types('m5.large')] }),
  pool('gpu', {
    requirements: [types('g5.xlarge')],
    template: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] },
  }),
];
const asking = (requests) => ({ containers: [{ name: 'app', resources: { requests } }] });
const selecting = (key, value) => ({ nodeSelector: { [key]: value } });

test.each([
  [asking({ cpu: '1930m' }), 'pass'],
  [
    asking({ cpu: 2 }),
    '"gpu" has the taint gpu:NoSchedule; "small" offers at most 1930m of cpu (the pod needs 2)',
  ],
  [asking({ 'nvidia.com/gpu': 1 }), '"small" offers no nvidia.com/gpu'],
  [{ ...asking({ 'nvidia.com/gpu': 1 }), tolerations: [{ key: 'gpu', operator: 'Exists' }] }, 'pass'],
  [selecting(LABEL.arch, 'arm64'), '"small" has no instance type with kubernetes.io/arch In [arm64]'],
  [selecting(LABEL.nodePool, 'smal'), '"small" cannot meet karpenter.sh/nodepool In [smal]'],
  [selecting(LABEL.zone, 'eu-west-1a'), 'pass'],
  [{ ...asking({ cpu: 99 }), schedulerName: 'fargate-scheduler' }, 'pass'],
  [asking({ 'example.com/fuse': 1 }), 'unknown'],
  [asking({ 'ephemeral-storage': '100Gi' }), 'unknown'],
  [selecting('eks.amazonaws.com/nodegroup', 'system'), 'unknown'],
])('%j', (spec, expected) => {
  expect(outcome(RULE, pod(spec), POOLS)).toContain(expected);
});

test('nodes that Karpenter does not manage count, even while cordoned', () => {
  const cordoned = [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }];
  const system = {
    ...node('n', { role: 'system' }, cordoned),
    status: { allocatable: { cpu: 4, memory: '8Gi', pods: 9 } },
  };
  const judged = (spec) => outcome(RULE, pod(spec), [...POOLS, system]);
  expect(judged(selecting('role', 'system'))).toBe('pass');
  expect(judged(selecting('role', 'sistem'))).toContain('no node, and no NodePool, can ever');
  expect(judged(asking({ cpu: 5 }))).toContain('can ever');
});

test("uses the class's disk where it is known", () => {
  expect(outcome(RULE, pod(asking({ 'ephemeral-storage': '100Gi' })), [...POOLS, nodeClass()])).toContain(
    'of ephemeral-storage',
  );
});

test('does not guess', () => {
  expect(outcome(RULE, pod())).toBe('unknown');
  expect(
    outcome(RULE, pod(selecting('karpenter.azure.com/sku-family', 'D')), [
      pool('p', { template: OTHER_PROVIDER }),
      node('n'),
    ]),
  ).toBe('unknown');
  expect(outcome(RULE, workload({ kind: 'DaemonSet', spec: selecting('a', 'b') }), POOLS)).toBe('pass');
});
