import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { Registry } from 'prom-client';
import { runWork } from '../controller/operator/running.js';
import { ClusterState } from '../controller/operator/state/cluster-state.js';
import { DEFAULT_TIMINGS } from '../controller/operator/timings.js';
import { provisionWork } from '../controller/plan/provision.js';
import { snapshotOf } from '../cli/plan/snapshot-of.js';
import type { Work } from '../controller/plan/work.js';
import { CLOUDS } from '../controller/providers/index.js';
import { cloudContract } from '../controller/providers/testing/contract.js';
import { KubeClient, runWhileLeader, serveHealth, silentLogger, WatchCache } from '../kube/index.js';
import { putInForce } from './support/admission.js';
import {
  afterPlans,
  CLAIMS,
  CLASSES,
  conditionIn,
  Fleet,
  injectFaults,
  namesOf,
  NODES,
  POOLS,
  QUICK,
} from './support/fleet.js';
import {
  answers,
  BANISTER_MAIN,
  BANISTER_NAMESPACE,
  type BanisterProcess,
  eventually,
  type Json,
  nodeClass,
  nodePool,
  pod,
  policy,
  requirement,
  reservePort,
  useCluster,
} from './support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
const M5_LARGE = [requirement('node.kubernetes.io/instance-type', 'In', 'm5.large')];
const LEASES = '/apis/coordination.k8s.io/v1/namespaces';
const started: BanisterProcess[] = [];

async function start(flags: string[] = [], wait = true): Promise<BanisterProcess> {
  started.push(await cluster.startController({ flags: [QUICK, ...flags], wait }));
  return started.at(-1)!;
}

async function isLeading(controller: BanisterProcess): Promise<boolean> {
  return (await controller.metric('banister_controller_leader')) === 1;
}

async function readiness(controller: BanisterProcess): Promise<string> {
  const response = await fetch(`${controller.metricsUrl}/readyz`);
  return `${response.status} ${await response.text()}`;
}

async function versionsOf(...paths: string[]): Promise<string[]> {
  const lists = await Promise.all(paths.map((path) => cluster.api('GET', path)));
  return lists.flatMap(({ items }) =>
    items.map(({ metadata }: Json) => `${metadata.name}@${metadata.resourceVersion}`),
  );
}

beforeAll(() => cluster.apply([nodeClass()]));

afterEach(() => Promise.all(started.splice(0).map((controller) => controller.stop())));

test('observe mode plans and reports, and changes nothing even with the right to', async () => {
  const fleet = new Fleet(cluster, 'watched');
  await cluster.apply([
    fleet.pool({ requirements: M5_LARGE }),
    fleet.deployment({ replicas: 2, requests: { cpu: '1500m' } }),
  ]);
  const everything = [POOLS, CLASSES, CLAIMS, NODES, `/api/v1/namespaces/${BANISTER_NAMESPACE}/configmaps`];
  const before = await versionsOf(...everything);
  const kubeconfig = await cluster.kubeconfigFor('controller', { flags: ['--mode=active'] });
  const observer = await cluster.startController({ flags: [QUICK, '--mode=observe'], kubeconfig });
  started.push(observer);
  expect(await fleet.event('WouldLaunch')).toMatch(/would launch m5\.large/);
  await afterPlans(observer);
  expect(await observer.metric('banister_planned_nodes', { nodepool: 'watched' })).toBe(2);
  expect(await observer.metric('banister_pending_pods', { reason: 'WouldLaunch' })).toBe(2);
  expect(await observer.metric('banister_controller_errors_total')).toBe(0);
  expect(await versionsOf(...everything)).toEqual(before);
  await cluster.kubectl(['delete', 'deployment', 'watched']);
});

