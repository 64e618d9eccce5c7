import { describe, expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { namespace, node, pod, pool, workload } from '../testing/objects.js';
import { ON_DEMAND, outcome } from '../testing/pools.js';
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

test('a request for a gated device is the fault, and not the toleration that EKS adds for it', () => {
  const containers = [{ name: 'app', resources: { limits: { 'nvidia.com/gpu': 1 } } }];
  expect(outcome(gate({ taints: [{ key: 'nvidia.com/gpu' }] }), workload({ spec: { containers } }))).toMatch(
    /^spec.template.spec.containers\[0\].resources: requests nvidia.com\/gpu, so EKS adds a toleration/,
  );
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

test('the advice covers every toleration that opens the gate, and says when it strands the pod', () => {
  const tolerant = pod({ tolerations: [SPOT, { key: SPOT.key, operator: 'Exists' }] });
  const spot = pool('spot', { template: { taints: [SPOT] } });
  expect(outcome(gate(), tolerant, [spot])).toContain(
    'Do the same with tolerations[1]. Removing it strands the pod',
  );
  expect(outcome(gate(), tolerant, [spot, pool('open')])).toMatch(/tolerations\[1\]\.$/);
  expect(outcome(gate(), tolerant)).toContain('stays Pending unless other nodes take it');
});

describe('a gate that guards nothing', () => {
  const TEAM = { key: 'team', value: 'a', effect: 'NoSchedule' };
  const OTHER = { key: 'spot', value: 'true', effect: 'NoSchedule' };
  const tainted = (taints, requirements = []) => pool('p', { requirements, template: { taints } });
  const gateOn = (...taints) => ({ ...gate({ taints }), name: 'other' });

  test.each([
    ['another key', gate(), [OTHER], 'Add the taint capacity-type=spot:NoSchedule.'],
    [
      'another value',
      gate(),
      [{ ...SPOT, value: 'Spot' }],
      'Replace the taint capacity-type=Spot:NoSchedule with',
    ],
    [
      'an effect that keeps nobody out',
      gate(),
      [{ ...SPOT, effect: 'PreferNoSchedule' }],
      'keeps no pod out',
    ],
    [
      "a team's taint with another effect",
      gateOn(TEAM),
      [{ ...TEAM, effect: 'NoExecute' }],
      'Add the taint team=a:NoSchedule.',
    ],
  ])('warns of %s', (_, rule, taints, expected) => {
    expect(outcome(rule, tainted(taints))).toContain(expected);
    expect(checked(rule, tainted(taints)).allowed).toBe(true);
  });

  test.each([
    ['the gated taint among others', gate(), tainted([TEAM, SPOT])],
    ['an on-demand pool', gate(), tainted([TEAM], [ON_DEMAND])],
    ['a pool with no taint', gate(), tainted([])],
    ["a team's gate", gateOn(TEAM), tainted([{ ...TEAM, value: 'b' }])],
    ['a gate on GPUs', gateOn({ key: 'nvidia.com/gpu' }), tainted([OTHER])],
    ['a gate on what is not spot', gateOn({ key: 'non-spot' }, { key: 'hotspot' }), tainted([OTHER])],
    ['a taint that another gate names', [gate(), gateOn(TEAM)], tainted([TEAM])],
    [
      'spot behind a capacityGate',
      [gate(), { name: 'other', capacityGate: { capacityTypes: ['spot'] } }],
      tainted([OTHER]),
    ],
  ])('says nothing of %s', (_, rules, object) => {
    expect(outcome(rules, object)).toBe('pass');
  });
});
