import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { PodNames } from './pod-names.js';

const namesOf = (...ids: string[]): PodNames =>
  new PodNames(ids.map((id) => ({ id, kind: id.split(' ')[0]!, name: id.split(' ')[1]! })));

const NAMES = namesOf(
  'Deployment web',
  'Deployment web-api',
  'StatefulSet web-db',
  'DaemonSet web-log',
  'CronJob web-sync',
  'Deployment both',
  'Rollout both',
  'Deployment a.b',
);

test.each([
  ['web-5d9c7b8f64-x7k2p', 'Deployment web'],
  ['web-api-5d9c7b8f64-x7k2p', 'Deployment web-api'],
  ['web-db-12', 'StatefulSet web-db'],
  ['web-log-x7k2p', 'DaemonSet web-log'],
  ['web-sync-29876543-x7k2p', 'CronJob web-sync'],
  ['web-admin-5d9c7b8f64-x7k2p', undefined],
  ['web-migrate-x7k2p', undefined],
  ['web-29876543-x7k2p', undefined],
  ['web-0', undefined],
  ['web', undefined],
  ['both-5d9c7b8f64-x7k2p', undefined],
  ['axb-5d9c7b8f64-x7k2p', undefined],
])('the pod %s is of %s', (pod, id) => {
  expect(NAMES.workloadByName(pod)).toBe(id);
});

test.each([
  ['ReplicaSet', 'web-5d9c7b8f64', 'Deployment web'],
  ['ReplicaSet', 'web-api-5d9c7b8f64', 'Deployment web-api'],
  ['ReplicaSet', 'web-admin-5d9c7b8f64', undefined],
  ['Job', 'web-sync-29876543', 'CronJob web-sync'],
  ['Job', 'web-sync-once', undefined],
  ['StatefulSet', 'web', undefined],
])('the pods of %s %s are of %s', (kind, name, id) => {
  expect(NAMES.workloadByOwner(kind, name)).toBe(id);
});

const textOf = (letters: string, minLength: number, maxLength = minLength) =>
  fc.string({ unit: fc.constantFrom(...letters.split('')), minLength, maxLength });

/** As Kubernetes names them, with the cut of a long stem. */
const podOf = (name: string) =>
  fc
    .record({
      kind: fc.constantFrom('Deployment', 'DaemonSet', 'StatefulSet', 'Job', 'CronJob'),
      hash: textOf('456789bcdf', 8, 10),
      suffix: textOf('bcdfghjklmnpqrstvwxz2456789', 5),
      index: fc.nat(500),
    })
    .map(({ kind, hash, suffix, index }) => {
      const middle = { Deployment: `${hash}-`, CronJob: `${29_000_000 + index}-` }[kind] ?? '';
      const pod = kind === 'StatefulSet' ? `${name}-${index}` : `${name}-${middle}`.slice(0, 58) + suffix;
      return { id: `${kind} ${name}`, pod };
    });

test('a pod goes to its own workload, and never to one whose name is the start of that', () => {
  const word = fc.constantFrom('web', 'api', 'worker', 'v2-canary', 'elasticsearch', 'eu');
  const names = fc.array(word, { minLength: 2, maxLength: 8, size: 'max' }).map((words) => words.join('-'));
  const pairs = names
    .filter((name) => name.length <= 52)
    .chain((name) => fc.tuple(podOf(name), podOf(name.slice(0, name.lastIndexOf('-')))));
  fc.assert(
    fc.property(pairs, ([long, short]) => {
      const both = namesOf(long.id, short.id);
      expect([long, short].map(({ pod }) => both.workloadByName(pod))).toEqual([long.id, short.id]);
      expect(namesOf(short.id).workloadByName(long.pod)).toBeUndefined();
    }),
    { numRuns: 2000 },
  );
});
