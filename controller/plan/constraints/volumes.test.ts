import { describe, expect, test } from '@jest/globals';
import { snapshotOf } from '../../../cli/plan/snapshot-of.js';
import { LABEL } from '../../../policies/model/labels.js';
import { readCluster } from '../read-cluster.js';
import { simulateScheduling } from '../simulate-scheduling.js';
import { boundTo, foreignNode, nodePool, oneOf, pendingPods, planFor, sized } from '../testing/builders.js';
import { finish, Meter } from '../work.js';

const OLD_ZONE = 'failure-domain.beta.kubernetes.io/zone';
const core = (kind: string, metadata: object, spec: object) => ({ apiVersion: 'v1', kind, metadata, spec });
const pvcNamed = (name: string, metadata = {}) =>
  core('PersistentVolumeClaim', { name, namespace: 'shop', ...metadata }, { volumeName: 'disk' });
const volumeWith = (labels: object, ...affinity) =>
  core(
    'PersistentVolume',
    { name: 'disk', labels },
    {
      nodeAffinity:
        affinity.length > 0
          ? { required: { nodeSelectorTerms: [{ matchExpressions: affinity }] } }
          : undefined,
    },
  );
const mounting = pendingPods(
  'db',
  1,
  sized('1', '1Gi', { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] }),
);

describe("a volume's labels", () => {
  const planWith = (...objects) => planFor([nodePool(), mounting, pvcNamed('data'), ...objects]);

  test.each([
    [{ [LABEL.zone]: 'us-east-1d' }, [], ['us-east-1d']],
    [{ [OLD_ZONE]: 'us-east-1d', [LABEL.region]: 'us-east-1' }, [], ['us-east-1d']],
    [{ [LABEL.zone]: 'us-east-1b__us-east-1d' }, [], ['us-east-1b', 'us-east-1d']],
    [
      { [LABEL.zone]: 'us-east-1b__us-east-1d' },
      [oneOf(LABEL.zone, 'us-east-1a', 'us-east-1d')],
      ['us-east-1d'],
    ],
    [{ [LABEL.zone]: 'us-east-1b__' }, [oneOf(LABEL.zone, 'us-east-1a')], ['us-east-1a']],
  ])('%j, with the affinity %j, allow %j', (labels, affinity, zones) => {
    const [{ nodeClaim }] = planWith(volumeWith(labels, ...affinity)).launches;
    expect(nodeClaim.spec.requirements.find(({ key }) => key === LABEL.zone)?.values).toEqual(zones);
  });

  test('of another region allow no node', () => {
    const { launches, unschedulable } = planWith(volumeWith({ [LABEL.region]: 'eu-west-1' }));
    expect(launches).toEqual([]);
    expect(unschedulable[0].reason).toContain(
      'volume claim "data" needs topology.kubernetes.io/region In [eu-west-1]',
    );
  });

  test('rule out a node in another zone, but not one that has no zone', () => {
    const volume = volumeWith({ [LABEL.zone]: 'us-east-1d' });
    expect(planWith(volume, foreignNode('n', '4', { [OLD_ZONE]: 'us-east-1a' })).placements).toEqual([]);
    expect(planWith(volume, foreignNode('n', '4')).placements).toHaveLength(1);
  });
});

test('a pod whose PVC is being deleted gets no node', () => {
  const pvc = pvcNamed('data', { deletionTimestamp: '2027-01-01T00:00:00Z' });
  expect(planFor([nodePool(), mounting, pvc, volumeWith({})])).toMatchObject({
    launches: [],
    unschedulable: [
      { code: 'VolumeNotReady', reason: 'No node would help: volume claim "data" is being deleted.' },
    ],
  });
});

describe('a generic ephemeral volume', () => {
  const ephemeral = { volumeClaimTemplate: { spec: { storageClassName: 'scratch' } } };
  const [pod] = pendingPods('job', 1, sized('1', '1Gi', { volumes: [{ name: 'tmp', ephemeral }] }));
  const objectsWith = (storageClass: object) => [
    foreignNode('here', '4', { [LABEL.zone]: 'us-east-1a' }),
    foreignNode('there', '2', { [LABEL.zone]: 'us-east-1b' }),
    pvcNamed('job-0-tmp'),
    volumeWith({ [LABEL.zone]: 'us-east-1a' }, oneOf(LABEL.hostname, 'here')),
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: 'scratch' },
      provisioner: 'lvm.example.test',
      ...storageClass,
    },
  ];
  const inZoneA = [{ matchLabelExpressions: [{ key: LABEL.zone, values: ['us-east-1a'] }] }];

  test.each([
    [{ volumeBindingMode: 'WaitForFirstConsumer' }, ['there']],
    [{ volumeBindingMode: 'Immediate' }, ['there']],
    [{ allowedTopologies: inZoneA }, []],
    [{ provisioner: 'kubernetes.io/no-provisioner' }, []],
  ])('of a class with %j lets its pod move to %j', (storageClass, targets) => {
    const pods = [boundTo('here', pod)];
    const cluster = finish(readCluster(snapshotOf([...objectsWith(storageClass), ...pods])));
    const without = [cluster.nodeNamed('here')!];
    const { placements } = finish(simulateScheduling(cluster, { pods, without, meter: new Meter() }));
    expect(placements.map(({ target }) => target)).toEqual(targets);
  });

  test('that is bound holds the pending pod that it was made for', () => {
    expect(planFor([objectsWith({}), pod]).placements).toEqual([{ pod: 'shop/job-0', target: 'here' }]);
  });
});
