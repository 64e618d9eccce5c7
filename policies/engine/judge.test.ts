import { describe, expect, test } from '@jest/globals';
import {
  autoscaler,
  budget,
  exception,
  namespace,
  ownedBy,
  pod,
  pool,
  workload,
} from '../testing/objects.js';
import { checked, NOW, policyOf, worldOf } from '../testing/worlds.js';
import { RecordedFacts } from './facts.js';
import { audit, judge } from './judge.js';
import { formatDenial, formatWarnings } from './messages.js';

const SIZED = { name: 'sized', podRequests: {} };
const bare = (...names) => ({ containers: names.map((name) => ({ name })) });
const UNSIZED = bare('app');
const create = (object, username = 'alice') => ({ operation: 'CREATE', object, userInfo: { username } });
const update = (oldObject, object, more = {}) => ({
  ...create(object),
  operation: 'UPDATE',
  oldObject,
  ...more,
});
const actions = (verdict) => [...new Set(verdict.findings.map(({ action }) => action))];
const inKubeSystem = (name) => `system:serviceaccount:kube-system:${name}`;

test.each([
  ['Audit', 'record'],
  ['Warn', 'warn'],
  ['Enforce', 'deny'],
])('%s leads to %s', (mode, action) => {
  const verdict = judge(create(pod(UNSIZED)), worldOf({ ...SIZED, mode }));
  expect([verdict.allowed, actions(verdict), formatWarnings(verdict).length]).toEqual([
    mode !== 'Enforce',
    [action],
    mode === 'Warn' ? 2 : 0,
  ]);
});

test('a denial lists every violation with its rule, field and fix', () => {
  const object = workload({
    replicas: 2,
    spec: { containers: [{ name: 'a\nb', resources: { requests: { cpu: 1 } } }] },
  });
  const verdict = judge(
    create(object),
    worldOf([SIZED, { name: 'covered', requirePDB: { onCreate: 'Deny' } }]),
  );
  expect(formatDenial(object, verdict).split('\n')).toEqual([
    'Deployment "api" breaks 2 rules of policy "test":',
    '  [sized] spec.template.spec.containers[0].resources.requests.memory: missing.',
    '    Give container "a\\nb" a memory request, such as 128Mi.',
    '  [covered] spec.replicas: 2 replicas, and no PodDisruptionBudget in namespace "shop" selects them.',
    '    Add one with maxUnavailable: 1 and selector: {matchLabels: {app: api}}.',
  ]);
});

describe('who sends the request decides, not who is named as owner', () => {
  const owned = pod(UNSIZED, ownedBy('ReplicaSet', 'api-1'));
  const trustedOperators = [{ serviceAccount: 'kafka/strimzi-*', ownerKinds: ['StrimziPodSet'] }];
  const world = worldOf(policyOf(SIZED, { trustedOperators }));

  test.each([
    [inKubeSystem('replicaset-controller'), 'record'],
    ['system:kube-controller-manager', 'record'],
    ['system:node:n1', 'record'],
    ['system:serviceaccount:kafka:strimzi-operator', 'record'],
    ['system:serviceaccount:shop:strimzi-operator', 'deny'],
    [inKubeSystem('dashboard-admin'), 'deny'],
    ['alice', 'deny'],
  ])('%s: %s', (username, action) =>
    expect(actions(judge(create(owned, username), world))).toEqual([action]),
  );

  test('the audit, which sees no sender, goes by the owner', () => {
    const owners = [
      ownedBy('ReplicaSet', 'a'),
      ownedBy('StrimziPodSet', 'a', 'strimzi.io/v1'),
      ownedBy('Job', 'a', 'volcano.sh/v1'),
    ];
    expect(owners.map((owner) => audit(pod(UNSIZED, owner), world).allowed)).toEqual([true, true, false]);
  });
});