describe('living with others', () => {
  const fleet = new Fleet(cluster, 'shared');
  const lease = `${LEASES}/kube-system/leases`;
  const held = (seconds: number) => ({
    holderIdentity: 'karpenter-0',
    leaseDurationSeconds: seconds,
    renewTime: new Date().toISOString().replace('Z', '000Z'),
  });

  test('active is refused while Karpenter runs, at the start and later', async () => {
    await cluster.api('POST', lease, { metadata: { name: 'karpenter-leader-election' }, spec: held(3600) });
    await cluster.apply([fleet.pool(), fleet.deployment()]);
    const controller = await start([], false);
    await eventually(async () =>
      expect(await readiness(controller)).toMatch(/^503 .*Karpenter is running.*scale Karpenter/),
    );
    await eventually(() => expect(controller.logs()).toContain('kube-system/karpenter-leader-election'));
    expect(await isLeading(controller)).toBe(false);
    expect(await fleet.claims()).toEqual([]);

    await cluster.api('PATCH', `${lease}/karpenter-leader-election`, { spec: { holderIdentity: '' } });
    await fleet.running(1);

    await cluster.api('PATCH', `${lease}/karpenter-leader-election`, { spec: held(3600) });
    await eventually(async () => !(await isLeading(controller)));
    expect(await readiness(controller)).toMatch(/^503 .*Karpenter is running/);
    await cluster.api('DELETE', `${lease}/karpenter-leader-election`);
  });

  test("Karpenter's claims are adopted with no node replaced, and stamped for the way back", async () => {
    const [{ metadata, status }] = await fleet.claimsThatAre('Ready', 1);
    const stamp = (kind: string, version: string) => ({
      [`${kind}-hash`]: '1234567890',
      [`${kind}-hash-version`]: version,
    });
    const ofPool = stamp('karpenter.sh/nodepool', 'v3');
    const ofClass = stamp('karpenter.k8s.aws/ec2nodeclass', 'v4');
    const claim = `${CLAIMS}/${metadata.name}`;
    await cluster.api('PATCH', claim, { metadata: { annotations: { ...ofPool, ...ofClass } } });
    await cluster.api('PATCH', `${POOLS}/shared`, { metadata: { annotations: ofPool } });
    await cluster.api('PATCH', `${CLASSES}/default`, { metadata: { annotations: ofClass } });
    await cluster.apply([pod('shared-unplaceable', fleet.placed({ requests: { cpu: '5000' } }))]);

    await afterPlans(await start(['--timings=disruptionPoll=300ms']), 3);
    const adopted = await cluster.api('GET', claim);
    for (const [path, keys] of [
      [`${POOLS}/shared`, ofPool],
      [`${CLASSES}/default`, ofClass],
    ] as const) {
      const { annotations } = (await cluster.api('GET', path)).metadata;
      for (const [key, karpenters] of Object.entries(keys)) {
        expect(annotations[key]).not.toBe(karpenters);
        expect(adopted.metadata.annotations[key]).toBe(annotations[key]);
      }
    }
    expect(conditionIn(adopted, 'Drifted')?.status).not.toBe('True');
    expect(namesOf(await fleet.nodes())).toEqual([status.nodeName]);
  });

  test('a claim that another controller launched, from a real image, is not drift', async () => {
    const { spec } = nodePool().spec.template;
    const metadata = {
      name: 'shared-theirs',
      labels: { 'karpenter.sh/nodepool': 'shared', 'karpenter.sh/capacity-type': 'on-demand' },
    };
    const [providerID, imageID] = ['aws:///us-east-1a/i-0123456789abcdef0', 'ami-0123456789abcdef0'];
    const { conditions } = (await fleet.claims())[0].status;
    const claim = `${CLAIMS}/${metadata.name}`;
    await cluster.api('POST', NODES, {
      metadata,
      spec: { providerID },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
    await cluster.api('POST', CLAIMS, { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata, spec });
    await cluster.api('PATCH', `${claim}/status`, {
      status: { providerID, imageID, nodeName: metadata.name, conditions },
    });

    await afterPlans(await start(['--timings=disruptionPoll=300ms']), 3);
    const adopted = await cluster.api('GET', claim);
    expect(adopted.metadata.finalizers).toEqual(['karpenter.sh/termination']);
    expect(adopted.metadata.deletionTimestamp).toBeUndefined();
    expect(conditionIn(adopted, 'Drifted')?.status).not.toBe('True');
    await cluster.kubectl(['delete', 'nodeclaim', metadata.name]);
  });

  test("another provider's pool and claim, and another's node, are left alone", async () => {
    const nodeClassRef = { group: 'karpenter.azure.com', kind: 'AKSNodeClass', name: 'default' };
    const foreign = new Fleet(cluster, 'azure');
    const metadata = { name: 'azure-1', labels: { 'karpenter.sh/nodepool': 'azure' } };
    await cluster.apply([foreign.pool({ nodeSpec: { nodeClassRef } }), pod('azure', foreign.placed())]);
    await cluster.api('POST', CLAIMS, {
      apiVersion: 'karpenter.sh/v1',
      kind: 'NodeClaim',
      metadata,
      spec: { nodeClassRef, requirements: [] },
    });
    await cluster.api('POST', NODES, {
      metadata: { ...metadata, finalizers: ['karpenter.sh/termination'] },
      spec: { providerID: 'azure:///vm-1' },
    });
    await cluster.api('DELETE', `${NODES}/azure-1`);
    const theirs = [
      `${POOLS}?fieldSelector=metadata.name=azure`,
      `${CLAIMS}?labelSelector=karpenter.sh/nodepool=azure`,
    ];
    const before = await versionsOf(...theirs);

    await afterPlans(await start(), 3);
    expect(await versionsOf(...theirs)).toEqual(before);
    expect((await foreign.nodes())[0].metadata).toMatchObject({
      labels: metadata.labels,
      finalizers: ['karpenter.sh/termination'],
    });
    await cluster.kubectl(['delete', 'pod', 'azure', 'shared-unplaceable']);
  });
});

describe('leadership', () => {
  const REPLICAS = 12;

  async function startPair(): Promise<BanisterProcess[]> {
    const leader = await start(['--lease-seconds=6']);
    await eventually(() => isLeading(leader));
    return [leader, await start(['--lease-seconds=6'])];
  }

  /** Resolves as soon as the first claim of the scale-up exists. */
  async function beginScaleUp(fleet: Fleet): Promise<void> {
    await injectFaults(cluster, { joinDelay: '1s' });
    await cluster.apply([
      fleet.pool({ requirements: M5_LARGE }),
      fleet.deployment({ replicas: REPLICAS, requests: { cpu: '1500m' } }),
    ]);
    await eventually(async () => (await fleet.claims()).length > 0, { intervalMs: 5 });
  }

  async function expectOneInstanceEach(fleet: Fleet): Promise<void> {
    await fleet.running(REPLICAS);
    const claims = await fleet.claimsThatAre('Ready', REPLICAS);
    const instances = await fleet.instances();
    expect(instances.map(({ providerId }) => providerId).sort()).toEqual(
      claims.map(({ status }) => status.providerID).sort(),
    );
    expect(instances.map(({ nodeClaim }) => nodeClaim).sort()).toEqual(namesOf(claims));
  }

  test('a leader killed in a scale-up leaves no second instance, and leaks none', async () => {
    const [leader, follower] = await startPair();
    const fleet = new Fleet(cluster, 'killed');
    await beginScaleUp(fleet);
    await leader!.kill();
    await expectOneInstanceEach(fleet);
    expect(await follower!.metric('banister_orphans_collected_total')).toBe(0);
  });

  test('a leader frozen past its lease does nothing more when it thaws', async () => {
    const [leader, follower] = await startPair();
    const fleet = new Fleet(cluster, 'frozen');
    await beginScaleUp(fleet);
    leader!.freeze();
    await expectOneInstanceEach(fleet).finally(() => leader!.thaw());
    await eventually(() => leader!.logs().includes('stopped leading'));
    expect([await isLeading(leader!), await isLeading(follower!)]).toEqual([false, true]);
    await expectOneInstanceEach(fleet);
  });

  test('on SIGTERM the leader lets go of its lease, and exits with 0', async () => {
    const controller = await start();
    await eventually(() => isLeading(controller));
    expect(await controller.stop()).toBe(0);
    expect(
      (await cluster.api('GET', `${LEASES}/${BANISTER_NAMESPACE}/leases/banister-controller`)).spec
        .holderIdentity,
    ).toBe('');
  });

  test('planning without a break starves neither the lease nor the health endpoint', async () => {
    const pending = {
      status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] },
    };
    const pods = Array.from({ length: 3000 }, (_, index) => ({
      ...pod(`p${index}`, {
        requests: { cpu: `${100 + (index % 97) * 20}m`, memory: `${128 + (index % 13) * 256}Mi` },
      }),
      ...pending,
    }));
    const snapshot = snapshotOf([nodePool(), ...pods]);
    const shutdown = new AbortController();
    const health = await serveHealth({
      host: '127.0.0.1',
      port: 0,
      registry: new Registry(),
      whyNotReady: () => undefined,
    });
    const client = await KubeClient.connect({ kubeconfig: cluster.kubeconfig });
    const election = {
      client,
      logger: silentLogger,
      namespace: 'default',
      name: 'long-plan',
      signal: shutdown.signal,
    };
    let probes = 0;
    const renewals = new Set<string>();
    let wasStillLeading = false;
    const probing = setInterval(async () => {
      if (await answers(`http://127.0.0.1:${health.port}/healthz`)) probes++;
      const leases = await cluster.api('GET', '/apis/coordination.k8s.io/v1/namespaces/default/leases');
      for (const { spec } of leases.items) renewals.add(spec.renewTime);
    }, 500);
    // It counts what happens meanwhile, so a busy machine only makes it longer.
    const hasSeenEnough = () => renewals.size > 2 && probes > 2;
    function* planUntil(time: number): Work<void> {
      while (!hasSeenEnough() && Date.now() < time)
        expect((yield* provisionWork(snapshot)).launches).not.toHaveLength(0);
    }
    await runWhileLeader(election, async ({ signal, assertLeading }) => {
      await runWork(planUntil(Date.now() + 60_000), signal)
        .then(assertLeading)
        .then(() => (wasStillLeading = true))
        .finally(() => {
          clearInterval(probing);
          shutdown.abort();
        });
    });
    health.close();
    client.close();
    expect(wasStillLeading).toBe(true);
    expect(probes).toBeGreaterThan(2);
    expect(renewals.size).toBeGreaterThan(2);
  });
});

