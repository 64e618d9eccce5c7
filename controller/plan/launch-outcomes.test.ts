import { describe, expect, test } from '@jest/globals';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import { HOUR, MINUTE, SECOND } from '../../policies/model/duration.js';
import type { Pod } from '../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../policies/model/labels.js';
import { timestamp } from '../../policies/model/objects.js';
import { embeddedMarket } from '../../policies/providers/aws/market.js';
import { catalogFor } from '../../policies/providers/aws/catalog.js';
import { EC2_LABEL } from '../../policies/providers/aws/labels.js';
import { nodeClass } from '../../policies/testing/pools.js';
import { choicesFor } from '../providers/choices.js';
import { provision } from './provision.js';
import { readCluster } from './read-cluster.js';
import { simulateScheduling } from './simulate-scheduling.js';
import { boundTo, GENERAL, nodePool, oneOf, pendingPods, running, sized } from './testing/builders.js';
import { finish, Meter } from './work.js';

const START = Date.parse('2027-01-04T00:00:00Z');
const only = (...types: string[]) => [
  oneOf(LABEL.capacityType, 'on-demand'),
  oneOf(LABEL.instanceType, ...types),
];
const REFUSAL = '0/1 nodes are available: 1 node(s) did not have enough free storage.';

/** A cluster whose nodes join at once, and whose scheduler binds nothing. */
class World {
  now = START;
  objects;
  readonly launched = [];
  /** Changes each new node, and gives the pods that appear on it. */
  onJoin: (node) => Pod[] | undefined = () => undefined;

  constructor(pools = [nodePool()], spec = sized('1500m', '1Gi'), replicas = 1) {
    this.objects = [nodeClass(), ...pools];
    this.addPods('api', spec, replicas);
  }

  addPods(app: string, spec, replicas = 1) {
    for (const pod of pendingPods(app, replicas, spec)) {
      pod.metadata.creationTimestamp = timestamp(this.now);
      pod.status!.conditions![0].message = REFUSAL;
      this.objects.push(pod);
    }
  }

  remove(...kinds: string[]) {
    this.objects = this.objects.filter(
      ({ kind, spec }) => !kinds.includes(kind) && !(kinds.includes('Node') && spec.nodeName),
    );
  }

  change(kind: string, changed: (object) => object) {
    this.objects = this.objects.map((each) => (each.kind === kind ? changed(each) : each));
  }

  remakePod(name: string) {
    const made = { name, generateName: 'api-', creationTimestamp: timestamp(this.now) };
    this.change('Pod', (pod) => ({ ...pod, metadata: { ...pod.metadata, ...made } }));
  }

  plan = (more = {}) => provision({ ...snapshotOf(this.objects, { now: this.now }), ...more });

  /** Acts on one plan as the controller does, and then lets time pass. */
  step(wait = MINUTE) {
    const plan = this.plan();
    for (const { object, annotations } of plan.lessons ?? []) {
      const metadata = {
        ...object.metadata,
        annotations: { ...object.metadata.annotations, ...annotations },
      };
      this.objects = this.objects.map((each) => (each === object ? { ...object, metadata } : each));
    }
    for (const launch of plan.launches) {
      const [nodeClaim, node] = running(launch, `n${this.launched.push(launch)}`);
      const type = catalogFor(embeddedMarket()).byName.get(launch.instanceType)!;
      nodeClaim.metadata.creationTimestamp = node.metadata.creationTimestamp = timestamp(this.now);
      node.status = { allocatable: { ...type.allocatable, cpu: `${type.allocatable.cpu}m` } };
      const pods = (this.onJoin(node) ?? []).map((pod) => boundTo(node.metadata.name!, pod));
      for (const { metadata } of pods)
        Object.assign(metadata, {
          name: `${metadata.name}-${node.metadata.name}`,
          creationTimestamp: timestamp(this.now),
        });
      this.objects.push(nodeClaim, node, ...pods);
    }
    this.now += wait;
    return plan;
  }

  run(steps: number, wait = MINUTE) {
    for (let step = 0; step < steps; step++) this.step(wait);
    return this.plan();
  }

  get types(): string[] {
    return this.launched.map(({ instanceType }) => instanceType);
  }
}

