import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { packagePath } from '../../cli/package-files.js';
import { admissionReview, rulesIn } from '../../e2e/support/admission.js';
import {
  deployment,
  disruptionBudget,
  namespace,
  nodeClass,
  nodePool,
  pod,
  policy,
  requirement,
} from '../../e2e/support/builders.js';
import type { Json } from '../../e2e/support/cluster.js';
import {
  largeDeployment,
  POD_SHAPES,
  podShape,
  POOL_SHAPES,
  requiring,
  times,
} from '../../e2e/support/large-objects.js';
import { checked } from '../../policies/testing/worlds.js';
import { offlineAdmissions } from '../testing/offline.js';

const { spec: production } = parse(readFileSync(packagePath('policies/presets/production.yaml'), 'utf8'));
const CAPACITY_TYPE = 'karpenter.sh/capacity-type';
const SPOT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };
const SIZED = { name: 'sized', podRequests: {} };
const GATE = { name: 'gate', capacityGate: { capacityTypes: ['spot'] } };
const BY_KUBERNETES = { userInfo: { username: 'system:serviceaccount:kube-system:replicaset-controller' } };
const CLUSTER = [
  namespace('default'),
  nodeClass(),
  nodePool('mixed', { requirements: [requirement(CAPACITY_TYPE, 'In', 'spot', 'on-demand')] }),
];
const LIMITED = POD_SHAPES.filter(({ limit }) => limit !== undefined);

async function answer(rules: object[], object: Json, changes: object = {}, more: Json[] = []) {
  const { admissions } = offlineAdmissions({ spec: { rules }, cached: [...CLUSTER, ...more] });
  const {
    allowed,
    status,
    warnings = [],
  } = await admissions.validate(admissionReview(object, changes).request);
  return { allowed, denial: status?.message ?? '', warnings: warnings.join('\n') };
}

function updated(
  rules: object[],
  stored: Json,
  change: (object: Json, podSpec: Json) => unknown,
  more?: Json[],
) {
  const object = JSON.parse(JSON.stringify(stored));
  change(object, object.spec.template.spec);
  return answer(rules, object, { operation: 'UPDATE', oldObject: stored }, more);
}

const termsOf = (podSpec: Json): Json[] =>
  podSpec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms;

