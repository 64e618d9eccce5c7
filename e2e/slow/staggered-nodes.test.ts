// Nodes that were launched together become usable one by one, and kube-scheduler offers each to every
// waiting pod. This measures what that does to the planned bill, and how often the pods are written.
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from '@jest/globals';
import { banister, yamlOf } from '../../cli/testing/banister.js';
import { awayFrom, Dice, someSize, spreadBy } from '../../controller/plan/testing/workloads.js';
import { simulatedName } from '../../controller/providers/simulated/instances.js';
import { sum } from '../../policies/model/collections.js';
import { LABEL } from '../../policies/model/labels.js';
import { packagePath } from '../../cli/package-files.js';
import type { BanisterProcess } from '../support/banister-process.js';
import {
  afterPlans,
  billOf,
  CONFIG_MAPS,
  conditionIn,
  Fleet,
  injectFaults,
  NODES,
} from '../support/fleet.js';
import { deployment, eventually, type Json, nodeClass, requirement, useCluster } from '../support/index.js';

const AUDIT_POLICY = packagePath('e2e', 'fixtures', 'audit-pod-writes.yaml');
const cluster = useCluster({
  components: ['scheduler', 'controller-manager'],
  flags: { apiserver: [`--audit-policy-file=${AUDIT_POLICY}`, '--audit-log-path=-'] },
});
const SEED = Number(process.env.TEST_SEED ?? 1);
const PODS = 300;
const GAP_MS = 1500;
/** The controller is killed once this many nodes are usable. */
const CRASH_AFTER = 5;
const PATIENCE = { timeoutMs: 400_000, intervalMs: 1000 };
const STARTUP_TAINT = { key: 'example.com/starting', effect: 'NoSchedule' };
let controller: BanisterProcess;

beforeAll(async () => {
  const daemonSets = Object.entries({ cni: '50m', logs: '100m', metrics: '100m' }).map(([name, cpu]) => {
    const podSpec = name === 'cni' ? { tolerations: [{ operator: 'Exists' }] } : {};
    const options = { namespace: 'kube-system', requests: { cpu, memory: '128Mi' }, podSpec };
    const { metadata, spec } = deployment(name, options);
    return { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata, spec: { ...spec, replicas: undefined } };
  });
  await cluster.apply([nodeClass(), ...daemonSets]);
  // On a busy machine the last node may come after the usual deadlines, which unit tests cover.
  const flags = ['--timings=cordon=15m,daemonWait=5m,reservation=15m', '--lease-seconds=9'];
  controller = await cluster.startController({ flags });
});

/** Of mixed sizes. One in four spreads over zones, and one in eight keeps to one pod on a node. */
function deployments(fleet: Fleet, dice: Dice): Json[] {
  const made: Json[] = [];
  for (let left = PODS; left > 0;) {
    const name = `${fleet.name}-${made.length}`;
    const isApart = made.length % 8 === 2;
    const spread = made.length % 4 === 0 ? spreadBy(LABEL.zone, name) : {};
    const replicas = Math.min(left, dice.between(3, isApart ? 8 : 30));
    const podSpec = someSize(dice, isApart ? awayFrom(LABEL.hostname, name) : spread);
    made.push(deployment(name, fleet.placed({ replicas, podSpec })));
    left -= replicas;
  }
  return made;
}

async function podsOf(fleet: Fleet): Promise<Json[]> {
  const { items } = await cluster.api('GET', '/api/v1/namespaces/default/pods');
  return items.filter(({ metadata }: Json) => metadata.name.startsWith(fleet.name));
}

async function clearStartupTaint({ status }: Json): Promise<void> {
  const path = `${NODES}/${status.nodeName}`;
  await eventually(async () => {
    const { metadata, spec } = await cluster.api('GET', path);
    const taints = spec.taints.filter(({ key }: Json) => key !== STARTUP_TAINT.key);
    const { resourceVersion } = metadata;
    await cluster.api('PATCH', path, { metadata: { resourceVersion }, spec: { taints } });
  });
}

async function letJoin({ status }: Json): Promise<void> {
  const path = `${CONFIG_MAPS}/${simulatedName(status.providerID)}`;
  const instance = JSON.parse((await cluster.api('GET', path)).data['instance.v1.json']);
  const data = { 'instance.v1.json': JSON.stringify({ ...instance, joinsAt: 0 }) };
  await cluster.api('PATCH', path, { data });
}

const SCENARIOS = [
  {
    name: 'taints',
    how: 'lose a startup taint',
    seed: SEED,
    nodeSpec: { startupTaints: [STARTUP_TAINT] },
    heldAt: 'Registered',
    release: clearStartupTaint,
  },
  { name: 'joins', how: 'join', seed: SEED + 1000, nodeSpec: {}, heldAt: 'Launched', release: letJoin },
];

