// Each sample in e2e/fixtures/faults/admission that is about the command line gets the result at its head.
import { expect, test } from '@jest/globals';
import { nodePool } from '../e2e/support/builders.js';
import { parseText } from './input/index.js';
import { banister, yamlOf } from './testing/banister.js';
import { faultFile, resultFor } from './testing/faults.js';

const rulesOf = (findings: { rule: string }[]) => [...new Set(findings.map(({ rule }) => rule))];

test('comment-on-separator: the document after the comment is judged, at its own lines', async () => {
  const { code, findings, errors } = await resultFor('comment-on-separator', 'check');
  expect({ code, rules: rulesOf(findings), errors }).toEqual({ code: 1, rules: ['sized-pods'], errors: [] });
  expect(findings[0]).toMatchObject({ kind: 'Deployment', name: 'w', line: 17 });
});

test('gpu-toleration: a pod that requests a GPU runs on the pool that is tainted for GPUs', async () => {
  expect(await resultFor('gpu-toleration', 'plan')).toMatchObject({
    code: 0,
    nodeClaims: [{ nodePool: 'p', pods: ['a/web-0'] }],
  });
  const { findings, unknown } = await resultFor('gpu-toleration', 'check', '--preset', 'production');
  expect(rulesOf([...findings, ...unknown])).not.toContain('schedulable');
});

test('missing-parts: the class is refused, and the pool is told the name that it meant', async () => {
  const { findings } = await resultFor('missing-parts', 'check', '--preset', 'production');
  expect(findings).toMatchObject([
    { kind: 'EC2NodeClass', rule: 'karpenter-crd', path: 'spec.amiSelectorTerms' },
    { kind: 'NodePool', message: expect.stringContaining('Did you mean "default"?') },
  ]);
});

test('fit-after-daemons: both commands say that the pod does not fit beside the DaemonSet', async () => {
  expect(await resultFor('fit-after-daemons', 'check')).toMatchObject({
    code: 1,
    findings: [
      { rule: 'fit', name: 'api', message: expect.stringContaining('1430m of cpu after DaemonSets') },
    ],
  });
  expect(await resultFor('fit-after-daemons', 'plan')).toMatchObject({
    code: 1,
    unschedulable: [{ pod: 'default/api-0', reason: expect.stringContaining('1430m free after DaemonSets') }],
  });
});

test('empty-promise-pdb: 200 replicas cannot each have a zone', async () => {
  const { findings } = await resultFor('empty-promise-pdb', 'check', '--preset', 'production');
  expect(findings.filter(({ rule }) => rule === 'schedulable')).toMatchObject([
    {
      name: 'fat',
      line: 26,
      message: expect.stringMatching(/200 replicas .* at most 6 values .* 194 or more/),
    },
  ]);
});

test.each([
  ['keda', { worker: 3 }],
  ['rollout', { canary: 5, fine: 1 }],
])('%s: plan places the replicas', async (name, replicas) => {
  const { stdout } = await banister(['plan', '-o', 'json', faultFile(name), '-'], {
    stdin: yamlOf(nodePool()),
  });
  const expected = Object.entries(replicas).flatMap(([workload, length]) =>
    Array.from({ length }, (_, index) => `default/${workload}-${index}`),
  );
  expect(
    JSON.parse(stdout)
      .nodeClaims.flatMap(({ pods }) => pods)
      .sort(),
  ).toEqual(expected);
});

test('keda passes check, and rollout is judged by its template', async () => {
  expect(await resultFor('keda', 'check')).toMatchObject({ code: 0, findings: [], errors: [] });
  const { findings } = await resultFor('rollout', 'check');
  expect(findings).toContainEqual(
    expect.objectContaining({ rule: 'sized-pods', kind: 'Rollout', name: 'canary' }),
  );
});

test.each([
  ['keda.sh', 'ScaledObject', '{minReplicaCount: 3}', 'spec.scaleTargetRef: missing'],
  [
    'keda.sh',
    'ScaledObject',
    '{scaleTargetRef: {name: a}, minReplicaCount: "3"}',
    'spec.minReplicaCount: must be a whole',
  ],
  ['keda.sh', 'Scaledobject', '{}', 'kind must be written ScaledObject'],
  ['argoproj.io', 'Rollout', '{replicas: 2}', 'spec.template: missing'],
  ['argoproj.io', 'Rollout', '{workloadRef: {kind: Deployment}}', 'spec.workloadRef.name: missing'],
  [
    'argoproj.io',
    'Rollout',
    '{template: {spec: {containers: 1}}}',
    'spec.template.spec.containers: must be a list',
  ],
  ['rollouts.kruise.io', 'Rollout', '{replicas: two}', undefined],
  ['argoproj.io', 'Job', '{}', undefined],
])('a %s %s with the spec %s is told: %s', (group, kind, spec, expected) => {
  const { problems } = parseText(
    `{apiVersion: ${group}/v1alpha1, kind: ${kind}, metadata: {name: a}, spec: ${spec}}`,
    'f',
  );
  expect(problems.map(({ message }) => message)).toEqual(expected ? [expect.stringContaining(expected)] : []);
});
