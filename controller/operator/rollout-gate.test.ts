import { ownedBy, pod } from '../../policies/testing/objects.js';
import { Patience } from './rollout-gate.js';

let made = 0;

function replica(hash, { ready = 'True', meta = {} } = {}) {
  const owned = ownedBy('ReplicaSet', `banister-${hash}`);
  owned.ownerReferences[0].uid = `banister-${hash}`;
  const metadata = { name: `pod-${made++}`, labels: { 'pod-template-hash': hash }, ...owned, ...meta };
  return { ...pod({}, metadata), status: { conditions: [{ type: 'Ready', status: ready }] } };
}

const MINUTE = 60_000;
const among = (...others) => ({ pod: replica('new'), others, wanted: 2 });
const UNREADY = { ready: 'False' };
const STOPPING = { meta: { deletionTimestamp: '2026-01-01T00:00:00Z' } };

test.each([
  ['the first pod of an upgrade', [replica('old'), replica('old')], false],
  ['the second pod of an upgrade', [replica('old'), replica('new')], false],
  ['a pod of a first install', [replica('new', UNREADY)], true],
  ['the replacement of a lost pod', [replica('new')], true],
  ['the same beside a pod that is held', [replica('new'), replica('newer', UNREADY)], true],
  ['one more pod of the same revision', [replica('new'), replica('new')], true],
  ['a new pod while no old one serves', [replica('old', UNREADY), replica('old', STOPPING)], true],
])('whether %s is needed, at once and later', (_, others, expected) => {
  const patience = new Patience();
  for (const now of [0, 60 * MINUTE])
    expect(Boolean(patience.whyNeeded(among(...others), now))).toBe(expected);
});

test('an old pod that is unready lets a new one in only after five minutes on end', () => {
  const patience = new Patience();
  const short = among(replica('old'), replica('old', UNREADY));
  const whole = among(replica('old'), replica('old'));
  const looks = [
    [short, 0],
    [short, 4],
    [whole, 4.5],
    [short, 6],
    [short, 10],
    [short, 11],
  ];
  expect(looks.map(([replicas, minute]) => patience.whyNeeded(replicas, minute * MINUTE))).toEqual([
    ...Array(5).fill(undefined),
    'too few replicas serve',
  ]);
});
