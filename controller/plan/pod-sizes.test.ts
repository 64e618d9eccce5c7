import { describe, expect, test } from '@jest/globals';
import { snapshotOf } from '../../cli/plan/snapshot-of.js';
import type { Pod, PodSpec } from '../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../policies/model/labels.js';
import { RESERVED_TAINT } from '../../policies/model/taints.js';
import { trimPod } from '../operator/state/trim.js';
import { readCluster } from './read-cluster.js';
import {
  boundTo,
  daemonSet,
  foreignNode,
  nodePool,
  oneOf,
  pendingPods,
  planFor,
  sized,
} from './testing/builders.js';
import { finish } from './work.js';

const container = (name: string, cpu: string, more = {}) => ({
  name,
  resources: { requests: { cpu } },
  ...more,
});
const specOf = (cpu: string, more: Partial<PodSpec> = {}): PodSpec => ({
  containers: [container('app', cpu)],
  ...more,
});
const proxy = { initContainers: [container('proxy', '300m', { restartPolicy: 'Always' })] };

describe('a DaemonSet', () => {
  const [small, large] = ['m6a.large', 'm6a.xlarge'];
  const pool = nodePool('default', {
    requirements: [oneOf(LABEL.capacityType, 'on-demand'), oneOf(LABEL.instanceType, small, large)],
  });
  const full = [small, large].map((type) => foreignNode(type, '1', { [LABEL.instanceType]: type }));
  const logs = (cpu: string) => {
    const made = daemonSet('logs', specOf(cpu));
    const annotations = { [ANNOTATION.templateGeneration]: '2' };
    return { ...made, metadata: { ...made.metadata, uid: 'logs', annotations } };
  };
  function podOf(
    spec: PodSpec,
    { day = 1, generation = '2', node = small, uid = 'logs', phase = 'Running' } = {},
  ): Pod {
    const metadata = {
      name: `logs-${day}`,
      namespace: 'shop',
      creationTimestamp: `2027-01-0${day}T00:00:00Z`,
      labels: generation ? { 'pod-template-generation': generation } : undefined,
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'logs', uid, controller: true }],
    };
    return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, nodeName: node }, status: { phase } };
  }
  const [light, heavy] = [specOf('100m'), specOf('800m')];

  test.each([
    ['a pod that was raised', '100m', [podOf(heavy)], large],
    ['a pod that was lowered', '800m', [podOf(light)], small],
    ['an injected sidecar', '200m', [podOf(specOf('200m', proxy))], large],
    ['a pod that found no room', '100m', [podOf(heavy, { node: '', phase: 'Pending' })], large],
    ['the newer of two pods, if smaller', '100m', [podOf(heavy), podOf(light, { day: 2 })], small],
    ['the newer of two pods, if larger', '100m', [podOf(heavy, { day: 2 }), podOf(light)], large],
    ['its pod on that type', '100m', [podOf(light), podOf(heavy, { day: 2, node: large })], small],
    ['its pods on other types', '100m', [podOf(heavy, { node: large })], large],
    ['a template that has shrunk', '100m', [podOf(heavy, { generation: '1' })], small],
    ['a template that has grown', '800m', [podOf(light, { generation: '1' })], large],
    ['a template that may have grown', '800m', [podOf(light, { generation: '' })], large],
    ['no finished pod', '100m', [podOf(heavy, { phase: 'Failed' })], small],
    ['no pod of an earlier namesake', '100m', [podOf(heavy, { uid: 'earlier' })], small],
  ])('is sized by %s', (_name, cpu, pods, type) => {
    for (const given of [pods, pods.map(trimPod)]) {
      const { launches } = planFor([
        pool,
        full,
        logs(cpu),
        given,
        pendingPods('api', 1, sized('1600m', '1Gi')),
      ]);
      expect(launches.map(({ instanceType }) => instanceType)).toEqual([type]);
    }
  });
});

