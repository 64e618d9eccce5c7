// `check` and `plan` must agree on whether a pod fits a pool.
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { deployment, nodeClass, nodePool, policy, requirement } from '../../e2e/support/builders.js';
import { LABEL } from '../../policies/model/labels.js';
import { EC2_LABEL } from '../../policies/providers/aws/labels.js';
import { readInput } from '../input/index.js';
import { useScratchFolders } from '../input/testing/scratch.js';
import { readPlanInput } from '../plan/input.js';
import { outcomeOf } from '../plan/outcome.js';
import { loadPolicies } from '../policy-input.js';
import { judgeInput } from './judge-input.js';
import fc from 'fast-check';

const folderOf = useScratchFolders();
const GPU = 'nvidia.com/gpu';
const TYPES = ['t3.small', 'm6i.large', 'c6g.large', 'c6i.xlarge', 'r6i.2xlarge', 'g5.xlarge'];
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1e'];

const maybe = <Value>(...values: Value[]) => fc.constantFrom<Value | undefined>(undefined, ...values);
const rarely = <Value>(values: fc.Arbitrary<Value>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary: values });
const oneOf = fc.constantFrom;
const among = (key: string, values: string[]) =>
  fc
    .tuple(oneOf('In', 'In', 'NotIn'), fc.subarray(values, { minLength: 1 }))
    .map(([operator, some]) => requirement(key, operator, ...some));

const anywhere = [
  among(LABEL.instanceType, TYPES),
  among(LABEL.arch, ['amd64', 'arm64']),
  among(LABEL.capacityType, ['spot', 'on-demand']),
  among('team', ['a', 'b']),
  oneOf(
    requirement(EC2_LABEL.cpu, 'Gt', '2'),
    requirement(EC2_LABEL.gpuCount, 'Exists'),
    requirement('team', 'DoesNotExist'),
  ),
];

const poolOf = (name: string, isStatic: boolean) =>
  fc
    .record({
      types: fc.subarray(TYPES, { minLength: 1 }),
      minValues: rarely(oneOf(2, 3)),
      more: fc.array(fc.oneof(...anywhere, among(LABEL.zone, ZONES)), { maxLength: 1 }),
      taints: rarely(
        fc.subarray(['dedicated', GPU]).map((keys) => keys.map((key) => ({ key, effect: 'NoSchedule' }))),
      ),
      limits: rarely(
        oneOf({ cpu: 2 }, { cpu: '4' }, { memory: '8Gi' }, { [GPU]: 0 }, { nodes: 0 }, { nodes: 1 }),
      ),
      replicas: oneOf(0, 1, 1, 1),
    })
    .map(({ types, minValues, more, taints, limits, replicas }) =>
      nodePool(name, {
        requirements: [
          {
            ...requirement(LABEL.instanceType, 'In', ...types),
            minValues: minValues && Math.min(minValues, types.length),
          },
          // No pod chooses a label for a static pool's nodes, so which of several values they get is chance.
          ...more.filter(({ key }) => !isStatic || key !== 'team'),
        ],
        nodeSpec: { taints },
        spec: isStatic ? { replicas } : { limits },
      }),
    );

const podSpecOf = (cpus: string[], memories: string[], expressions: fc.Arbitrary<object>) => {
  const container = (name: string) =>
    fc.record({
      name: fc.constant(name),
      ports: maybe(
        [{ hostPort: 80 }],
        [{ hostPort: 80, hostIP: '127.0.0.1' }],
        [{ hostPort: 80, protocol: 'UDP' }],
      ),
      resources: fc.record({
        requests: fc.record({
          cpu: maybe(...cpus),
          memory: maybe(...memories),
          'ephemeral-storage': rarely(oneOf('9Gi')),
        }),
        limits: rarely(oneOf({ [GPU]: 1 }, { cpu: '2' })),
      }),
    });
  const terms = fc.array(
    fc.record({ matchExpressions: fc.array(expressions, { minLength: 1, maxLength: 2 }) }),
    {
      minLength: 1,
      maxLength: 2,
    },
  );
  return fc.record({
    containers: container('app').map((it) => [it]),
    initContainers: rarely(
      fc.tuple(container('init'), maybe('Always')).map(([it, restartPolicy]) => [{ ...it, restartPolicy }]),
    ),
    tolerations: maybe([{ operator: 'Exists' }], [{ key: 'dedicated', operator: 'Exists' }]),
    runtimeClassName: rarely(oneOf('heavy')),
    affinity: fc.record({
      nodeAffinity: rarely(
        terms.map((nodeSelectorTerms) => ({
          requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
        })),
      ),
    }),
  });
};

const RUNTIME_CLASS = {
  apiVersion: 'node.k8s.io/v1',
  kind: 'RuntimeClass',
  metadata: { name: 'heavy' },
  overhead: { podFixed: { cpu: '250m' } },
};
const LIMIT_RANGE = {
  apiVersion: 'v1',
  kind: 'LimitRange',
  metadata: { name: 'sizes', namespace: 'agents' },
  spec: { limits: [{ type: 'Container', defaultRequest: { cpu: '600m' } }] },
};
// With no Node at all, `check` would allow that a pod is meant for one that it cannot see.
const FULL_NODE = {
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: 'full' },
  status: { allocatable: { pods: 0 } },
};
const FIT = { name: 'fit', schedulablePods: {} };
const awayFrom = (app: string, topologyKey: string) => ({
  requiredDuringSchedulingIgnoredDuringExecution: [
    { topologyKey, labelSelector: { matchLabels: { app } }, namespaceSelector: {} },
  ],
});

