import { describe, expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { mutate } from '../engine/mutate.js';
import { createdByKubernetes } from '../engine/requesters.js';
import { LABEL } from '../model/labels.js';
import { EC2_LABEL } from '../providers/aws/labels.js';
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
  ['a zone of another region', { nodeSelector: { [LABEL.zone]: 'eu-west-1a' } }, pool('any'), false],
  ['a zone that does not exist', { nodeSelector: { [LABEL.zone]: 'us-east-1z' } }, pool('any'), true],
  [
    'a family that is newer than the catalog',
    {},
    pool('new', { requirements: [requirement(EC2_LABEL.family, 'In', 'm12z')] }),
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
    pool('p', { requirements: [requirement(EC2_LABEL.category, 'In', category)] }),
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

  test.each(['Job', 'StrimziPodSet'])('does not strand the pods of a %s, whose age is not known', (kind) => {
    const isPinned = (...more) => {
      const world = worldOf(PIN, [pool('spot', { requirements: [capacity('spot')] }), ...more]);
      return mutate(createdByKubernetes(pod({}, ownedBy(kind, 'api'))), world).changes.length > 0;
    };
    expect([isPinned(), isPinned(ON_DEMAND), isPinned(node('managed'))]).toEqual([false, true, true]);
  });

  test('denies a new Job that only gated capacity can run, and says that affinity alone will not do', () => {
    const onlySpot = pool('spot', { requirements: [capacity('spot')] });
    expect(checked(PIN, workload({ kind: 'Job' }), [onlySpot]).findings).toMatchObject([
      { action: 'deny', fix: expect.stringContaining('No other NodePool can run it') },
    ]);
  });
});

test('only a pool that lists reservations leads to them', () => {
  const reserved = pool('reserved', { requirements: [capacity('reserved')] });
  const passes = (reachable) => checked(gate({ capacityTypes: ['reserved'] }), pod(), [reachable]).allowed;
  expect([passes(reserved), passes(pool('any'))]).toEqual([false, true]);
});

test('asking for spot is denied in a cluster with no pools, as it is in a file with none', () => {
  const world = worldOf(gate());
  world.facts.setComplete('NodePool', true);
  const object = pod({ nodeSelector: { [LABEL.capacityType]: 'spot' } });
  expect(judge({ operation: 'CREATE', object }, world).allowed).toBe(false);
});

test.each([
  [{ [LABEL.zone]: 'us-east-1a' }, true],
  [{ [EC2_LABEL.category]: 'c' }, true],
  [{ [LABEL.nodePool]: 'spot' }, false],
  [{ team: 'a' }, false],
])('where there is only spot, a pod that selects %j is pinned: %s', (nodeSelector, isPinned) => {
  const onlySpot = pool('spot', { requirements: [capacity('spot')], labels: { team: 'a' } });
  const { allowed, changes } = checked(gate({ pin: true }), pod({ nodeSelector }), [onlySpot]);
  expect([allowed, changes.length > 0]).toEqual([isPinned, isPinned]);
});

test('with pin, a pod that insists on spot is denied even while no pool has any', () => {
  const insisting = pod({ nodeSelector: { [LABEL.capacityType]: 'spot' } });
  const passes = (pin) => checked(gate({ pin }), insisting, [ON_DEMAND]).allowed;
  expect([passes(true), passes(false)]).toEqual([false, true]);
});