describe.each(LIMITED)('$name', (shape) => {
  test('past the limit are refused, in the same words as by check', async () => {
    const object = largeDeployment(shape);
    const { denial } = await answer([SIZED], object);
    const { findings } = checked(policy('rules', [SIZED]), object);
    expect(denial).toMatch(/\[sized\] spec\.template\.\S+: has \d+ [a-z ]+, above Banister's limit of \d+\./);
    expect(findings).not.toEqual([]);
    for (const { path, message } of findings) expect(denial).toContain(`${path}: ${message}`);
  });

  test('at the limit are judged as any other', async () => {
    const rules = [...production.rules, { name: 'gate', capacityGate: { ...GATE.capacityGate, pin: true } }];
    const { denial, warnings } = await answer(rules, largeDeployment(shape, shape.limit));
    expect(denial + warnings).not.toMatch(/Banister's limit|could not read/);
  });
});

test.each(POOL_SHAPES)('$name past the limit are refused, unless they are stored already', async (shape) => {
  const pool = shape.pool(shape.limit * 2);
  expect((await answer(production.rules, pool)).denial).toContain(
    `above Banister's limit of ${shape.limit}.`,
  );
  const relabelled = await updated(production.rules, pool, ({ metadata }) => (metadata.labels = { a: 'b' }));
  expect(relabelled.allowed).toBe(true);
});

test('a PDB whose selector is past the limit is refused, and a stored one cannot come to block', async () => {
  const selector = { matchExpressions: times(6000, (index) => requirement(`k${index}`, 'DoesNotExist')) };
  const stored = disruptionBudget('large', { maxUnavailable: 1, selector });
  expect((await answer(production.rules, stored)).denial).toContain(
    'spec.selector: has 6000 keys and values',
  );
  const setTo = (maxUnavailable: number) =>
    answer(production.rules, disruptionBudget('large', { maxUnavailable, selector }), {
      operation: 'UPDATE',
      oldObject: stored,
    });
  expect((await setTo(2)).allowed).toBe(true);
  expect((await setTo(0)).denial).toContain('maxUnavailable: 0');
});

describe('an object past a limit', () => {
  const large = largeDeployment(podShape('affinity expressions'));

  test('is told its field, its count and the limit', async () => {
    expect((await answer([SIZED], large)).denial).toBe(
      [
        'Deployment "large" breaks 1 rule of policy "rules":',
        "  [sized] spec.template.spec.affinity.nodeAffinity: has 5000 expressions, above Banister's limit of 1000.",
        '    Use at most 1000.',
      ].join('\n'),
    );
  });

  test('is only warned of by a rule that warns, and passes where no rule binds it', async () => {
    expect(await answer([{ ...SIZED, mode: 'Warn' }], large)).toMatchObject({
      allowed: true,
      warnings: expect.stringContaining('has 5000 expressions'),
    });
    expect(await answer([{ ...SIZED, match: { names: ['other'] } }], large)).toMatchObject({ allowed: true });
  });

  test("is bound by a selector on its template's labels", async () => {
    const selecting = (app: string) => [{ ...SIZED, match: { objectSelector: { matchLabels: { app } } } }];
    expect(await answer(selecting('large'), large)).toMatchObject({ allowed: false });
    expect(await answer(selecting('other'), large)).toMatchObject({ allowed: true });
  });

  test('is admitted and still pinned when Kubernetes sends it', async () => {
    const made = pod('made', { podSpec: podShape('affinity terms').podSpec(100) });
    const rules = [SIZED, { name: 'gate', capacityGate: { ...GATE.capacityGate, pin: true } }];
    expect(await answer(rules, made, BY_KUBERNETES)).toEqual({ allowed: true, denial: '', warnings: '' });
    const { admissions } = offlineAdmissions({ spec: { rules }, cached: CLUSTER });
    const { patch } = await admissions.mutate(admissionReview(made, BY_KUBERNETES).request);
    expect(JSON.parse(atob(patch!)).filter(({ value }: Json) => value?.key === CAPACITY_TYPE)).toHaveLength(
      100,
    );
  });

  test('is refused where only a mutation takes its pods past the limit', async () => {
    const rules = [{ name: 'gate', capacityGate: { ...GATE.capacityGate, pin: true } }];
    const { denial } = await answer(rules, largeDeployment(podShape('affinity expressions'), 1000));
    expect(denial).toContain('has 1001 expressions');
  });
});

describe('a stored object past a limit', () => {
  const rules = [...production.rules, GATE];

  // It reaches spot, and so it breaks the gate already.
  const stored = largeDeployment(podShape('affinity expressions'), 5000, 3);
  stored.metadata.finalizers = ['example.com/hold'];

  test.each<[string, (object: Json, podSpec: Json) => unknown]>([
    ['scaled up', ({ spec }) => (spec.replicas = 5)],
    ['scaled down', ({ spec }) => (spec.replicas = 1)],
    ['relabelled', ({ metadata }) => (metadata.labels = { a: 'b' })],
    ['given another image', (_, { containers }) => (containers[0].image = 'fixed')],
    ['rid of its finalizers', ({ metadata }) => delete metadata.finalizers],
    ['shrunk', (_, podSpec) => (termsOf(podSpec)[0].matchExpressions.length = 4000)],
    ['shrunk to the limit', (_, podSpec) => (termsOf(podSpec)[0].matchExpressions.length = 10)],
    ['rid of its affinity', (_, podSpec) => delete podSpec.affinity],
  ])('can be %s', async (_name, change) => {
    expect(await updated(rules, stored, change)).toMatchObject({ allowed: true });
  });

  test.each<[string, (object: Json, podSpec: Json) => unknown, string]>([
    [
      'grow',
      (_, podSpec) => termsOf(podSpec)[0].matchExpressions.push(requirement('a', 'Exists')),
      'has 5001',
    ],
    ['pass another limit', (_, podSpec) => Object.assign(podSpec, podShape('spreads').podSpec(40)), 'has 40'],
    ['lose its requests', (_, { containers }) => delete containers[0].resources, '[sized-pods]'],
    ['tolerate spot', (_, podSpec) => (podSpec.tolerations = [SPOT]), '[spot-for-batch]'],
    [
      'tolerate spot as it shrinks',
      (_, podSpec) => Object.assign(podSpec, { tolerations: [SPOT], affinity: undefined }),
      '[spot-for-batch]',
    ],
  ])('cannot %s', async (_name, change, expected) => {
    expect((await updated(rules, stored, change)).denial).toContain(expected);
  });

  test('cannot be scaled down into a PDB that blocks', async () => {
    const pdb = disruptionBudget('large', { minAvailable: 2 });
    const drainable = [{ name: 'drainable', drainablePDB: {} }];
    const { denial } = await updated(drainable, stored, ({ spec }) => (spec.replicas = 2), [pdb, stored]);
    expect(rulesIn(denial)).toEqual(['drainable']);
  });

  test.each([
    ['all of its terms share', () => requirement(CAPACITY_TYPE, 'NotIn', 'spot')],
    [
      'each of its terms writes differently',
      (index: number) => requirement(CAPACITY_TYPE, 'NotIn', 'spot', `v${index}`),
    ],
  ])('can lose terms, but not the fence that %s', async (_name, fenceOf) => {
    const fenced = deployment('large', {
      podSpec: requiring(
        ...times(200, (index) => [requirement('rack', 'NotIn', `r${index}`), fenceOf(index)]),
      ),
    });
    expect(await updated([GATE], fenced, (_, podSpec) => termsOf(podSpec).splice(50, 20))).toMatchObject({
      allowed: true,
    });
    for (const kept of [200, 10]) {
      const { denial } = await updated([GATE], fenced, (_, podSpec) => {
        termsOf(podSpec).length = kept;
        termsOf(podSpec)[kept - 1].matchExpressions.pop();
      });
      expect(denial).toContain('can run in NodePool "mixed" on spot capacity');
    }
  });
});

test('a long denial is cut, counts the rest and names every rule', async () => {
  const custom = times(100, (index) => ({
    name: `custom-${index}`,
    cel: { kinds: ['Deployment'], expression: 'false', message: 'x'.repeat(5000) },
  }));
  const unsized = largeDeployment(podShape('containers with no requests'), 500);
  const { denial } = await answer([SIZED, ...custom], unsized);
  expect(denial.length).toBeLessThan(11_000);
  expect(rulesIn(denial)).toHaveLength(101);
  const shown = denial.split('\n').filter((line) => line.startsWith('  [')).length;
  expect(denial).toContain(`\n  and ${1100 - shown} more: 999 of [sized], `);
});

test('a rule with many violations does not crowd the next out of a denial', async () => {
  const unsized = largeDeployment(podShape('containers with no requests'), 500);
  const { denial } = await answer([SIZED, GATE], unsized);
  expect(denial).toMatch(/\[gate\] .* on spot capacity.*\n.*\n {2}and \d+ more: \d+ of \[sized\]\. /);
});
