import { expect, test } from '@jest/globals';
import { AWS_MODEL } from '../../policies/providers/aws/model.js';
import { classHash, poolHash } from './hashes.js';
import { nodePool } from './testing/builders.js';

test("a pool's hash follows its labels and taints, and not its requirements, limits or weight", () => {
  const plain = poolHash(nodePool());
  expect(
    poolHash(
      nodePool('default', { requirements: [], limits: { cpu: 1 }, weight: 5, taints: [], labels: {} }),
    ),
  ).toBe(plain);
  expect(poolHash(nodePool('default', { labels: { team: 'a' } }))).not.toBe(plain);
  expect(poolHash(nodePool('default', { taints: [{ key: 'a', effect: 'NoSchedule' }] }))).not.toBe(plain);
});

test("a class's hash follows its settings, and not its selectors or the order of its keys", () => {
  const hash = (spec: object) =>
    classHash(AWS_MODEL, { metadata: {}, spec: { amiFamily: 'AL2023', ...spec } });
  expect(hash({ tags: { a: '1', b: '2' }, subnetSelectorTerms: [{ id: 'subnet-1' }] })).toBe(
    hash({ tags: { b: '2', a: '1' } }),
  );
  expect(hash({ userData: 'x' })).not.toBe(hash({}));
});

test('a hash changes only with its version, or an upgrade would replace every node', () => {
  expect([poolHash(nodePool()), classHash(AWS_MODEL, { metadata: {}, spec: { role: 'node' } })]).toEqual([
    '9363e04cdece536973e6',
    '3dcd867cd4b3966d7359',
  ]);
});
