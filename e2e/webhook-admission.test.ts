import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { packagePath } from '../cli/package-files.js';
import { testAdmissionCases } from './support/admission-cases.js';
import { MUTATING, POLICIES, putInForce, VALIDATING } from './support/admission.js';
import type { BanisterProcess } from './support/banister-process.js';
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

const cluster = useCluster({ components: ['controller-manager'] });
const COVERED = { name: 'covered', requirePDB: { minReplicas: 2 } };
const STRICTLY_COVERED = { name: 'covered', requirePDB: { minReplicas: 2, onCreate: 'Deny' } };
let webhook: BanisterProcess;

const enforce = (rules: object[], spec?: object) => putInForce(cluster, policy('rules', rules, spec));
const kubectlIn =
  (namespace: string) =>
  (...args: string[]) =>
    cluster.tryKubectl(['-n', namespace, ...args]);
const removePolicies = () => cluster.api('DELETE', POLICIES);

async function registered(path: string): Promise<Record<string, string[]>> {
  const entries: Json[] = (await cluster.api('GET', path)).webhooks ?? [];
  const resources = (mode: string) =>
    entries
      .filter((entry) => entry.failurePolicy === mode)
      .flatMap((entry) => entry.rules.flatMap((rule: Json) => rule.resources));
  return { closed: [...new Set(resources('Fail'))].sort(), open: [...new Set(resources('Ignore'))].sort() };
}

async function withoutPolicies(): Promise<void> {
  await removePolicies();
  await eventually(async () =>
    expect(await registered(VALIDATING)).toEqual({
      closed: [],
      open: ['guardrailexceptions', 'guardrailpolicies'],
    }),
  );
}

beforeAll(async () => {
  webhook = await cluster.startWebhook({ flags: ['--exclude-namespaces=cni'] });
});

describe("the cases, on Banister's CRDs", () =>
  testAdmissionCases(cluster, packagePath('e2e', 'fixtures', 'cases')));

describe('registration', () => {
  beforeAll(withoutPolicies);
  afterEach(withoutPolicies);

  test('is only for what the policies need, and fails closed only under Enforce', async () => {
    const rules = [{ name: 'bounded', nodePoolLimits: { required: ['cpu'] } }];
    await enforce(rules, { mode: 'Audit' });
    expect((await registered(VALIDATING)).closed).toEqual([]);
    await enforce(rules);
    expect((await registered(VALIDATING)).closed).toEqual(['nodepools']);
    expect((await registered(VALIDATING)).open).not.toContain('pods');
    expect(await registered(MUTATING)).toEqual({ closed: [], open: [] });
  });

  test('never matches Nodes, evictions or deletions, and is repaired when edited or deleted', async () => {
    await enforce([SIZED, SPOT_GATE, COVERED, { name: 'drainable', drainablePDB: {} }]);
    const { webhooks } = await cluster.api('GET', VALIDATING);
    expect(JSON.stringify(webhooks.map((entry: Json) => entry.rules))).not.toMatch(/nodes|eviction|DELETE/);
    await cluster.api('PATCH', VALIDATING, { webhooks: webhooks.slice(1) });
    await eventually(async () => expect((await cluster.api('GET', VALIDATING)).webhooks).toEqual(webhooks));
    await cluster.api('DELETE', VALIDATING);
    await eventually(async () => expect((await cluster.api('GET', VALIDATING)).webhooks).toEqual(webhooks));
  });

  test('leaves kube-system, its own namespace and the listed ones alone', async () => {
    await cluster.createNamespace('cni');
    await enforce([SIZED]);
    const violators = ['kube-system', 'banister-system', 'cni'].map((namespace) =>
      deployment('open', { namespace, requests: {}, replicas: 0 }),
    );
    expectWarned(await cluster.tryApply(violators));
    expectDenied(await cluster.tryApply([deployment('closed', { requests: {} })]), 'sized-pods');
  });

  test('an invalid policy or exception is refused, with a suggestion', async () => {
    const misspelt = await cluster.tryApply([policy('typo', [SIZED], { mach: { namespaces: ['a'] } })]);
    expect(misspelt).toMatchObject({ code: 1, stderr: expect.stringMatching(/mach.*did you mean.*match/is) });
    const spec = {
      policy: 'rules',
      rules: ['sized-pods'],
      reason: 'x',
      expiresAt: '2030-01-01T00:00:00Z',
      mtch: {},
    };
    const exception = await cluster.tryApply([
      { apiVersion: 'banister.dev/v1', kind: 'GuardrailException', metadata: { name: 'typo' }, spec },
    ]);
    expect(exception).toMatchObject({ code: 1, stderr: expect.stringMatching(/mtch.*did you mean/is) });
  });
});

