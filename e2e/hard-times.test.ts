// A drain that is blocked and a cloud that is sold out must not flood the API server.
import { beforeAll, expect, test } from '@jest/globals';
import { requirement } from './support/builders.js';
import { afterPlans, CLAIMS, conditionIn, Fleet, injectFaults, NODES, QUICK } from './support/fleet.js';
import {
  type BanisterProcess,
  disruptionBudget,
  eventually,
  nodeClass,
  useCluster,
} from './support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
let controller: BanisterProcess;

beforeAll(async () => {
  await cluster.apply([nodeClass()]);
  controller = await cluster.startController({ flags: [QUICK, '--timings=drainPoll=1s'] });
});

async function refusedEvictions() {
  const lines = (await cluster.kubectl(['get', '--raw', '/metrics'])).split('\n');
  const refused = lines.filter((line) => /^apiserver_request_total\{code="[45].*"eviction"/.test(line));
  return refused.reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
}

test('a PDB that blocks 100 pods is asked about few of them, and the drain ends once it allows', async () => {
  const fleet = new Fleet(cluster, 'held');
  await cluster.apply([
    fleet.pool(),
    fleet.deployment({ replicas: 100, requests: { cpu: '50m', memory: '64Mi' } }),
    disruptionBudget('held', { maxUnavailable: 0 }),
  ]);
  await fleet.running(100);
  const old = await fleet.claims();
  const began = Date.now();
  for (const { metadata } of old) await cluster.api('DELETE', `${CLAIMS}/${metadata.name}`);
  await eventually(async () => (await refusedEvictions()) >= 8);
  const [refused, seconds] = [await refusedEvictions(), (Date.now() - began) / 1000];
  expect(refused).toBeLessThanOrEqual(2 * seconds);
  for (const claim of await fleet.claims())
    expect(conditionIn(claim, 'Drained').message).toContain('held by PodDisruptionBudget held');

  await cluster.kubectl(['delete', 'nodepool', 'held']);
  await cluster.apply([disruptionBudget('held', { maxUnavailable: 100 })]);
  await fleet.gone();
  await cluster.kubectl(['delete', 'deployment', 'held']);
}, 240_000);

test('when all spot is interrupted and none is to be had, few NodeClaims find that out', async () => {
  const fleet = new Fleet(cluster, 'dry');
  const apart = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'dry' } } };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };
  const poolOf = (...types: string[]) =>
    fleet.pool({ requirements: [requirement('karpenter.sh/capacity-type', 'In', ...types)] });
  await cluster.apply([poolOf('spot'), fleet.deployment({ replicas: 20, podSpec: { affinity } })]);
  await fleet.running(20);
  await injectFaults(cluster, { noCapacity: '*/*/spot' });
  const annotations = { 'simulator.banister.dev/interrupt': 'spot' };
  await Promise.all(
    (await fleet.nodes()).map(({ metadata }) =>
      cluster.api('PATCH', `${NODES}/${metadata.name}`, { metadata: { annotations } }),
    ),
  );
  await eventually(
    async () => (await controller.metric('banister_pending_pods', { reason: 'NoCapacity' })) === 20,
    { timeoutMs: 180_000 },
  );
  await afterPlans(controller);
  const tries = (await controller.metric('karpenter_nodeclaims_created_total', { nodepool: 'dry' })) - 20;
  expect(tries).toBeLessThanOrEqual(30);

  await cluster.apply([poolOf('spot', 'on-demand')]);
  await fleet.running(20);
  expect(await fleet.instances()).toMatchObject(Array(20).fill({ capacityType: 'on-demand' }));
}, 300_000);
