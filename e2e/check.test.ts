// `check` against the real thing: kubectl's reading of YAML, and the webhook's verdicts.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { judgeInput } from '../cli/check/judge-input.js';
import { parseText } from '../cli/input/index.js';
import { MERGES, SCALARS } from '../cli/input/testing/scalars.js';
import { packagePath } from '../cli/package-files.js';
import { presetPath } from '../cli/policy-input.js';
import { AS_ON_EKS } from '../cli/sandbox/control-plane.js';
import { banister, yamlOf } from '../cli/testing/banister.js';
import { FactIndex } from '../policies/engine/fact-index.js';
import { withServerDefaults } from '../policies/engine/server-defaults.js';
import { formatDenial } from '../policies/index.js';
import { POLICIES, putInForce, rulesIn } from './support/admission.js';
import { NAMESPACES, pools, SPOT_TAINT, workloads } from './support/generated-objects.js';
import {
  disruptionBudget,
  eventually,
  type Json,
  namespace,
  nodeClass,
  nodePool,
  pod,
  policy,
  requirement,
  useCluster,
} from './support/index.js';

const CASES = packagePath('e2e', 'fixtures', 'cases');
const cluster = useCluster({ flags: AS_ON_EKS });
const firstObject = (file: string): Json => parseText(readFileSync(file, 'utf8'), file).objects[0]!.object;

beforeAll(async () => void (await cluster.startWebhook()));

test('scalars and merges are read as kubectl reads them', async () => {
  const scalars = SCALARS.map(([word]) => `- ${word}\n`).join('');
  const text = `apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a, namespace: a}\n${MERGES}scalars:\n${scalars}`;
  const printed = await cluster.kubectl(
    ['patch', '--local', '-f', '-', '--type=merge', '-p', '{}', '-o', 'json'],
    text,
  );
  expect(parseText(text, 'f').objects[0]!.object).toEqual(JSON.parse(printed));
});

test.each([
  ['---# Source: b.yaml', true],
  ['---\t# next', true],
  ['---\u00A0', true],
  ['----', false],
  ['---kind: Secret', false],
])('documents are split at %j as kubectl splits them', async (separator, isRead) => {
  const text = ['a', 'b']
    .map((name) => `apiVersion: v1\nkind: Namespace\nmetadata: {name: ${name}}\n`)
    .join(`${separator}\n`);
  const { code, stdout } = await cluster.tryKubectl(
    ['create', '--dry-run=client', '-f', '-', '-o', 'name'],
    text,
  );
  const { objects, problems } = parseText(text, 'f');
  expect([code === 0, problems.length === 0]).toEqual([isRead, isRead]);
  if (isRead)
    expect(objects.map(({ object }) => `namespace/${object.metadata.name}\n`).join('')).toBe(stdout);
});

const GPU = 'nvidia.com/gpu';
const limitedTo = (limits: object, name = 'app') => [
  { name, image: 'example.com/app:1', resources: { limits } },
];

test.each([
  { containers: limitedTo({ [GPU]: 1, 'example.com/fuse': 1 }) },
  { containers: limitedTo({ [GPU]: 0 }) },
  { initContainers: limitedTo({ [GPU]: 1 }, 'init') },
  { containers: limitedTo({ memory: '1Gi', 'hugepages-2Mi': '2Mi', 'kubernetes.io/own': 1 }) },
  {
    containers: limitedTo({ [GPU]: 1 }),
    tolerations: [{ key: GPU, operator: 'Exists', effect: 'NoSchedule' }],
  },
  { containers: limitedTo({ [GPU]: 1 }), tolerations: [{ key: GPU, operator: 'Exists' }] },
  { containers: limitedTo({ [GPU]: 1 }), tolerations: [{ key: GPU, value: 'a', effect: 'NoSchedule' }] },
])('a pod with %j gets the tolerations that the API server of EKS gives it', async (podSpec) => {
  const written = pod('app', { podSpec });
  const stored = await cluster.api('POST', '/api/v1/namespaces/default/pods?dryRun=All', written);
  expect(withServerDefaults(written, FactIndex.of([])).spec.tolerations).toEqual(stored.spec.tolerations);
});

