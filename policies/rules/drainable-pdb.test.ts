import { expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { autoscaler, budget, ownedBy, pod, workload } from '../testing/objects.js';
import { checked, worldOf } from '../testing/worlds.js';

const RULE = { drainablePDB: {} };

test.each([
  [{ minAvailable: '90%' }, 9, false],
  [{ minAvailable: '90%' }, 10, true],
  [{ minAvailable: 1 }, undefined, false],
  [{ minAvailable: 3 }, 0, true],
  [{ maxUnavailable: '1%' }, 1, true],
  [{ maxUnavailable: 0 }, 5, false],
  [{}, 5, false],
])('%j over %p replicas passes: %s, whichever arrives second', (spec, replicas, allowed) => {
  const pair = [budget(spec), workload({ replicas })];
  expect(checked(RULE, pair[0], [pair[1]]).allowed).toBe(allowed);
  expect(checked(RULE, pair[1], [pair[0]]).allowed).toBe(allowed);
});

test('a budget with no workload yet is refused only if no size could help', () => {
  const specs = [
    { minAvailable: 3 },
    { minAvailable: '100%' },
    { maxUnavailable: '0%' },
    { maxUnavailable: 0, selector: undefined },
  ];
  expect(specs.map((spec) => checked(RULE, budget(spec)).allowed)).toEqual([true, false, false, true]);
});

test('all the workloads under a budget count, each once', () => {
  const canary = workload({ name: 'canary', labels: { app: 'api' } });
  const replicaSet = workload({
    kind: 'ReplicaSet',
    name: 'api-1',
    labels: { app: 'api' },
    replicas: 2,
    meta: ownedBy('Deployment', 'api'),
  });
  const passes = (...others) =>
    checked(RULE, workload({ replicas: 2 }), [budget({ minAvailable: 2 }), ...others]).allowed;
  expect([passes(canary), passes(replicaSet), passes(autoscaler(3))]).toEqual([true, false, true]);
});

test('a pod under two budgets is refused, whichever arrives last', () => {
  const all = [
    budget({ maxUnavailable: 1 }),
    budget({ maxUnavailable: 1, selector: {} }, 'everything'),
    workload({ replicas: 3 }),
  ];
  for (const last of [...all, pod()]) {
    expect(checked(RULE, last, all).findings).toMatchObject([
      { message: expect.stringContaining('two budgets') },
    ]);
  }
});

test('a budget that already blocks may be edited, and does not overlap its own old version', () => {
  const [oldObject, object] = [budget({ minAvailable: 4 }), budget({ minAvailable: 3 })];
  const verdict = judge(
    { operation: 'UPDATE', object, oldObject },
    worldOf(RULE, [oldObject, workload({ replicas: 3 })]),
  );
  expect(verdict.findings).toMatchObject([{ path: 'spec.minAvailable', action: 'warn' }]);
});

test('a workload that Helm applies without replicas only warns, since its autoscaler comes after it', () => {
  const HELM = { 'meta.helm.sh/release-name': 'api' };
  const actionOf = (annotations, managed, ...others) => {
    const managedFields = [{ fieldsV1: { 'f:spec': managed } }];
    const object = workload({ replicas: 1, meta: { annotations, managedFields } });
    return judge({ operation: 'CREATE', object }, worldOf(RULE, others)).findings[0].action;
  };
  const one = budget({ minAvailable: 1 });
  expect(actionOf(HELM, {}, one)).toBe('warn');
  expect(actionOf(HELM, { 'f:replicas': {} }, one)).toBe('deny');
  expect(actionOf(HELM, {}, one, autoscaler(1))).toBe('deny');
  expect(actionOf(HELM, {}, budget({ maxUnavailable: 0 }))).toBe('deny');
  expect(actionOf({}, {}, one)).toBe('deny');
});
