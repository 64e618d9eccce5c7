import { describe, expect, test } from '@jest/globals';
import type { KubeObject, PodSpec } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../policies/providers/aws/labels.js';
import type { ProvisionPlan } from '../provision-plan.js';
import {
  boundTo,
  daemonSet,
  foreignNode,
  GENERAL,
  nodePool,
  oneOf,
  pendingPods,
  planFor,
  sized,
} from '../testing/builders.js';
import { withHostPort } from '../testing/mixes.js';
import { awayFrom, near, spreadBy } from '../testing/workloads.js';

const [A, B, C] = ['us-east-1a', 'us-east-1b', 'us-east-1c'] as const;
const pool = nodePool('default', { requirements: [...GENERAL, oneOf(LABEL.zone, A, B, C)] });
const pods = (app: string, replicas: number, spec: Partial<PodSpec> = {}) =>
  pendingPods(app, replicas, sized('500m', '1Gi', spec));
const zonesOf = ({ launches }: ProvisionPlan) =>
  launches.flatMap(({ pods: names, zone }) => names.map(() => zone)).sort();
const inZone = (zone: string) => ({ matchExpressions: [oneOf(LABEL.zone, zone)] });

describe('node affinity', () => {
  test('a later term is tried when the first cannot be met', () => {
    const nodeSelectorTerms = [inZone('us-east-1d'), inZone(C)];
    const affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
    };
    expect(zonesOf(planFor([pool, pods('api', 1, { affinity })]))).toEqual([C]);
  });

  test('the lightest preference is dropped first, with a note', () => {
    const preferences = [
      { weight: 1, preference: inZone(A) },
      { weight: 9, preference: inZone(B) },
    ];
    const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferences } };
    const plan = planFor([pool, pods('api', 1, { affinity })]);
    expect(zonesOf(plan)).toEqual([B]);
    expect(plan.notes).toMatchObject([{ code: 'PreferenceDropped', reason: expect.stringContaining(A) }]);
  });

  test('a label that no pool sets is named in the reason', () => {
    const [report] = planFor([
      pool,
      pods('api', 1, { nodeSelector: { constructor: 'x' } as never }),
    ]).unschedulable;
    expect(report!.reason).toBe(
      'Pool default: the pod needs constructor In [x], but the pool does not set that label.',
    );
  });
});

test('a PreferNoSchedule pool is used only when no other will do', () => {
  const shy = nodePool('shy', { weight: 50, taints: [{ key: 'spare', effect: 'PreferNoSchedule' }] });
  expect(planFor([shy, pool, pods('api', 1)]).launches[0]!.nodePool).toBe('default');
  expect(planFor([shy, pods('api', 1)]).launches[0]!.nodePool).toBe('shy');
});

describe('spread', () => {
  test('it uses every zone of the pool, and no other', () => {
    expect(zonesOf(planFor([pool, pods('api', 6, spreadBy(LABEL.zone, 'api'))]))).toEqual([A, A, B, B, C, C]);
  });

  test('a node that the pod cannot tolerate still counts, unless taints are honoured', () => {
    const node = foreignNode(
      'old',
      '8',
      { [LABEL.zone]: 'us-east-1d' },
      { taints: [{ key: 'x', effect: 'NoSchedule' }] },
    );
    const refused = (more: object) =>
      planFor([pool, node, pods('api', 6, spreadBy(LABEL.zone, 'api', more))]).unschedulable;
    expect(refused({})).toHaveLength(3);
    expect(refused({ nodeTaintsPolicy: 'Honor' })).toHaveLength(0);
    expect(refused({ whenUnsatisfiable: 'ScheduleAnyway' })).toHaveLength(0);
  });

  test('matchLabelKeys leaves out the pods of another revision', () => {
    const revised = (revision: string, more: object) =>
      pods('api', 3, spreadBy(LABEL.zone, 'api', more)).map((pod) => ({
        ...pod,
        metadata: { ...pod.metadata, name: pod.metadata.name + revision, labels: { app: 'api', revision } },
      }));
    const old = [
      foreignNode('old', '1500m', { [LABEL.zone]: A }),
      ...revised('1', {}).map((pod) => boundTo('old', pod)),
    ];
    expect(zonesOf(planFor([pool, old, revised('2', {})]))).not.toContain(A);
    expect(zonesOf(planFor([pool, old, revised('2', { matchLabelKeys: ['revision'] })]))).toEqual([A, B, C]);
  });

  test('a limit leaves the pods that are placed evenly spread', () => {
    const limited = { ...pool, spec: { ...pool.spec, limits: { nodes: 2 } } };
    expect(new Set(zonesOf(planFor([limited, pods('api', 9, spreadBy(LABEL.zone, 'api'))]))).size).toBe(2);
  });
});

