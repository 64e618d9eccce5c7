import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { FactIndex } from '../engine/fact-index.js';
import { judge } from '../engine/judge.js';
import { formatLabelSelector } from '../model/selector.js';
import { autoscaler, budget, exception, workload } from '../testing/objects.js';
import { checked, NOW, policyOf, problemsOf, worldOf } from '../testing/worlds.js';
import fc from 'fast-check';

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
  ['maxUnavailable: 100%', { replicas: 9 }, [budget({ maxUnavailable: '100%' })], false],
  ['minAvailable: 0', { replicas: 9 }, [budget({ minAvailable: 0 })], false],
  ['minAvailable: 0%', { replicas: 9 }, [budget({ minAvailable: '0%' })], false],
  ['as many unavailable as there are', { replicas: 3 }, [budget({ maxUnavailable: 3 })], false],
  ['a percentage that rounds up to all', { replicas: 2 }, [budget({ maxUnavailable: '51%' })], false],
  [
    'a budget shared with a canary',
    { replicas: 2 },
    [budget({ maxUnavailable: 2 }), workload({ name: 'canary', labels: { app: 'api' } })],
    true,
  ],
  ['an autoscaler that may take it from one to many', {}, [autoscaler(1)], false],
  [
    'a budget on one of its pods',
    { kind: 'StatefulSet', replicas: 3 },
    [budget({ minAvailable: 1, selector: { matchLabels: { 'apps.kubernetes.io/pod-index': '0' } } })],
    false,
  ],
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

  test('a scale-up across minReplicas counts as a creation, also with a new image', () => {
    const scaleUp = (rule) => action(made(3, { replicas: 1 }), made(3, NEW_IMAGE), rule);
    expect([scaleUp(RULE), scaleUp({ requirePDB: { onCreate: 'Deny' } })]).toEqual(['warn', 'deny']);
  });

  test('the grace period starts again when an autoscaler arrives', () => {
    const fresh = autoscaler(3);
    fresh.metadata.creationTimestamp = new Date(minutesAgo(1)).toISOString();
    expect(action(made(30), made(30, NEW_IMAGE), RULE, [fresh])).toBe('warn');
  });

  test('under incompleteChanges: Warn, leaving a budget warns, and being overdue is still denied', () => {
    const lenient = policyOf(RULE, { incompleteChanges: 'Warn' });
    const relabelled = made(3, { ...NEW_IMAGE, labels: { app: 'other' } });
    const covering = [budget({ maxUnavailable: 1 })];
    expect(action(made(3), relabelled, RULE, covering)).toBe('deny');
    expect(action(made(3), relabelled, lenient, covering)).toBe('warn');
    expect(action(made(3), made(3, NEW_IMAGE), lenient)).toBe('deny');
  });

  test('a hotfix may follow kubectl scale at once', () => {
    const scaled = made(30);
    scaled.metadata.managedFields = [{ manager: 'kubectl', subresource: 'scale' }];
    expect(action(scaled, made(30, NEW_IMAGE))).toBe('warn');
  });

  test('under incompleteChanges: Warn, Flux may send an overdue workload ahead of its budget', () => {
    const world = worldOf(policyOf(RULE, { incompleteChanges: 'Warn' }));
    world.policies.rules[0].enforcedSince = minutesAgo(60);
    const request = { operation: 'UPDATE', oldObject: made(3), object: made(3, NEW_IMAGE) };
    const from = (fieldManager) => judge({ ...request, fieldManager }, world).allowed;
    expect([from('kustomize-controller'), from('kubectl-set')]).toEqual([true, false]);
  });

  test('a scale-down to the size that its budget lets go at once only warns', () => {
    const strict = { requirePDB: { onCreate: 'Deny' } };
    expect(
      action(made(3, { replicas: 4 }), made(3, { replicas: 2 }), strict, [budget({ maxUnavailable: 2 })]),
    ).toBe('warn');
    expect(action(undefined, made(3), strict, [budget({ maxUnavailable: '100%' })])).toBe('deny');
  });

  test('budgets that cannot be read are unknown', () => {
    const verdict = judge(
      { operation: 'CREATE', object: made(0) },
      { ...worldOf(RULE), facts: new FactIndex() },
    );
    expect(verdict).toMatchObject({ allowed: true, findings: [], unknown: [{ action: 'warn' }] });
  });
});

