import { finish } from '../../../controller/plan/work.js';
import {
  autoscaler,
  budget,
  capacityBuffer,
  podTemplate,
  pool,
  requirement,
  workload,
} from '../../../policies/testing/objects.js';
import { app, compared, running } from '../../diff/testing/scenes.js';
import { banister, yamlOf } from '../../testing/banister.js';
import { runningNodesOf } from '../nodes.js';
import { groupNode, inputFrom, replicas, reportOn } from '../testing/dumps.js';
import { teamsIn, workloadIdsIn } from '../workloads.js';
import { savingsOf } from './index.js';

const near = (dollars) => expect.closeTo(dollars, 9);
const TYPE = 'node.kubernetes.io/instance-type';
const CAPACITY = 'karpenter.sh/capacity-type';
const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };
const [M5, M6G, SPOT_SHARE] = [0.096, 0.077, 0.4];

/** Each of its nodes holds one pod of one CPU, so the price of every plan is known. */
const small = (more = {}, capacityType = 'on-demand') =>
  pool('small', {
    requirements: [
      requirement(TYPE, 'In', 'm5.large', 'm6g.large'),
      requirement('kubernetes.io/arch', 'In', 'amd64'),
      requirement(CAPACITY, 'In', capacityType),
    ],
    ...more,
  });
const nodes = (...names) => names.map((name) => groupNode(name));
const billsOf = ({ savings }) => Object.fromEntries(savings.map((it) => [it.lever, it.pricePerHour]));
const leverOf = ({ savings }, name) => savings.find(({ lever }) => lever === name);
const reasonsOf = ({ excluded }) => Object.fromEntries(excluded.map((it) => [it.workload, it.reason]));
const policy = (...rules) => ({
  apiVersion: 'banister.dev/v1',
  kind: 'GuardrailPolicy',
  metadata: { name: 'ours' },
  spec: { mode: 'Enforce', rules },
});

test('each lever has its own saving, on top of those before it', async () => {
  const report = await reportOn([
    small(),
    nodes('one', 'two', 'three'),
    replicas('web', ['one', 'two']),
    replicas('db', ['three'], { kind: 'StatefulSet', cpu: '1500m', labels: { team: 'data' } }),
    budget({ maxUnavailable: 0, selector: { matchLabels: { app: 'db' } } }, 'db'),
  ]);
  expect(billsOf(report)).toEqual({
    // The blocked node stays, and has room for the others' pods.
    repack: near(0.768),
    unblock: near(3 * M5),
    spot: near(M5 + 2 * M5 * SPOT_SHARE),
    arm64: near(M6G + 2 * M6G * SPOT_SHARE),
  });
  expect(report.blockers).toEqual([
    {
      object: 'PodDisruptionBudget shop/db',
      cause: 'it allows no eviction',
      team: 'data',
      workloads: ['shop/db'],
      nodes: ['three'],
      pricePerHour: 0.768,
    },
  ]);
  expect(leverOf(report, 'spot').workloads).toEqual([{ workload: 'shop/web', kind: 'Deployment' }]);
  expect(leverOf(report, 'spot').needs).toContain('allow it in NodePool small');
  expect(leverOf(report, 'arm64').needs).toContain('need arm64 images');
  expect(report.assumedNodePools).toBeUndefined();
});