describe('never causing an outage', () => {
  afterEach(withoutPolicies);

  test('what broke the rules before the policy came keeps healing, restarting and shrinking', async () => {
    const kubectl = kubectlIn('legacy');
    await namespaceForPods(cluster, 'legacy');
    const old = deployment('old', {
      namespace: 'legacy',
      replicas: 3,
      requests: {},
      podSpec: { tolerations: [SPOT] },
    });
    old.metadata.finalizers = ['example.com/a', 'example.com/b'];
    await cluster.apply([old]);
    const [victim] = await livePods(cluster, 'legacy', 3);
    await enforce([SIZED, SPOT_GATE, STRICTLY_COVERED]);

    await kubectl('delete', 'pod', victim.metadata.name);
    await livePods(cluster, 'legacy', 3, (each) => each.metadata.uid !== victim.metadata.uid);
    for (const change of [
      ['label', 'deployment/old', 'tier=web'],
      ['rollout', 'restart', 'deployment/old'],
      ['set', 'image', 'deployment/old', 'app=example.com/app:hotfix'],
      ['scale', 'deployment/old', '--replicas=2'],
      ['patch', 'deployment/old', '--type=json', '-p=[{"op":"remove","path":"/metadata/finalizers/0"}]'],
    ]) {
      expect({ change, ...(await kubectl(...change)) }).toMatchObject({ code: 0 });
    }
    await eventually(async () => expect(await cluster.list('replicasets', '-n', 'legacy')).toHaveLength(3));

    const sidecar = '-p={"spec":{"template":{"spec":{"containers":[{"name":"extra","image":"x"}]}}}}';
    const worse = await kubectl('patch', 'deployment/old', sidecar);
    expectDenied(worse, 'sized-pods');
    await kubectl('delete', 'deployment/old', '--wait=false');
    expectDenied(await kubectl('patch', 'deployment/old', sidecar), 'sized-pods');
    expectWarned(await kubectl('patch', 'deployment/old', '-p={"metadata":{"finalizers":null}}'));
  });

  test('a forged owner does not help, and a trusted operator needs no owner', async () => {
    await namespaceForPods(cluster, 'forged');
    await cluster.apply([deployment('real', { namespace: 'forged' })]);
    const [{ metadata }] = await livePods(cluster, 'forged', 1);
    await enforce([SIZED]);
    const forged = pod('forged', { namespace: 'forged', requests: {} });
    forged.metadata.ownerReferences = metadata.ownerReferences;
    expectDenied(await cluster.tryApply([forged]), 'sized-pods');

    const as = (account: string) => [`--as=system:serviceaccount:${account}`, '--as-group=system:masters'];
    expectDenied(await cluster.tryApply([forged], ...as('kube-system:helm')), 'sized-pods');
    expectDenied(await cluster.tryApply([forged], ...as('operators:spark')), 'sized-pods');
    await enforce([SIZED], { trustedOperators: [{ serviceAccount: 'operators/spark' }] });
    expect(await cluster.tryApply([forged], ...as('operators:spark'))).toMatchObject({ code: 0 });
  });

  test('every kind with a pod template is judged', async () => {
    await enforce([SIZED]);
    const { selector, template } = deployment('unsized', { requests: {} }).spec;
    const job = { template: { ...template, spec: { ...template.spec, restartPolicy: 'Never' } } };
    const kinds = [
      ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'].map((kind) => [
        'apps/v1',
        kind,
        { selector, template },
      ]),
      ['v1', 'ReplicationController', { template }],
      ['batch/v1', 'Job', job],
      ['batch/v1', 'CronJob', { schedule: '@daily', jobTemplate: { spec: job } }],
    ];
    const { stderr } = await cluster.tryApply(
      kinds.map(([apiVersion, kind, spec]) => ({ apiVersion, kind, metadata: { name: 'unsized' }, spec })),
    );
    expect(stderr.match(/denied the request/g)).toHaveLength(kinds.length);
  });

  test('a Deployment may come before its PDB, until the grace period ends', async () => {
    const kubectl = kubectlIn('ordered');
    await cluster.createNamespace('ordered');
    await enforce([{ name: 'covered', requirePDB: { minReplicas: 2, gracePeriod: '2s' } }]);
    const workloads = ['first', 'never'].map((name) =>
      deployment(name, { namespace: 'ordered', replicas: 2 }),
    );
    expectWarned(
      await cluster.tryApply([...workloads, disruptionBudget('first', undefined, 'ordered')]),
      'covered',
    );
    await eventually(async () =>
      expectDenied(await kubectl('set', 'image', 'deployment/never', 'app=b', '--dry-run=server'), 'covered'),
    );
    expectWarned(await kubectl('set', 'image', 'deployment/first', 'app=b'));
  });

  test("a chart's workload with no replicas may come after its PDB and before its autoscaler", async () => {
    await cluster.createNamespace('chart');
    await enforce([{ name: 'drainable', drainablePDB: {} }]);
    await cluster.apply([disruptionBudget('api', { minAvailable: 1 }, 'chart')]);
    const api = deployment('api', { namespace: 'chart' });
    api.metadata.annotations = { 'meta.helm.sh/release-name': 'api' };
    expectDenied(await cluster.tryApply([api], '--server-side'), 'drainable');
    delete api.spec.replicas;
    expectWarned(await cluster.tryApply([api], '--server-side'), 'drainable');
  });

  test("a default request never takes a pod past a LimitRange's max", async () => {
    await namespaceForPods(cluster, 'capped');
    const limits = [{ type: 'Pod', max: { memory: '200Mi' } }];
    const api = deployment('api', { namespace: 'capped', replicas: 0 });
    api.spec.template.spec.containers = [
      { name: 'app', image: 'example.com/app:1', resources: { limits: { memory: '100Mi' } } },
      { name: 'side', image: 'example.com/side:1' },
    ];
    await cluster.apply([
      {
        apiVersion: 'v1',
        kind: 'LimitRange',
        metadata: { name: 'cap', namespace: 'capped' },
        spec: { limits },
      },
      api,
    ]);
    await enforce([{ name: 'sized-pods', podRequests: { defaults: { cpu: '50m', memory: '128Mi' } } }]);
    await cluster.kubectl(['-n', 'capped', 'scale', 'deployment/api', '--replicas=1']);
    const [made] = await livePods(cluster, 'capped', 1);
    expect(made.spec.containers[1].resources.requests).toEqual({ cpu: '50m' });
  });

  test('a namespace with covered workloads can be deleted', async () => {
    await cluster.createNamespace('doomed');
    await enforce([SIZED, STRICTLY_COVERED, { name: 'drainable', drainablePDB: {} }]);
    await cluster.apply([
      disruptionBudget('api', undefined, 'doomed'),
      deployment('api', { namespace: 'doomed', replicas: 2 }),
    ]);
    await livePods(cluster, 'doomed', 2);
    expect(await cluster.tryKubectl(['delete', 'namespace', 'doomed', '--timeout=120s'])).toMatchObject({
      code: 0,
    });
  });

  test('a verdict that lacks a fact admits, with a warning', async () => {
    await enforce([SPOT_GATE]);
    expectWarned(
      await cluster.tryApply([
        deployment('unknown', { replicas: 0, podSpec: { runtimeClassName: 'absent' } }),
      ]),
      'spot-for-batch',
    );
  });
});

