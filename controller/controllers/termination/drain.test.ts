import { expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import { ownedBy } from '../../../policies/testing/objects.js';
import { DEFAULT_TIMINGS } from '../../operator/timings.js';
import { Drainer, type DrainTerms } from './drain.js';

/** Three Ready replicas with no budget on one node. Their workload always has a pod that has just been made. */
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