describe('repacking', () => {
  test('gets no credit for spot or arm64, though the pool allows them', async () => {
    const wide = pool('wide', {
      requirements: [
        requirement(TYPE, 'In', 'm5.large', 'm6g.large'),
        requirement(CAPACITY, 'In', 'spot', 'on-demand'),
      ],
    });
    const report = await reportOn([
      wide,
      groupNode('one'),
      groupNode('cheap', { labels: { 'eks.amazonaws.com/capacityType': 'SPOT' } }),
      groupNode('arm', { type: 'm6g.4xlarge', labels: { 'kubernetes.io/arch': 'arm64' } }),
      replicas('web', ['one', 'cheap', 'arm']),
    ]);
    expect(billsOf(report).repack).toEqual(near(M5 + M5 * SPOT_SHARE + M6G));
  });

  test('saves nothing where the nodes are better than any that the pool has', async () => {
    const report = await reportOn([
      small(),
      nodes('one'),
      replicas('web', Array(15).fill('one'), { kind: 'StatefulSet' }),
    ]);
    expect(report.savings.map(({ savingPerHour }) => savingPerHour)).toEqual([0, 0, 0, 0]);
    expect(report.savings[3].plan).toEqual([
      { pool: 'old', instanceType: 'm5.4xlarge', capacityType: 'on-demand', nodes: 1, pricePerHour: 0.768 },
    ]);
  });

  test('keeps the node of a pod that has nowhere else to run, and says why', async () => {
    const report = await reportOn([
      small(),
      groupNode('licensed', { labels: { dongle: 'yes' }, allocatable: { cpu: '1' } }),
      nodes('two'),
      replicas('cad', ['licensed'], { spec: { nodeSelector: { dongle: 'yes' } } }),
      replicas('web', ['two']),
    ]);
    expect(billsOf(report).repack).toEqual(near(0.768 + M5));
    expect(report.staying).toEqual([
      { node: 'licensed', reason: expect.stringMatching(/shop\/cad-0 can run on no new node.*dongle/) },
    ]);
  });

  test('leaves a node that only a later lever can empty to that lever', async () => {
    const report = await reportOn([small({}, 'spot'), nodes('one'), replicas('web', ['one', 'one'])]);
    expect(billsOf(report)).toMatchObject({ repack: 0.768, spot: near(2 * M5 * SPOT_SHARE) });
    expect(report.staying).toEqual([]);
  });

  test('keeps the control plane and static pools', async () => {
    const report = await reportOn([
      small(),
      pool('fixed', { replicas: 1 }),
      groupNode('master', { labels: { 'node-role.kubernetes.io/control-plane': '' } }),
      groupNode('static', { labels: { 'karpenter.sh/nodepool': 'fixed' } }),
      nodes('three'),
      replicas('web', ['three']),
    ]);
    expect(billsOf(report).repack).toBe(1.536);
    expect(report.staying.map(({ node }) => node)).toEqual(['master', 'static']);
  });

  test('honours a required anti-affinity, and asks no more of a preferred one than it has today', async () => {
    const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } };
    const repacked = async (podAntiAffinity, homes) =>
      billsOf(
        await reportOn([
          small(),
          nodes('one', 'two', 'three'),
          replicas('web', homes, { cpu: '100m', spec: { affinity: { podAntiAffinity } } }),
        ]),
      ).repack;
    expect(
      await repacked({ requiredDuringSchedulingIgnoredDuringExecution: [term] }, ['one', 'two', 'three']),
    ).toEqual(near(3 * M5));
    const preferred = [{ weight: 1, podAffinityTerm: term }];
    expect(
      await repacked({ preferredDuringSchedulingIgnoredDuringExecution: preferred }, ['one', 'one', 'one']),
    ).toEqual(near(M5));
  });

  test('counts DaemonSets and volumes that a dump of pods and nodes leaves out', async () => {
    const both = [small(), groupNode('one'), groupNode('two', { zone: 'b' })];
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const web = (spec = {}) => replicas('web', ['one', 'two'], { cpu: '800m', spec });
    expect(billsOf(await reportOn([...both, web()])).repack).toEqual(near(M5));
    const agents = replicas('agent', ['one', 'two'], { kind: 'DaemonSet', cpu: '500m' });
    for (const [more, note] of [
      [[...web(), ...agents], 'lacks 1 DaemonSet'],
      [web({ volumes }), 'lacks the volumes of 2 pods'],
    ]) {
      const report = await reportOn([...both, more]);
      expect(billsOf(report).repack).toEqual(near(2 * M5));
      expect(report.notes).toContainEqual(expect.stringContaining(note));
    }
  });

  test('keeps the room that a CapacityBuffer asks for', async () => {
    const chunk = podTemplate({
      containers: [{ name: 'app', resources: { requests: { cpu: '1' } } }],
      nodeSelector: { 'kubernetes.io/arch': 'amd64' },
    });
    const buffer = capacityBuffer({ podTemplateRef: { name: 'chunk' }, replicas: 2 });
    expect(
      billsOf(await reportOn([small(), nodes('one'), replicas('web', ['one']), chunk, buffer])).repack,
    ).toEqual(near(3 * M5));
  });

  test("comes to what consolidation does in the simulation, and is not held back by a full pool's limit", async () => {
    const wide = pool('wide', {
      requirements: [
        requirement('karpenter.k8s.aws/instance-category', 'In', 'c', 'm', 'r'),
        requirement('kubernetes.io/arch', 'In', 'amd64'),
        requirement(CAPACITY, 'In', 'on-demand'),
      ],
      disruption: { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '0s' },
    });
    const full = await running([
      wide,
      app('web', 40, '1500m'),
      app('api', 25, '700m'),
      app('batch', 30, '3'),
    ]);
    const kept = full.filter(({ metadata }) => !metadata.name.startsWith('batch'));
    const { before } = await compared(kept);
    const cpus = kept
      .filter(({ kind }) => kind === 'Node')
      .reduce((total, { status }) => total + Number(status.capacity.cpu), 0);
    const report = await reportOn(
      kept.map((it) =>
        it.kind === 'NodePool' ? { ...it, spec: { ...it.spec, limits: { cpu: cpus } } } : it,
      ),
    );
    expect(billsOf(report).repack).toBeLessThan(0.6 * report.pricePerHour);
    expect(Math.abs(billsOf(report).repack / before.bill.pricePerHour - 1)).toBeLessThan(0.1);
  });
});

