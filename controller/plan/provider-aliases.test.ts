// One provider's own name for the zone or the type is a custom label on the nodes of another.
import { describe, expect, test } from '@jest/globals';
import type { NodePool } from '../../policies/model/karpenter.js';
import type {
  KubeObject,
  Labels,
  NodeSelectorRequirement,
  Pod,
  PodSpec,
} from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { requirement, workload } from '../../policies/testing/objects.js';
import { outcome } from '../../policies/testing/pools.js';
import {
  created,
  daemonSet,
  foreignNode,
  nodePool,
  oneOf,
  pendingPods,
  planFor,
  running,
  sized,
} from './testing/builders.js';

const EBS_ZONE = 'topology.ebs.csi.aws.com/zone';
const AUTO_ZONE = 'topology.ebs.csi.eks.amazonaws.com/zone';
const GKE_ZONE = 'topology.gke.io/zone';
const SKU_NAME = 'karpenter.azure.com/sku-name';
const ZONE = 'us-east-1c';

const ec2 = nodePool('ec2', { weight: 10 });
const auto = nodePool('auto', { requirements: [] });
auto.spec.template.spec.nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };

const selecting = (nodeSelector: Labels): Pod[] => pendingPods('web', 1, sized('1', '1Gi', { nodeSelector }));
const needing = (...matchExpressions: NodeSelectorRequirement[]): Partial<PodSpec> => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  },
});
const placesOf = (...objects: (KubeObject | KubeObject[])[]): string[] =>
  planFor(objects).launches.map(({ nodePool: name, zone }) => `${name} ${zone}`);
const judged = (nodeSelector: Labels, ...others: KubeObject[]): string =>
  outcome({ schedulablePods: {} }, workload({ spec: { nodeSelector } }), others);

describe.each([
  [AUTO_ZONE, ZONE],
  [GKE_ZONE, ZONE],
  [SKU_NAME, 'm5.large'],
])('%s on EC2', (key, value) => {
  const pods = selecting({ [key]: value });

  test('gets no node, and the reason names the label', () => {
    const { launches, unschedulable } = planFor([ec2, pods]);
    expect(launches).toEqual([]);
    expect(JSON.stringify(unschedulable)).toContain(
      `the pod needs ${key} In [${value}], but the pool does not set that label`,
    );
    expect(judged({ [key]: value }, ec2, foreignNode('other', '8'))).toContain(`cannot meet ${key}`);
    expect(judged({ [key]: value }, ec2)).toContain('unknown');
  });

  test('is carried by a pool that sets it, whatever its value', () => {
    const pool: NodePool = nodePool('ec2', { labels: { [key]: 'mine' } });
    const mine = selecting({ [key]: 'mine' });
    const [launch] = planFor([pool, mine]).launches;
    expect(launch?.nodeClaim.metadata.labels).toMatchObject({ [key]: 'mine' });
    for (const made of [created(launch!, 'a'), running(launch!, 'a')])
      expect(planFor([pool, made, mine])).toMatchObject({ launches: [], unschedulable: [] });
    expect(placesOf(pool, pods)).toEqual([]);
    expect(judged({ [key]: 'mine' }, pool)).toBe('pass');
    expect(outcome({ nodePoolViability: {} }, pool)).toBe('pass');
  });

  test('is met by an existing node only if it has the label', () => {
    const standard = { [LABEL.zone]: ZONE, [LABEL.instanceType]: 'm5.large' };
    const waiting = (labels: Labels): number =>
      planFor([foreignNode('a', '8', labels), pods]).unschedulable.length;
    expect([waiting(standard), waiting({ ...standard, [key]: value })]).toEqual([1, 0]);
  });

  test('rules out nothing under NotIn or DoesNotExist', () => {
    const pinned = [oneOf(LABEL.zone, ZONE), oneOf(LABEL.instanceType, 'm5.large')];
    for (const absent of [requirement(key, 'NotIn', value), requirement(key, 'DoesNotExist')])
      expect(placesOf(ec2, pendingPods('web', 1, sized('1', '1Gi', needing(absent, ...pinned))))).toEqual([
        `ec2 ${ZONE}`,
      ]);
  });

  test('brings no DaemonSet to a new node', () => {
    const agent = daemonSet('agent', sized('500m', '1Gi', needing(requirement(key, 'Exists'))));
    expect(planFor([ec2, agent, selecting({})]).launches[0]?.requested.pods).toBe(1);
  });

  test("is pointed out in a pool's requirements", () => {
    const pool = nodePool('ec2', { requirements: [oneOf(key, value)] });
    expect(outcome({ nodePoolViability: {} }, pool)).toContain("is another provider's label");
  });
});

describe.each([
  [EBS_ZONE, 'ec2', ec2],
  [AUTO_ZONE, 'auto', auto],
])('%s beside both kinds of pool', (key, name, pool) => {
  test("a volume gets its own driver's node, in its zone", () => {
    const required = { nodeSelectorTerms: [{ matchExpressions: [oneOf(key, ZONE)] }] };
    const volume = {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'pv' },
      spec: { nodeAffinity: { required } },
    };
    const pvc = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'db', namespace: 'shop' },
      spec: { volumeName: 'pv' },
    };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }];
    const objects = [volume, pvc, ...pendingPods('db', 1, sized('1', '1Gi', { volumes }))];
    expect(placesOf(ec2, auto, objects)).toEqual([`${name} ${ZONE}`]);
    expect(placesOf(pool === ec2 ? auto : ec2, objects)).toEqual([]);
  });

  test('a node whose driver has not labelled it yet is not launched twice', () => {
    const pods = selecting({ [key]: ZONE });
    const [launch] = planFor([ec2, auto, pods]).launches;
    for (const made of [created(launch!, 'a'), running(launch!, 'a')])
      expect(planFor([ec2, auto, made, pods])).toMatchObject({ launches: [], unschedulable: [] });
    expect(judged({ [key]: ZONE }, ec2, auto)).toBe('pass');
  });

  test('a pod that must not have it gets the other pool', () => {
    const pods = pendingPods(
      'web',
      1,
      sized('1', '1Gi', needing(requirement(key, 'DoesNotExist'), oneOf(LABEL.zone, ZONE))),
    );
    expect(placesOf(ec2, auto, pods)).toEqual([`${pool === ec2 ? 'auto' : 'ec2'} ${ZONE}`]);
  });
});