describe('an update is denied only for what is new or worse', () => {
  const world = worldOf([SIZED, { name: 'drainable', drainablePDB: {} }], [budget({ minAvailable: 2 })]);
  const old = workload({ replicas: 4, spec: UNSIZED });
  const allowed = (from, to) => judge(update(from, to), world).allowed;

  test('an old fault warns, also when its container moves', () => {
    const moved = workload({
      replicas: 4,
      spec: { containers: [...pod().spec.containers.map((it) => ({ ...it, name: 'new' })), { name: 'app' }] },
    });
    expect(actions(judge(update(old, moved), world))).toEqual(['warn']);
  });

  test('the same fault in another container is new', () => {
    expect(allowed(old, workload({ replicas: 4, spec: bare('app', 'second') }))).toBe(false);
  });

  test('a scale-down passes the rules that were broken, and no other', () => {
    expect(allowed(old, workload({ replicas: 3, spec: UNSIZED }))).toBe(true);
    expect(allowed(old, workload({ replicas: 2, spec: UNSIZED }))).toBe(false);
    expect(allowed(workload({ replicas: 2 }), workload({ replicas: 1 }))).toBe(true);
    expect(allowed(workload({ replicas: 4 }), workload({ replicas: 2 }))).toBe(false);
  });

  test('an object that is being deleted keeps its faults, and may not gain one', () => {
    const meta = { deletionTimestamp: '2027-01-01T00:00:00Z' };
    const [clean, unsized] = [
      workload({ replicas: 4, meta }),
      workload({ replicas: 4, meta, spec: UNSIZED }),
    ];
    expect(allowed(unsized, workload({ replicas: 5, meta, spec: UNSIZED }))).toBe(true);
    expect(allowed(clean, unsized)).toBe(false);
    expect(judge(create(unsized), world).allowed).toBe(false);
  });

  test('an object that is being deleted may lose a finalizer that a rule demands', () => {
    const demanding = worldOf({
      cel: { kinds: ['Deployment'], expression: 'has(object.metadata.finalizers)' },
    });
    const letsGo = (meta) =>
      judge(update(workload({ meta: { ...meta, finalizers: ['a/b'] } }), workload({ meta })), demanding)
        .allowed;
    expect([letsGo({ deletionTimestamp: '2027-01-01T00:00:00Z' }), letsGo({})]).toEqual([true, false]);
  });
});

test("an autoscaler's scaling is never denied, and a person's is", () => {
  const world = worldOf({ requirePDB: { onCreate: 'Deny' } }, [autoscaler(1)]);
  const scale = (username) =>
    judge(
      update(workload({ replicas: 1 }), workload({ replicas: 5 }), {
        subResource: 'scale',
        userInfo: { username },
      }),
      world,
    );
  const senders = [
    inKubeSystem('horizontal-pod-autoscaler'),
    'system:serviceaccount:keda:keda-operator',
    'alice',
  ];
  expect(senders.map((username) => scale(username).allowed)).toEqual([true, true, false]);
});

describe('match', () => {
  const isJudged = (match, object = workload({ spec: UNSIZED, meta: { labels: { team: 'a' } } })) =>
    !checked(policyOf(SIZED, { match }), object, [namespace('shop', { env: 'prod' })]).allowed;

  test.each([
    [{ namespaces: ['sh*'] }, true],
    [{ namespaces: ['batch'] }, false],
    [{ namespaces: ['*'], excludeNamespaces: ['shop'] }, false],
    [{ namespaceSelector: {}, objectSelector: {} }, true],
    [{ namespaceSelector: { matchLabels: { env: 'dev' } } }, false],
    [{ namespaceSelector: { matchLabels: { env: 'prod', 'kubernetes.io/metadata.name': 'shop' } } }, true],
    [{ objectSelector: { matchLabels: { team: 'a', app: 'api' } } }, true],
    [{ objectSelector: { matchExpressions: [{ key: 'team', operator: 'DoesNotExist' }] } }, false],
    [{ kinds: ['StatefulSet'] }, false],
    [{ kinds: ['Deployment'], names: ['a*'] }, true],
  ])('%j: %s', (match, expected) => expect(isJudged(match)).toBe(expected));

  test('kube-system is never judged', () =>
    expect(isJudged({}, pod(UNSIZED, { namespace: 'kube-system' }))).toBe(false));

  test("another group's kind of the same name is not a workload", () => {
    expect(
      isJudged({}, { ...workload({ kind: 'Job', spec: UNSIZED }), apiVersion: 'batch.volcano.sh/v1' }),
    ).toBe(false);
  });

  test('a namespace that is not known makes the verdict unknown, and is asked for', () => {
    const world = worldOf(
      policyOf(SIZED, { match: { namespaceSelector: { matchLabels: { env: 'prod' } } } }),
    );
    const request = create(pod(UNSIZED));
    const facts = new RecordedFacts(world.facts);
    const verdict = judge(request, { ...world, facts });
    expect(verdict).toMatchObject({ allowed: true, findings: [] });
    expect(formatWarnings(verdict)[0]).toMatch(/^\[sized\] .*not judged: .*namespace "shop"/);
    expect(facts.queries()).toContainEqual({ kind: 'Namespace', name: 'shop' });

    world.facts.put('Namespace', namespace('shop', { env: 'prod' }));
    expect(judge(request, world).allowed).toBe(false);
    world.facts.put('Namespace', namespace('shop', { env: 'dev' }));
    expect(judge(request, world)).toMatchObject({ findings: [], unknown: [] });
  });
});

