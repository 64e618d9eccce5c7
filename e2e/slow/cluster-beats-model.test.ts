// Nodes and pods that differ from what the planner expects, with the real scheduler as the judge.
import { beforeAll, expect, test } from '@jest/globals';
import { banister } from '../../cli/testing/banister.js';
import { deployment, pod, requirement } from '../support/builders.js';
import { afterPlans, CLAIMS, CLASSES, Fleet, NODES, PODS, QUICK } from '../support/fleet.js';
import { type BanisterProcess, eventually, type Json, nodeClass, useCluster } from '../support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
let controller: BanisterProcess;

const TYPE = 'node.kubernetes.io/instance-type';
const ZONE = 'topology.kubernetes.io/zone';
// A node whose pod never binds stays reserved until these run out, and only then is it initialized.
const FLAGS = [QUICK, '--timings=cordon=5s,reservation=5s'];
const PATIENCE = { timeoutMs: 240_000 };
const STARTING = { startupTaints: [{ key: 'example.test/starting', effect: 'NoSchedule' }] };
const requirements = [
  requirement('karpenter.sh/capacity-type', 'In', 'on-demand'),
  requirement(TYPE, 'In', 'c6i.large', 'm6i.large', 'c6i.xlarge', 'c6i.2xlarge'),
];
const requests = { cpu: '1500m', memory: '256Mi' };

const typesOf = (objects: Json[]): string[] => objects.map(({ metadata }) => metadata.labels[TYPE]).sort();
const launchesOf = ({ name }: Fleet) =>
  controller.metric('karpenter_nodeclaims_created_total', { nodepool: name });
const live = async (...args: string[]) =>
  JSON.parse((await banister([...args, '-o', 'json', '--kubeconfig', cluster.kubeconfig])).stdout);
const core = (kind: string, metadata: object, spec: object) => ({ apiVersion: 'v1', kind, metadata, spec });
const mounting = (claimName: string) => ({
  podSpec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] },
});
const storageClass = (name: string, provisioner: string) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name },
  provisioner,
  volumeBindingMode: 'WaitForFirstConsumer',
});
const DISK = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const volume = (name: string, claimName: string, zone: string, storageClassName = '') =>
  core(
    'PersistentVolume',
    { name, labels: { [ZONE]: zone } },
    {
      accessModes: DISK.accessModes,
      capacity: { storage: '1Gi' },
      csi: { driver: 'disk.example.test', volumeHandle: name },
      claimRef: { namespace: 'default', name: claimName },
      storageClassName,
    },
  );

/** Waits for the pool's next node, changes it while its startup taint keeps pods off, and gives it these taints. */
async function openNext(fleet: Fleet, change: (name: string) => Promise<unknown>, taints: object[] = []) {
  const name = await eventually(async () => {
    const isStarting = ({ metadata, spec }: Json) =>
      metadata.labels['karpenter.sh/registered'] &&
      spec.taints?.some(({ key }: Json) => key === 'example.test/starting');
    return (
      (await fleet.nodes()).find(isStarting)?.metadata.name ??
      Promise.reject(new Error('no node is starting'))
    );
  }, PATIENCE);
  await change(name);
  await eventually(async () => {
    const { metadata, spec } = await cluster.api('GET', `${NODES}/${name}`);
    const others = spec.taints.filter(({ key }: Json) => key !== 'example.test/starting');
    const { resourceVersion } = metadata;
    await cluster.api('PATCH', `${NODES}/${name}`, {
      metadata: { resourceVersion },
      spec: { taints: [...others, ...taints] },
    });
  });
}

async function removeNodes(fleet: Fleet) {
  for (const { metadata } of await fleet.claims()) await cluster.api('DELETE', `${CLAIMS}/${metadata.name}`);
  await fleet.gone();
}

/** The API server takes a resize only once the kubelet has reported the size, which a simulated one does not. */
async function resize({ metadata: { name }, spec, status }: Json, cpu: string) {
  const { resources } = spec.containers[0];
  const containerStatuses = [
    { ...status.containerStatuses[0], allocatedResources: resources.requests, resources },
  ];
  await cluster.api('PATCH', `${PODS}/${name}/status`, { status: { containerStatuses } });
  const patch = { spec: { containers: [{ name: 'app', resources: { requests: { cpu } } }] } };
  await cluster.kubectl(['patch', 'pod', name, '--subresource=resize', '-p', JSON.stringify(patch)]);
}

beforeAll(async () => {
  await cluster.apply([nodeClass(), nodeClass('lean')]);
  controller = await cluster.startController({ flags: FLAGS });
});

