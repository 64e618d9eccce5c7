import { expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { namespace, node, pod, workload } from '../testing/objects.js';
import { checked, worldOf } from '../testing/worlds.js';

const SPOT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };
const gate = (params = {}) => ({
  tolerationGate: { taints: [SPOT], allowedNamespaces: ['batch-*'], ...params },
});
const TOLERANT = { tolerations: [{ operator: 'Exists' }] };

test.each([
  [SPOT, false],
  [{ operator: 'Exists' }, false],
  [{ key: 'capacity-type', operator: 'Exists' }, false],
  [{ ...SPOT, effect: 'NoExecute' }, true],
  [{ ...SPOT, value: 'on-demand' }, true],
])('%j passes: %s', (toleration, allowed) => {
  expect(checked(gate(), workload({ spec: { tolerations: [toleration] } })).allowed).toBe(allowed);
});

test('a gate with only a key covers every value and effect', () => {
  const tolerations = [{ key: 'nvidia.com/gpu', value: 'true', effect: 'NoExecute' }];
  expect(checked(gate({ taints: [{ key: 'nvidia.com/gpu' }] }), pod({ tolerations })).allowed).toBe(false);
});

test('namespaces are let through by name or by label, and unknown labels decide nothing', () => {
  const byLabel = gate({ allowedNamespaceSelector: { matchLabels: { spot: 'yes' } } });
  expect(checked(gate(), pod(TOLERANT, { namespace: 'batch-1' })).allowed).toBe(true);
  expect(checked(byLabel, pod(TOLERANT), [namespace('shop', { spot: 'yes' })])).toMatchObject({
    findings: [],
    unknown: [],
  });
  expect(checked(byLabel, pod(TOLERANT), [namespace('shop')]).allowed).toBe(false);
  expect(checked(byLabel, pod(TOLERANT))).toMatchObject({ findings: [], unknown: [{ rule: 'rule' }] });
});

test('the tolerations that Kubernetes adds are not findings', () => {
  const taints = [{ key: 'node.kubernetes.io/not-ready' }, { key: 'node.kubernetes.io/unschedulable' }];
  expect(checked(gate({ taints }), pod()).findings).toEqual([]);
  expect(checked(gate({ taints }), workload({ kind: 'DaemonSet' })).findings).toEqual([]);
  expect(
    checked(
      gate({ taints }),
      pod({ tolerations: [{ key: taints[1].key, operator: 'Exists', effect: 'NoSchedule' }] }),
    ).allowed,
  ).toBe(false);
});

test('node agents pass only when the rule says so', () => {
  const agent = workload({ kind: 'DaemonSet', spec: TOLERANT });
  expect([checked(gate(), agent).allowed, checked(gate({ allowDaemonSets: true }), agent).allowed]).toEqual([
    false,
    true,
  ]);
  expect(checked(gate(), agent).findings[0].fix).toContain('allowDaemonSets');
});

test("a RuntimeClass's toleration counts, and a missing class is unknown", () => {
  const runtime = {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'cheap' },
    scheduling: { tolerations: [SPOT] },
  };
  const spec = { runtimeClassName: 'cheap' };
  expect(checked(gate(), workload({ spec }), [runtime]).findings).toMatchObject([
    { path: 'spec.template.spec.runtimeClassName' },
  ]);
  expect(checked(gate(), pod(spec), [runtime]).findings).toMatchObject([{ path: 'spec.runtimeClassName' }]);
  for (const object of [workload({ spec }), pod(spec)]) {
    expect(checked(gate(), object)).toMatchObject({
      findings: [],
      unknown: [{ message: expect.stringContaining('"cheap"') }],
    });
  }
});

test('naming a tainted node, or adding a toleration later, is a way past too', () => {
  const world = worldOf(gate(), [node('spot', {}, [SPOT]), node('plain')]);
  const passes = (spec) => judge({ operation: 'UPDATE', oldObject: pod(), object: pod(spec) }, world).allowed;
  expect([passes({ nodeName: 'spot' }), passes({ nodeName: 'plain' }), passes(TOLERANT)]).toEqual([
    false,
    true,
    false,
  ]);
});