describe('pod affinity', () => {
  test('each follower gets a node with a pod that it follows', () => {
    const affinity = {
      ...near(LABEL.hostname, 'cache').affinity,
      ...awayFrom(LABEL.hostname, 'web').affinity,
    };
    const plan = planFor([
      pool,
      pods('web', 3, { affinity }),
      pods('cache', 3, awayFrom(LABEL.hostname, 'cache')),
    ]);
    const apps = plan.launches.map((launch) => launch.pods.map((name) => name.slice(5, -2)).sort());
    expect(apps).toEqual(Array(3).fill(['cache', 'web']));
  });

  test('pods that want their own company share one node', () => {
    expect(planFor([pool, pods('api', 37, near(LABEL.hostname, 'api'))]).launches).toMatchObject([
      { pods: { length: 37 } },
    ]);
  });

  test("a running pod's anti-affinity keeps a new pod out of its zone", () => {
    const resident = boundTo('old', pods('db', 1, awayFrom(LABEL.zone, 'api'))[0]!);
    expect(
      zonesOf(planFor([pool, foreignNode('old', '8', { [LABEL.zone]: A }), resident, pods('api', 1)])),
    ).toEqual([B]);
  });
});

test("a DaemonSet's host port rules out only the types that it runs on", () => {
  const agent = daemonSet(
    'agent',
    withHostPort(sized('0', '0', { nodeSelector: { [EC2_LABEL.category]: 'c' } })),
  );
  const { launches } = planFor([pool, agent, pendingPods('api', 2, withHostPort(sized('1', '1Gi')))]);
  expect(launches.map(({ instanceType }) => instanceType[0])).toEqual(['m', 'm']);
});

describe('volumes', () => {
  const claim = (name: string, spec: object) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, namespace: 'shop' },
    spec,
  });
  const mounting = (claimName: string) =>
    pods(claimName, 1, { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
  const storageClass = (more: object): KubeObject => ({
    ...{ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'gp3' } },
    ...{ provisioner: 'ebs.csi.aws.com', volumeBindingMode: 'WaitForFirstConsumer', ...more },
  });

  test("a bound volume's zone holds, under the EBS driver's own label", () => {
    const required = {
      nodeSelectorTerms: [{ matchExpressions: [oneOf('topology.ebs.csi.aws.com/zone', C)] }],
    };
    const volume = {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'pv' },
      spec: { nodeAffinity: { required } },
    };
    expect(zonesOf(planFor([pool, volume, claim('db', { volumeName: 'pv' }), mounting('db')]))).toEqual([C]);
  });

  test("a storage class's zones hold", () => {
    const allowedTopologies = [{ matchLabelExpressions: [{ key: LABEL.zone, values: [B] }] }];
    const objects = [
      pool,
      storageClass({ allowedTopologies }),
      claim('db', { storageClassName: 'gp3' }),
      mounting('db'),
    ];
    expect(zonesOf(planFor(objects))).toEqual([B]);
  });

  describe('a claim that pods share', () => {
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }];
    const unbound = claim('db', { storageClassName: 'gp3' });
    const inOne = (app: string, zone: string) =>
      pods(app, 1, { volumes, nodeSelector: { [LABEL.zone]: zone } });

    test('keeps them in one zone until it is bound', () => {
      const free = pendingPods(
        'free',
        2,
        sized('3', '1Gi', { volumes, ...awayFrom(LABEL.hostname, 'free') }),
      );
      expect(zonesOf(planFor([pool, storageClass({}), unbound, free, inOne('pinned', C)]))).toEqual([
        C,
        C,
        C,
      ]);
    });

    test.each([
      ['ebs.csi.aws.com', 1],
      ['efs.csi.aws.com', 2],
    ])('from %s, serves %i of two zones', (provisioner, served) => {
      const plan = planFor([pool, storageClass({ provisioner }), unbound, inOne('a', A), inOne('b', B)]);
      expect(plan.launches).toHaveLength(served);
    });

    test('with ReadWriteOncePod, gets no node for a second pod', () => {
      const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'pv' }, spec: {} };
      const exclusive = claim('db', { volumeName: 'pv', accessModes: ['ReadWriteOncePod'] });
      const holder = boundTo('old', pods('old', 1, { volumes })[0]!);
      const node = foreignNode('old', '500m', { [LABEL.os]: 'linux' });
      const objects = [pool, volume, exclusive, pods('new', 2, { volumes })];
      expect(zonesOf(planFor(objects))).toHaveLength(1);
      const plan = planFor([...objects, node, holder]);
      expect(plan.launches).toEqual([]);
      expect(JSON.stringify(plan.unschedulable)).toContain('ReadWriteOncePod');
    });
  });

  test('no node gets more volumes than it can attach', () => {
    const names = Array.from({ length: 60 }, (_, index) => `db${index}`);
    const claims = names.map((name) => claim(name, { storageClassName: 'gp3' }));
    const plan = planFor([pool, storageClass({}), claims, names.flatMap(mounting)]);
    expect(zonesOf(plan)).toHaveLength(60);
    expect(Math.max(...plan.launches.map((launch) => launch.pods.length))).toBeLessThanOrEqual(25);
  });

  test('a missing claim or a device claim blocks only its own pod', () => {
    const plan = planFor([
      pool,
      mounting('db'),
      pods('gpu', 1, { resourceClaims: [{ name: 'gpu' }] }),
      pods('api', 1),
    ]);
    expect(plan.unschedulable.map(({ code }) => code).sort()).toEqual(['Unsupported', 'VolumeNotReady']);
    expect(plan.launches[0]!.pods).toEqual(['shop/api-0']);
  });
});

