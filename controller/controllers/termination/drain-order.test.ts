import { expect, test } from '@jest/globals';
import type { ObjectMeta, Pod, PodSpec } from '../../../policies/model/kubernetes.js';
import { currentWave, graceSeconds, isDrainable, isDue } from './drain-order.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const at = (seconds: number) => new Date(NOW + seconds * 1000).toISOString();
const ownedBy = (kind: string) => ({
  ownerReferences: [{ apiVersion: 'v1', kind, name: 'o', uid: 'u', controller: true }],
});
const pod = (metadata: ObjectMeta = {}, spec: Partial<PodSpec> = {}): Pod => ({
  metadata,
  spec: { containers: [], ...spec },
});

test('pods leave in the order ordinary, daemon, critical, critical daemon', () => {
  const critical = { priorityClassName: 'system-node-critical' };
  const order = [pod(), pod(ownedBy('DaemonSet')), pod({}, critical), pod(ownedBy('DaemonSet'), critical)];
  order.forEach((first, index) => expect(currentWave(order.slice(index).reverse())).toEqual([first]));
});

test.each<[string, Pod, boolean]>([
  ['an ordinary pod', pod(), true],
  ['a static pod', pod(ownedBy('Node')), false],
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