test('a DaemonSet is sized by its pod, which was raised above its template', async () => {
  const fleet = new Fleet(cluster, 'raised');
  const { metadata, spec } = deployment('agent', fleet.placed());
  const agent = {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata,
    spec: { ...spec, replicas: undefined },
  };
  await cluster.apply([fleet.pool({ requirements }), agent, pod('first', fleet.placed())]);
  await resize((await fleet.running(1, 'agent'))[0], '1');
  await cluster.apply([fleet.deployment({ requests })]);
  await fleet.running(1);
  expect(typesOf(await fleet.claims())).toEqual(['c6i.large', 'c6i.xlarge']);
});

test("a node's allocatable is learnt, and is known after the node and the controller have gone", async () => {
  const fleet = new Fleet(cluster, 'lean');
  const pool = fleet.pool({ nodeClass: 'lean', requirements, nodeSpec: STARTING });
  const large = fleet.deployment({ requests: { cpu: '100m', memory: '2500Mi' } });
  await cluster.apply([pool, large]);
  await openNext(fleet, (name) =>
    cluster.api('PATCH', `${NODES}/${name}/status`, { status: { allocatable: { memory: '2Gi' } } }),
  );
  await openNext(fleet, async () => {});
  await fleet.running(1);
  expect(typesOf(await fleet.claims())).toEqual(['c6i.large', 'm6i.large']);
  expect(
    (await cluster.api('GET', `${CLASSES}/lean`)).metadata.annotations['banister.dev/allocatable'],
  ).toContain('c6i.large');

  await cluster.kubectl(['delete', 'deployment', 'lean', '--cascade=foreground']);
  await removeNodes(fleet);
  await controller.stop();
  await cluster.apply([large]);
  await eventually(async () =>
    expect((await live('plan')).nodeClaims).toMatchObject([{ instanceType: 'm6i.large' }]),
  );
  controller = await cluster.startController({ flags: FLAGS });
  expect(typesOf(await fleet.claimsThatAre('Launched', 1))).toEqual(['m6i.large']);
});

test('a static pod on every node costs one launch, and the next node has room for both', async () => {
  const fleet = new Fleet(cluster, 'static');
  await cluster.apply([fleet.pool({ requirements, nodeSpec: STARTING }), fleet.deployment({ requests })]);
  const mirror = (nodeName: string) =>
    cluster.api(
      'POST',
      PODS,
      pod(`mirror-${nodeName}`, {
        requests: { cpu: '1' },
        annotations: { 'kubernetes.io/config.mirror': 'x' },
        podSpec: { nodeName },
      }),
    );
  await openNext(fleet, mirror);
  await openNext(fleet, mirror);
  await fleet.running(1);
  expect(typesOf(await fleet.claims())).toEqual(['c6i.large', 'c6i.xlarge']);
  expect(await fleet.event('LaunchDidNotHelp')).toContain(
    "it has cpu 1930m, and the pod and the node's own pods need 2500m",
  );
});

test('a taint, and a filter that the planner does not know, each cost two launches, and the pod is told why', async () => {
  const [tainted, filtered] = [new Fleet(cluster, 'tainted'), new Fleet(cluster, 'filtered')];
  // The driver promises to publish its free storage, and publishes none.
  const driver = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSIDriver',
    metadata: { name: 'full.example.test' },
    spec: { storageCapacity: true },
  };
  await cluster.apply([
    driver,
    storageClass('full', 'full.example.test'),
    core('PersistentVolumeClaim', { name: 'full' }, { ...DISK, storageClassName: 'full' }),
    tainted.pool({ requirements, nodeSpec: STARTING }),
    tainted.deployment({ requests }),
    filtered.pool({ requirements }),
    filtered.deployment({ requests, ...mounting('full') }),
  ]);
  for (let round = 0; round < 2; round++)
    await openNext(tainted, async () => {}, [{ key: 'example.test/quarantine', effect: 'NoSchedule' }]);

  for (const [fleet, cause] of [
    [tainted, 'it has the taint example.test/quarantine:NoSchedule'],
    [filtered, 'did not have enough free storage'],
  ] as const) {
    const [{ metadata }] = await fleet.pods();
    const told = await eventually(async () => {
      const { items } = await cluster.api(
        'GET',
        `/api/v1/events?fieldSelector=reason=FailedScheduling,source=banister,involvedObject.name=${metadata.name}`,
      );
      const messages = items.map(({ message }: Json) => message);
      expect(messages).toContainEqual(expect.stringContaining(cause));
      return messages;
    }, PATIENCE);
    expect(typesOf(await fleet.claims())).toEqual(['c6i.large', 'm6i.large']);
    await removeNodes(fleet);
    const explained = await live('explain', `pod/${metadata.name}`);
    expect(explained.code).toBe('LaunchDidNotHelp');
    expect(told).toContain(`LaunchDidNotHelp: ${explained.reason}`);
    expect(await launchesOf(fleet)).toBe(2);
  }

  await controller.stop();
  controller = await cluster.startController({ flags: FLAGS });
  await afterPlans(controller, 3);
  expect([...(await tainted.claims()), ...(await filtered.claims())]).toEqual([]);
  await cluster.kubectl(['delete', 'deployment', 'tainted', 'filtered']);
}, 480_000);

