import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import {
  admissionReview,
  MUTATING,
  POLICIES,
  post,
  publishedCa,
  putInForce,
  untilInForce,
  VALIDATING,
} from './support/admission.js';
import type { BanisterProcess } from './support/banister-process.js';
import {
  BANISTER_MAIN,
  deployment,
  disruptionBudget,
  eventually,
  outputOf,
  pod,
  policy,
  useCluster,
} from './support/index.js';
import { TcpProxy } from './support/tcp-proxy.js';
import {
  addNode,
  expectDenied,
  expectWarned,
  livePods,
  namespaceForPods,
  SIZED,
  SPOT,
  SPOT_GATE,
} from './support/webhook-scenes.js';

const cluster = useCluster({ components: ['controller-manager', 'scheduler'] });
const MINUTE = { timeoutMs: 60_000 };
const COVERED = { name: 'covered', requirePDB: { minReplicas: 2, onCreate: 'Deny' } };
let webhook: BanisterProcess;
let toApiServer: TcpProxy;
let isApiReachable = true;

const tryViolator = (namespace = 'default') =>
  cluster.tryApply([deployment('violator', { namespace, requests: {} })], '--dry-run=server');
const enforcement = (action: string) =>
  outputOf(process.execPath, [BANISTER_MAIN, 'enforcement', action, `--kubeconfig=${cluster.kubeconfig}`]);
const statusOf = async (name: string) => (await cluster.api('GET', `${POLICIES}/${name}`)).status;

beforeAll(async () => {
  const apiPort = Number(new URL(cluster.plane.url).port);
  toApiServer = await new TcpProxy(() => (isApiReachable ? apiPort : undefined)).start();
  const kubeconfig = await cluster.kubeconfigFor('webhook', { server: toApiServer.url });
  webhook = await cluster.startWebhook({ kubeconfig, flags: ['--lease-seconds=6'] });
});
afterAll(() => toApiServer.close());

describe('with every replica down', () => {
  const kubectl = (...args: string[]) => cluster.tryKubectl(['-n', 'running', ...args]);
  let rules: object;

  beforeAll(async () => {
    await namespaceForPods(cluster, 'running');
    await cluster.createNamespace('monitoring');
    await cluster.apply([deployment('old', { namespace: 'running', requests: {} })]);
    await livePods(cluster, 'running', 1);
    const defaults = {
      name: 'defaults',
      match: { namespaces: ['running'] },
      podRequests: { requests: ['cpu'], defaults: { cpu: '10m' } },
    };
    await putInForce(
      cluster,
      policy('rules', [SIZED, SPOT_GATE, COVERED, defaults], { match: { excludeNamespaces: ['monitor*'] } }),
    );
    ({ rules } = await statusOf('rules'));
    await webhook.kill();
  });

  test('a deleted pod is replaced and scheduled, and scaling works', async () => {
    const [victim] = await livePods(cluster, 'running', 1);
    await kubectl('delete', 'pod', victim.metadata.name);
    await addNode(cluster, 'worker');
    await livePods(
      cluster,
      'running',
      1,
      (each) => each.metadata.uid !== victim.metadata.uid && each.spec.nodeName,
    );
    expectWarned(await kubectl('scale', 'deployment/old', '--replicas=3'));
    await livePods(cluster, 'running', 3);
  });

  test('a new violator is refused, except where no Enforce rule reaches', async () => {
    expect(await tryViolator()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('failed calling webhook'),
    });
    for (const namespace of ['kube-system', 'banister-system', 'monitoring'])
      expectWarned(await tryViolator(namespace));
  });

  test('a label change and a foreground deletion go through', async () => {
    expectWarned(await kubectl('label', 'deployment/old', 'tier=web'));
    await kubectl('delete', 'deployment/old', '--cascade=foreground', '--wait=false');
    await eventually(async () => {
      // No kubelet is there to finish the pods.
      await kubectl('delete', 'pods', '--all', '--force');
      expect(await cluster.list('deployments,replicasets', '-n', 'running')).toEqual([]);
    });
  });

  test('the emergency command works, and a replica that comes back does not undo it', async () => {
    expect(await enforcement('off')).toContain('off');
    await eventually(async () => expectWarned(await tryViolator()));
    await webhook.restart();
    await eventually(async () =>
      expect((await statusOf('rules')).conditions[0].reason).toBe('EnforcementOff'),
    );
    for (const path of [VALIDATING, MUTATING])
      expect((await cluster.api('GET', path)).webhooks).toBeUndefined();
    expect(await webhook.metric('banister_enforcement_enabled')).toBe(0);
    await enforcement('on');
    await eventually(async () => expectDenied(await tryViolator(), 'sized-pods'));
  });

  test('a broken policy that got in meanwhile leaves the last good version in force', async () => {
    await webhook.kill();
    await cluster.apply([
      policy('rules', [{ name: 'sized-pods', podRequests: { requets: ['cpu'] } }]),
      policy('never-good', [{ name: 'empty' }]),
    ]);
    await webhook.restart();
    expectDenied(await tryViolator(), 'sized-pods');
    const ready = (pattern: RegExp) => [
      { status: 'False', reason: 'Invalid', message: expect.stringMatching(pattern) },
    ];
    await eventually(async () => {
      expect(await statusOf('rules')).toMatchObject({
        conditions: ready(/last good version stays in force.*requets/s),
        rules,
      });
      expect(await statusOf('never-good')).toMatchObject({ conditions: ready(/not in force/i) });
    });
    expectWarned(await cluster.tryKubectl(['label', 'guardrailpolicy', 'never-good', 'still=broken']));
    await cluster.api('DELETE', `${POLICIES}/never-good`);
  });
});