describe('other ways in', () => {
  afterEach(withoutPolicies);

  test("/scale: a person's scale-up is judged, and an autoscaler's never", async () => {
    const scale = (...args: string[]) => kubectlIn('scaled')('scale', 'deployment/api', ...args);
    await cluster.createNamespace('scaled');
    await enforce([STRICTLY_COVERED]);
    await cluster.apply([deployment('api', { namespace: 'scaled' })]);
    expectDenied(await scale('--replicas=3'), 'covered');
    expect(
      await scale(
        '--replicas=3',
        '--as=system:serviceaccount:kube-system:horizontal-pod-autoscaler',
        '--as-group=system:masters',
      ),
    ).toMatchObject({ code: 0 });
    expect(await scale('--replicas=2')).toMatchObject({ code: 0 });
  });

  test('/scale: a service on spot cannot be left with one replica', async () => {
    const podSpec = { nodeSelector: { 'karpenter.sh/capacity-type': 'spot' } };
    await cluster.createNamespace('fit');
    await enforce([{ name: 'fit', spotFitness: {} }]);
    await cluster.apply([deployment('api', { namespace: 'fit', replicas: 2, podSpec })]);
    expectDenied(await kubectlIn('fit')('scale', 'deployment/api', '--replicas=1'), 'fit');
    expectWarned(await kubectlIn('fit')('scale', 'deployment/api', '--replicas=0'));
  });

  test('nodepools/scale: a static pool is judged as it would be', async () => {
    const scale = (replicas: number) =>
      cluster.tryKubectl(['scale', 'nodepool/static', `--replicas=${replicas}`]);
    await cluster.apply([nodePool('static', { spec: { replicas: 1, limits: { nodes: 5 } } })]);
    await enforce([
      {
        name: 'small',
        cel: { kinds: ['NodePool'], expression: 'object.spec.replicas <= 3', message: 'too many' },
      },
    ]);
    expectDenied(await scale(4), 'small');
    expectWarned(await scale(3));
  });

  test('pods/resize, and a toleration added later', async () => {
    const patch = (body: object, ...args: string[]) =>
      kubectlIn('changed')('patch', 'pod/app', `-p=${JSON.stringify(body)}`, ...args);
    const resize = (cpu: string) =>
      patch(
        { spec: { containers: [{ name: 'app', resources: { requests: { cpu } } }] } },
        '--subresource=resize',
      );
    await namespaceForPods(cluster, 'changed');
    await enforce([SIZED, SPOT_GATE]);
    await cluster.apply([pod('app', { namespace: 'changed' })]);
    expectDenied(await resize('0'), 'sized-pods');
    expect(await resize('200m')).toMatchObject({ code: 0 });
    expectDenied(
      await patch([{ op: 'add', path: '/spec/tolerations/-', value: SPOT }], '--type=json'),
      'spot-for-batch',
    );
  });

  test('spec.nodeName and pods/binding do not get round a gate', async () => {
    const bind = (node: string, path: string) =>
      cluster.api('POST', `/api/v1/namespaces/bound/${path}`, {
        metadata: { name: 'app' },
        target: { kind: 'Node', name: node },
      });
    await namespaceForPods(cluster, 'bound');
    await enforce([SPOT_GATE]);
    await addNode(cluster, 'spot-node', {}, [SPOT]);
    await addNode(cluster, 'plain-node');
    expectDenied(
      await cluster.tryApply([pod('direct', { namespace: 'bound', podSpec: { nodeName: 'spot-node' } })]),
      'spot-for-batch',
    );
    await cluster.apply([pod('app', { namespace: 'bound' })]);
    await expect(bind('spot-node', 'pods/app/binding')).rejects.toThrow(/403.*\[spot-for-batch\]/s);
    await expect(bind('spot-node', 'bindings')).rejects.toThrow(/403.*\[spot-for-batch\]/s);
    await bind('plain-node', 'pods/app/binding');
  });
});

