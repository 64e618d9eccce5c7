import { describe, expect, test } from '@jest/globals';
import { exception, node, pool, workload } from '../testing/objects.js';
import { ON_DEMAND, outcome, SPOT, types } from '../testing/pools.js';

const taint = (effect) => [{ key: 'spot', effect }];

test.each([
  [{}, [], {}, 'it has no requirement on karpenter.sh/capacity-type'],
  [{}, [SPOT], { taints: taint('PreferNoSchedule') }, 'no taint keeps pods out'],
  [{}, [SPOT], { startupTaints: taint('NoSchedule') }, 'no taint keeps pods out'],
  [{}, [SPOT], { taints: taint('NoExecute') }, 'pass'],
  [
    { keys: ['lifecycle'] },
    [SPOT],
    { taints: taint('NoSchedule') },
    'Add the taint lifecycle=spot:NoSchedule.',
  ],
  [{}, [ON_DEMAND], {}, 'pass'],
  [{}, [ON_DEMAND, types('g5.xlarge')], {}, 'Add the taint nvidia.com/gpu:NoSchedule.'],
  [{}, [ON_DEMAND, types('inf2.xlarge')], {}, 'aws.amazon.com/neuron:NoSchedule'],
  [{ accelerators: false }, [ON_DEMAND, types('g5.xlarge')], {}, 'pass'],
  [{}, [ON_DEMAND, types('g9.xlarge')], {}, 'unknown'],
])('%j on %j with %j', (params, requirements, template, expected) => {
  expect(outcome({ nodePoolTaints: params }, pool('p', { requirements, template }))).toContain(expected);
});

describe('the advice to add a taint', () => {
  const CHEAP = { key: 'lifecycle', value: 'spot', effect: 'NoSchedule' };
  const gate = { name: 'gate', tolerationGate: { taints: [CHEAP], allowedNamespaces: ['batch'] } };
  const advice = (...others) =>
    outcome([{ nodePoolTaints: {} }, gate], pool('p', { requirements: [SPOT] }), others);

  test("names the gate's taint, and what becomes of pods that are not known", () => {
    expect(advice()).toContain(
      'Add the taint lifecycle=spot:NoSchedule. Rule "gate" lets only its allowed namespaces (batch) tolerate it. Pods that do not tolerate it stay Pending',
    );
  });

  test.each([
    ['tolerates it', [workload({ spec: { tolerations: [CHEAP] } })]],
    ['has another pool', [workload(), pool('other', { requirements: [ON_DEMAND] })]],
    ['has a node group', [workload(), node('managed')]],
    ['never ran there', [workload({ spec: { nodeSelector: { team: 'a' } } })]],
  ])('does not name a workload that %s', (_, others) => {
    expect(advice(...others)).not.toContain('"api"');
  });

  test.each([
    ['in an allowed namespace', [workload({ meta: { namespace: 'batch' } })]],
    ['with an exception', [workload(), exception({ rules: ['gate'], match: { namespaces: ['shop'] } })]],
  ])('does not say that the gate forbids a workload %s', (_, others) => {
    expect(advice(...others)).toContain('That strands Deployment "api"');
    expect(advice(...others)).not.toContain('forbids');
  });

  test('names a DaemonSet even where other pools exist', () => {
    const others = [workload({ kind: 'DaemonSet', name: 'logs' }), pool('other')];
    expect(advice(...others)).toContain('That keeps DaemonSet "logs" in shop off its nodes.');
  });

  test('stays short and true among very many workloads', () => {
    const many = Array.from({ length: 1000 }, (_, index) =>
      workload({
        name: `app-${index}`,
        spec: { tolerations: [{ key: `team-${index}`, operator: 'Exists' }] },
      }),
    );
    expect(advice(...many)).toMatch(/That strands .* and at least \d+ more, .* stay Pending/);
    expect(advice(...many).length).toBeLessThan(800);
  });
});
