// A long timer or a slow cloud holds a move at one step, so that each test acts at exactly that step.
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import {
  atRest,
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
import { Fleet, injectFaults, namesOf, NODES, PODS, QUICK } from './support/fleet.js';
import {
  type BanisterProcess,
  disruptionBudget,
  eventually,
  nodeClass,
  pod,
  policy,
  useCluster,
} from './support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
let controller: BanisterProcess;

async function start(timings = '', ...flags: string[]) {
  const all = [QUICK, QUICK_MOVES, `--timings=${timings}`, '--lease-seconds=5', ...flags];
  controller = await cluster.startController({ flags: all });
}

async function killAndStart(timings = '') {
  await controller.kill();
  await start(timings);
}

async function running(name: string, replicas: number) {
  const fleet = new Fleet(cluster, name);
  await cluster.apply([
    fleet.pool({ requirements: ofTypes('on-demand', 'm5.large') }),
    fleet.deployment({ replicas }),
  ]);
  await fleet.running(replicas);
  return fleet;
}

/** Budgets that need two healthy pods. One that needs every pod would undo the move, so each has idle ones too. */
async function usedUpBudgets(...apps: string[]) {
  for (const name of ['idle-a', 'idle-b']) {
    const idle = pod(name, { podSpec: { schedulingGates: [{ name: 'example.test/never' }] } });
    idle.metadata.labels = { app: 'idle' };
    await cluster.api('POST', PODS, idle);
  }
  return apps.map((app) => {
    const budget = disruptionBudget(app, { minAvailable: 2 });
    budget.spec.selector = { matchExpressions: [{ key: 'app', operator: 'In', values: [app, 'idle'] }] };
    return budget;
  });
}

function storeMoves(moves: object[]) {
  const metadata = { name: 'banister-disruption', namespace: 'banister-system' };
  const data = { 'ledger.json': JSON.stringify({ version: 1, moves, history: [] }) };
  return cluster.apply([{ apiVersion: 'v1', kind: 'ConfigMap', metadata, data }]);
}

const untilTainted = (fleet: Fleet) => eventually(async () => (await fleet.nodes()).some(isTainted));

beforeAll(() => cluster.apply([nodeClass()]));
afterEach(async () => {
  await controller.stop();
  await injectFaults(cluster, {});
});

test('a pod that binds just before the delete keeps its node', async () => {
  await start('taintSettle=1h');
  const fleet = await running('late', 1);
  await setDisruption(cluster, fleet, EAGER);
  await scale(cluster, fleet, 0);
  await untilTainted(fleet);
  const [node] = await fleet.nodes();
  await controller.stop();
  await cluster.api('POST', PODS, pod('latecomer', { podSpec: { nodeName: node.metadata.name } }));
  await start();
  expect(await fleet.event('DisruptionUndone')).toContain('pod default/latecomer arrived');
  await atRest(cluster, fleet, 1);
  expect(await fleet.running(1, 'latecomer')).toMatchObject([{ spec: { nodeName: node.metadata.name } }]);
});

test('a move whose replacement never joins is undone, and evicts nothing', async () => {
  await start('replacementTimeout=4s');
  const fleet = await running('stuck', 2);
  const [claims, pods] = [await fleet.claims(), await fleet.pods()];
  await injectFaults(cluster, { neverJoin: 'stuck' });
  await revise(cluster, fleet);
  expect(await fleet.event('DisruptionUndone')).toContain('was not ready within 4s');
  expect(namesOf(await atRest(cluster, fleet, 1))).toEqual(namesOf(claims));
  expect(namesOf(await fleet.running(2))).toEqual(namesOf(pods));
  const labels = { decision: 'replace', reason: 'drifted' };
  expect(await controller.metric('karpenter_voluntary_disruption_queue_failures_total', labels)).toBe(1);
});

test('a controller that is killed at each step of a move finishes it', async () => {
  await start('taintSettle=1h');
  const fleet = await running('killed', 1);
  const neighbour = fleet.deployment({ replicas: 2 });
  neighbour.metadata.name =
    neighbour.spec.selector.matchLabels.app =
    neighbour.spec.template.metadata.labels.app =
      'pair';
  await cluster.apply([neighbour]);
  await fleet.running(2, 'pair');
  const [old] = await fleet.claims();
  const budgets = await usedUpBudgets('killed', 'pair');

  const fewest = await fewestReady(fleet, async () => {
    // Tainted, with the replacement launched and not yet joined.
    await injectFaults(cluster, { joinDelay: '6s' });
    await revise(cluster, fleet);
    await eventually(async () => (await fleet.instances()).length === 2);
    await killAndStart('taintSettle=1h');

    // The replacement is Initialized.
    await fleet.claimsThatAre('Initialized', 2);
    await controller.kill();
    await cluster.apply(budgets);
    await start();

    // The single replica has its second pod, and may not be evicted yet.
    await fleet.running(2);
    await controller.kill();
    await cluster.kubectl(['delete', 'pdb', 'killed']);
    await start();

    // The claim is deleted, and its drain waits.
    await eventually(async () => (await fleet.claims()).some(({ metadata }) => metadata.deletionTimestamp));
    await controller.kill();
    await cluster.kubectl(['delete', 'pdb', 'pair']);
    await start();
    expect(namesOf(await atRest(cluster, fleet, 1))).not.toContain(old.metadata.name);
  });
  expect(fewest).toBe(1);
  await fleet.running(1);
  await fleet.running(2, 'pair');
  const outcomes = (await ledgerOf(cluster)).history.filter(({ nodePool }) => nodePool === 'killed');
  expect(outcomes).toEqual([expect.not.objectContaining({ failed: expect.anything() })]);
}, 240_000);

test('a controller that was killed before it launched the replacement undoes the move', async () => {
  await start();
  const fleet = await running('early', 2);
  const [[claim], [node]] = [await fleet.claims(), await fleet.nodes()];
  await controller.stop();
  // What the first two writes of a move leave behind.
  const nodes = [{ nodeClaim: claim.metadata.name, node: node.metadata.name, nodePool: 'early' }];
  const move = {
    reason: 'Drifted',
    message: '',
    startedAt: Date.now(),
    nodes,
    replacements: ['early-new'],
    pods: [],
    surge: [],
  };
  await storeMoves([move]);
  const taints = [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }];
  await cluster.api('PATCH', `${NODES}/${node.metadata.name}`, { spec: { taints } });
  await start();
  expect(await fleet.event('DisruptionUndone')).toContain('early-new did not come up');
  expect(namesOf(await atRest(cluster, fleet, 1))).toEqual([claim.metadata.name]);
});

