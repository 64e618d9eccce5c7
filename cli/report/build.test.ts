import fc from 'fast-check';
import { sum } from '../../policies/model/collections.js';
import { budget, namespace, ownedBy, pool, workload } from '../../policies/testing/objects.js';
import { banister, yamlOf } from '../testing/banister.js';
import { groupNode, replicas, reportOn } from './testing/dumps.js';

const near = (dollars) => expect.closeTo(dollars, 9);
const pricesOf = (shares) =>
  Object.fromEntries(shares.map((it) => [it.name ?? it.workload, it.pricePerHour]));
const SPOT = { 'eks.amazonaws.com/capacityType': 'SPOT', 'eks.amazonaws.com/nodegroup': 'cheap' };

describe('the bill', () => {
  test('goes to the team of the pod, else of its namespace, else to the namespace', async () => {
    const report = await reportOn([
      groupNode('one'),
      groupNode('two', { labels: SPOT }),
      namespace('shop', { team: 'sales' }),
      replicas('cart', ['one', 'one'], { cpu: '2', memory: '9Gi' }),
      replicas('pay', ['one'], { cpu: '1', memory: '18Gi', labels: { team: 'money' } }),
      replicas('etl', ['two'], { namespace: 'data', cpu: '11', memory: '9Gi' }),
    ]);
    expect(report.pricePerHour).toEqual(near(0.768 + 0.3072));
    expect(pricesOf(report.teams)).toEqual({ sales: near(0.192), data: near(0.1536), money: near(0.096) });
    expect(report.teams.map(({ name }) => name)).toEqual(['sales', 'data', 'money']);
    expect(pricesOf(report.namespaces)).toEqual({ shop: near(0.288), data: near(0.1536) });
    expect(report.workloads[0]).toEqual({
      workload: 'shop/cart',
      kind: 'Deployment',
      team: 'sales',
      pods: 2,
      pricePerHour: near(0.192),
    });
    expect(report.idlePerHour).toEqual(near(0.48 + 0.1536));
    expect(report.pools).toEqual([
      { name: 'old', nodes: 1, pricePerHour: near(0.768), idlePerHour: near(0.48) },
      { name: 'cheap', nodes: 1, pricePerHour: near(0.3072), idlePerHour: near(0.1536) },
    ]);
    expect(report.nodes[0].requested).toEqual({ cpu: 5 / 16, memory: 0.5, full: near(0.375) });
  });

  test('is grouped by any label', async () => {
    const pods = replicas('cart', ['one'], {
      labels: { team: 'sales', constructor: 'x', 'example.test/unit': 'retail' },
    });
    const teamsBy = async (groupBy) =>
      (await reportOn([groupNode('one'), pods], { groupBy })).teams.map(({ name }) => name);
    expect(await teamsBy('example.test/unit')).toEqual(['retail']);
    expect(await teamsBy('toString')).toEqual(['shop']);
  });

  test('counts an accelerator as 30 CPUs', async () => {
    const { teams } = await reportOn([
      groupNode('gpu', { type: 'g5.4xlarge', allocatable: { 'nvidia.com/gpu': '1' } }),
      replicas('train', ['gpu'], {
        namespace: 'ml',
        cpu: '5',
        memory: '9Gi',
        requests: { 'nvidia.com/gpu': '1' },
      }),
      replicas('web', ['gpu'], { cpu: '5', memory: '9Gi' }),
    ]);
    expect(pricesOf(teams)).toEqual({ ml: near((1.624 * 36) / 54), shop: near((1.624 * 6) / 54) });
  });

  test('names a node that has no price, and neither counts it nor fills it', async () => {
    const report = await reportOn([
      groupNode('one'),
      groupNode('odd', { type: 'zz9.huge' }),
      groupNode('fargate', { labels: { 'node.kubernetes.io/instance-type': undefined } }),
      replicas('cart', ['one']),
      replicas('old', ['odd'], { namespace: 'legacy' }),
    ]);
    expect(report.unpriced).toEqual([
      {
        node: 'fargate',
        reason: 'it has no label node.kubernetes.io/instance-type, as on Fargate or your own hardware',
      },
      { node: 'odd', reason: 'the instance type "zz9.huge" is in no price list' },
    ]);
    expect(report.pricePerHour).toBe(0.768);
    expect(report.teams.map(({ name }) => name)).toEqual(['shop']);
    expect(report.savings[0]).toMatchObject({ nodes: 1, plan: [{ instanceType: 'c6a.large' }] });
  });

  test('has a reserved node at the on-demand price, and keeps it', async () => {
    const labels = { 'karpenter.sh/capacity-type': 'reserved' };
    const report = await reportOn([
      groupNode('one', { labels }),
      groupNode('two'),
      replicas('cart', ['one', 'two']),
    ]);
    expect(report.pricePerHour).toBe(1.536);
    expect(report.savings[0].pricePerHour).toBe(0.768);
    expect(report.staying).toEqual([
      { node: 'one', reason: expect.stringContaining('capacity reservation') },
    ]);
  });

  test('is of the pods that run, whatever their workloads want', async () => {
    const [done, waiting, astray] = replicas('job', ['one', undefined, 'gone'], { kind: 'Job', cpu: '8' });
    const report = await reportOn([
      groupNode('one'),
      workload({ name: 'cart', replicas: 9 }),
      replicas('cart', ['one'], { cpu: '2', memory: '9Gi' }),
      { ...done, status: { phase: 'Succeeded' } },
      { ...waiting, status: { phase: 'Pending' } },
      astray,
    ]);
    expect(pricesOf(report.workloads)).toEqual({ 'shop/cart': near(0.096) });
    expect(report.warnings).toEqual([
      'Pods with no node yet: 1. They are in no figure.',
      'Pods on nodes that the input lacks: 1. They are in no figure.',
    ]);
  });

  test("has a CronJob's Jobs as one workload", async () => {
    const job = (name) => workload({ kind: 'Job', name, meta: ownedBy('CronJob', 'nightly', 'batch/v1') });
    const names = ['nightly-1', 'nightly-2'];
    const { workloads } = await reportOn([
      groupNode('one'),
      names.map(job),
      ...names.map((name) => replicas(name, ['one'], { kind: 'Job' })),
    ]);
    expect(workloads).toMatchObject([{ workload: 'shop/nightly', kind: 'CronJob', pods: 2 }]);
  });

  test('adds up, and no lever raises it, on any cluster', async () => {
    const anyNode = fc.record({
      type: fc.constantFrom('m5.4xlarge', 'r6i.2xlarge', 'c6g.4xlarge', 'g5.4xlarge', 'zz9.huge'),
      zone: fc.constantFrom('a', 'b', 'c'),
      labels: fc.constantFrom({}, SPOT),
      allocatable: fc.constantFrom(
        {},
        { cpu: '4', memory: '7Gi' },
        { cpu: '0', memory: '0' },
        { 'nvidia.com/gpu': '1' },
      ),
    });
    const anyWorkload = fc.record({
      homes: fc.array(fc.nat(), { minLength: 1, maxLength: 4 }),
      kind: fc.constantFrom('Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'Pod'),
      namespace: fc.constantFrom('shop', 'data', 'kube-system'),
      cpu: fc.constantFrom('0', '50m', '1', '7'),
      memory: fc.constantFrom('0', '100M', '3Gi', '40Gi'),
      requests: fc.constantFrom({}, {}, { 'nvidia.com/gpu': '1' }),
      labels: fc.constantFrom({}, { team: 'red' }, { team: '' }, { team: 'shop' }),
      annotations: fc.constantFrom(undefined, undefined, { 'karpenter.sh/do-not-disrupt': 'true' }),
    });
    const property = fc.asyncProperty(
      fc.array(anyNode, { minLength: 1, maxLength: 5 }),
      fc.array(anyWorkload, { maxLength: 6 }),
      async (nodes, workloads) => {
        const report = await reportOn([
          nodes.map((node, index) => groupNode(`node-${index}`, node)),
          ...workloads.map(({ homes, ...rest }, index) =>
            replicas(
              `app-${index}`,
              homes.map((home) => `node-${home % nodes.length}`),
              rest,
            ),
          ),
        ]);
        const total = (parts) => sum(parts, ({ pricePerHour = 0 }) => pricePerHour);
        const { pricePerHour, idlePerHour, teams, namespaces, pools } = report;
        for (const parts of [teams, namespaces, report.workloads]) {
          expect(total(parts) + idlePerHour).toEqual(near(pricePerHour));
          expect(parts.every((part) => part.pricePerHour >= 0)).toBe(true);
        }
        expect(idlePerHour).toBeGreaterThanOrEqual(0);
        expect([total(pools), total(report.nodes)]).toEqual([near(pricePerHour), near(pricePerHour)]);
        expect(report.unpriced).toHaveLength(
          nodes.filter(
            ({ type, allocatable }) =>
              type === 'zz9.huge' || (allocatable['nvidia.com/gpu'] && !type.startsWith('g')),
          ).length,
        );
        let before = pricePerHour;
        for (const saving of report.savings) {
          expect(saving.savingPerHour).toBeGreaterThanOrEqual(0);
          expect([before - saving.savingPerHour, total(saving.plan)]).toEqual([
            near(saving.pricePerHour),
            near(saving.pricePerHour),
          ]);
          before = saving.pricePerHour;
        }
      },
    );
    await fc.assert(property, { numRuns: 30 });
  });
});

test('exposure names the workloads that would have no Ready pod', async () => {
  const { exposure } = await reportOn([
    groupNode('a1'),
    groupNode('a2', { labels: SPOT }),
    groupNode('b1', { zone: 'b', labels: { 'karpenter.sh/capacity-type': 'spot' } }),
    groupNode('big', { zone: 'b', allocatable: { cpu: '32' } }),
    replicas('agent', ['a1'], { kind: 'DaemonSet' }),
    replicas('safe', ['a1', 'b1']),
    replicas('zonal', ['a1', 'a2']),
    replicas('cheap', ['a2', 'b1']),
    replicas('alone', ['big']),
    replicas('limping', ['a1']),
    replicas('limping', ['b1', 'b1'], { ready: 'False' }).slice(1),
    replicas('dead', ['a1'], { ready: 'False' }),
  ]);
  expect(exposure).toEqual([
    { scenario: 'zone/us-east-1a', nodes: 2, pods: 5, down: ['shop/limping', 'shop/zonal'] },
    { scenario: 'spot', nodes: 2, pods: 4, down: ['shop/cheap'] },
    { scenario: 'zone/us-east-1b', nodes: 2, pods: 3, down: ['shop/alone'] },
    { scenario: 'node/big', nodes: 1, pods: 1, down: ['shop/alone'] },
  ]);
});

test("the audit's findings go to the team that pays for the pods", async () => {
  const unsized = { containers: [{ name: 'app', image: 'example.test/app:1' }] };
  const { guardrails } = await reportOn([
    groupNode('one'),
    pool('endless'),
    workload({ name: 'cart', labels: { app: 'cart', team: 'sales' }, spec: unsized }),
    budget({ maxUnavailable: 0 }),
    replicas('cart', ['one'], { spec: unsized }),
  ]);
  expect(guardrails.policies).toEqual(['baseline']);
  expect(new Set(guardrails.findings.map(({ team, rule, kind }) => `${team} ${rule} ${kind}`))).toEqual(
    new Set([
      '(cluster) bounded-pools NodePool',
      'sales sized-pods Deployment',
      'shop drainable PodDisruptionBudget',
    ]),
  );
  expect(sum(guardrails.teams, ({ refused, warned }) => refused + warned)).toBe(guardrails.findings.length);
});

describe('the command', () => {
  const report = (objects, ...flags) =>
    banister(['report', '-o', 'json', ...flags, '-'], { stdin: yamlOf(...objects.flat()) });

  test('prints round figures, and succeeds whatever it finds', async () => {
    const nodes = ['one', 'two', 'three'];
    const { code, stdout, stderr } = await report([
      nodes.map((name) => groupNode(name)),
      pool('endless'),
      replicas('cart', nodes),
    ]);
    expect({ code, stderr: stderr.replace(/^(Reading|Judging|Planning) .*\n/gm, '') }).toEqual({
      code: 0,
      stderr: '',
    });
    expect(JSON.parse(stdout).pricePerHour).toBe(2.304);
  });

  test('plans no saving for nodes whose pods are not in the input', async () => {
    const { stdout } = await report([groupNode('one'), workload({ replicas: 3 })]);
    expect(JSON.parse(stdout)).toMatchObject({
      savings: [],
      warnings: [expect.stringContaining('No pod runs')],
    });
  });

  test('refuses manifests, and a label that cannot be one', async () => {
    expect(await report([workload()])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('has no Node'),
    });
    expect(await report([groupNode('one')], '--group-by', 'team=red')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('key of a label'),
    });
  });
});