const taint = (node) => void (node.spec.taints = [{ key: 'example.test/quarantine', effect: 'NoSchedule' }]);
function agent(kind: string | undefined, spec): () => Pod[] {
  return () => {
    const [pod] = pendingPods('agent', 1, spec);
    pod.metadata.ownerReferences = kind && [
      { apiVersion: 'apps/v1', kind, name: 'x', uid: 'x', controller: true },
    ];
    return [pod];
  };
}

describe('allocatable', () => {
  const pool = nodePool('default', { requirements: only('m6a.large', 'm6a.xlarge') });
  const reporting = (amounts: object) => (node) => {
    if (node.metadata.labels[LABEL.instanceType] === 'm6a.large')
      Object.assign(node.status.allocatable, amounts);
  };
  function taught(amounts: object): World {
    const world = new World([pool], sized('100m', '1Gi'));
    world.onJoin = reporting(amounts);
    world.run(2, SECOND);
    world.remove('Pod');
    return world;
  }
  const typeFor = (world: World, memory: string): string[] => {
    world.addPods('next', sized('100m', memory), 1);
    return world.plan().launches.map(({ instanceType }) => instanceType);
  };

  test('that is less than the estimate is learnt from a node, and outlasts it', () => {
    const world = taught({ memory: '5Gi' });
    expect(typeFor(world, '6Gi')).toEqual(['m6a.xlarge']);
    world.remove('Node', 'NodeClaim', 'Pod');
    expect(typeFor(world, '6Gi')).toEqual(['m6a.xlarge']);
  });

  test('is not learnt from a faulty node beside a healthy one', () => {
    const world = taught({ memory: '2Gi' });
    world.onJoin = reporting({});
    world.addPods('second', sized('1900m', '1Gi'), 2);
    world.run(2, SECOND);
    world.remove('Pod');
    world.change('Node', (each) => ({ ...each, spec: { ...each.spec, unschedulable: true } }));
    expect(world.types.filter((type) => type === 'm6a.large').length).toBeGreaterThan(1);
    expect(typeFor(world, '6Gi')).toEqual(['m6a.large']);
  });

  test('that is more than the estimate is used, and the cloud may launch that type', () => {
    const world = taught({ memory: '7500Mi' });
    world.remove('Node', 'NodeClaim');
    expect(typeFor(world, '7400Mi')).toEqual(['m6a.large']);
    const request = {
      nodeClaim: world.plan().launches[0].nodeClaim,
      nodeClass: nodeClass(),
      unavailable: new Set<string>(),
    };
    expect(choicesFor(request, catalogFor(embeddedMarket()))[0].type.name).toBe('m6a.large');
  });

  test('is forgotten when the class changes, even while the node stays', () => {
    const world = taught({ memory: '5Gi' });
    world.change('EC2NodeClass', (each) => ({ ...each, spec: { ...each.spec, kubelet: { maxPods: 20 } } }));
    expect(typeFor(world, '6Gi')).toEqual(['m6a.large']);
    expect(world.plan().lessons).toMatchObject([{ annotations: { [ANNOTATION.allocatable]: null } }]);
  });

  test('that is as estimated writes nothing', () => {
    expect(taught({}).objects[0].metadata.annotations).toBeUndefined();
  });

  test.each([
    ['has not reported', {}, 2],
    ['reports none', { 'nvidia.com/gpu': 0 }, 2],
    ['is shared by time', { 'nvidia.com/gpu': 4 }, 1],
  ])('of a device that %s', (_name, capacity, nodes) => {
    const gpu = sized('100m', '1Gi', {}, { 'nvidia.com/gpu': '1' });
    const world = new World([nodePool('default', { requirements: only('g5.xlarge') })], gpu);
    world.onJoin = (node) =>
      void Object.assign(node.status, { capacity, allocatable: { cpu: '3920m', ...capacity } });
    world.step();
    world.remove('Pod');
    world.addPods('train', gpu, 2);
    expect(world.plan().launches).toHaveLength(nodes);
  });
});

