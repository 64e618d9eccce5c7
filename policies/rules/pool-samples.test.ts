// Each sample in e2e/fixtures/faults/admission that is about pools or annotations gets the result at its head.
import { expect, test } from '@jest/globals';
import { judge, review } from '../engine/judge.js';
import { formatFinding } from '../engine/messages.js';
import { preset, sample } from '../testing/samples.js';
import { checked, worldOf } from '../testing/worlds.js';

const PRODUCTION = preset('production');

function findingsIn(objects, policy = PRODUCTION) {
  const world = worldOf(policy, objects);
  return objects.flatMap((object) =>
    review(object, world).findings.map((it) => ({
      ...it,
      name: object.metadata.name,
      text: formatFinding(it),
    })),
  );
}

const under = (rule, findings) => findings.filter((it) => it.rule === rule);

test('a budget of 0 only warns, unless the policy is from before onFreeze', () => {
  const [pool] = sample('freeze');
  expect(findingsIn([pool])).toMatchObject([{ rule: 'working-pools', action: 'warn' }]);
  expect(findingsIn([pool], preset('baseline'))).toEqual([]);
  expect(checked({ nodePoolViability: {} }, pool).allowed).toBe(false);
});

test.each(['baseline', 'production'])('under %s, a limit on GPUs bounds a pool of them', (name) => {
  expect(under('bounded-pools', findingsIn(sample('gpu-limit'), preset(name)))).toEqual([]);
});

test.each([
  ['gpu-limit', 'L4'],
  ['advice-gpu', 'L40S'],
])('%s is not told to take other instance types', (file, model) => {
  const findings = findingsIn(sample(file));
  const [{ fix }] = under('diverse-spot', findings);
  expect(fix).toContain(`too few types have the same accelerator (${model})`);
  expect(fix).toContain('GuardrailException');
  expect(findings.map((it) => it.fix).join()).not.toMatch(/instance-(category|family|type|gpu)/);
});

test('a pool of GPUs that has only spot is not told to pay on-demand prices', () => {
  const [pool] = sample('advice-gpu');
  pool.spec.template.spec.requirements[0].values = ['spot'];
  expect(under('diverse-spot', findingsIn([pool]))[0].fix).not.toContain('on-demand');
});

test('a key that lacks its prefix is asked about', () => {
  expect(under('working-pools', findingsIn(sample('advice-pasted')))).toMatchObject([
    { action: 'warn', fix: 'Did you mean "karpenter.k8s.aws/instance-category"?' },
    { action: 'warn', fix: 'Did you mean "karpenter.k8s.aws/instance-generation"?' },
  ]);
});

test('the advice to taint a pool says whom it strands, and which gate forbids the way back', () => {
  const [pool, web] = sample('advice-strands');
  delete pool.spec.template.spec.taints;
  expect(under('tainted-spot', findingsIn([pool, web]))[0].fix).toContain(
    'Add the taint capacity-type=spot:NoSchedule. That strands Deployment "web" in default, which no other NodePool takes. Rule "spot-for-batch" forbids Deployment "web" in default to tolerate it.',
  );
});

test('a stranded workload is not told to tolerate what a gate forbids', () => {
  expect(under('schedulable', findingsIn(sample('advice-strands')))[0].fix).toContain(
    'Rule "spot-for-batch" forbids it to tolerate capacity-type=spot:NoSchedule.',
  );
});

test.each(['baseline', 'production'])('under %s, a spot taint that the gate does not name warns', (name) => {
  expect(findingsIn(sample('other-spot-taint'), preset(name))).toMatchObject([
    {
      rule: 'spot-for-batch',
      name: 'spot',
      action: 'warn',
      message: expect.stringContaining(
        'guards nothing here: the pool can launch spot, and has only spot=true:NoSchedule',
      ),
      fix: expect.stringContaining('That strands Deployment "payments"'),
    },
  ]);
});

test('each annotation that protects nothing warns', () => {
  const findings = findingsIn(sample('dead-annotations'));
  expect(findings.map(({ name }) => name)).toEqual(['old', 'ca', 'typo', 'wrongplace']);
  for (const { action, text } of findings) {
    expect(action).toBe('warn');
    expect(text).toMatch(/^\[brief-protection\] .*protects nothing.*"24h"/);
  }
});

test('a misspelt class fails a file, and only warns in the webhook', () => {
  const [nodeClass, pool] = sample('missing-parts');
  const finding = { path: 'spec.template.spec.nodeClassRef.name', fix: 'Did you mean "default"?' };
  expect(under('working-pools', findingsIn([nodeClass, pool]))).toMatchObject([
    { ...finding, action: 'deny' },
  ]);
  expect(
    judge({ operation: 'CREATE', object: pool }, worldOf(PRODUCTION, [nodeClass])).findings,
  ).toMatchObject([{ ...finding, action: 'warn' }]);
  expect(findingsIn([pool])).toEqual([]);
});
