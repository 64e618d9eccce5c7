import { expect, test } from '@jest/globals';
import { SECOND } from '../../../policies/model/duration.js';
import { budget, ownedBy } from '../../../policies/testing/objects.js';
import { MemoryApi } from '../../operator/testing/memory-api.js';
import { Drainer } from './drain.js';

/** 100 pods on draining nodes. `server.answer` is the API server's own view, which the cached PDBs need not match. */
function draining({ nodes = 1, apps = 1, pdbsEach = 1, allowed = 0, spec = {}, unready = 0 } = {}) {
  let now = 0;
  const api = new MemoryApi(() => now);
  const server = { answer: (() => 'blocked') as (pod) => string, refused: 0 };
  api.evict = async (pod) => {
    await new Promise(setImmediate);
    const answer = server.answer(pod);
    if (answer === 'evicted') api.drop(pod);
    else server.refused++;
    if (answer === 'error') throw new Error('denied');
    return answer;
  };
  const drainer = new Drainer(api.context());
  const allow = (disruptionsAllowed: number) => {
    for (let at = 0; at < apps * pdbsEach; at++) {
      const pdb = budget({ selector: { matchLabels: { app: `app-${at % apps}` } }, ...spec }, `pdb-${at}`);
      api.put({ ...pdb, status: { disruptionsAllowed } });
    }
  };
  allow(allowed);
  for (let at = 0; at < 100; at++) {
    const labels = { app: `app-${at % apps}` };
    api.put({
      kind: 'Pod',
      metadata: { name: `pod-${at}`, namespace: 'shop', labels, ...ownedBy('ReplicaSet', `set-${at}`) },
      spec: { nodeName: `node-${at % nodes}`, containers: [] },
      status: {
        phase: 'Running',
        conditions: [{ type: 'Ready', status: at < 100 - unready ? 'True' : 'False' }],
      },
    });
  }
  /** Gives how many pods are left. */
  async function run(seconds: number, deadline = Infinity) {
    for (const end = now + seconds * SECOND; now < end; now += SECOND) {
      const step = (_, at) =>
        drainer.step({ metadata: { name: `node-${at}` } }, { startedAt: 0, deadline, cause: 'user' });
      await Promise.all(Array.from({ length: nodes }, step));
    }
    return api.list('Pod').length;
  }
  return { api, server, allow, run };
}

test.each([
  ['on one node', {}],
  ['on 50 nodes', { nodes: 50 }],
  ['under 100 PDBs', { nodes: 20, apps: 100 }],
])('blocked pods %s cost a refusal a second, and go as soon as they may', async (_name, options) => {
  const { server, allow, run } = draining(options);
  expect(await run(60)).toBe(100);
  expect(server.refused).toBeLessThanOrEqual(60);
  allow(100);
  server.answer = () => 'evicted';
  expect(await run(1)).toBe(0);
});

test('pods under two PDBs cost as little, and go once one PDB does', async () => {
  const { api, server, run } = draining({ nodes: 10, pdbsEach: 2, allowed: 100 });
  server.answer = () => 'error';
  await run(60);
  expect(server.refused).toBeLessThanOrEqual(60);
  api.drop(api.list('PodDisruptionBudget')[0]);
  server.answer = () => 'evicted';
  expect(await run(1)).toBe(0);
});

test('many nodes do not rush for the one eviction that a PDB allows', async () => {
  const { server, allow, run } = draining({ nodes: 50 });
  for (let left = 99; left >= 80; left--) {
    let allowed = 1;
    server.answer = () => (allowed-- > 0 ? 'evicted' : 'blocked');
    allow(1);
    expect(await run(1)).toBe(left);
  }
  expect(server.refused).toBeLessThanOrEqual(20);
});

test('a cache that wrongly blocks holds no drain', async () => {
  const { server, run } = draining();
  server.answer = () => 'evicted';
  expect(await run(1)).toBe(0);
});

test('the one pod that could go gets its turn among those that cannot', async () => {
  const { server, run } = draining({ nodes: 10, apps: 100 });
  server.answer = ({ metadata }) => (metadata.name === 'pod-99' ? 'evicted' : 'blocked');
  expect(await run(101)).toBe(99);
});

test('a cache that wrongly allows is believed once', async () => {
  const { server, run } = draining({ allowed: 100 });
  await run(60);
  expect(server.refused).toBeLessThanOrEqual(8 + 60);
});

test.each(['blocked', 'error'])(
  'pods that admission refuses (%s) take turns after one try',
  async (answer) => {
    const { server, run } = draining({ pdbsEach: 0 });
    server.answer = () => answer;
    await run(60);
    expect(server.refused).toBeLessThanOrEqual(100 + 60);
    server.answer = () => 'evicted';
    expect(await run(5)).toBeLessThan(100);
    expect(await run(5)).toBe(0);
  },
);

test('unhealthy pods that their PDB lets go leave at once', async () => {
  const { server, run } = draining({ unready: 30, spec: { unhealthyPodEvictionPolicy: 'AlwaysAllow' } });
  server.answer = ({ status }) => (status.conditions[0].status === 'True' ? 'blocked' : 'evicted');
  expect([await run(1), server.refused]).toEqual([70, 1]);
});

test("a deadline waits for no pod's turn", async () => {
  const { run } = draining();
  expect([await run(10, 40 * SECOND), await run(1, 40 * SECOND)]).toEqual([100, 0]);
});