/** The millicores that a pod takes of its node, and that its replacement needs. The live caches must agree. */
function millicoresOf(pod: Pod, ...others): [held: number, next: number] {
  const [whole, trimmed] = [pod, trimPod(pod)].map((each): [number, number] => {
    const cluster = finish(readCluster(snapshotOf([foreignNode('n', '10'), each, ...others])));
    return [10_000 - cluster.nodes[0].available.cpu, cluster.groupOf(each).requests.cpu];
  });
  expect(trimmed).toEqual(whole);
  return whole;
}

function running(spec: PodSpec, status: Pod['status'] = {}, metadata = {}): Pod {
  const pod = boundTo('n', pendingPods('api-5d8f', 1, spec)[0]);
  const labels = { 'pod-template-hash': '5d8f' };
  return { ...pod, metadata: { ...pod.metadata, labels, ...metadata }, status: { ...pod.status, ...status } };
}

const granted = (cpu: string, runs = cpu, name = 'app') => [
  { name, allocatedResources: { cpu }, resources: { requests: { cpu: runs } } },
];
const pending = (reason: string) => [{ type: 'PodResizePending', status: 'True' as const, reason }];

test.each([
  ['shrinks', specOf('1'), { containerStatuses: granted('3') }, [3000, 1000]],
  [
    'is granted less, and still runs with more',
    specOf('1'),
    { containerStatuses: granted('1', '2') },
    [2000, 1000],
  ],
  [
    'waits to grow',
    specOf('4'),
    { containerStatuses: granted('1'), conditions: pending('Deferred') },
    [4000, 4000],
  ],
  [
    'can never grow',
    specOf('64'),
    { containerStatuses: granted('1'), conditions: pending('Infeasible') },
    [1000, 1000],
  ],
  [
    'shrinks a sidecar',
    specOf('1', proxy),
    { initContainerStatuses: granted('2', '2', 'proxy') },
    [3000, 1300],
  ],
  [
    'shrinks as a whole',
    specOf('1', { resources: { requests: { cpu: '2' } } }),
    { resources: { requests: { cpu: '5' } } },
    [5000, 2000],
  ],
  ['has finished its resize', specOf('1'), { containerStatuses: granted('1000m') }, [1000, 1000]],
])('the size of a pod that %s', (_name, spec, status, sizes) => {
  expect(millicoresOf(running(spec, status))).toEqual(sizes);
});

describe('an evicted pod', () => {
  const workload = (kind: string, name: string, spec: PodSpec) => ({ ...daemonSet(name, spec), kind });
  const vpa = { annotations: { vpaUpdates: 'Pod resources updated by api: container 0: cpu request' } };

  test.each([
    ['shrank', specOf('200m'), {}, 2000],
    ['shrank, and has an injected sidecar', specOf('200m', proxy), {}, 2300],
    ['grew in place', specOf('5'), { generation: 2 }, 2000],
    ['was raised at admission', specOf('5'), { generation: 1 }, 5000],
    [
      'was raised, and let onto a reserved node',
      specOf('5', { tolerations: [RESERVED_TAINT] }),
      { generation: 2 },
      5000,
    ],
    ['was lowered by the Vertical Pod Autoscaler', specOf('200m'), vpa, 200],
  ])('that %s', (_name, spec, metadata, next) => {
    expect(millicoresOf(running(spec, {}, metadata), workload('Deployment', 'api', specOf('2')))[1]).toBe(
      next,
    );
  });

  test.each(['StatefulSet', 'ReplicaSet'])('gets the containers that its %s has now', (kind) => {
    const ownerReferences = [{ apiVersion: 'apps/v1', kind, name: 'db', uid: 'db', controller: true }];
    const pod = running(specOf('1'), {}, { ownerReferences });
    expect(millicoresOf(pod, workload(kind, 'db', specOf('2', proxy)))).toEqual([1000, 2300]);
  });
});