describe('what would mislead', () => {
  test.each([
    ['Workloads of which the input has only the pods: 1', {}],
    ['Windows nodes: 1', { labels: { 'kubernetes.io/os': 'windows' } }],
    ['Nodes that state no allocatable: 1', { allocatable: { cpu: undefined } }],
    ['used for sa-east-1a', { labels: { 'topology.kubernetes.io/zone': 'sa-east-1a' } }],
  ])('is a warning: %s', async (warning, node) => {
    const { warnings } = await reportOn([groupNode('one', node), replicas('web', ['one'])]);
    expect(warnings).toContainEqual(expect.stringContaining(warning));
  });

  test("a GPU that the machine's price leaves out is not free", async () => {
    const report = await reportOn([groupNode('one', { allocatable: { 'nvidia.com/gpu': '4' } })]);
    expect(report).toMatchObject({ pricePerHour: 0, unpriced: [{ reason: expect.stringMatching(/accel/) }] });
  });

  test('a fault domain is no zone', async () => {
    const labels = {
      'eks.amazonaws.com/nodegroup': undefined,
      'kubernetes.azure.com/agentpool': 'main',
      'topology.kubernetes.io/zone': '0',
    };
    const report = await reportOn([
      groupNode('one', { type: 'Standard_D16s_v5', labels }),
      replicas('web', ['one'], { kind: 'Pod' }),
    ]);
    expect(report.exposure.map(({ scenario }) => scenario)).toEqual(['node/one', 'spot']);
    expect(report).toMatchObject({ warnings: [], unpriced: [] });
  });

  test("a finding goes to the team that pays, whatever the workload's own label", async () => {
    const { guardrails } = await reportOn([
      groupNode('one'),
      namespace('shop', { team: 'pays' }),
      workload({ replicas: 3, meta: { namespace: 'shop', labels: { team: 'other' } } }),
    ]);
    expect(guardrails.teams.map(({ name }) => name)).toEqual(['pays']);
  });
});
