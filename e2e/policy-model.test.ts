// What the engine assumes of Kubernetes, against what a real control plane does.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { FactIndex } from '../policies/engine/fact-index.js';
import { withServerDefaults } from '../policies/engine/server-defaults.js';
import { allowedDisruptions } from '../policies/model/pdbs.js';
import { podSize } from '../policies/model/pods.js';
import { storedForm } from '../policies/rules/cel/stored-form.js';
import { POLICIES, putInForce, untilInForce } from './support/admission.js';
import {
  deployment,
  disruptionBudget,
  eventually,
  nodePool,
  pod,
  policy,
  useCluster,
  type Json,
} from './support/index.js';
import { expectDenied, expectWarned, livePods, namespaceForPods, SIZED } from './support/webhook-scenes.js';

const cluster = useCluster({ components: ['controller-manager'] });

const enforce = (rules: object[], spec?: object) => putInForce(cluster, policy('rules', rules, spec));
const kubectlIn =
  (namespace: string) =>
  (...args: string[]) =>
    cluster.tryKubectl(['-n', namespace, ...args]);
const app = (resources: object, name = 'app') => ({ name, image: 'example.com/app:1', resources });

function dryRun(object: Json): Promise<Json> {
  const root = object.apiVersion === 'v1' ? '/api' : '/apis';
  const collection = `namespaces/${object.metadata.namespace}/${object.kind.toLowerCase()}s`;
  return cluster.api('POST', `${root}/${object.apiVersion}/${collection}?dryRun=All`, object);
}

describe('with no policy', () => {
  const facts = parse(`
    - {apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: bounds},
       spec: {limits: [{type: Container, max: {memory: 2Gi}, min: {cpu: 50m}}]}}
    - {apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: defaults},
       spec: {limits: [{type: Container, default: {cpu: 400m, memory: 1Gi}, defaultRequest: {cpu: 200m}}]}}
    - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: kata,
       overhead: {podFixed: {cpu: 250m}},
       scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}]}}`);
  const namespaces = ['plain', 'bounds', 'defaults'];

  beforeAll(async () => {
    for (const name of namespaces) await namespaceForPods(cluster, name);
    await cluster.apply(facts);
  });

  test.each([
    { containers: [app({})], initContainers: [app({}, 'init')] },
    { containers: [app({ limits: { cpu: '1', memory: '1Gi' } })], runtimeClassName: 'heavy' },
    { containers: [app({ requests: { cpu: '100m' }, limits: { memory: '64Mi' } })] },
    { containers: [app({})], resources: { limits: { cpu: '2', memory: '4Gi' } } },
    { containers: [app({ requests: { cpu: '100m' } })], resources: { limits: { memory: '4Gi' } } },
    { containers: [app({})], resources: { requests: { cpu: '1' } } },
  ])('a pod with %j gets the size and the placement that is computed', async (podSpec) => {
    const essence = ({ spec }: Json) => ({
      size: podSize(spec),
      nodeSelector: spec.nodeSelector,
      tolerated: spec.tolerations.map(({ key }: Json) => key).sort(),
      limits: spec.containers[0].resources.limits,
    });
    for (const namespace of namespaces) {
      const written = pod('app', { namespace, podSpec });
      const computed = essence(withServerDefaults(written, FactIndex.of(facts)));
      await eventually(async () => expect(essence(await dryRun(written))).toEqual(computed));
    }
  });

  const template = `{metadata: {labels: {app: a}, annotations: {}}, spec: {hostNetwork: false, volumes: [], nodeSelector: {}, containers: [
    {name: a, image: "example.com:5000/a", ports: [{containerPort: 80}], resources: {requests: {cpu: 0.5, memory: 1024Mi}, limits: {}}},
    {name: b, image: "b:1", resources: {requests: {cpu: 1000m, memory: 1G}}}, {name: c, image: "c:latest"}]}}`;
  const replicated = `{selector: {matchLabels: {app: a}}, template: ${template}}`;
  const job = `{template: ${template.replace('spec: {', 'spec: {restartPolicy: Never, ')}}`;

  test.each([
    ['apps/v1', 'Deployment', replicated],
    ['apps/v1', 'StatefulSet', replicated],
    ['apps/v1', 'DaemonSet', replicated],
    ['batch/v1', 'Job', job],
    ['batch/v1', 'CronJob', `{schedule: "@daily", jobTemplate: {spec: ${job}}}`],
    ['v1', 'Service', '{ports: [{port: 80}]}'],
    ['v1', 'Pod', '{containers: [{name: a, image: a}]}'],
  ])('cel sees no field of a %s %s that the API server would not store', async (apiVersion, kind, spec) => {
    const written = { apiVersion, kind, metadata: { name: 'a', namespace: 'plain' }, spec: parse(spec) };
    expect(await dryRun(written)).toMatchObject(JSON.parse(JSON.stringify(storedForm(written))));
  });

  test('budgets allow as many disruptions as is computed', async () => {
    const settings = [
      {},
      { minAvailable: '90%' },
      { minAvailable: '66%' },
      { minAvailable: 3 },
      { maxUnavailable: '1%' },
      { maxUnavailable: '0%' },
    ];
    const selector = { matchLabels: { app: 'api' } };
    const budgets = settings.map((it, index) => disruptionBudget(`b${index}`, { ...it, selector }, 'plain'));
    await cluster.apply([deployment('api', { namespace: 'plain', replicas: 3 })]);
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    for (const { metadata } of await livePods(cluster, 'plain', 3))
      await cluster.api('PATCH', `/api/v1/namespaces/plain/pods/${metadata.name}/status`, { status });
    // Only now, since a change to a pod refreshes just one of its budgets.
    await cluster.apply(budgets);
    await eventually(async () => {
      const { items } = await cluster.api('GET', '/apis/policy/v1/namespaces/plain/poddisruptionbudgets');
      expect(items.map((it: Json) => [it.status.currentHealthy, it.status.disruptionsAllowed])).toEqual(
        budgets.map((budget) => [3, allowedDisruptions(budget, 3)]),
      );
    });
  });
});

