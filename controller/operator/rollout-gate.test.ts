import { ownedBy, pod } from '../../policies/testing/objects.js';
import { isSpare } from './rollout-gate.js';

let made = 0;

function replica(hash, { ready = 'True', deployment = 'banister', meta = {} } = {}) {
  const owned = ownedBy('ReplicaSet', `${deployment}-${hash}`);
  owned.ownerReferences[0].uid = `${deployment}-${hash}`;
  const metadata = { name: `pod-${made++}`, labels: { 'pod-template-hash': hash }, ...owned, ...meta };
  return { ...pod({}, metadata), status: { conditions: [{ type: 'Ready', status: ready }] } };
}

test.each([
  ['the first pod of an upgrade', [replica('old'), replica('old')], true],
  ['the second pod of an upgrade', [replica('old'), replica('new')], true],
  ['a pod of a first install', [replica('new', { ready: 'False' })], false],
  ['the replacement of a lost pod', [replica('new')], false],
  ['one more pod of the same revision', [replica('new'), replica('new')], false],
  ['a new pod while an old one is unready', [replica('old'), replica('old', { ready: 'False' })], false],
  [
    'a new pod while an old one stops',
    [replica('old'), replica('old', { meta: { deletionTimestamp: '2026-01-01T00:00:00Z' } })],
    false,
  ],
  ["a new pod beside another Deployment's", [replica('old'), replica('old', { deployment: 'other' })], false],
])('of two replicas, whether %s is spare', (_, others, expected) => {
  const own = replica('new');
  expect(isSpare(own, [own, ...others], 2)).toBe(expected);
});
