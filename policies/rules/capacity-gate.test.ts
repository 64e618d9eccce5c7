import { describe, expect, test } from '@jest/globals';
import { mutate } from '../engine/mutate.js';
import { createdByKubernetes } from '../engine/requesters.js';
import { LABEL } from '../model/labels.js';
import { node, ownedBy, pod, pool, requirement, workload } from '../testing/objects.js';
import { checked, NOW, worldOf } from '../testing/worlds.js';

const gate = (params = {}) => ({
  capacityGate: { capacityTypes: ['spot'], allowedNamespaces: ['batch-*'], ...params },
});
const capacity = (type) => requirement(LABEL.capacityType, 'In', type);
const tainted = (effect) =>
  pool('spot', { requirements: [capacity('spot')], template: { taints: [{ key: 'spot', effect }] } });
const ON_DEMAND = pool('on-demand', { requirements: [capacity('on-demand')] });
const terms = (...nodeSelectorTerms) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});
const term = (...matchExpressions) => ({ matchExpressions });
const NOT_SPOT = requirement(LABEL.capacityType, 'NotIn', 'spot');

test.each([
  ['a pool with no capacity type', {}, pool('any'), false],
  ['only on-demand', {}, ON_DEMAND, true],
  ['a tainted pool', {}, tainted('NoSchedule'), true],
  ['a tolerated pool', { tolerations: [{ operator: 'Exists' }] }, tainted('NoSchedule'), false],
  ['PreferNoSchedule', {}, tainted('PreferNoSchedule'), false],
  ['a selector for on-demand', { nodeSelector: { [LABEL.capacityType]: 'on-demand' } }, pool('any'), true],
  ['a selector that the pool cannot meet', { nodeSelector: { team: 'a' } }, pool('any'), true],
  [
    'a type that is not sold as spot',
    { nodeSelector: { [LABEL.instanceType]: 'hpc7g.4xlarge' } },
    pool('any'),
    true,
  ],
  [
    'one open term among closed ones',
    terms(term(NOT_SPOT), term(requirement(LABEL.arch, 'In', 'arm64'))),
    pool('any'),
    false,
  ],
])('with %s', (_name, spec, reachable, allowed) => {
  expect(checked(gate(), workload({ spec }), [reachable])).toMatchObject({ allowed, unknown: [] });
});

test('allowed namespaces and DaemonSets pass', () => {
  expect(checked(gate(), pod({}, { namespace: 'batch-1' }), [pool('any')]).allowed).toBe(true);
  expect(checked(gate(), workload({ kind: 'DaemonSet' }), [pool('any')]).allowed).toBe(true);
});

test('pools are gated by name, and GPUs by what a pool can launch', () => {
  const passes = (params, reachable) => checked({ capacityGate: params }, pod(), [reachable]).allowed;
  expect([pool('system-a'), pool('web')].map((it) => passes({ nodePools: ['system-*'] }, it))).toEqual([
    false,
    true,
  ]);
  const categories = ['g', 'inf', 'm'].map((category) =>
    pool('p', { requirements: [requirement(LABEL.category, 'In', category)] }),
  );
  expect(categories.map((it) => passes({ accelerators: true }, it))).toEqual([false, false, true]);
});

test('with no pools to go by, only what the pod itself says is certain', () => {
  const outcome = (spec) => {
    const { allowed, unknown } = checked(gate(), pod(spec));
    return unknown.length > 0 ? 'unknown' : allowed;
  };
  expect(
    [{}, { nodeSelector: { [LABEL.capacityType]: 'spot' } }, terms(term(NOT_SPOT))].map(outcome),
  ).toEqual(['unknown', false, true]);
});

test('a named node is judged by its labels', () => {
  const nodes = [node('a', { [LABEL.capacityType]: 'spot' }), node('b')];
  expect(['a', 'b'].map((nodeName) => checked(gate(), pod({ nodeName }), nodes).allowed)).toEqual([
    false,
    true,
  ]);
});

describe('pin', () => {
  const PIN = gate({ pin: true });

  test('adds NotIn to every term, once', () => {
    const [arm, amd] = ['arm64', 'amd64'].map((arch) => requirement(LABEL.arch, 'In', arch));
    const { allowed, after } = checked(PIN, pod(terms(term(arm), {}, term(amd))), [pool('any')]);
    expect(allowed).toBe(true);
    expect(after.spec).toMatchObject(terms(term(arm, NOT_SPOT), {}, term(amd, NOT_SPOT)));
    expect(checked(PIN, after, [pool('any')]).changes).toEqual([]);
  });

  test('lets a template pass with a notice', () => {
    expect(checked(PIN, workload(), [pool('any')])).toMatchObject({
      findings: [],
      notices: [{ rule: 'rule' }],
    });
  });

  test('denies a pod that could then run nowhere by its own choice', () => {
    const teamSpot = pool('team', { requirements: [capacity('spot')], labels: { team: 'a' } });
    for (const nodeSelector of [{ [LABEL.capacityType]: 'spot' }, { team: 'a' }]) {
      expect(checked(PIN, pod({ nodeSelector }), [teamSpot, ON_DEMAND])).toMatchObject({
        allowed: false,
        changes: [],
      });
    }
  });

  test("never touches a DaemonSet's, a mirror or a bound pod", () => {
    const pods = [
      pod({}, ownedBy('DaemonSet', 'agent')),
      pod({}, ownedBy('Node', 'n', 'v1')),
      pod({ nodeName: 'n' }),
    ];
    for (const it of pods)
      expect(mutate(createdByKubernetes(it), worldOf(PIN, [pool('any')])).changes).toEqual([]);
  });

  test('does not strand a service that is older than the rule', () => {
    const isPinned = (creationTimestamp, ...more) => {
      const owner = workload({ kind: 'StatefulSet', meta: { creationTimestamp } });
      const world = worldOf(PIN, [owner, pool('spot', { requirements: [capacity('spot')] }), ...more]);
      world.policies.rules[0].enforcedSince = NOW;
      return mutate(createdByKubernetes(pod({}, ownedBy('StatefulSet', 'api'))), world).changes.length > 0;
    };
    expect(isPinned('2026-01-01T00:00:00Z')).toBe(false);
    expect(isPinned('2026-01-01T00:00:00Z', ON_DEMAND)).toBe(true);
    expect(isPinned('2026-01-01T00:00:00Z', node('managed'))).toBe(true);
    expect(isPinned('2027-02-01T00:00:00Z')).toBe(true);
  });
});