describe('mutation and modes', () => {
  afterEach(withoutPolicies);

  test("pods and pools get their defaults; a controller's template stays as written", async () => {
    await namespaceForPods(cluster, 'defaulted');
    await enforce([
      {
        name: 'sized-pods',
        podRequests: { requests: ['cpu', 'memory'], defaults: { cpu: '50m', memory: '64Mi' } },
      },
      { name: 'bounded', nodePoolLimits: { required: ['cpu'], defaults: { cpu: '100' } } },
    ]);
    expectWarned(
      await cluster.tryApply([
        deployment('api', { namespace: 'defaulted', requests: {} }),
        nodePool('defaulted'),
      ]),
      'sized-pods',
    );
    const [made] = await livePods(cluster, 'defaulted', 1);
    expect(made.spec.containers[0].resources.requests).toEqual({ cpu: '50m', memory: '64Mi' });
    expect(JSON.stringify(made.metadata.annotations)).toContain('sized-pods');
    expect(
      (await cluster.get('deployment', 'api', '-n', 'defaulted')).spec.template.spec.containers[0].resources,
    ).toEqual({});
    expect(String((await cluster.get('nodepool', 'defaulted')).spec.limits.cpu)).toBe('100');

    const shapeless = await cluster.tryApply(
      [{ ...nodePool('shapeless'), spec: { limits: 'many', template: 3 } }],
      '--validate=false',
    );
    expect(shapeless).toMatchObject({ code: 1, stderr: expect.stringContaining('is invalid') });
  });

  test('Audit counts, Warn also tells, and a flood of warnings still names every rule', async () => {
    const containers = Array.from({ length: 60 }, (_, index) => ({
      name: `c${index}`,
      image: 'x',
      env: [{ name: 'TOKEN', value: 'hunter2' }],
    }));
    const violator = [deployment('flood', { podSpec: { containers, tolerations: [SPOT] } })];
    await enforce([SIZED, SPOT_GATE], { mode: 'Audit' });
    expectWarned(await cluster.tryApply(violator, '--dry-run=server'));
    expect(
      await webhook.metric('banister_admission_violations_total', {
        policy: 'rules',
        rule: 'spot-for-batch',
        mode: 'Audit',
      }),
    ).toBe(1);
    await enforce([SIZED, SPOT_GATE], { mode: 'Warn' });
    expectWarned(await cluster.tryApply(violator, '--dry-run=server'), 'sized-pods', 'spot-for-batch');
    await enforce([SIZED, SPOT_GATE]);
    expectDenied(await cluster.tryApply(violator), 'sized-pods', 'spot-for-batch');
    expect(webhook.logs()).toContain('flood');
    expect(webhook.logs()).not.toMatch(/hunter2|PRIVATE KEY/);
  });

  test('an exception stops applying at its expiry, and says so', async () => {
    const violator = [deployment('excused', { namespace: 'billing', requests: {} })];
    const reason = async () =>
      (await cluster.get('guardrailexception', 'billing')).status?.conditions[0].reason;
    const excuse = (expiresAt: Date) => {
      const spec = {
        policy: 'rules',
        rules: ['sized-pods'],
        match: { namespaces: ['billing'] },
        reason: 'being resized',
        expiresAt,
      };
      return cluster.apply([
        { apiVersion: 'banister.dev/v1', kind: 'GuardrailException', metadata: { name: 'billing' }, spec },
      ]);
    };
    await cluster.createNamespace('billing');
    await excuse(new Date(Date.now() + 3_600_000));
    await eventually(async () => expect(await reason()).toBe('PolicyNotFound'));
    await enforce([SIZED]);
    await eventually(async () => expect(await reason()).toBe('Active'));
    expectWarned(await cluster.tryApply(violator, '--dry-run=server'));
    await excuse(new Date(Date.now() + 3000));
    await eventually(async () => expect(await reason()).toBe('Expired'));
    await eventually(async () =>
      expect(await cluster.list('events', '--field-selector=reason=Expired')).toHaveLength(1),
    );
    expectDenied(await cluster.tryApply(violator), 'sized-pods');
  });
});