describe('a launch that did not help its pod', () => {
  const hostPort = {
    containers: [{ name: 'app', ports: [{ hostPort: 80 }], resources: { requests: { cpu: '100m' } } }],
  };

  test.each([
    ['a taint', taint, undefined, 'it has the taint example.test/quarantine:NoSchedule'],
    ['a filter that the planner does not know', () => {}, undefined, REFUSAL],
    ["a static pod's host port", agent('Node', hostPort), hostPort, REFUSAL],
    [
      'a label',
      (node) => void (node.metadata.labels.tier = 'gold'),
      sized('1', '1Gi', {
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: {
              nodeSelectorTerms: [{ matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] }],
            },
          },
        },
      }),
      REFUSAL,
    ],
  ])('because of %s is changed once, and then the pod is told', (_name, onJoin, spec, why) => {
    const world = new World(undefined, spec);
    world.onJoin = onJoin;
    const plan = world.run(30, 10 * SECOND);
    expect(new Set(world.types).size).toBe(2);
    expect(world.launched).toHaveLength(2);
    expect(world.launched[1].zone).not.toBe(world.launched[0].zone);
    expect(plan.unschedulable).toMatchObject([
      { code: 'LaunchDidNotHelp', reason: expect.stringContaining(why) },
    ]);
    expect(plan.unschedulable[0].pools![0].reason).toMatch(
      /^launches for the pod are paused until 2027-01-04T00:11/,
    );
    world.remove('Node', 'NodeClaim');
    expect(world.plan()).toMatchObject({ launches: [], unschedulable: plan.unschedulable });
  });

  test.each([
    ['a static pod', agent('Node', sized('1', '64Mi'))],
    ['a DaemonSet that is not watched', agent('DaemonSet', sized('1', '64Mi'))],
    ["an operator's agent", agent(undefined, sized('1', '64Mi'))],
    [
      'a larger reservation',
      (node) => void (node.status.allocatable.cpu = `${parseInt(node.status.allocatable.cpu) - 900}m`),
    ],
  ])('because of %s is followed at once by one that is large enough', (_name, onJoin) => {
    const world = new World();
    world.onJoin = onJoin;
    const { placements, notes } = world.run(3, SECOND);
    expect(world.types.map((type) => type.split('.')[1])).toEqual(['large', 'xlarge']);
    expect(placements).toEqual([{ pod: 'shop/api-0', target: 'n2' }]);
    expect(notes[0].reason).toMatch(
      /^NodeClaim n1 \(\w+\.large\) did not help the pod: it has cpu \d+m, and the pod/,
    );
  });

  test('is followed by ever fewer, each of another kind', () => {
    const world = new World();
    while (world.now < START + 24 * HOUR)
      if (world.step(5 * MINUTE).unschedulable.length > 0) world.remove('Node', 'NodeClaim');
    expect(world.types).toHaveLength(6);
    expect(new Set(world.types).size).toBe(6);
  });

  test('is tried in a lighter pool next, but not in pool after pool', () => {
    const world = new World(
      [9, 8, 7, 6].map((weight) =>
        nodePool(`w${weight}`, { weight, requirements: [...GENERAL, oneOf(EC2_LABEL.cpu, '2')] }),
      ),
    );
    world.run(8);
    expect(world.launched.map(({ nodePool }) => nodePool)).toEqual(['w9', 'w9', 'w8', 'w8']);
  });

  test('is tried again once the pool has changed', () => {
    const world = new World([
      nodePool('default', { requirements: [...only('m6a.large'), oneOf(LABEL.zone, 'us-east-1a')] }),
    ]);
    expect(world.run(3).unschedulable[0].pools![0].reason).toMatch(
      /^no other kind of its nodes can take the pod/,
    );
    world.change('NodePool', () =>
      nodePool('default', { requirements: only('m6a.large'), labels: { fixed: 'yes' } }),
    );
    world.step();
    expect(world.types).toEqual(['m6a.large', 'm6a.large']);
  });

  test('counts for the successor of the pod that it was made for', () => {
    const world = new World();
    world.remakePod('api-first');
    world.step();
    world.remakePod('api-later');
    expect(world.step().notes).toMatchObject([{ pod: 'shop/api-later', code: 'LaunchDidNotHelp' }]);
    expect(new Set(world.types).size).toBe(2);
  });

  test.each([
    ['n2', ['xlarge']],
    ['n1', ['large']],
  ])('keeps a pod that came to run on %s to the sizes %j when it moves', (nodeName, sizes) => {
    const world = new World();
    world.onJoin = agent('Node', sized('1', '64Mi'));
    world.run(2);
    world.change('Pod', (pod) => (pod.spec.nodeName ? pod : boundTo(nodeName, pod)));
    const cluster = finish(readCluster(snapshotOf(world.objects, { now: world.now })));
    const pods = world.objects.filter(({ metadata }) => metadata.name === 'api-0');
    const { launches } = finish(
      simulateScheduling(cluster, { pods, without: cluster.nodes, meter: new Meter() }),
    );
    expect(launches.map(({ instanceType }) => instanceType.split('.')[1])).toEqual(sizes);
  });

  test('is not one whose taint goes away in time', () => {
    const world = new World();
    world.onJoin = taint;
    expect(world.run(4, 5 * SECOND)).toMatchObject({ placements: [{ target: 'n1' }], lessons: [] });
    expect(world.launched).toHaveLength(1);
  });

  test("is not one whose room another workload's pod took", () => {
    const world = new World();
    world.onJoin = agent('ReplicaSet', sized('1', '64Mi'));
    world.step();
    expect(world.plan()).toMatchObject({ launches: [{ instanceType: world.types[0] }], lessons: [] });
  });

  test('is not one whose room another pod has only just left', () => {
    const world = new World();
    world.step(5 * HOUR);
    const plan = world.plan({ vacated: new Set(['n1']) });
    expect(plan).toMatchObject({ placements: [{ target: 'n1' }], launches: [], lessons: [] });
    expect(world.plan().lessons).toHaveLength(1);
  });

  test.each([
    ['has finished', false],
    ['was drained', true],
  ])('does not count for a replica that follows one that %s there', (_name, unschedulable) => {
    const world = new World();
    world.remakePod('api-first');
    world.step(10 * MINUTE);
    world.remakePod('api-later');
    world.change('Node', (node) => ({ ...node, spec: { ...node.spec, unschedulable } }));
    const lastPodEventTime = timestamp(START + MINUTE);
    world.change('NodeClaim', (each) => ({ ...each, status: { ...each.status, lastPodEventTime } }));
    const { lessons, launches } = world.plan();
    expect(lessons).toEqual([]);
    expect(launches.map(({ instanceType }) => instanceType)).toEqual(unschedulable ? world.types : []);
  });

  test('is not one for which a volume is still being made', () => {
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const world = new World(undefined, sized('1500m', '1Gi', { volumes }));
    world.objects.push(
      {
        apiVersion: 'storage.k8s.io/v1',
        kind: 'StorageClass',
        metadata: { name: 'slow' },
        provisioner: 'fsx.csi.aws.com',
        volumeBindingMode: 'WaitForFirstConsumer',
      },
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name: 'data', namespace: 'shop' },
        spec: { storageClassName: 'slow' },
      },
    );
    const annotate = (annotations) =>
      world.change('PersistentVolumeClaim', (pvc) => ({
        ...pvc,
        metadata: { ...pvc.metadata, annotations },
      }));
    world.step();
    annotate({ 'volume.kubernetes.io/selected-node': 'n1' });
    expect(world.run(10)).toMatchObject({ placements: [{ target: 'n1' }], notes: [] });
    expect(world.launched).toHaveLength(1);
    annotate({});
    expect(world.plan().launches).toHaveLength(1);
  });

  test('is one that refuses its pod for 15 minutes and never gets initialized', () => {
    const world = new World();
    world.onJoin = taint;
    world.step(14 * MINUTE);
    const starting = (each) => {
      const labels = { ...each.metadata.labels, [LABEL.initialized]: undefined };
      return { ...each, metadata: { ...each.metadata, labels }, status: { ...each.status, conditions: [] } };
    };
    for (const kind of ['Node', 'NodeClaim']) world.change(kind, starting);
    expect(world.step(2 * MINUTE)).toMatchObject({ placements: [{ isHeld: true }], launches: [] });
    expect(world.step().notes[0].reason).toContain('it has the taint example.test/quarantine');
    expect(new Set(world.types).size).toBe(2);
  });

  test('rules nothing out if it took another replica', () => {
    const world = new World(undefined, sized('100m', '64Mi'));
    world.onJoin = () => pendingPods('api', 1, sized('100m', '64Mi'));
    world.run(4);
    expect(world.types).toEqual(Array(4).fill(world.types[0]));
  });

  test.each([
    '{',
    '7',
    '[null, {"nodeClaim": 1}]',
    '[{"nodeClaim":"n","nodePool":"default","instanceType":"x","why":"","at":"soon"}]',
  ])('is not read from the damaged record %s', (text) => {
    const world = new World();
    world.change('Pod', (pod) => ({
      ...pod,
      metadata: { ...pod.metadata, annotations: { [ANNOTATION.failedLaunches]: text } },
    }));
    expect(world.plan()).toMatchObject({ launches: [{ pods: ['shop/api-0'] }], notes: [] });
  });
});
