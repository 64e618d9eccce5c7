import { describe, expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { autoscaler, budget, ownedBy, pod, workload } from '../testing/objects.js';
import { checked, policyOf, worldOf } from '../testing/worlds.js';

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

const scaledObject = (spec) => ({
  apiVersion: 'keda.sh/v1alpha1',
  kind: 'ScaledObject',
  metadata: { name: 'api', namespace: 'shop' },
  spec: { scaleTargetRef: { name: 'api' }, ...spec },
});
const rollout = (spec) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Rollout',
  metadata: { name: 'canary', namespace: 'shop' },
  spec,
});
const on = (labels, spec = { minAvailable: 1 }) =>
  budget({ ...spec, selector: { matchLabels: labels } }, 'one');
const DB = workload({ kind: 'StatefulSet', replicas: 3 });

test.each([
  ["at an HPA's minimum", false, workload({ replicas: 5 }), budget({ minAvailable: 2 }), autoscaler(2)],
  ['above it', true, workload({ replicas: 1 }), budget({ minAvailable: 2 }), autoscaler(3)],
  [
    'under KEDA, which passes one on its way to zero',
    false,
    workload({ replicas: 0 }),
    budget({ minAvailable: 1 }),
    scaledObject(),
  ],
  [
    "above KEDA's minimum",
    true,
    workload(),
    budget({ minAvailable: 1 }),
    scaledObject({ minReplicaCount: 2 }),
    autoscaler(1),
  ],
  ['over a Rollout', false, rollout(workload({ replicas: 2 }).spec), budget({ minAvailable: 2 })],
  [
    "over a Rollout's borrowed template",
    false,
    workload({ replicas: 0 }),
    budget({ minAvailable: 2 }),
    rollout({ replicas: 2, workloadRef: { kind: 'Deployment', name: 'api' } }),
  ],
  [
    'with maxUnavailable over a DaemonSet',
    false,
    workload({ kind: 'DaemonSet' }),
    budget({ maxUnavailable: 1 }),
  ],
  ['with a percentage over a Job', false, workload({ kind: 'Job' }), budget({ minAvailable: '10%' })],
  ['with a number over a DaemonSet', true, workload({ kind: 'DaemonSet' }), budget({ minAvailable: 1 })],
  ["on a Job's name", false, workload({ kind: 'Job' }), on({ 'job-name': 'api' }, { maxUnavailable: 1 })],
  ["on one pod's name", false, DB, on({ 'statefulset.kubernetes.io/pod-name': 'api-2' })],
  ["on one pod's index", false, DB, on({ app: 'api', 'apps.kubernetes.io/pod-index': '0' })],
  ['on a pod that there is not', true, DB, on({ 'statefulset.kubernetes.io/pod-name': 'api-3' })],
  [
    'on any hash',
    false,
    workload(),
    budget({
      minAvailable: 1,
      selector: { matchExpressions: [{ key: 'pod-template-hash', operator: 'Exists' }] },
    }),
  ],
])('a budget %s passes: %s, whichever arrives second', (_name, allowed, service, pdb, ...others) => {
  expect(checked(RULE, pdb, [service, ...others]).allowed).toBe(allowed);
  expect(checked(RULE, service, [pdb, ...others]).allowed).toBe(allowed);
  // Not yet among the facts, as at admission.
  expect(judge({ operation: 'CREATE', object: pdb }, worldOf(RULE, [service, ...others])).allowed).toBe(
    allowed,
  );
});

test("a budget on one revision's hash fails in a file, and only warns an operator that keeps such budgets", () => {
  const pdb = on({ 'pod-template-hash': 'abc' });
  expect(checked(RULE, pdb).allowed).toBe(false);
  expect(judge({ operation: 'CREATE', object: pdb }, worldOf(RULE)).findings).toMatchObject([
    { action: 'warn' },
  ]);
});

