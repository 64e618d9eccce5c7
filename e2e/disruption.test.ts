// Each test has a pool of its own, so they run side by side under one controller.
import { beforeAll, describe, expect, test } from '@jest/globals';
import {
  atRest,
  blocked,
  EAGER,
  fewestReady,
  isTainted,
  ledgerOf,
  ofTypes,
  QUICK_MOVES,
  revise,
  scale,
  setDisruption,
} from './support/disruption.js';
import { conditionIn, Fleet, namesOf, NODES, POOLS, QUICK } from './support/fleet.js';
import {
  BANISTER_MAIN,
  type BanisterProcess,
  outputOf,
  disruptionBudget,
  eventually,
  nodeClass,
  policy,
  useCluster,
} from './support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
const M5_LARGE = ofTypes('on-demand', 'm5.large');
const WHOLE_NODE = { cpu: '1500m' };
let controller: BanisterProcess;

beforeAll(async () => {
  await cluster.apply([nodeClass()]);
  controller = await cluster.startController({
    flags: [QUICK, QUICK_MOVES, '--node-repair', '--timings=repairAfter=2s'],
  });
});

/** A pool that does not consolidate yet, with a Deployment that runs on it. */
async function running(
  name: string,
  replicas: number,
  { pool = {}, workload = {}, more = [] as object[] } = {},
) {
  const fleet = new Fleet(cluster, name);
  const deployment = fleet.deployment({ replicas, requests: WHOLE_NODE, ...workload });
  await cluster.apply([fleet.pool({ requirements: M5_LARGE, ...pool }), deployment, ...more]);
  await fleet.running(replicas);
  return fleet;
}

const annotateNode = (name: string, annotations: object) =>
  cluster.api('PATCH', `${NODES}/${name}`, { metadata: { annotations } });

const banister = (...args: string[]) =>
  outputOf(process.execPath, [BANISTER_MAIN, ...args, '--kubeconfig', cluster.kubeconfig]);

async function expectUntouched(fleet: Fleet, count: number) {
  expect((await fleet.claims()).map(({ metadata }) => metadata.deletionTimestamp)).toEqual(
    Array(count).fill(undefined),
  );
  expect((await fleet.nodes()).filter(isTainted)).toEqual([]);
}