test('a spread fills the heavier pool as far as its maxSkew allows', () => {
  const heavy = nodePool('heavy', { requirements: [...GENERAL, oneOf(LABEL.zone, B)], weight: 10 });
  const plan = planFor([pool, heavy, pods('web', 4, spreadBy(LABEL.zone, 'web', { maxSkew: 3 }))]);
  expect(zonesOf(plan)).toEqual([A, B, B, B]);
});

describe('the order of placing shuts no pod out', () => {
  const pinned = (zone: string) => ({ nodeSelector: { [LABEL.zone]: zone } });
  const large = (app: string, spec: Partial<PodSpec> = {}) => pendingPods(app, 1, sized('2', '1Gi', spec));

  test.each([A, B, C])('a pod goes to the zone of those that must follow it: %s', (zone) => {
    const followers = pods('web', 2, { ...near(LABEL.zone, 'db'), ...pinned(zone) });
    expect(zonesOf(planFor([pool, large('db'), followers]))).toEqual([zone, zone, zone]);
  });

  test('and so does the pod that it follows in turn', () => {
    const last = pods('web', 1, { ...near(LABEL.zone, 'cache'), ...pinned(C) });
    const plan = planFor([pool, large('db'), pods('cache', 1, near(LABEL.zone, 'db')), last]);
    expect(zonesOf(plan)).toEqual([C, C, C]);
  });

  test.each([A, B, C])('anti-affinity leaves a pod its only zone, in both directions: %s', (zone) => {
    for (const rivals of [
      [large('db'), pods('web', 1, { ...awayFrom(LABEL.zone, 'db'), ...pinned(zone) })],
      [large('db', awayFrom(LABEL.zone, 'web')), pods('web', 1, pinned(zone))],
    ]) {
      expect(new Set(zonesOf(planFor([pool, ...rivals]))).size).toBe(2);
    }
  });
});

describe('a new node is of no use', () => {
  test('to a pod that avoids the zones of one of its DaemonSets', () => {
    const agent = daemonSet('agent', sized('10m', '10Mi'));
    const plan = planFor([pool, agent, pods('web', 1, awayFrom(LABEL.zone, 'agent'))]);
    expect(plan).toMatchObject({ launches: [], unschedulable: [{ code: 'NodeConflict' }] });
  });

  test('if its DaemonSets overfill it, even for a pod that requests no CPU', () => {
    const agent = daemonSet('agent', sized('3', '10Mi'));
    const [launch] = planFor([pool, agent, pendingPods('web', 1, sized('0', '10Mi'))]).launches;
    expect(launch!.allocatable.cpu).toBeGreaterThanOrEqual(3000);
  });
});
