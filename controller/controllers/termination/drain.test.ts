import { expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import type { ObjectMeta, Pod, PodSpec } from '../../../policies/model/kubernetes.js';
import { ownedBy } from '../../../policies/testing/objects.js';
import { DEFAULT_TIMINGS } from '../../operator/timings.js';
import { Drainer, type DrainTerms, firstToEvict, graceSeconds, isDrainable, isDue } from './drain.js';

/** Three Ready replicas with no PDB on one node. Their workload always has a pod that has just been made. */
function busyWorkload(unplaceable: string[] = []) {
  let now = 0;
  const replica = (name: string, status: string) => ({
    metadata: {
      name,
      namespace: 'shop',
      creationTimestamp: new Date(now).toISOString(),
      ...ownedBy('ReplicaSet', 'api'),
    },
    spec: { containers: [] },
    status: { conditions: [{ type: 'Ready', status }] },
  });
  const pods = new Map(['a', 'b', 'c'].map((name) => [name, replica(name, 'True')]));
  const state = {
    podsOn: () => [...pods.values()],
    replicasOf: () => [...pods.values(), replica('new', 'False')],
    pdbs: { list: () => [] },
    unplaceable: new Set(unplaceable),
  };
  const writer = { evict: async ({ metadata: { name } }) => void pods.delete(name) };
  const drainer = new Drainer({ state, writer, timings: DEFAULT_TIMINGS, now: () => now } as never);
  return async function podsLeftAt(time: number, cause: DrainTerms['cause']) {
    now = time;
    await drainer.step({ metadata: { name: 'node' } }, { startedAt: 0, deadline: Infinity, cause });
    return pods.size;
  };
}

test('a workload that is never at rest holds each of its replicas for five minutes, and no longer', async () => {
  const podsLeftAt = busyWorkload();
  const left: number[] = [];
  for (const minutes of [0, 4, 5, 9, 10]) left.push(await podsLeftAt(minutes * MINUTE, 'controller'));
  expect(left).toEqual([3, 3, 2, 2, 1]);
});

test.each([
  ['user', 0],
  ['controller', 3],
] as const)('of replicas with nowhere to go, a drain for the %s leaves %i', async (cause, left) => {
  expect(await busyWorkload(['shop/a', 'shop/b', 'shop/c'])(0, cause)).toBe(left);
});

const NOW = Date.parse('2026-01-01T12:00:00Z');
const at = (seconds: number) => new Date(NOW + seconds * 1000).toISOString();
const pod = (metadata: ObjectMeta = {}, spec: Partial<PodSpec> = {}): Pod => ({
  metadata,
  spec: { containers: [], ...spec },
});

test('pods leave in the order ordinary, daemon, critical, critical daemon', () => {
  const critical = { priorityClassName: 'system-node-critical' };
  const order = [
    pod(),
    pod(ownedBy('DaemonSet', 'owner')),
    pod({}, critical),
    pod(ownedBy('DaemonSet', 'owner'), critical),
  ];
  order.forEach((first, index) => expect(firstToEvict(order.slice(index).reverse())).toEqual([first]));
});

test.each<[string, Pod, boolean]>([
  ['an ordinary pod', pod(), true],
  ['a static pod', pod(ownedBy('Node', 'owner')), false],
  ['one that tolerates the taint', pod({}, { tolerations: [{ operator: 'Exists' }] }), false],
  ['one 59 s past its deletion time', pod({ deletionTimestamp: at(-59) }), true],
  ['one 61 s past its deletion time', pod({ deletionTimestamp: at(-61) }), false],
])('whether a drain waits for %s', (_name, subject, expected) => {
  expect(isDrainable(subject, NOW, 60_000)).toBe(expected);
});

test('a pod is deleted early enough to get its own grace period, and never by force', () => {
  const slow = pod({}, { terminationGracePeriodSeconds: 300 });
  expect([301, 300, Infinity].map((seconds) => isDue(slow, NOW, NOW + seconds * 1000))).toEqual([
    false,
    true,
    false,
  ]);
  expect([120, 0, -5].map((seconds) => graceSeconds(NOW, NOW + seconds * 1000))).toEqual([120, 1, 1]);
});

test('a pod that is stopping is hurried only if it would outlast the node', () => {
  const stopping = pod({ deletionTimestamp: at(600) });
  expect([120, 600].map((seconds) => isDue(stopping, NOW, NOW + seconds * 1000))).toEqual([true, false]);
});