describe('with the webhook', () => {
  beforeAll(() => cluster.startWebhook());

  test('a workload made just before requirePDB is old, and one made just after it is new', async () => {
    const create = (name: string) =>
      cluster.api(
        'POST',
        '/apis/apps/v1/namespaces/aged/deployments',
        deployment(name, { namespace: 'aged', replicas: 2 }),
      );
    const release = (name: string) => kubectlIn('aged')('set', 'image', `deployment/${name}`, 'app=b');
    await cluster.createNamespace('aged');
    await create('before');
    await cluster.api(
      'POST',
      POLICIES,
      policy('aged', [{ name: 'covered', requirePDB: { gracePeriod: '0s' } }]),
    );
    await create('after');
    await untilInForce(cluster, 'aged');
    expectWarned(await release('before'), 'covered');
    expectDenied(await release('after'), 'covered');
    await cluster.api('DELETE', `${POLICIES}/aged`);
  });

  test("zoneSpread and pin give a controller's pods fields that the API server accepts", async () => {
    await cluster.createNamespace('steered');
    await enforce([
      { name: 'spread', zoneSpread: { defaults: {} } },
      { name: 'off-spot', capacityGate: { capacityTypes: ['spot'], pin: true } },
    ]);
    const service = (name: string) => deployment(name, { namespace: 'steered', replicas: 1 });
    expectWarned(
      await cluster.tryApply([service('a'), { ...service('b'), kind: 'StatefulSet' }]),
      'off-spot',
      'spread',
    );
    for (const { spec, metadata } of await livePods(cluster, 'steered', 2)) {
      expect(spec.topologySpreadConstraints).toMatchObject([
        { maxSkew: 1, labelSelector: { matchLabels: { app: metadata.labels.app } } },
      ]);
      expect(JSON.stringify(spec.affinity)).toContain('"operator":"NotIn","values":["spot"]');
    }
  });

  test('/scale, pods/resize and a pod update are judged by the rules that they can break', async () => {
    const kubectl = kubectlIn('doors');
    const resize = (cpu: string) =>
      kubectl(
        'patch',
        'pod/app',
        '--subresource=resize',
        `-p=${JSON.stringify({ spec: { containers: [app({ requests: { cpu } })] } })}`,
      );
    await namespaceForPods(cluster, 'doors');
    await cluster.apply([
      pod('app', { namespace: 'doors' }),
      deployment('lone', { namespace: 'doors' }),
      deployment('pair', { namespace: 'doors', replicas: 2 }),
      disruptionBudget('pair', { minAvailable: 1 }, 'doors'),
    ]);
    await enforce([
      { name: 'spread', zoneSpread: {}, match: { names: ['lone'] } },
      { name: 'drainable', drainablePDB: {} },
      { name: 'small', podSizeLimit: { max: { cpu: 2 } } },
      { name: 'movable', doNotDisrupt: {} },
    ]);
    expectDenied(await kubectl('scale', 'deployment/lone', '--replicas=2'), 'spread');
    expectDenied(await kubectl('scale', 'deployment/pair', '--replicas=1'), 'drainable');
    expectWarned(await kubectl('scale', 'deployment/pair', '--replicas=0'));
    expectDenied(await resize('3'), 'small');
    expectWarned(await resize('2'));
    expectDenied(await kubectl('annotate', 'pod/app', 'karpenter.sh/do-not-disrupt=true'), 'movable');
    expectWarned(await kubectl('label', 'pod/app', 'team=a'));
  });

  test('a static pool needs limits.nodes, gets no default CPU limit, and can be scaled', async () => {
    await enforce([{ name: 'bounded', nodePoolLimits: { defaults: { cpu: '100' } } }]);
    expectDenied(await cluster.tryApply([nodePool('fixed', { spec: { replicas: 2 } })]), 'bounded');
    expectWarned(
      await cluster.tryApply([nodePool('fixed', { spec: { replicas: 2, limits: { nodes: 5 } } })]),
    );
    expectWarned(await cluster.tryKubectl(['scale', 'nodepool/fixed', '--replicas=4']));
    expect((await cluster.get('nodepool/fixed')).spec).toMatchObject({ replicas: 4, limits: { nodes: 5 } });
  });

  test("a custom kind's template and /scale are judged", async () => {
    await cluster.apply(`
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: rollouts.example.com}
      spec:
        group: example.com
        scope: Namespaced
        names: {kind: Rollout, plural: rollouts}
        versions:
          - {name: v1, served: true, storage: true,
             schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
             subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}}`);
    await cluster.kubectl(['wait', '--for=condition=Established', 'crd/rollouts.example.com']);
    const account = '--serviceaccount=banister-system:banister';
    await cluster.kubectl(['create', 'clusterrole', 'rollouts', '--verb=get,list', '--resource=rollouts']);
    await cluster.kubectl(['create', 'clusterrolebinding', 'rollouts', '--clusterrole=rollouts', account]);
    await enforce([SIZED, { name: 'covered', requirePDB: { onCreate: 'Deny' } }], {
      workloadKinds: [{ group: 'example.com', kind: 'Rollout', replicasPath: 'spec.replicas' }],
    });
    const rollout = (options: object) => ({
      ...deployment('canary', options),
      apiVersion: 'example.com/v1',
      kind: 'Rollout',
    });
    await eventually(async () =>
      expectDenied(await cluster.tryApply([rollout({ requests: {} })], '--dry-run=server'), 'sized-pods'),
    );
    expectWarned(await cluster.tryApply([rollout({})]));
    expectDenied(await cluster.tryKubectl(['scale', 'rollout/canary', '--replicas=3']), 'covered');
  });
});
