import { beforeAll, expect, test } from '@jest/globals';
import { crdManifests } from '../cli/commands/crds.js';
import { embeddedMarket } from '../policies/providers/aws/market.js';
import { marketToConfigMap } from '../policies/model/catalog/market-config-map.js';
import { POLICIES, post, putInForce, VALIDATING } from './support/admission.js';
import {
  answers,
  BANISTER_MAIN,
  deployment,
  eventually,
  nodePool,
  outputOf,
  policy,
  requirement,
  reservePort,
  run,
  useCluster,
  type BanisterProcess,
  type Json,
} from './support/index.js';
import { expectDenied, expectWarned, livePods, SIZED } from './support/webhook-scenes.js';

// Nothing is installed beforehand: this file also follows someone who starts with the command alone.
const cluster = useCluster({ crds: 'none', components: ['controller-manager'] });
const RULES = [SIZED, { name: 'bounded', nodePoolLimits: { required: ['cpu'] } }];
const FAST = ['--audit-interval-seconds=1', '--lease-seconds=6'];
let webhook: BanisterProcess;

const auditOf = async (name: string) => (await cluster.api('GET', `${POLICIES}/${name}`)).status.audit;
const byNamespace = async (replica: BanisterProcess): Promise<string[]> =>
  ((await replica.metrics()).match(/(?<=^banister_audit_namespace_violations)\{.*/gm) ?? []).sort();
const reports = async (plural: string): Promise<Json[]> =>
  (await cluster.api('GET', `/apis/wgpolicyk8s.io/v1alpha2/${plural}`)).items;

/** Accepts any report. The real CRD belongs to the Kubernetes Policy Working Group. */
function reportCrd(kind: string, scope: string): Json {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const spec = {
    group: 'wgpolicyk8s.io',
    scope,
    names: { kind, plural },
    versions: [{ name: 'v1alpha2', served: true, storage: true, schema }],
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.wgpolicyk8s.io` },
    spec,
  };
}

beforeAll(async () => {
  await cluster.createNamespace('shop');
  await cluster.apply([
    deployment('unsized', { namespace: 'shop', replicas: 3, requests: {} }),
    deployment('sized', { namespace: 'shop' }),
  ]);
  await livePods(cluster, 'shop', 4);
});

test('starts with no namespace and no CRD, and takes up each CRD as it comes', async () => {
  const first = await cluster.startWebhook({
    kubeconfig: cluster.kubeconfig,
    flags: ['--namespace=not-yet'],
  });
  await cluster.apply(await outputOf(process.execPath, [BANISTER_MAIN, 'crds', '--own']));
  await eventually(() => putInForce(cluster, policy('rules', RULES)));
  expectDenied(await cluster.tryApply([deployment('violator', { requests: {} })]), 'sized-pods');
  await cluster.apply(await crdManifests());
  await eventually(async () =>
    expectDenied(await cluster.tryApply([nodePool()], '--dry-run=server'), 'bounded'),
  );
  expect(await first.stop()).toBe(0);
});

test('the audit counts what already runs by workload, on the leader only', async () => {
  webhook = await cluster.startWebhook({ flags: FAST });
  await eventually(() => webhook.metric('banister_audit_last_success_timestamp_seconds').then(Boolean));
  const follower = await cluster.startWebhook({ flags: [...FAST, `--url=${webhook.url}`] });
  await putInForce(cluster, policy('rules', RULES, { mode: 'Audit' }));
  await cluster.apply([nodePool('unbounded')]);
  await eventually(async () => {
    const { sample, ...counts } = await auditOf('rules');
    expect(counts).toEqual({ violations: 2, unknown: 0, byRule: { 'sized-pods': 1, bounded: 1 } });
    expect(sample.map(({ kind, name }: Json) => `${kind}/${name}`).sort()).toEqual([
      'Deployment/unsized',
      'NodePool/unbounded',
    ]);
    expect(await webhook.metric('banister_audit_violations', { rule: 'sized-pods', mode: 'Audit' })).toBe(1);
    expect(await byNamespace(webhook)).toEqual([
      '{object_namespace="_cluster",mode="Audit"} 1',
      '{object_namespace="shop",mode="Audit"} 1',
    ]);
  });
  expect(await byNamespace(follower)).toEqual([]);
  expect(await follower.metric('banister_audit_last_success_timestamp_seconds')).toBe(0);
  await follower.stop();
});

test('PolicyReports come with their CRD, are written only on change, and go when all is well', async () => {
  await cluster.apply([reportCrd('PolicyReport', 'Namespaced'), reportCrd('ClusterPolicyReport', 'Cluster')]);
  const report = await eventually(async () => {
    expect(await reports('clusterpolicyreports')).toMatchObject([
      { results: [{ rule: 'bounded', resources: [{ name: 'unbounded' }] }] },
    ]);
    const all = await reports('policyreports');
    expect(all).toMatchObject([
      {
        metadata: { namespace: 'shop' },
        summary: { fail: 1 },
        results: [
          {
            policy: 'rules',
            rule: 'sized-pods',
            result: 'fail',
            resources: [{ kind: 'Deployment', name: 'unsized' }],
          },
        ],
      },
    ]);
    return all[0];
  });
  const { metadata } = await cluster.api('GET', `${POLICIES}/rules`);
  const since = Date.now() / 1000;
  await eventually(
    async () => (await webhook.metric('banister_audit_last_success_timestamp_seconds')) > since + 3,
  );
  expect(await reports('policyreports')).toEqual([report]);
  expect((await cluster.api('GET', `${POLICIES}/rules`)).metadata).toEqual(metadata);

  await cluster.apply([deployment('unsized', { namespace: 'shop', replicas: 0 })]);
  await eventually(async () => expect(await reports('policyreports')).toEqual([]));
  expect(await byNamespace(webhook)).toEqual(['{object_namespace="_cluster",mode="Audit"} 1']);
});

test('the sample in the status is bounded, and the count is not', async () => {
  await cluster.apply(
    Array.from({ length: 60 }, (_, index) =>
      deployment(`many-${index}`, { namespace: 'shop', replicas: 0, requests: {} }),
    ),
  );
  await eventually(async () => expect((await auditOf('rules')).byRule['sized-pods']).toBe(60));
  const { sample } = await auditOf('rules');
  expect(sample).toHaveLength(20);
  expect(sample.map(({ rule }: Json) => rule)).toContain('bounded');
});

test('violations by namespace add up to those by rule in each mode', async () => {
  await putInForce(cluster, policy('rules', [SIZED, { ...RULES[1], mode: 'Enforce' }], { mode: 'Warn' }));
  await eventually(async () => {
    expect(await byNamespace(webhook)).toEqual([
      '{object_namespace="_cluster",mode="Enforce"} 1',
      '{object_namespace="shop",mode="Warn"} 60',
    ]);
    expect(await webhook.metric('banister_audit_violations', { mode: 'Enforce' })).toBe(1);
    expect(await webhook.metric('banister_audit_violations', { mode: 'Warn' })).toBe(60);
  });
});

test('pools are judged by the live catalog once a controller publishes one', async () => {
  await putInForce(
    cluster,
    policy('rules', [
      { name: 'diverse', nodePoolDiversity: { capacityTypes: ['spot'], minInstanceTypes: 15 } },
    ]),
  );
  const tryPool = () =>
    cluster.tryApply(
      [nodePool('spot', { requirements: [requirement('karpenter.sh/capacity-type', 'In', 'spot')] })],
      '--dry-run=server',
    );
  expectWarned(await tryPool());
  const market = embeddedMarket();
  await cluster.apply([
    marketToConfigMap({ ...market, source: 'live', types: market.types.slice(0, 5) }, 'banister-system'),
  ]);
  await eventually(async () => expectDenied(await tryPool(), 'diverse'));
});

test('a custom kind is judged and audited, also if its CRD comes after the policy', async () => {
  const rule = {
    name: 'owned',
    cel: { kinds: ['Widget'], expression: 'has(object.owner)', message: 'needs an owner' },
  };
  await putInForce(cluster, policy('rules', [rule]));
  const crd = JSON.parse(
    JSON.stringify(reportCrd('Widget', 'Namespaced')).replaceAll('wgpolicyk8s.io', 'example.com'),
  );
  await cluster.apply([crd]);
  const widget = {
    apiVersion: 'example.com/v1alpha2',
    kind: 'Widget',
    metadata: { name: 'a', namespace: 'shop' },
  };
  await eventually(async () => expectDenied(await cluster.tryApply([widget], '--dry-run=server'), 'owned'));
  await putInForce(cluster, policy('rules', [rule], { mode: 'Audit' }));
  await cluster.apply([widget]);
  await eventually(async () =>
    expect(await auditOf('rules')).toMatchObject({ violations: 0, unreadable: ['Widget'] }),
  );
  await cluster.kubectl([
    'create',
    'clusterrole',
    'widgets',
    '--verb=list',
    '--resource=widgets.example.com',
  ]);
  await cluster.kubectl([
    'create',
    'clusterrolebinding',
    'widgets',
    '--clusterrole=widgets',
    '--group=system:serviceaccounts',
  ]);
  await eventually(async () =>
    expect(await auditOf('rules')).toMatchObject({ violations: 1, sample: [{ kind: 'Widget' }] }),
  );
});

test('without --url it registers its Service, with a certificate for that name', async () => {
  await webhook.stop();
  const [port, metricsPort] = [await reservePort(), await reservePort()];
  const flags = [
    `--kubeconfig=${cluster.kubeconfig}`,
    '--host=127.0.0.1',
    `--port=${port}`,
    `--metrics-port=${metricsPort}`,
  ];
  const daemon = cluster.workspace.start('by-service', process.execPath, [
    BANISTER_MAIN,
    'webhook',
    ...flags,
  ]);
  await eventually(() => answers(`http://127.0.0.1:${metricsPort}/readyz`), { needs: [daemon] });
  const [{ clientConfig }] = (await cluster.api('GET', VALIDATING)).webhooks;
  expect(clientConfig.service).toEqual({
    namespace: 'banister-system',
    name: 'banister',
    port: 443,
    path: '/validate',
  });
  const tls = { ca: atob(clientConfig.caBundle), servername: 'banister.banister-system.svc' };
  expect((await post(`https://127.0.0.1:${port}/validate`, '{}', tls)).code).toBe(400);
});

test.each([
  ['--url=http://127.0.0.1:1', 'Use https://'],
  ['--tls-cert-file=tls.crt', 'needs both'],
  ['--exclude-namespaces=team-*', 'lower-case letters'],
  ['--client-ca-file=absent.crt', 'cannot read absent.crt'],
])('%s ends with a clear error', async (flag, cause) => {
  const flags = [
    `--kubeconfig=${cluster.kubeconfig}`,
    '--host=127.0.0.1',
    '--port=0',
    '--metrics-port=0',
    flag,
  ];
  const { code, stderr } = await run(process.execPath, [BANISTER_MAIN, 'webhook', ...flags]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
});
