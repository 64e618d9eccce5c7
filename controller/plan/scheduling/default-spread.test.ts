import { describe, expect, test } from '@jest/globals';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { withTypes } from '../../../policies/model/catalog/catalog.js';
import { groupBy } from '../../../policies/model/collections.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { preferredZoneOf } from '../node-claims.js';
import { provision } from '../provision.js';
import {
  boundTo,
  foreignNode,
  GENERAL,
  nodePool,
  oneOf,
  pendingPods,
  planFor,
  priceOf,
  sized,
} from '../testing/builders.js';
import { sharesOnOneNode, zonesOf } from '../testing/shapes.js';
import { packingWorkload, spreadBy } from '../testing/workloads.js';

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const poolOf = (...more: (typeof GENERAL)[number][]) =>
  nodePool('default', { requirements: [...GENERAL, oneOf(LABEL.zone, ...ZONES), ...more] });
const ONE_POD_A_NODE = poolOf(oneOf(LABEL.instanceType, 'm5.large'));
const ownedBy = (kind: string, pods: Pod[]) =>
  pods.map((pod) => {
    const ownerReferences = [{ ...pod.metadata.ownerReferences![0]!, kind }];
    const labels = {
      ...pod.metadata.labels,
      ...(kind === 'StatefulSet' && { 'pod-name': pod.metadata.name! }),
    };
    return { ...pod, metadata: { ...pod.metadata, labels, ownerReferences } };
  });

describe('over nodes', () => {
  test.each([
    ['ReplicaSet', 200, '750m', '3Gi'],
    ['ReplicaSet', 60, '2', '4Gi'],
    ['StatefulSet', 24, '3500m', '14Gi'],
  ])(
    'a %s of %i gets several nodes and zones, for little more than Jobs pay',
    (kind, replicas, cpu, memory) => {
      const pods = pendingPods('web', replicas, sized(cpu, memory));
      const plan = planFor([poolOf(), ownedBy(kind, pods)]);
      expect(sharesOnOneNode(plan, 1)[0]).toBeLessThanOrEqual(0.5);
      expect(zonesOf(plan)).toBe(3);
      expect(plan.warnings).toEqual([]);
      expect(priceOf(plan) / priceOf(planFor([poolOf(), ownedBy('Job', pods)]))).toBeLessThan(1.07);
    },
  );

  test('workloads of one size take turns', () => {
    const pods = ['a', 'b', 'c', 'd'].map((app) => pendingPods(app, 3, sized('1900m', '2Gi')));
    const plan = planFor([poolOf(oneOf(LABEL.instanceType, 'm5.2xlarge')), ...pods]);
    expect(plan.launches).toHaveLength(3);
    expect(sharesOnOneNode(plan, 1)).toEqual(Array(4).fill(1 / 3));
  });

  test('few of a mixed cluster keep most of their replicas on one node', () => {
    const shares = sharesOnOneNode(planFor(packingWorkload(1, 1000)), 3);
    expect(shares.filter((share) => share > 0.5).length / shares.length).toBeLessThan(0.15);
  });

  test('a limit on nodes is not spent on it', () => {
    const pods = pendingPods('web', 40, sized('2', '4Gi'));
    const pool = nodePool('default', { limits: { nodes: 10 } });
    expect(priceOf(planFor([pool, pods]))).toBe(priceOf(planFor([pool, ownedBy('Job', pods)])));
  });
});