describe('the supervisor', () => {
  const restarts = (controller: BanisterProcess) => controller.metric('banister_controller_restarts_total');
  const childOf = (controller: BanisterProcess) =>
    Number([...controller.logs().matchAll(/"pid":(\d+).*"msg":"starting"/g)].at(-1)![1]);

  test('a controller that keeps crashing ends neither its process nor admissions, and shows in logs and metrics', async () => {
    const controller = await start(['--supervise', '--context=no-such-context'], false);
    started.push(await cluster.startWebhook());
    await putInForce(cluster, policy('limits', [{ name: 'bounded', nodePoolLimits: { required: ['cpu'] } }]));
    await eventually(async () => (await restarts(controller)) >= 2);
    await eventually(async () =>
      expect(await readiness(controller)).toMatch(/^503 the controller failed: exit code 2/),
    );
    expect(controller.logs()).toMatch(/no-such-context[^]*the controller failed; restarting it/);
    expect((await cluster.tryApply([nodePool('unbounded')])).stderr).toContain('[bounded]');
    await cluster.apply([nodePool('bounded', { spec: { limits: { cpu: '8' } } })], '--dry-run=server');
    expect(await controller.stop()).toBe(0);
  });

  test('a child that is killed, or that hangs, is replaced', async () => {
    const controller = await start(['--supervise', '--timings=hang=8s,restart=100ms']);
    for (const [index, signal] of ['SIGKILL', 'SIGSTOP'].entries()) {
      const child = childOf(controller);
      process.kill(child, signal);
      await eventually(() => childOf(controller) !== child);
      await controller.ready();
      expect(await restarts(controller)).toBe(index + 1);
    }
    expect(controller.logs()).toContain('"fate":"hung"');
    const child = childOf(controller);
    expect(await controller.stop()).toBe(0);
    expect(() => process.kill(child, 0)).toThrow(/ESRCH/);
  });

  async function supervise(own: string[], flags: string[], nodeFlags: string[] = []) {
    const [metricsPort, startupPort] = [await reservePort(), await reservePort()];
    const shared = ['--host=127.0.0.1', `--metrics-port=${metricsPort}`];
    const kubeconfig = `--kubeconfig=${await cluster.kubeconfigFor('controller')}`;
    const supervisor = cluster.workspace.start('supervisor', process.execPath, [
      ...nodeFlags,
      ...[BANISTER_MAIN, 'supervise', ...shared, `--startup-port=${startupPort}`, kubeconfig, ...own, '--'],
      ...['controller', ...shared, kubeconfig, '--cloud=simulated', '--cluster-name=sandbox', ...flags],
    ]);
    const logs = (pattern: RegExp) =>
      eventually(() => expect(supervisor.logs()).toMatch(pattern), { needs: [supervisor] });
    return { supervisor, logs, startupUrl: `http://127.0.0.1:${startupPort}/readyz` };
  }

  test('a flag that cannot be parsed ends only the child, and holds back no pod outside a rollout', async () => {
    const { supervisor, logs, startupUrl } = await supervise([], ['--mode=actve']);
    await logs(/argument 'actve' is invalid[^]*"restarts":2/);
    await eventually(() => answers(startupUrl));
    expect(await supervisor.stop()).toBe(0);
  });

  test('a pod is not held back for long by a gate that cannot see the other replicas', async () => {
    const { supervisor, logs, startupUrl } = await supervise(['--kubeconfig=absent'], ['--mode=actve']);
    await logs(/cannot see the other replicas/);
    expect(await answers(startupUrl)).toBe(false);
    await eventually(() => answers(startupUrl));
    expect(await supervisor.stop()).toBe(0);
  });

  test('a child is ended before the kernel would end the container for its memory', async () => {
    // No heap limit bounds a buffer. Only the child has a channel to its parent.
    const hog = '--import=data:text/javascript,if (process.send) globalThis.hog = Buffer.alloc(4e8, 1)';
    const { supervisor, logs } = await supervise(['--memory-limit-mib=400'], [], [hog]);
    await logs(/"fate":"out of memory"/);
    expect(await supervisor.stop()).toBe(0);
  });
});

describe('the simulated cloud', () => {
  cloudContract(() => ({
    nodeClass: nodeClass(),
    async connect(clusterName = 'contract') {
      const client = await KubeClient.connect({ kubeconfig: cluster.kubeconfig });
      const shared = { client, logger: silentLogger };
      const state = new ClusterState({
        createCache: (resource, options) => new WatchCache(client, resource, { ...shared, ...options }),
        timings: DEFAULT_TIMINGS,
        now: Date.now,
        excludedNamespaces: [],
      });
      return CLOUDS.simulated({
        ...shared,
        clusterName,
        namespace: 'default',
        registry: new Registry(),
        cluster: state,
      });
    },
  }));
});