test('one replica under maxUnavailable: 1 is covered, where one replica needs cover', () => {
  const passes = (spec) => checked({ requirePDB: { minReplicas: 1 } }, workload(), [budget(spec)]).allowed;
  expect([passes({ maxUnavailable: 1 }), passes({ maxUnavailable: '100%' })]).toEqual([true, false]);
});

test('a selector in advice reads back as itself, in YAML 1.1 as kubectl reads it', () => {
  const word = fc.oneof(
    fc.stringMatching(/^[\w./-]{0,8}$/),
    fc.constantFrom('no', 'On', 'y', 'null', '1e3', '0x1'),
  );
  const key = word.filter((it) => it !== '' && it !== '__proto__');
  const selector = fc.record({
    matchLabels: fc.dictionary(key, word, { minKeys: 1 }),
    matchExpressions: fc.array(
      fc.record({ key, operator: fc.constant('In'), values: fc.array(word, { minLength: 1 }) }),
      { minLength: 1 },
    ),
  });
  fc.assert(
    fc.property(selector, (it) => expect(parse(formatLabelSelector(it), { version: '1.1' })).toEqual(it)),
  );
});

test('advice does not lead into a budget that blocks drains', () => {
  const sharing = (kind) => workload({ kind, name: 'other', labels: { app: 'api', role: 'other' } });
  const fixAmong = (...others) => checked(RULE, workload({ replicas: 2 }), others).findings[0].fix;
  expect(fixAmong(sharing('Job'))).toContain('{key: batch.kubernetes.io/job-name, operator: DoesNotExist}');
  expect(fixAmong(sharing('DaemonSet'))).toContain('also matches DaemonSet "other"');
  expect(
    fixAmong(sharing('Deployment'), budget({ selector: { matchLabels: { role: 'other' } } }, 'theirs')),
  ).toContain('under PodDisruptionBudget "theirs"');
});

describe("a budget's change", () => {
  const stored = budget({ maxUnavailable: 1 });
  const warningsFor = (spec, ...others) => {
    const world = worldOf(RULE, [stored, workload({ replicas: 3 }), ...others]);
    const { findings } = judge({ operation: 'UPDATE', object: budget(spec), oldObject: stored }, world);
    return findings.map(({ action, message }) => `${action}: ${message}`);
  };
  const elsewhere = { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } };

  test('warns when it uncovers a service', () => {
    expect(warningsFor(elsewhere)).toEqual([
      'warn: no longer selects Deployment "api", which no other budget covers',
    ]);
    expect(warningsFor({ minAvailable: 0 })).toEqual([
      'warn: with minAvailable: 0, it lets all the pods of Deployment "api" go at once',
    ]);
  });

  test('is silent when the service stays covered, or is excepted', () => {
    expect(warningsFor({ maxUnavailable: 2 })).toEqual([]);
    expect(warningsFor(elsewhere, budget({ maxUnavailable: 1 }, 'successor'))).toEqual([]);
    expect(warningsFor(elsewhere, exception({ match: { kinds: ['Deployment'] } }))).toEqual([]);
  });
});

test.each([0, '0%', '100%', 1.5, '1', -1])('generate refuses maxUnavailable: %j', (maxUnavailable) =>
  expect(problemsOf({ requirePDB: { generate: { maxUnavailable } } })).toEqual([
    expect.stringContaining('requirePDB.generate.maxUnavailable: must be a whole number from 1'),
  ]),
);