describe('a warning', () => {
  const small = (replicas: number) => pendingPods('api', replicas, sized('100m', '64Mi'));

  test('names a service that would share one node, and its advice works', () => {
    expect(planFor([poolOf(), small(4)]).warnings).toEqual([
      {
        pod: 'shop/api-0',
        code: 'ReplicasShareNode',
        reason: expect.stringContaining(
          '4 of the 4 replicas of ReplicaSet shop/api would share one on-demand node',
        ),
      },
    ]);
    const spread = pendingPods('api', 4, sized('100m', '64Mi', spreadBy(LABEL.hostname, 'api')));
    expect(planFor([poolOf(), spread]).warnings).toEqual([]);
  });

  test.each([
    ['spot', 2],
    ['on-demand', 0],
  ])('for half of a service on each of two %s nodes is given %i times', (capacityType, times) => {
    const requirements = [oneOf(LABEL.capacityType, capacityType), oneOf(LABEL.instanceType, 'm5.xlarge')];
    const plan = planFor([nodePool('default', { requirements }), pendingPods('api', 6, sized('1', '1Gi'))]);
    expect(plan.launches).toHaveLength(2);
    expect(plan.warnings).toHaveLength(times);
  });

  test('counts the replicas that run already', () => {
    const pods = small(8).map((pod, index) => (index < 4 ? boundTo('full', pod) : pod));
    const plan = planFor([poolOf(), foreignNode('full', '400m'), pods]);
    expect(plan.launches).toHaveLength(1);
    expect(plan.warnings).toEqual([]);
  });

  test('is not given for one replica, or for a Job', () => {
    expect(planFor([poolOf(), small(1)]).warnings).toEqual([]);
    expect(planFor([poolOf(), ownedBy('Job', small(5))]).warnings).toEqual([]);
  });
});

describe('over zones', () => {
  const whole = (replicas: number, app = 'web', spec = {}) =>
    pendingPods(app, replicas, sized('1500m', '1Gi', spec));

  test('nodes take turns, and each may still fall back on any zone', () => {
    const { launches } = planFor([ONE_POD_A_NODE, whole(6)]);
    expect([...groupBy(launches, ({ zone }) => zone).values()].map(({ length }) => length)).toEqual([
      2, 2, 2,
    ]);
    for (const { zone, nodeClaim } of launches) {
      expect(preferredZoneOf(nodeClaim)).toBe(zone);
      expect(nodeClaim.spec.requirements).toContainEqual(oneOf(LABEL.zone, ...ZONES));
    }
  });

  test('a new node avoids the zones of the replicas that run', () => {
    const nodes = ZONES.slice(0, 2).map((zone) => foreignNode(zone, '2', { [LABEL.zone]: zone }));
    const pods = whole(3).map((pod, index) => (index < 2 ? boundTo(ZONES[index]!, pod) : pod));
    expect(planFor([ONE_POD_A_NODE, nodes, pods]).launches).toMatchObject([{ zone: ZONES[2] }]);
  });

  test('a node that holds its workloads whole leaves the zone to the cloud', () => {
    expect(preferredZoneOf(planFor([ONE_POD_A_NODE, whole(1)]).launches[0]!.nodeClaim)).toBeUndefined();
  });

  test('a zone that costs much more is not used', () => {
    const snapshot = snapshotOf([ONE_POD_A_NODE, ...whole(6)]);
    const factors = new Map([
      [ZONES[1], 1.04],
      [ZONES[2], 1.3],
    ]);
    const catalogs = [...snapshot.catalogs].map(([key, catalog]) => {
      const types = catalog.types.map((type) => ({
        ...type,
        offerings: type.offerings.map((each) => ({
          ...each,
          price: each.price * (factors.get(each.zone) ?? 1),
        })),
      }));
      return [key, withTypes(catalog, types)] as const;
    });
    const plan = provision({ ...snapshot, catalogs: new Map(catalogs) });
    expect(new Set(plan.launches.map(({ zone }) => zone))).toEqual(new Set(ZONES.slice(0, 2)));
    expect(priceOf(plan)).toBeCloseTo(3 * 0.096 * 2.04);
  });

  test("no zone is opened that another pod's spread would count and could not use", () => {
    const taints = [{ key: 'team', effect: 'NoSchedule' as const }];
    const three = nodePool('three', { ...ONE_POD_A_NODE.spec.template.spec, taints });
    const two = nodePool('two', { requirements: [...GENERAL, oneOf(LABEL.zone, ZONES[0]!, ZONES[1]!)] });
    const team = whole(6, 'team', {
      tolerations: [{ key: 'team' }],
      nodeSelector: { [LABEL.nodePool]: 'three' },
    });
    const plan = planFor([three, two, team, whole(6, 'web', spreadBy(LABEL.zone, 'web'))]);
    expect(plan.unschedulable).toEqual([]);
    expect(zonesOf(plan)).toBe(2);
  });
});