function inputs(isStatic: boolean) {
  // Which zone a static pool's node is in is chance too.
  const expressions = fc.oneof(...anywhere, ...(isStatic ? [] : [among(LABEL.zone, ZONES)]));
  return fc
    .record({
      pools: fc.tuple(poolOf('first', isStatic), rarely(poolOf('second', false))),
      defaults: maybe({ cpu: '700m', memory: '1Gi' }),
      kubelet: rarely(oneOf({ maxPods: 2 }, { systemReserved: { cpu: '500m' } })),
      daemons: fc.array(
        fc.tuple(
          oneOf('kube-system', 'agents'),
          podSpecOf(['100m', '500m', '2'], ['100Mi', '2Gi'], expressions),
        ),
        { maxLength: 3 },
      ),
      podSpec: podSpecOf(['100m', '1430m', '1800m', '3500m'], ['1Gi', '6Gi'], expressions),
      podAntiAffinity: rarely(oneOf(awayFrom('agent-0', LABEL.hostname))),
    })
    .map(({ pools, defaults, kubelet, daemons, podSpec, podAntiAffinity }) => [
      ...pools.filter(Boolean),
      nodeClass('default', { kubelet }),
      RUNTIME_CLASS,
      LIMIT_RANGE,
      FULL_NODE,
      policy('fit', [FIT, { name: 'sized', podRequests: { defaults } }]),
      ...daemons.map(([namespace, podSpec], index) => ({
        ...deployment(`agent-${index}`, { namespace, podSpec }),
        kind: 'DaemonSet',
      })),
      deployment('api', { podSpec: { ...podSpec, affinity: { ...podSpec.affinity, podAntiAffinity } } }),
    ]);
}

/** Why each command says that a pod cannot run. */
async function objections(objects: object[]): Promise<{ check: string[]; plan: string[] }> {
  const file = join(folderOf({ 'input.json': JSON.stringify(objects) }), 'input.json');
  const input = await readInput([file]);
  const report = judgeInput(input, await loadPolicies({}, input.objects));
  const scene = await readPlanInput(
    [file],
    { namespace: 'default', banisterNamespace: 'banister-system' },
    false,
  );
  expect([...report.problems, ...report.results.flatMap(({ unknown }) => unknown)]).toEqual([]);
  return {
    check: report.results.flatMap(({ findings }) =>
      findings.filter(({ rule }) => rule === 'fit').map(({ message }) => message),
    ),
    plan: outcomeOf(scene.snapshot).unschedulable.map(({ reason }) => reason),
  };
}

async function expectAgreement(arbitrary: fc.Arbitrary<object[]>, numRuns: number): Promise<string[]> {
  const verdicts: string[] = [];
  await fc.assert(
    fc.asyncProperty(arbitrary, async (objects) => {
      const { check, plan } = await objections(objects);
      expect({ check, plan, agree: check.length > 0 === plan.length > 0 }).toEqual({
        check,
        plan,
        agree: true,
      });
      verdicts.push(check[0] ?? 'fits');
    }),
    { numRuns },
  );
  return verdicts;
}

const countOf = (verdicts: string[], part: string) =>
  verdicts.filter((verdict) => verdict.includes(part)).length;

test('they agree on pools that launch for pods', async () => {
  const verdicts = await expectAgreement(inputs(false), 1000);
  for (const part of [
    'fits',
    'after DaemonSets',
    'taint',
    'limits below',
    'minValues',
    'anti-affinity',
    'host port',
  ])
    expect([part, countOf(verdicts, part) > 2]).toEqual([part, true]);
});

test('they agree on static pools', async () => {
  const verdicts = await expectAgreement(inputs(true), 300);
  for (const part of ['fits', 'no replicas', 'its cheapest'])
    expect([part, countOf(verdicts, part) > 2]).toEqual([part, true]);
});

test('they agree on replicas that must keep apart', async () => {
  const apart = fc
    .tuple(
      inputs(false),
      oneOf(LABEL.zone, LABEL.arch, LABEL.capacityType, LABEL.instanceType, LABEL.nodePool, 'team'),
      fc.integer({ min: 2, max: 7 }),
    )
    .map(([objects, key, replicas]) => {
      const copies = JSON.parse(JSON.stringify(objects));
      const { spec } = copies.at(-1);
      spec.replicas = replicas;
      spec.template.spec.affinity.podAntiAffinity = awayFrom('api', key);
      // Limits bound all the replicas together, and `minValues` each domain alone. `check` judges neither so.
      for (const { spec } of copies.filter(({ kind }) => kind === 'NodePool')) {
        delete spec.limits;
        delete spec.template.spec.requirements[0].minValues;
      }
      return copies;
    });
  const verdicts = await expectAgreement(apart, 400);
  for (const part of ['fits', 'would stay Pending'])
    expect([part, countOf(verdicts, part) > 20]).toEqual([part, true]);
});