test.each([
  [{ minAvailable: 4 }, 'run 5 replicas', 5],
  [{ minAvailable: '90%' }, 'run 10 replicas', 10],
  [{ minAvailable: '67%' }, 'run 4 replicas', 4],
])('the replicas advised for %j are the fewest that help', (spec, advice, enough) => {
  const at = (replicas) => checked(RULE, budget(spec), [workload({ replicas })]);
  expect(at(enough - 1).findings[0].fix).toContain(advice);
  expect(at(enough).findings).toEqual([]);
});

describe('an old fault excuses no new victim', () => {
  const services = [workload({ replicas: 2 }), workload({ name: 'web', replicas: 2 })];
  const admits = (from, to, policy = RULE) =>
    judge({ operation: 'UPDATE', object: to, oldObject: from }, worldOf(policy, [from, ...services])).allowed;
  const lenient = policyOf(RULE, { incompleteChanges: 'Warn' });

  test.each([[{ maxUnavailable: 0 }], [{ minAvailable: 2 }]])('of %j', (spec) => {
    expect(admits(on({ app: 'api' }, spec), on({ app: 'web' }, spec))).toBe(false);
  });

  test("even one that is not known here, such as an operator's pods", () => {
    const blocking = (labels) => on(labels, { maxUnavailable: 0 });
    expect(admits(blocking({ app: 'api' }), blocking({ app: 'kafka' }), lenient)).toBe(false);
    expect(admits(blocking({ app: 'api' }), blocking({ app: 'api', track: 'old' }), lenient)).toBe(true);
  });

  test('and a lock that replicas could cure may not become one that they cannot', () => {
    expect(admits(budget({ minAvailable: 2 }), budget({ maxUnavailable: 0 }), lenient)).toBe(false);
  });
});

test('each of many budgets over the same pods gets one finding', () => {
  const many = Array.from({ length: 30 }, (_, index) => [
    budget({ maxUnavailable: 1, selector: {} }, `pdb-${index}`),
    workload({ name: `web-${index}`, replicas: 2 }),
  ]).flat();
  expect(many.slice(0, 2).map((object) => checked(RULE, object, many).findings)).toMatchObject([
    [{ message: expect.stringContaining('and 27 more') }],
    [{ message: expect.stringContaining('and 27 more') }],
  ]);
});

test('advice on more pods fits the autoscaler, and is not given where more would not be selected', () => {
  const fixFor = (pdb, ...others) => checked(RULE, pdb, others).findings[0].fix;
  const fixed = autoscaler(2);
  fixed.spec.maxReplicas = 2;
  expect(fixFor(budget({ minAvailable: 2 }), workload(), fixed)).toContain(
    "autoscaler's minimum and maximum to 3",
  );
  expect(fixFor(on({ 'statefulset.kubernetes.io/pod-name': 'api-0' }), DB)).toBe(
    'Use maxUnavailable: 1 instead.',
  );
});

test("a number over a service and a DaemonSet is not judged, since the DaemonSet's pods count too", () => {
  const all = [budget({ minAvailable: 1 }), workload(), workload({ kind: 'DaemonSet' })];
  expect(all.flatMap((object) => checked(RULE, object, all).findings)).toEqual([]);
});

test("a Job with a service's labels is not refused in a cluster, and a hook does not fail its chart's budget", () => {
  const pdb = budget({ maxUnavailable: 1 });
  const hook = workload({ kind: 'Job', meta: { annotations: { 'helm.sh/hook': 'pre-rollback' } } });
  expect(judge({ operation: 'CREATE', object: hook }, worldOf(RULE, [pdb])).findings).toMatchObject([
    { action: 'warn' },
  ]);
  expect(checked(RULE, pdb, [hook]).findings).toMatchObject([{ action: 'warn' }]);
});

test("a Rollout that borrows a Deployment's template may not be scaled down into a lock", () => {
  const sized = (replicas) => rollout({ replicas, workloadRef: { kind: 'Deployment', name: 'api' } });
  const world = worldOf(RULE, [workload({ replicas: 0 }), budget({ minAvailable: 2 }), sized(4)]);
  const admits = (replicas) =>
    judge({ operation: 'UPDATE', object: sized(replicas), oldObject: sized(4) }, world).allowed;
  expect([admits(3), admits(2), admits(0)]).toEqual([true, false, true]);
});