describe('blockers', () => {
  const inPool = { labels: { 'karpenter.sh/nodepool': 'small' } };
  const UNSAFE = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' };
  const pdb = (name, spec) => budget({ ...spec, selector: { matchLabels: { app: 'web' } } }, name);

  test.each([
    ["a pod's annotation", { pod: { annotations: DO_NOT_DISRUPT } }, ['Deployment shop/web']],
    ["a node's annotation", { node: { annotations: DO_NOT_DISRUPT } }, ['Node one']],
    ["Cluster Autoscaler's annotation", { pod: { annotations: UNSAFE } }, ['Deployment shop/web']],
    ['not that annotation in a NodePool', { pod: { annotations: UNSAFE }, node: inPool }, []],
    [
      'a PDB that needs every replica',
      { more: [pdb('all', { minAvailable: 1 })] },
      ['PodDisruptionBudget shop/all'],
    ],
    ['not a PDB that allows one', { more: [pdb('fine', { maxUnavailable: 1 })] }, []],
    [
      'two PDBs',
      { more: ['a', 'b'].map((name) => pdb(name, { maxUnavailable: 1 })) },
      ['PodDisruptionBudget shop/a', 'PodDisruptionBudget shop/b'],
    ],
    [
      'a PDB behind an annotation',
      { pod: { annotations: DO_NOT_DISRUPT }, more: [pdb('none', { maxUnavailable: 0 })] },
      ['Deployment shop/web', 'PodDisruptionBudget shop/none'],
    ],
    [
      'WhenEmpty',
      { node: inPool, disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1m' } },
      ['NodePool small'],
    ],
    [
      'a budget of 0',
      { node: inPool, disruption: { consolidateAfter: '1m', budgets: [{ nodes: '0' }] } },
      ['NodePool small'],
    ],
    [
      'not a budget of 0 for some hours',
      {
        node: inPool,
        disruption: {
          consolidateAfter: '1m',
          budgets: [{ nodes: '0', schedule: '@daily', duration: '23h' }],
        },
      },
      [],
    ],
  ])('include %s', async (_, { pod = {}, node = {}, more = [], disruption }, objects) => {
    const report = await reportOn([
      small({ disruption }),
      groupNode('one', node),
      replicas('web', ['one'], pod),
      more,
    ]);
    expect(report.blockers.map(({ object }) => object)).toEqual(objects);
    expect(billsOf(report)).toMatchObject({ repack: objects.length > 0 ? 0.768 : M5, unblock: M5 });
  });
});

describe('spot', () => {
  const pair = (name, more = {}) => replicas(name, ['one', 'one'], more);

  test('is for the workloads that are fit for it', async () => {
    const report = await reportOn([
      small(),
      groupNode('one', { allocatable: { cpu: '32' } }),
      pair('fit'),
      replicas('job', ['one'], { kind: 'Job' }),
      replicas('alone', ['one']),
      pair('api'),
      autoscaler(1),
      pair('db', { kind: 'StatefulSet' }),
      pair('slow', { spec: { terminationGracePeriodSeconds: 600 } }),
      pair('dns', { spec: { priorityClassName: 'system-cluster-critical' } }),
      pair('careful', { spec: { nodeSelector: { [CAPACITY]: 'on-demand' } } }),
      pair('pooled', { spec: { nodeSelector: { 'karpenter.sh/nodepool': 'small' } } }),
      pair('kept', { annotations: DO_NOT_DISRUPT }),
      replicas('bare', ['one'], { kind: 'Pod' }),
    ]);
    const spot = leverOf(report, 'spot');
    expect(spot.workloads.map((it) => it.workload)).toEqual(['shop/fit', 'shop/job']);
    expect(reasonsOf(spot)).toEqual({
      'shop/alone': 'it has only 1 replica',
      'shop/api': 'it may be scaled down to 1 replica',
      'shop/db': 'it is a StatefulSet',
      'shop/slow': 'it needs 600 seconds to stop, longer than 2m',
      'shop/dns': 'it is system-cluster-critical',
      'shop/careful': 'its selectors rule out spot',
      'shop/pooled': 'its selectors rule out spot',
      'shop/kept': 'it has karpenter.sh/do-not-disrupt',
      'shop/bare-0': 'it has no controller to make it again',
    });
  });

  test.each([
    ['capacityGate', { capacityGate: { capacityTypes: ['spot'], allowedNamespaces: ['batch-*'] } }],
    [
      'tolerationGate',
      {
        tolerationGate: { taints: [{ key: 'capacity-type', value: 'spot' }], allowedNamespaces: ['batch-*'] },
      },
    ],
    [
      'a gate that only audits',
      { mode: 'Audit', capacityGate: { capacityTypes: ['spot'], allowedNamespaces: ['batch-*'] } },
    ],
  ])('is only for those that %s allows it', async (_, rule) => {
    const report = await reportOn([
      small(),
      nodes('one'),
      pair('web'),
      pair('etl', { namespace: 'batch-1' }),
      policy({ name: 'gate', ...rule }),
    ]);
    expect(reasonsOf(leverOf(report, 'spot'))).toEqual({
      'shop/web': 'rule ours/gate does not allow it spot',
    });
    expect(billsOf(report).spot).toEqual(near(2 * M5 + 2 * M5 * SPOT_SHARE));
  });

  test("goes by the policy's own spotFitness and onDemandFloor", async () => {
    const rules = policy(
      { name: 'fit', spotFitness: { allowStateful: true } },
      { name: 'base', onDemandFloor: { percent: 25 } },
    );
    const db = [
      workload({ kind: 'StatefulSet', name: 'db', replicas: 4 }),
      ...replicas('db', Array(4).fill('one'), { kind: 'StatefulSet' }),
    ];
    expect(billsOf(await reportOn([small(), nodes('one'), db, rules])).spot).toEqual(
      near(M5 + 3 * M5 * SPOT_SHARE),
    );
  });
});

test('arm64 is not for a workload that selects amd64', async () => {
  const picky = replicas('picky', ['one'], { spec: { nodeSelector: { 'kubernetes.io/arch': 'amd64' } } });
  const report = await reportOn([small(), nodes('one'), replicas('web', ['one']), picky]);
  expect(billsOf(report).arm64).toEqual(near(M5 + M6G));
  expect(reasonsOf(leverOf(report, 'arm64'))).toEqual({ 'shop/picky': 'its selectors rule out arm64' });
});

describe('right-sizing', () => {
  async function billsWith(objects, ...recommended) {
    const { snapshot, world } = (await inputFrom(objects)).reading;
    const recommendations = recommended.map((it) => ({
      kind: 'Deployment',
      workload: 'shop/web',
      container: 'app',
      memoryMiB: 512,
      ...it,
    }));
    const owners = { teamOf: teamsIn([], 'team'), workloadIdOf: workloadIdsIn([]) };
    return billsOf(
      finish(
        savingsOf({
          ...owners,
          snapshot,
          world,
          nodes: runningNodesOf(snapshot),
          recommendations,
          onLever: () => undefined,
        }),
      ),
    );
  }
  const web = (cpu, count = 4) => [
    app('web', count, cpu),
    ...replicas('web', Array(count).fill('one'), { cpu }),
  ];

  test('packs the pods at their recommended requests, and not at those of their template', async () => {
    expect(await billsWith([small(), nodes('one'), web('1')], { cpu: 0.4 })).toMatchObject({
      unblock: near(4 * M5),
      rightsize: near(M5),
      spot: near(M5 * SPOT_SHARE),
    });
  });

  test('shrinks the DaemonSets of new nodes too', async () => {
    const agent = [
      app('agent', undefined, '1', {}, { kind: 'DaemonSet' }),
      ...replicas('agent', ['one'], { kind: 'DaemonSet' }),
    ];
    const recommended = { kind: 'DaemonSet', workload: 'shop/agent', cpu: 0.1 };
    expect(await billsWith([small(), nodes('one'), web('800m'), agent], recommended)).toMatchObject({
      unblock: near(4 * M5),
      rightsize: near(2 * M5),
    });
  });

  test('costs more where pods ask for too little', async () => {
    expect(await billsWith([small(), nodes('one'), web('400m')], { cpu: 1.2 })).toMatchObject({
      unblock: near(M5),
      rightsize: near(4 * M5),
    });
  });

  test("costs nothing where today's nodes stay and have the room", async () => {
    expect(await billsWith([small(), nodes('one'), web('1', 12)], { cpu: 1.2 })).toMatchObject({
      unblock: 0.768,
      rightsize: 0.768,
    });
  });
});

describe('with no NodePool', () => {
  const gpuTaint = { key: 'nvidia.com/gpu', effect: 'NoSchedule' };
  const cluster = [
    groupNode('one', {
      taints: [{ key: 'DeletionCandidateOfClusterAutoscaler', value: '1', effect: 'PreferNoSchedule' }],
    }),
    groupNode('two', { zone: 'b' }),
    groupNode('pci', {
      labels: { 'eks.amazonaws.com/nodegroup': 'PCI_zone', zone: 'pci' },
      taints: [{ key: 'pci', effect: 'NoSchedule' }],
    }),
    groupNode('gpu', {
      type: 'g5.4xlarge',
      labels: { 'eks.amazonaws.com/nodegroup': 'gpu' },
      taints: [gpuTaint],
      allocatable: { 'nvidia.com/gpu': '1' },
    }),
    ...replicas('web', ['one', 'two'], { cpu: '500m' }),
    ...replicas('pay', ['pci'], {
      spec: { nodeSelector: { zone: 'pci' }, tolerations: [{ key: 'pci', operator: 'Exists' }] },
    }),
    ...replicas('train', ['gpu'], {
      requests: { 'nvidia.com/gpu': '1' },
      spec: { tolerations: [{ key: gpuTaint.key, operator: 'Exists' }] },
    }),
  ];

  test('one is assumed for each kind of node that pods tell apart', async () => {
    const report = await reportOn(cluster);
    expect(report.staying).toEqual([]);
    expect(report.savings[0].plan.map((it) => `${it.pool} ${it.instanceType}`).sort()).toEqual([
      'default c6a.large',
      'gpu g5.xlarge',
      'pci-zone c6a.large',
    ]);
  });

  test('the printed pools pass the baseline, and give the same plan', async () => {
    const { assumedNodePools, savings } = await reportOn(cluster);
    expect(await banister(['check', '-'], { stdin: assumedNodePools })).toMatchObject({ code: 0 });
    const { stdout } = await banister(['report', '-o', 'json', '-'], {
      stdin: assumedNodePools + yamlOf(...cluster),
    });
    expect(JSON.parse(stdout).savings.map((it) => it.pricePerHour)).toEqual(
      savings.map((it) => near(it.pricePerHour)),
    );
  });

  test.each([
    ['AKS', 'Standard_D16s_v5', 'eastus-1', 'kubernetes.azure.com/agentpool', 'AKSNodeClass'],
    ['GKE', 'n2-standard-16', 'us-central1-a', 'cloud.google.com/gke-nodepool', 'GCENodeClass'],
  ])('it is one of %s on that cloud', async (_, type, zone, groupLabel, kind) => {
    const labels = {
      'eks.amazonaws.com/nodegroup': undefined,
      [groupLabel]: 'main',
      'topology.kubernetes.io/zone': zone,
    };
    const report = await reportOn([groupNode('one', { type, labels }), replicas('web', ['one', 'one'])]);
    expect(report.pools).toMatchObject([{ name: 'main' }]);
    expect(report.assumedNodePools).toContain(kind);
    expect(billsOf(report).repack).toBeLessThan(report.pricePerHour / 3);
    expect(billsOf(report).spot).toBeLessThan(billsOf(report).repack);
  });
});

describe('which nodes a plan keeps', () => {
  const many = (count) => Array.from({ length: count }, (_, at) => `n${at}`);

  test('those that cost less than their replacements, and no empty one beside them', async () => {
    const sliced = groupNode('gpu', { type: 'g5.xlarge', allocatable: { cpu: '4', 'nvidia.com/gpu': '4' } });
    const report = await reportOn([
      sliced,
      nodes('empty'),
      replicas('infer', Array(4).fill('gpu'), { cpu: '500m', requests: { 'nvidia.com/gpu': '1' } }),
    ]);
    expect(billsOf(report).repack).toEqual(near(1.006));
    expect(report.staying).toEqual([]);
  });

  test.each([
    ['room', 20, {}, 2],
    [
      'anti-affinity',
      4,
      {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [
            { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'cad' } } },
          ],
        },
      },
      4,
    ],
  ])('as few as the %s of pods needs that no new node can run', async (_, count, affinity, kept) => {
    const report = await reportOn([
      small(),
      many(count).map((name) => groupNode(name, { labels: { dongle: 'yes' } })),
      groupNode('spare', { labels: { dongle: 'yes' } }),
      replicas('cad', many(count), { spec: { nodeSelector: { dongle: 'yes' }, affinity } }),
    ]);
    expect(billsOf(report).repack).toEqual(near(kept * 0.768));
    expect(report.staying).toHaveLength(kept);
  });

  test("a kept node counts toward its pool's limit, even where the input lacks its NodeClaim", async () => {
    const report = await reportOn([
      small({ limits: { cpu: '16' } }),
      groupNode('held', { labels: { 'karpenter.sh/nodepool': 'small' }, annotations: DO_NOT_DISRUPT }),
      nodes('other'),
      replicas('big', ['held'], { cpu: '16' }),
      replicas('web', ['other']),
    ]);
    expect(billsOf(report).repack).toEqual(near(2 * 0.768));
  });
});

