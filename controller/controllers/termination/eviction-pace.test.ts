import { expect, test } from '@jest/globals';
import { ApiError, ConnectionError } from '../../../kube/index.js';
import { SECOND } from '../../../policies/model/duration.js';
import { budget, ownedBy } from '../../../policies/testing/objects.js';
import { MemoryApi } from '../../operator/testing/memory-api.js';
import { Drainer } from './drain.js';

/** 100 pods on draining nodes. `server.answer` is the API server's own view, which the cached PDBs need not match. */
function draining({ nodes = 1, apps = 1, pdbsEach = 1, allowed = 0, spec = {}, unready = 0 } = {}) {
  let now = 0;
  const api = new MemoryApi(() => now);
  const server = { answer: (() => 'blocked') as (pod) => string | Error, refused: 0 };
  api.evict = async (pod) => {
    await new Promise(setImmediate);
    const answer = server.answer(pod);
    if (answer === 'evicted') api.drop(pod);
    else server.refused++;
    if (answer === 'error') throw new ApiError(403, 'Forbidden', 'denied');
    if (answer instanceof Error) throw answer;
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
  async function run(seconds: number, deadline = Infinity, { every = 1, emergency = -1 } = {}) {
    for (const end = now + seconds * SECOND; now < end; now += every * SECOND) {
      const step = (_, at) =>
        drainer.step(
          { metadata: { name: `node-${at}` } },
          { startedAt: 0, deadline, cause: at === emergency ? 'emergency' : 'user' },
        );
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
  server.answer = () => new ApiError(500, '', 'This pod has more than one PodDisruptionBudget');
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

const THROTTLED = new ApiError(429, '', 'Too many requests, please try again later.');

test.each([
  ['a 500', new ApiError(500, '', 'etcdserver: leader changed')],
  ['a timeout', new ConnectionError('timed out')],
  ['throttling', THROTTLED],
])('after %s, a pod waits behind none that a PDB holds', async (_name, error) => {
  for (const hasPdb of [false, true]) {
    const { api, server, run } = draining({ nodes: 2, apps: 100 });
    const pdb = api.list('PodDisruptionBudget').at(-1);
    if (hasPdb) api.put({ ...pdb, status: { disruptionsAllowed: 1 } });
    else api.drop(pdb);
    const answers = [error, 'evicted'];
    server.answer = ({ metadata }) => (metadata.name === 'pod-99' ? answers.shift() : 'blocked');
    expect([await run(1), await run(1)]).toEqual([100, 99]);
  }
});

test('errors that last cost a try a second, and the drains then end at a node a second', async () => {
  const { server, run } = draining({ nodes: 10, pdbsEach: 0 });
  server.answer = () => THROTTLED;
  await run(60);
  expect(server.refused).toBeLessThanOrEqual(100 + 60);
  server.answer = () => 'evicted';
  expect(await run(12)).toBe(0);
});

test.each([4, 40])('with steps %i s apart, every pod has a turn before any has a second', async (every) => {
  const { server, run } = draining({ nodes: 2 });
  const tried = new Set();
  server.answer = ({ metadata }) => (tried.add(metadata.name), 'blocked');
  await run(100 * every, Infinity, { every });
  expect([tried.size, server.refused]).toEqual([100, 100]);
});

test('no retry waits for an emergency that backs off', async () => {
  const { server, run } = draining({ nodes: 100, pdbsEach: 0 });
  server.answer = () => THROTTLED;
  await run(60, Infinity, { emergency: 0 });
  expect(server.refused).toBe(100 + 59);
});

test('an emergency has the first turns, but not all', async () => {
  const { server, run } = draining({ nodes: 50 });
  await run(1, Infinity, { emergency: 49 });
  const tried = [];
  server.answer = ({ spec }) => (tried.push(spec.nodeName === 'node-49'), 'blocked');
  await run(6, Infinity, { emergency: 49 });
  expect(tried).toEqual([true, true, true, true, false, true]);
});

test('unhealthy pods that their PDB lets go leave at once', async () => {
  const { server, run } = draining({ unready: 30, spec: { unhealthyPodEvictionPolicy: 'AlwaysAllow' } });
  server.answer = ({ status }) => (status.conditions[0].status === 'True' ? 'blocked' : 'evicted');
  expect([await run(1), server.refused]).toEqual([70, 1]);
});

test("a deadline waits for no pod's turn", async () => {
  const { run } = draining();
  expect([await run(10, 40 * SECOND), await run(1, 40 * SECOND)]).toEqual([100, 0]);
});