test('a shrinking pod holds its old size, and is replaced at the size of its template', async () => {
  const fleet = new Fleet(cluster, 'shrunk');
  await cluster.apply([fleet.pool({ requirements }), fleet.deployment({ requests: { cpu: '3' } })]);
  const [shrinking] = await fleet.running(1);
  const { metadata } = shrinking;
  const [first] = await fleet.claims();
  await resize(shrinking, '200m');
  await cluster.apply([pod('beside', fleet.placed({ requests }))]);
  await fleet.running(1, 'beside');
  expect(typesOf(await fleet.claims())).toEqual(['c6i.large', 'c6i.xlarge']);

  await controller.stop();
  await cluster.api('DELETE', `${CLAIMS}/${first.metadata.name}`);
  expect((await live('plan')).nodeClaims).toMatchObject([
    { instanceType: 'c6i.xlarge', pods: [`default/${metadata.name}`] },
  ]);
  controller = await cluster.startController({ flags: FLAGS });
  await eventually(async () => expect((await fleet.running(1))[0].metadata.name).not.toBe(metadata.name));
  expect(await launchesOf(fleet)).toBe(1);
});

test("a volume's zone label is honoured, and a PVC that is being deleted gets no node", async () => {
  const [zonal, doomed] = [new Fleet(cluster, 'zonal'), new Fleet(cluster, 'doomed')];
  const pvc = (name: string, finalizers: string[] = []) =>
    core('PersistentVolumeClaim', { name, finalizers }, { ...DISK, storageClassName: '', volumeName: name });
  await cluster.apply([
    volume('zonal', 'zonal', 'us-east-1c'),
    pvc('zonal'),
    volume('doomed', 'doomed', 'us-east-1c'),
    pvc('doomed', ['example.test/hold']),
  ]);
  await cluster.kubectl(['delete', 'pvc', 'doomed', '--wait=false']);
  await cluster.apply(
    [zonal, doomed].flatMap((fleet) => [
      fleet.pool({ requirements }),
      fleet.deployment(mounting(fleet.name)),
    ]),
  );
  await zonal.running(1);
  expect((await zonal.claims()).map(({ metadata }) => metadata.labels[ZONE])).toEqual(['us-east-1c']);
  expect(await doomed.event('FailedScheduling')).toContain('volume claim "doomed" is being deleted');
  expect(await doomed.claims()).toEqual([]);
});

test('a pod with a generic ephemeral volume drifts to another zone', async () => {
  const fleet = new Fleet(cluster, 'scratch');
  const inZone = (zone: string) =>
    fleet.pool({ requirements: [...requirements, requirement(ZONE, 'In', zone)] });
  const volumes = [
    { name: 'tmp', ephemeral: { volumeClaimTemplate: { spec: { ...DISK, storageClassName: 'scratch' } } } },
  ];
  await cluster.apply([
    storageClass('scratch', 'disk.example.test'),
    inZone('us-east-1a'),
    fleet.deployment({ podSpec: { volumes } }),
  ]);
  const served = new Set<string>();
  // Stands in for the driver, which makes each volume in the zone of the node that the scheduler chose.
  const runsIn = (zone: string) =>
    eventually(async () => {
      const { items } = await cluster.api('GET', '/api/v1/namespaces/default/persistentvolumeclaims');
      for (const { metadata } of items.filter(({ spec }: Json) => spec.storageClassName === 'scratch')) {
        const chosen = metadata.annotations?.['volume.kubernetes.io/selected-node'];
        if (!chosen || served.has(metadata.name)) continue;
        const at = (await cluster.api('GET', `${NODES}/${chosen}`)).metadata.labels[ZONE];
        const made = volume(metadata.name, metadata.name, at, 'scratch') as Json;
        made.spec.nodeAffinity = {
          required: { nodeSelectorTerms: [{ matchExpressions: [requirement(ZONE, 'In', at)] }] },
        };
        await cluster.api('POST', '/api/v1/persistentvolumes', made);
        served.add(metadata.name);
      }
      expect((await fleet.nodes()).map(({ metadata }) => metadata.labels[ZONE])).toEqual([zone]);
      expect((await fleet.pods()).map(({ status }) => status.phase)).toEqual(['Running']);
    }, PATIENCE);
  await runsIn('us-east-1a');
  await cluster.apply([inZone('us-east-1b')]);
  await runsIn('us-east-1b');
  expect(await launchesOf(fleet)).toBe(2);
}, 480_000);