test('the hourly rate still holds after a restart', async () => {
  await start();
  const fleet = new Fleet(cluster, 'paced');
  const pool = fleet.pool({ requirements: ofTypes('on-demand', 'm5.large') });
  pool.metadata.labels = { pace: 'slow' };
  const match = { objectSelector: { matchLabels: pool.metadata.labels } };
  await cluster.apply([
    policy('pace', [{ name: 'rare', disruptionPace: { maxPerHour: 1 } }], { match }),
    pool,
    fleet.deployment({ replicas: 2, requests: { cpu: '1500m' } }),
  ]);
  await fleet.running(2);
  await setDisruption(cluster, fleet, EAGER);
  await scale(cluster, fleet, 0);
  const kept = namesOf(await atRest(cluster, fleet, 1));

  await killAndStart();
  await eventually(async () =>
    expect(await controller.metric('banister_blocked_nodes', { reason: 'HourlyRate' })).toBe(1),
  );
  expect(namesOf(await atRest(cluster, fleet, 1))).toEqual(kept);
  await cluster.kubectl(['delete', 'guardrailpolicy', 'pace']);
  await fleet.gone();
});

test('observe mode says what it would remove, and removes nothing', async () => {
  await start();
  const fleet = await running('observed', 1);
  await scale(cluster, fleet, 0);
  await fleet.running(0);
  await controller.stop();
  await setDisruption(cluster, fleet, EAGER);
  const [[claim], [node]] = [await fleet.claims(), await fleet.nodes()];
  // At first, an active controller is moving the node.
  const nodes = [{ nodeClaim: claim.metadata.name, node: node.metadata.name, nodePool: 'observed' }];
  await storeMoves([
    { reason: 'Empty', startedAt: Date.now(), nodes, replacements: [], pods: [], surge: [] },
  ]);
  await start('', '--mode=observe');
  const decisions = 'karpenter_voluntary_disruption_decision_evaluation_duration_seconds_count';
  await eventually(async () => (await controller.metric(decisions)) > 0);
  expect(controller.logs()).not.toContain(`[Empty] delete ${node.metadata.name}`);
  await storeMoves([]);
  await eventually(() => expect(controller.logs()).toContain(`[Empty] delete ${node.metadata.name}`));
  expect(await controller.metric('banister_planned_saving_hourly_dollars')).toBeGreaterThanOrEqual(0.096);
  expect((await fleet.nodes()).map(isTainted)).toEqual([false]);
});
