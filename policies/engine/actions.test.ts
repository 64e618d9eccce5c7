import { describe, expect, test } from '@jest/globals';
import { budget, ownedBy, pod, workload } from '../testing/objects.js';
import { checked, NOW, policyOf, worldOf } from '../testing/worlds.js';
import { audit, judge } from './judge.js';

const SIZED = { name: 'sized', podRequests: { requests: ['cpu'] } };
const DRAINABLE = { name: 'drainable', drainablePDB: {} };
const UNSIZED = { containers: [{ name: 'app' }] };

const outcomes = ({ findings }) => findings.map(({ rule, action, excuse }) => `${rule} ${excuse ?? action}`);

function admit(object, spec = {}, more = {}, others = []) {
  const request = {
    operation: more.oldObject ? 'UPDATE' : 'CREATE',
    object,
    userInfo: { username: 'alice' },
    ...more,
  };
  return outcomes(judge(request, worldOf(policyOf([SIZED, DRAINABLE], spec), others)));
}

describe('incompleteChanges', () => {
  const LENIENT = { incompleteChanges: 'Warn' };
  const [locking, single] = [budget({ minAvailable: 1 }), workload()];

  test('lets in what the next object could cure, only where the policy says so', () => {
    expect(admit(locking, {}, {}, [single])).toEqual(['drainable deny']);
    expect(admit(locking, LENIENT, {}, [single])).toEqual(['drainable incompleteChanges']);
    expect(admit(single, LENIENT, {}, [locking])).toEqual(['drainable incompleteChanges']);
  });

  test('does not let in what the object alone decides', () => {
    expect(admit(budget({ maxUnavailable: 0 }), LENIENT)).toEqual(['drainable deny']);
    expect(admit(workload({ spec: UNSIZED }), LENIENT)).toEqual(['sized deny']);
  });

  test('leaves the finding in the audit, and a file fails on it', () => {
    const policy = policyOf(DRAINABLE, LENIENT);
    expect(audit(locking, worldOf(policy, [locking, single]))).toMatchObject({
      allowed: true,
      findings: [{}],
    });
    expect(checked(policy, locking, [single]).allowed).toBe(false);
  });

  test("lets Flux's dry run lack a LimitRange, but not its apply, nor a request that is wrong", () => {
    const byFlux = (spec, dryRun) =>
      admit(workload({ spec }), LENIENT, { fieldManager: 'kustomize-controller', dryRun });
    expect(byFlux(UNSIZED, true)).toEqual(['sized incompleteChanges']);
    expect(byFlux(UNSIZED, false)).toEqual(['sized deny']);
    expect(byFlux({ containers: [{ name: 'app', resources: { requests: { cpu: '0' } } }] }, true)).toEqual([
      'sized deny',
    ]);
    expect(admit(workload({ spec: UNSIZED }), LENIENT, { fieldManager: 'kubectl', dryRun: true })).toEqual([
      'sized deny',
    ]);
  });
});

test.each([
  ['Job', { 'helm.sh/hook': 'pre-install, pre-rollback' }, 'hookJobs'],
  ['Job', { 'argocd.argoproj.io/hook': 'PreSync' }, 'hookJobs'],
  ['Job', { 'argocd.argoproj.io/hook': 'Skip' }, 'deny'],
  ['Job', { 'helm.sh/hook': 'please' }, 'deny'],
  ['Job', {}, 'deny'],
  ['Deployment', { 'helm.sh/hook': 'pre-install' }, 'deny'],
])('under hookJobs: Warn, a %s with %j: %s', (kind, annotations, outcome) => {
  const object = workload({ kind, spec: UNSIZED, meta: { annotations } });
  expect(admit(object, { hookJobs: 'Warn' })).toEqual([`sized ${outcome}`]);
  expect(admit(object)).toEqual(['sized deny']);
});

test.each([
  [{ username: 'alice', groups: ['dev', 'on-call'] }, 'breakGlass'],
  [{ username: 'root' }, 'breakGlass'],
  [{ username: 'on-call', groups: ['root', 'on-call-2'] }, 'deny'],
])('breakGlass, for %j: %s', (userInfo, outcome) => {
  const breakGlass = { groups: ['on-call'], users: ['root'] };
  expect(admit(pod(UNSIZED), { breakGlass }, { userInfo })).toEqual([`sized ${outcome}`]);
});

describe('rollbackWindow', () => {
  const [oldObject, object] = [workload({ replicas: 3 }), workload({ replicas: 3, spec: UNSIZED })];
  const ran = (hoursAgo) => ({
    oldObject,
    precedent: { template: object.spec.template, ranAt: NOW - hoursAgo * 3_600_000 },
  });
  const DAY = { rollbackWindow: '24h' };

  test('lets a template return that ran within it', () => {
    expect(admit(object, DAY, ran(23))).toEqual(['sized rollbackWindow']);
    expect(admit(object, DAY, ran(25))).toEqual(['sized deny']);
    expect(admit(object, {}, ran(0))).toEqual(['sized deny']);
  });

  test('excuses nothing else in the same update', () => {
    const shrunk = workload({ replicas: 2, spec: UNSIZED });
    expect(admit(shrunk, DAY, ran(1), [budget({ minAvailable: 2 })])).toEqual([
      'sized rollbackWindow',
      'drainable deny',
    ]);
  });
});

describe("a Rollout's ReplicaSet", () => {
  const meta = ownedBy('Rollout', 'api', 'argoproj.io/v1alpha1');
  const replicaSet = workload({ kind: 'ReplicaSet', replicas: 1, spec: UNSIZED, meta });
  const from = (account) => ({ userInfo: { username: `system:serviceaccount:${account}` } });

  test("is never denied to Argo's controller, whose other objects are judged", () => {
    const argo = from('argo-rollouts:argo-rollouts');
    expect(admit(replicaSet, {}, argo, [budget({ minAvailable: 1 })])).toEqual(['sized record']);
    expect(admit(workload({ kind: 'ReplicaSet', spec: UNSIZED }), {}, argo)).toEqual(['sized deny']);
  });

  test("may, from another account, have the Rollout's faults and no others", () => {
    const like = (spec) => ({
      ...from('argo:rollouts'),
      precedent: { template: workload({ spec }).spec.template },
    });
    expect(admit(replicaSet, {}, like(UNSIZED))).toEqual(['sized record']);
    expect(admit(replicaSet, {}, like({}))).toEqual(['sized deny']);
    expect(admit(replicaSet)).toEqual(['sized deny']);
  });
});