describe('an assumed pool', () => {
  const web = (more = {}) => replicas('web', ['one'], more);
  const agent = (nodeSelector) =>
    replicas('agent', ['one'], { kind: 'DaemonSet', cpu: '6', spec: { nodeSelector } });

  test.each([{ 'eks.amazonaws.com/nodegroup': 'old' }, { 'kubernetes.io/arch': 'amd64' }])(
    'keeps room under every lever for a DaemonSet that selects %j',
    async (nodeSelector) => {
      const selecting = await reportOn([nodes('one'), web(), agent(nodeSelector)]);
      expect(billsOf(selecting)).toEqual(billsOf(await reportOn([nodes('one'), web(), agent(undefined)])));
    },
  );

  test('has a disk as large as its pods need', async () => {
    const node = groupNode('one', { allocatable: { 'ephemeral-storage': '200Gi' } });
    const report = await reportOn([node, web({ requests: { 'ephemeral-storage': '90Gi' } })]);
    expect(billsOf(report)).toEqual(billsOf(await reportOn([node, web()])));
    expect(report.notes).toContainEqual(expect.stringContaining('a disk as large'));
  });

  test('has the name of a NodePool that the input lacks', async () => {
    const labels = { 'karpenter.sh/nodepool': 'apps' };
    const report = await reportOn([groupNode('one', { labels }), web({ spec: { nodeSelector: labels } })]);
    expect(leverOf(report, 'repack').plan).toMatchObject([{ pool: 'apps' }]);
    expect(billsOf(report).repack).toBeLessThan(0.1);
    expect(report.warnings).toContain('The input lacks NodePool apps, so no plan follows it.');
  });
});