describe('generated objects', () => {
  const spotPool = {
    requirements: [requirement('karpenter.sh/capacity-type', 'In', 'spot')],
    spec: { limits: { cpu: 100 } },
  };
  const limits = [{ type: 'Container', default: { cpu: '1', memory: '1Gi' } }];
  const FACTS: Json[] = [
    ...NAMESPACES.map((name) => namespace(name)),
    ...NAMESPACES.map((name) => disruptionBudget('covered', { maxUnavailable: 1 }, name)),
    ...NAMESPACES.map((name) => disruptionBudget('strict', { minAvailable: '90%' }, name)),
    {
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { name: 'sizes', namespace: 'limited' },
      spec: { limits },
    },
    {
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'cheap' },
      handler: 'runc',
      scheduling: { tolerations: [SPOT_TAINT] },
    },
    {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: 'fixed' },
      spec: { taints: [{ key: 'fixed', effect: 'NoSchedule' }] },
    },
    nodeClass(),
    nodePool('steady', { spec: { limits: { cpu: 100 } } }),
    nodePool('spot', { ...spotPool, nodeSpec: { taints: [SPOT_TAINT] } }),
  ];
  const gate = { capacityTypes: ['spot'], allowedNamespaces: ['batch-*'] };
  const MUTATING = policy('generated', [
    { name: 'sized', podRequests: { defaults: { cpu: '50m' } } },
    { name: 'bounded', nodePoolLimits: { required: ['cpu'], max: { cpu: '4000' }, defaults: { cpu: '64' } } },
    { name: 'pinned', capacityGate: { ...gate, pin: true } },
  ]);

  /** Every rule of the preset enforced. A missing budget is refused at once, as `check` always finds it. */
  function strictest(): Json {
    const rules = firstObject(presetPath('production')).spec.rules.map((rule: Json) => ({
      ...rule,
      mode: 'Enforce',
      ...(rule.requirePDB && { requirePDB: { onCreate: 'Deny' } }),
    }));
    return policy('generated', [...rules, { name: 'gated', capacityGate: gate }]);
  }

  const named = (object: Json, index: number): Json => ({
    ...object,
    metadata: { ...object.metadata, name: `made-${index}` },
  });
  const OBJECTS = [
    ...fc.sample(workloads, { numRuns: 200, seed: 3 }),
    ...fc.sample(pools, { numRuns: 80, seed: 3 }),
  ].map(named);
  const mutationsOf = (object: Json) => object.metadata.annotations?.['banister.dev/mutations'];

  // The API server adds two tolerations to a pod, ahead of those of its RuntimeClass.
  const withoutIndexes = (denial: string) => denial.replace(/tolerations\[\d+\]/g, 'tolerations[]');

  async function live(object: Json): Promise<object> {
    const { apiVersion, kind, metadata } = object;
    const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
    const path = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${kind.toLowerCase()}s?dryRun=All`;
    try {
      return { mutations: mutationsOf(await cluster.api('POST', path, object)) };
    } catch (error) {
      const { message } = error as Error;
      return {
        denial: withoutIndexes(
          JSON.parse(message.slice(message.indexOf('{'))).message.replace(/^.*? denied the request: \n?/, ''),
        ),
      };
    }
  }

  function offline(object: Json, inForce: Json): object {
    const facts = parseText(JSON.stringify(FACTS), 'facts');
    const report = judgeInput(
      parseText(yamlOf(object), 'f'),
      { policies: [inForce], exceptions: [], problems: [] },
      { facts },
    );
    expect(report.problems).toEqual([]);
    const result = report.results[0]!;
    // A cluster only warns of a Job under such a PDB, since refusing it could stop a rollback.
    const findings = result.findings.filter(({ message }) => !/Job has no scale subresource/.test(message));
    if (findings.some(({ action }) => action === 'deny'))
      return { denial: withoutIndexes(formatDenial(result.object, { ...result, findings })) };
    const isChangedItself = result.mutation?.after.kind === object.kind;
    return { mutations: isChangedItself ? mutationsOf(result.mutation!.after) : undefined };
  }

  beforeAll(async () => void (await cluster.apply(FACTS)));
  afterAll(async () => {
    await cluster.api('DELETE', POLICIES);
    await cluster.kubectl(['delete', 'nodepools,ec2nodeclasses,runtimeclasses', '--all']);
  });

  test.each([
    ['production', strictest, 'denial'],
    ['mutating', () => MUTATING, 'mutations'],
  ])('get the same verdict, word for word, under a %s policy', async (_name, makePolicy, mustOccur) => {
    const inForce = makePolicy();
    await putInForce(cluster, inForce);
    const outcomes: Json[] = OBJECTS.map((object) => offline(object, inForce));
    // The API server takes a moment to see a changed registration.
    const probe = outcomes.findIndex((outcome) => outcome[mustOccur]);
    await eventually(async () => expect(await live(OBJECTS[probe])).toEqual(outcomes[probe]), {
      timeoutMs: 30_000,
    });

    for (const [index, object] of OBJECTS.entries()) {
      expect({ object, ...(await live(object)) }).toEqual({ object, ...outcomes[index] });
    }
    expect(outcomes.filter((outcome) => outcome[mustOccur]).length).toBeGreaterThan(20);
    expect(outcomes.filter(({ denial }) => !denial).length).toBeGreaterThan(5);
  });
});

describe('the cases', () => {
  const policyFile = join(CASES, 'policy.yaml');
  beforeAll(() => putInForce(cluster, firstObject(policyFile)));

  test.each(readdirSync(join(CASES, 'admission')))('%s gets the same verdict', async (name) => {
    const file = join(CASES, 'admission', name);
    const [applied, checked] = await Promise.all([
      cluster.tryKubectl(['apply', '-f', file]),
      banister(['check', '--policy', policyFile, '-o', 'json', file]),
    ]);
    const found = new Set<string>(JSON.parse(checked.stdout).findings.map(({ rule }: Json) => rule));
    const denied = rulesIn(applied.stderr.replace(/^Warning:.*/gm, ''));
    expect({ code: checked.code, rules: [...found].sort() }).toEqual({ code: applied.code, rules: denied });
  });
});