/** Releases the nodes in a random order, and any that are launched later, until all pods run. */
async function releaseOneByOne(fleet: Fleet, dice: Dice, { heldAt, release }: (typeof SCENARIOS)[number]) {
  const released = new Set<string>();
  const step = async () => {
    const held = (await fleet.claims()).filter(({ metadata }) => !released.has(metadata.name));
    if (held.length === 0) return (await podsOf(fleet)).every(({ status }) => status.phase === 'Running');
    if (held.some((each) => conditionIn(each, heldAt)?.status !== 'True')) return false;
    const next = dice.pick(held);
    await release(next);
    released.add(next.metadata.name);
    await sleep(GAP_MS);
    if (released.size === CRASH_AFTER) {
      await controller.restart();
      await afterPlans(controller, 1);
    }
    return false;
  };
  await eventually(step, { ...PATIENCE, intervalMs: 100 });
  return fleet.claimsThatAre('Ready', released.size);
}

/** For each pod, the writes that the API server logged: to its status by writer, and Banister's to its spec. */
function writesTo(pods: Json[]): Record<'banister' | 'scheduler' | 'kubelet' | 'spec', number>[] {
  const counts = new Map(
    pods.map(({ metadata }) => [metadata.name, { banister: 0, scheduler: 0, kubelet: 0, spec: 0 }]),
  );
  const log = cluster.plane.daemons.find(({ name }) => name === 'kube-apiserver')!.logs();
  for (const line of log.split('\n').filter((each) => each.startsWith('{"kind":"Event"'))) {
    const { objectRef, user, requestObject } = JSON.parse(line);
    const count = counts.get(objectRef.name);
    if (!count) continue;
    if (objectRef.subresource !== 'status') count.spec++;
    else if (user.username === 'system:kube-scheduler') count.scheduler++;
    // The simulated kubelets run in the controller's process, under its account.
    else if (requestObject.status.phase === 'Running') count.kubelet++;
    else count.banister++;
  }
  return [...counts.values()];
}

test.each(SCENARIOS)(
  '300 pods cost what was planned, on nodes that $how one by one',
  async (scenario) => {
    const { name, seed, nodeSpec } = scenario;
    const fleet = new Fleet(cluster, name);
    const dice = new Dice(seed);
    const pool = fleet.pool({
      requirements: [
        requirement(LABEL.capacityType, 'In', 'on-demand'),
        requirement(LABEL.zone, 'In', 'us-east-1a', 'us-east-1b', 'us-east-1c'),
        requirement('karpenter.k8s.aws/instance-category', 'In', 'c', 'm', 'r'),
        requirement('karpenter.k8s.aws/instance-cpu', 'Lt', '17'),
      ],
      nodeSpec,
    });
    await injectFaults(cluster, { neverJoin: 'joins' });
    await cluster.apply(deployments(fleet, dice));
    await eventually(async () => {
      expect((await podsOf(fleet)).filter((pod) => conditionIn(pod, 'PodScheduled'))).toHaveLength(PODS);
    }, PATIENCE);
    const planning = ['plan', '-o', 'json', '--kubeconfig', cluster.kubeconfig, '-'];
    const plan = JSON.parse((await banister(planning, { stdin: yamlOf(pool) })).stdout);
    expect(plan.unschedulable).toEqual([]);

    // The order of pods can tip a plan. A new process lists them in the same order as the command did.
    await controller.stop();
    await controller.restart();
    await cluster.apply([pool]);
    const nodeClaims = await releaseOneByOne(fleet, dice, scenario);

    const ratio = billOf(nodeClaims) / plan.pricePerHour;
    const writes = writesTo(await podsOf(fleet));
    const figures = (counts: number[]) =>
      `${(sum(counts, Number) / PODS).toFixed(1)} (most ${Math.max(...counts)})`;
    process.stdout.write(
      `${name}, seed ${seed}: ${plan.nodeClaims.length} nodes planned and ${nodeClaims.length} launched, for ` +
        `${ratio.toFixed(3)} times the planned bill. Status writes for a pod: Banister ` +
        `${figures(writes.map((each) => each.banister))}, all writers ` +
        `${figures(writes.map((each) => each.banister + each.scheduler + each.kubelet))}. Spec writes: ` +
        `${figures(writes.map((each) => each.spec))}.\n`,
    );
    expect(plan.nodeClaims.length).toBeGreaterThan(10);
    expect(ratio).toBeLessThanOrEqual(1.03);
    expect(Math.max(...writes.map((each) => each.banister + each.spec))).toBeLessThanOrEqual(8);
    // The log is read rightly only if it shows each pod's other writers.
    expect(writes.every((each) => each.scheduler > 0 && each.kubelet > 0)).toBe(true);
    expect((await fleet.nodes()).filter(({ spec }) => spec.unschedulable || spec.taints)).toEqual([]);
    await eventually(async () => {
      const { items } = await cluster.api('GET', '/api/v1/namespaces/kube-system/pods');
      expect(items).toHaveLength(3 * (await cluster.api('GET', NODES)).items.length);
      const unbound = items.filter(({ spec }: Json) => !spec.nodeName);
      expect(unbound.map(({ metadata }: Json) => metadata.name)).toEqual([]);
    });
  },
  600_000,
);
