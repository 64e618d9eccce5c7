import { describe, expect, test } from '@jest/globals';
import { FactIndex } from '../engine/fact-index.js';
import { judge } from '../engine/judge.js';
import { autoscaler, budget, workload } from '../testing/objects.js';
import { checked, NOW, worldOf } from '../testing/worlds.js';

const RULE = { requirePDB: { gracePeriod: '2m' } };

test.each([
  ['no budget', { replicas: 2 }, [], false],
  ['one replica', {}, [], true],
  ['an autoscaler that keeps three', {}, [autoscaler(3)], false],
  ["another workload's autoscaler", {}, [autoscaler(3, 'web')], true],
  ['a StatefulSet', { kind: 'StatefulSet', replicas: 3 }, [], false],
  ['a DaemonSet', { kind: 'DaemonSet' }, [], true],
  ['a budget', { replicas: 2 }, [budget()], true],
  ['an empty selector', { replicas: 2 }, [budget({ selector: {} })], true],
  ['no selector', { replicas: 2 }, [budget({ selector: undefined })], false],
  ['a budget elsewhere', { replicas: 2 }, [budget({}, 'api', { namespace: 'other' })], false],
  [
    "a budget on the workload's own labels",
    { replicas: 2, labels: { app: 'x' }, meta: { labels: { app: 'api' } } },
    [budget()],
    false,
  ],
])('in a file, with %s', (_name, options, others, allowed) => {
  expect(checked(RULE, workload(options), others).allowed).toBe(allowed);
});

describe('at admission', () => {
  const minutesAgo = (minutes) => NOW - minutes * 60_000;
  const made = (minutes, options = {}) =>
    workload({
      replicas: 3,
      meta: { creationTimestamp: new Date(minutesAgo(minutes)).toISOString() },
      ...options,
    });
  const NEW_IMAGE = { spec: { containers: [{ name: 'app', image: 'app:2' }] } };

  function action(oldObject, object, rule = RULE, others = []) {
    const world = worldOf(rule, others);
    world.policies.rules[0].enforcedSince = minutesAgo(60);
    return judge({ operation: oldObject ? 'UPDATE' : 'CREATE', object, oldObject }, world).findings[0].action;
  }

  test('a new workload is warned, or with onCreate: Deny refused', () => {
    expect(action(undefined, made(0))).toBe('warn');
    expect(action(undefined, made(0), { requirePDB: { onCreate: 'Deny' } })).toBe('deny');
  });

  test('a change to the pod spec is denied after the grace period, unless the workload is older than the rule', () => {
    expect([1, 3, 90].map((age) => action(made(age), made(age, NEW_IMAGE)))).toEqual([
      'warn',
      'deny',
      'warn',
    ]);
  });

  test('a workload that only its autoscaler took past minReplicas keeps its releases', () => {
    const release = (least) => action(made(3), made(3, NEW_IMAGE), RULE, [autoscaler(least)]);
    expect([release(1), release(2)]).toEqual(['warn', 'deny']);
  });

  test('a restart and a scale-down pass after the grace period', () => {
    const restarted = made(3);
    restarted.spec.template.metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
    expect([restarted, made(3, { replicas: 2 })].map((object) => action(made(3), object))).toEqual([
      'warn',
      'warn',
    ]);
  });

  test('a scale-up across minReplicas is new', () =>
    expect(action(made(90, { replicas: 1 }), made(90))).toBe('deny'));

  test('budgets that cannot be read are unknown', () => {
    const verdict = judge(
      { operation: 'CREATE', object: made(0) },
      { ...worldOf(RULE), facts: new FactIndex() },
    );
    expect(verdict).toMatchObject({ allowed: true, findings: [], unknown: [{ action: 'warn' }] });
  });
});