describe('disruption', () => {
  test.concurrent('a scale-down ends on one cheaper node, then on none after consolidateAfter', async () => {
    const fleet = await running('shrink', 8, {
      pool: { requirements: ofTypes('on-demand', 'm5.xlarge') },
      workload: { requests: { cpu: '900m' } },
    });
    await scale(cluster, fleet, 2);
    await fleet.running(2);
    const fewest = await fewestReady(fleet, async () => {
      const template = { spec: { requirements: ofTypes('on-demand', 'm5.large', 'm5.xlarge') } };
      await cluster.api('PATCH', `${POOLS}/shrink`, { spec: { template, disruption: EAGER } });
      await eventually(async () => {
        const [claim] = await atRest(cluster, fleet, 1);
        expect(claim.metadata.labels['node.kubernetes.io/instance-type']).toBe('m5.large');
      });
    });
    expect(fewest).toBeGreaterThanOrEqual(1);

    await fleet.running(2);
    await setDisruption(cluster, fleet, { consolidateAfter: '6s' });
    const emptiedAt = Date.now();
    await scale(cluster, fleet, 0);
    await fleet.gone();
    const removal = (await ledgerOf(cluster)).history.findLast(({ nodePool }) => nodePool === 'shrink');
    expect(removal).toMatchObject({ reason: 'Empty' });
    expect(removal.at - emptiedAt).toBeGreaterThanOrEqual(6000);
    expect(await banister('explain', `node/${removal.node}`)).toMatch(
      /It was removed at .*\[Empty\] it is empty/,
    );
    const labels = { decision: 'replace', reason: 'underutilized' };
    expect(await controller.metric('karpenter_voluntary_disruption_decisions_total', labels)).toBeGreaterThan(
      0,
    );
  });

  test.concurrent('drift replaces every node, within a PDB', async () => {
    const fleet = await running('drift', 3, { more: [disruptionBudget('drift')] });
    await setDisruption(cluster, fleet, { budgets: [{ nodes: '100%' }] });
    const fewest = await fewestReady(fleet, async () => {
      await revise(cluster, fleet);
      await eventually(async () => {
        const claims = await atRest(cluster, fleet, 3);
        expect(claims.map(({ metadata }) => metadata.labels.revision)).toEqual(['new', 'new', 'new']);
      });
      await fleet.running(3);
    });
    expect(fewest).toBeGreaterThanOrEqual(2);
  });
  test.concurrent('a new image is drift', async () => {
    await cluster.apply([nodeClass('imaged', { amiSelectorTerms: [{ alias: 'al2023@v20260101' }] })]);
    const fleet = await running('image', 2, {
      pool: { nodeClass: 'imaged' },
      workload: { requests: { cpu: '100m' } },
    });
    await cluster.apply([nodeClass('imaged', { amiSelectorTerms: [{ alias: 'al2023@v20260201' }] })]);
    expect(await fleet.event('DisruptionTerminating')).toContain('no longer selects image');
    await atRest(cluster, fleet, 1);
  });

  test.concurrent('a single replica never goes down', async () => {
    const fleet = await running('single', 1);
    const [before] = await fleet.pods();
    const fewest = await fewestReady(fleet, async () => {
      await revise(cluster, fleet);
      await fleet.event('DisruptionTerminating');
      await atRest(cluster, fleet, 1);
    });
    expect(fewest).toBe(1);
    expect(namesOf(await fleet.running(1))).not.toContain(before.metadata.name);
  });

  test.concurrent('an expired node waits for a pinned pod, with no idle replacement', async () => {
    const workload = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
    const fleet = await running('expiry', 1, { pool: { nodeSpec: { expireAfter: '20s' } }, workload });
    const [pinned] = await fleet.pods();
    expect(await fleet.event('DisruptionTerminating')).toContain('Expired');
    const plans = () => controller.metric('karpenter_scheduler_scheduling_duration_seconds_count');
    const before = await plans();
    await eventually(async () => (await plans()) >= before + 3);
    expect(await fleet.claims()).toMatchObject([{ metadata: { deletionTimestamp: expect.any(String) } }]);
    expect(namesOf(await fleet.running(1))).toEqual([pinned.metadata.name]);

    await cluster.kubectl(['annotate', 'pod', pinned.metadata.name, 'karpenter.sh/do-not-disrupt-']);
    await eventually(async () => (await fleet.running(1))[0].spec.nodeName !== pinned.spec.nodeName);
    await scale(cluster, fleet, 0);
  });

  test.concurrent('a pool at its limit replaces a deleted node whose drain waits for a PDB', async () => {
    const workload = { requests: { cpu: '300m' } };
    const fleet = await running('limit', 3, { workload, more: [disruptionBudget('limit')] });
    await cluster.api('PATCH', `${POOLS}/limit`, { spec: { limits: { cpu: '2' } } });
    const [old] = namesOf(await fleet.claims());
    await cluster.kubectl(['delete', 'nodeclaim', old, '--wait=false']);
    await eventually(async () => expect(namesOf(await atRest(cluster, fleet, 1))).not.toContain(old));
    await fleet.running(3);
  });

  const everyMinute = { schedule: '* * * * *', duration: '1h' };
  const halfAYearAway = { schedule: `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`, duration: '1h' };
  test.concurrent.each([
    ['zero', [{ nodes: '0' }], /allows 0 nodes to be disrupted as Empty/],
    ['scheduled', [{ nodes: '0', ...everyMinute }], /allows 0 nodes .* at this time/],
    [
      'malformed',
      [{ nodes: '5', schedule: '0 25 * * *', duration: '1h' }],
      /malformed.*hour "25" is outside 0-23/,
    ],
  ])('a %s budget keeps an empty node until it is lifted', async (name, budgets, message) => {
    const fleet = await running(name, 1);
    await setDisruption(cluster, fleet, { consolidateAfter: '0s', budgets });
    await scale(cluster, fleet, 0);
    await blocked(cluster, fleet, message);
    await expectUntouched(fleet, 1);
    expect(await controller.metric('banister_blocked_nodes', { reason: 'NodeBudget' })).toBeGreaterThan(0);
    await setDisruption(cluster, fleet, { budgets: [{ nodes: '0', ...halfAYearAway }] });
    await fleet.gone();
  });

  const second = disruptionBudget('twice');
  second.metadata.name = 'twice-again';
  test.concurrent.each([
    [
      'strict',
      [disruptionBudget('strict', { maxUnavailable: 0 })],
      /PodDisruptionBudget "strict" allows no eviction/,
    ],
    ['twice', [disruptionBudget('twice'), second], /SeveralBudgets: .*"twice", "twice-again"/],
  ])('the PDBs of %s keep a drifted node, and an event says why', async (name, more, message) => {
    const fleet = await running(name, 2, { workload: { requests: { cpu: '100m' } }, more });
    await revise(cluster, fleet);
    await blocked(cluster, fleet, message);
    await expectUntouched(fleet, 1);
    expect(conditionIn((await fleet.claimsThatAre('Drifted', 1))[0], 'Drifted').reason).toBe(
      'NodePoolDrifted',
    );

    await cluster.kubectl(['delete', 'pdb', ...namesOf(more)]);
    await fleet.event('DisruptionTerminating');
    expect((await atRest(cluster, fleet, 1))[0].metadata.labels.revision).toBe('new');
  });

  test.concurrent("a policy's quiet hours keep a node", async () => {
    const fleet = await running('quiet', 1);
    const disruptionPace = { quietHours: [{ from: '00:00', to: '24:00' }], timeZone: 'Asia/Tokyo' };
    await cluster.kubectl(['label', 'nodepool', 'quiet', 'pace=slow']);
    await cluster.apply([
      policy('pace', [{ name: 'calm', disruptionPace }], {
        match: { objectSelector: { matchLabels: { pace: 'slow' } } },
      }),
    ]);
    await setDisruption(cluster, fleet, EAGER);
    await scale(cluster, fleet, 0);
    await blocked(cluster, fleet, /rule pace\/calm keeps 00:00 to 24:00 Asia\/Tokyo quiet/);
    await expectUntouched(fleet, 1);
    const [{ metadata }] = await fleet.nodes();
    expect(await banister('explain', `node/${metadata.name}`)).toMatch(
      /not being removed: \[QuietHours\].*\n.*would save \$0\.096/,
    );
    const { disruption } = JSON.parse(await banister('plan', '-o', 'json'));
    expect(disruption.blocked).toContainEqual(
      expect.objectContaining({ node: metadata.name, code: 'QuietHours', costPerHour: 0.096 }),
    );
  });

  test.concurrent(
    'a rebalance notice is only an event, and a spot warning replaces the node with another offering',
    async () => {
      const fleet = await running('spot', 1, { pool: { requirements: ofTypes('spot', 'm5.large') } });
      await setDisruption(cluster, fleet, { budgets: [{ nodes: '0' }] });
      const [node] = await fleet.nodes();
      await annotateNode(node.metadata.name, { 'simulator.banister.dev/interrupt': 'rebalance' });
      await fleet.event('SpotRebalanceRecommendation');
      await eventually(
        async () => !(await fleet.nodes())[0].metadata.annotations?.['simulator.banister.dev/interrupt'],
      );
      await expectUntouched(fleet, 1);

      await annotateNode(node.metadata.name, { 'simulator.banister.dev/interrupt': 'spot' });
      await fleet.event('SpotInterrupted');
      await eventually(async () => (await fleet.running(1))[0].spec.nodeName !== node.metadata.name);
      const [claim] = await atRest(cluster, fleet, 1);
      const zoneOf = ({ metadata }) => metadata.labels['topology.kubernetes.io/zone'];
      expect(zoneOf(claim)).not.toBe(zoneOf(node));
    },
  );

  test.concurrent.each([
    ['stop', 'instance_stopped'],
    ['maintenance', 'scheduled_change'],
  ])('a %s notice replaces the node, whatever the budget', async (name, reason) => {
    const fleet = await running(name, 1);
    await setDisruption(cluster, fleet, { budgets: [{ nodes: '0' }] });
    const [{ metadata }] = await fleet.nodes();
    await annotateNode(metadata.name, { 'simulator.banister.dev/interrupt': name });
    await eventually(async () => (await fleet.running(1))[0].spec.nodeName !== metadata.name);
    await atRest(cluster, fleet, 1);
    expect(await controller.metric('karpenter_nodeclaims_disrupted_total', { nodepool: name, reason })).toBe(
      1,
    );
  });

  test.concurrent('a node that stays unhealthy is replaced, whatever its PDB', async () => {
    const fleet = await running('repair', 1, { more: [disruptionBudget('repair', { maxUnavailable: 0 })] });
    const [{ metadata }] = await fleet.nodes();
    await annotateNode(metadata.name, { 'simulator.banister.dev/unhealthy': 'KernelReady' });
    expect(await fleet.event('DisruptionTerminating')).toContain('Unhealthy: its KernelReady condition');
    await eventually(async () => !namesOf(await fleet.nodes()).includes(metadata.name));
  });
});