describe('exceptions', () => {
  const passes = (spec, now = NOW) =>
    judge(create(pod(UNSIZED)), worldOf(SIZED, [exception(spec)], now)).allowed;

  test('lift only the rules and objects that they name', () => {
    expect(passes({ rules: ['sized'], match: { namespaces: ['shop'] } })).toBe(true);
    expect(passes({ rules: ['other'] })).toBe(false);
    expect(passes({ policy: 'other' })).toBe(false);
    expect(passes({ match: { namespaces: ['billing'] } })).toBe(false);
  });

  test('end at their expiry', () => {
    const expiry = Date.parse('2027-03-01T00:00:00Z');
    expect([passes({}, expiry - 1), passes({}, expiry)]).toEqual([true, false]);
  });

  test("for a namespace lift nothing on pools, though a policy's namespaces do not spare them", () => {
    const policy = policyOf({ nodePoolLimits: { required: ['cpu'] } }, { match: { namespaces: ['shop'] } });
    expect(checked(policy, pool('p'), [exception({ match: { namespaces: ['*'] } })]).allowed).toBe(false);
    expect(checked(policy, pool('p'), [exception({ match: { names: ['p'] } })]).allowed).toBe(true);
  });

  test('for a Deployment by name cover its pods, but not a pod that only claims to be one', () => {
    const world = worldOf(SIZED, [exception({ match: { kinds: ['Deployment'], names: ['api'] } })]);
    const made = pod(UNSIZED, {
      labels: { 'pod-template-hash': 'abc' },
      ...ownedBy('ReplicaSet', 'api-abc'),
    });
    expect(judge(create(made, inKubeSystem('replicaset-controller')), world).findings).toEqual([]);
    expect(judge(create(made), world).allowed).toBe(false);
  });
});

describe('custom kinds', () => {
  const cloneSet = (spec) => ({
    apiVersion: 'apps.kruise.io/v1alpha1',
    kind: 'CloneSet',
    metadata: { name: 'r', namespace: 'shop' },
    spec,
  });
  const workloadKinds = [{ group: 'apps.kruise.io', kind: 'CloneSet', replicasPath: 'spec.replicas' }];
  const policy = policyOf([SIZED, { name: 'covered', requirePDB: {} }], { workloadKinds });

  test('are judged by their template where the policy points at it', () => {
    const object = cloneSet({ replicas: 3, template: { spec: UNSIZED } });
    expect(checked(policy, object).findings.map(({ rule }) => rule)).toEqual(['sized', 'sized', 'covered']);
    expect(checked(SIZED, object).findings).toEqual([]);
  });

  test('with a template of the wrong shape are unknown, not a crash', () => {
    const verdict = checked(policy, cloneSet({ template: { spec: { containers: 'app' } } }));
    expect(verdict.allowed).toBe(true);
    expect(verdict.unknown[0].message).toMatch(/shape/);
  });
});