test('an outage closes only the namespaces, kinds and users that Enforce rules reach', async () => {
  const namespaceSelector = {
    matchLabels: { guarded: 'yes' },
    matchExpressions: [{ key: 'lenient', operator: 'DoesNotExist' }],
  };
  const match = {
    namespaceSelector,
    kinds: ['Deployment'],
    excludeNamespaces: ['odd") || true || ("\\', 'sp?red'],
  };
  const labelled = {
    in: { guarded: 'yes' },
    out: {},
    lenient: { guarded: 'yes', lenient: 'yes' },
    spared: { guarded: 'yes' },
  };
  for (const [name, labels] of Object.entries(labelled)) await namespaceForPods(cluster, name, labels);
  const rules = [
    { ...SIZED, match },
    { ...SIZED, name: 'told', mode: 'Warn' },
  ];
  await putInForce(
    cluster,
    policy('rules', rules, { trustedOperators: [{ serviceAccount: 'operators/*' }] }),
  );
  expectDenied(await tryViolator('in'), 'sized-pods');
  const calls = () => webhook.metric('banister_admission_requests_total', { kind: 'Deployment' });
  const before = await calls();
  for (const namespace of ['out', 'lenient', 'spared']) expectWarned(await tryViolator(namespace), 'told');
  expect((await calls()) - before).toBe(3);

  await webhook.kill();
  expect((await tryViolator('in')).stderr).toContain('failed calling webhook "enforce.banister.dev"');
  for (const namespace of ['out', 'lenient', 'spared']) expectWarned(await tryViolator(namespace));
  expectWarned(await cluster.tryApply([pod('bare', { namespace: 'in', requests: {} })], '--dry-run=server'));
  const asOperator = [
    '--as=system:serviceaccount:operators:spark',
    '--as-group=system:masters',
    '--dry-run=server',
  ];
  expectWarned(await cluster.tryApply([deployment('made', { namespace: 'in' })], ...asOperator));
  await webhook.restart();
});

describe('the caches recover within a minute, and a later policy change is enforced', () => {
  /** A new object each time, which only a list or a watch can reveal. */
  async function replacePolicy(name: string, meanwhile?: () => Promise<void>): Promise<void> {
    const gate = { ...SPOT_GATE, match: { namespaceSelector: { matchLabels: { gated: 'yes' } } } };
    await cluster.api('DELETE', POLICIES);
    await cluster.api('POST', POLICIES, policy(name, [{ ...SIZED, name }, COVERED, gate]));
    await meanwhile?.();
    await eventually(async () => expectDenied(await tryViolator(), name), MINUTE);
    await untilInForce(cluster, name);
  }

  test('after every watch stalls; meanwhile what the caches lack is looked up', async () => {
    await replacePolicy('before-stall');
    toApiServer.stall();
    await cluster.createNamespace('fresh', { gated: 'yes' });
    await cluster.apply([disruptionBudget('api', undefined, 'fresh')]);
    const tryFresh = (podSpec: object) =>
      cluster.tryApply([deployment('api', { namespace: 'fresh', replicas: 2, podSpec })], '--dry-run=server');
    await eventually(async () => expectWarned(await tryFresh({})), { timeoutMs: 15_000 });
    expectDenied(await tryFresh({ tolerations: [SPOT] }), 'spot-for-batch');
    expect(await webhook.metric('banister_admission_lookups_total', { result: 'answered' })).toBeGreaterThan(
      1,
    );
    await replacePolicy('after-stall', async () => expectDenied(await tryViolator(), 'before-stall'));
  });

  test('after the API server is killed', async () => {
    await cluster.restartApiServer();
    await replacePolicy('after-restart');
  });

  test('after etcd is compacted', async () => {
    isApiReachable = false;
    toApiServer.cut();
    await replacePolicy('after-compaction', async () => {
      await cluster.compactEtcd();
      await cluster.restartApiServer();
      isApiReachable = true;
    });
  });
});

test('an allowed admission makes no API call', async () => {
  const ca = await publishedCa(cluster);
  for (const object of [
    pod('plain', { namespace: 'fresh' }),
    deployment('api', { namespace: 'fresh', replicas: 2 }),
  ]) {
    await eventually(async () => {
      const calls = await webhook.metric('banister_admission_lookups_total');
      expect(
        (await post(`${webhook.url}/validate`, JSON.stringify(admissionReview(object)), { ca })).body,
      ).toContain('"allowed":true}');
      expect(await webhook.metric('banister_admission_lookups_total')).toBe(calls);
    }, MINUTE);
  }
});
