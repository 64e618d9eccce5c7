import { expect, test } from '@jest/globals';
import { ApiError } from '../../../kube/index.js';
import { MINUTE, SECOND } from '../../../policies/model/duration.js';
import { isDisrupted } from '../../../policies/model/taints.js';
import { delaysOf } from '../../plan/state/delays.js';
import { generalPool, grow } from '../disruption/testing/scenes.js';
import { Simulation } from '../disruption/testing/simulation.js';
import { garbageCollection } from '../nodeclaim/garbage-collection.js';
import { isKept } from './lost-crds.js';
import { Terminator } from './terminate.js';

/** Two nodes with a pod each. */
async function scene(workload = {}) {
  const simulation = new Simulation(1);
  simulation.setPool(generalPool('default', { cpus: [2] }));
  await grow(simulation, () => simulation.deploy('api', 2, { cpu: '1500m', memory: '1Gi' }, workload));
  const { cluster } = simulation;
  const terminator = new Terminator(cluster.live);
  const [first, second] = cluster.nodeClaims.values();
  const finalize = async (nodeClaim) => terminator.finalizeNodeClaim(await cluster.delete(nodeClaim));
  const deleteCrd = (plural: string) =>
    cluster.put({
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.karpenter.sh`, deletionTimestamp: '2027-01-04T00:00:00Z' },
    });
  const expectKept = (nodeClaim) => {
    const node = cluster.nodeOf(nodeClaim);
    expect([isKept(node), isDisrupted(node.spec.taints)]).toEqual([true, false]);
    expect([cluster.get(nodeClaim), cluster.evictions, cluster.instances.size]).toEqual([undefined, 0, 2]);
  };
  return { cluster, first, second, finalize, deleteCrd, expectKept };
}

test.each(['nodeclaims', 'nodepools'])(
  'a look from just before the CRD of %s went is not trusted',
  async (crd) => {
    const { cluster, first, second, finalize, deleteCrd, expectKept } = await scene({ maxUnavailable: 0 });
    await finalize(first);
    expect(isDisrupted(cluster.nodeOf(first).spec.taints)).toBe(true);
    deleteCrd(crd);
    await finalize(second);
    expectKept(second);
    // The drain that had begun is undone too.
    await finalize(first);
    expectKept(first);
  },
);

test.each([
  ['is drained while that pool lives', true],
  ['is kept if only the name of that pool is back', false],
])("a NodeClaim that is older than its pool's CRD %s", async (_name, isSamePool) => {
  const { cluster, first, finalize } = await scene({ maxUnavailable: 0 });
  const creationTimestamp = new Date(cluster.time).toISOString();
  const metadata = { name: 'nodepools.karpenter.sh', creationTimestamp };
  cluster.put({ kind: 'CustomResourceDefinition', metadata });
  const [owner] = cluster.list('NodePool');
  if (!isSamePool) cluster.put({ ...owner, metadata: { ...owner.metadata, uid: 'another' } });
  await finalize(first);
  const node = cluster.nodeOf(first);
  expect([isDisrupted(node.spec.taints), isKept(node)]).toEqual([isSamePool, !isSamePool]);
});

test('no drain starts while the CRDs cannot be read', async () => {
  const { cluster, first, finalize } = await scene();
  cluster.live.reader.get = () => Promise.reject(new ApiError(503, '', 'unavailable'));
  await expect(finalize(first)).rejects.toThrow('unavailable');
  expect([cluster.evictions, cluster.nodeOf(first).spec.taints]).toEqual([0, []]);
});

test('without the right to read CRDs, a drain waits until a missing NodePool CRD would show', async () => {
  const { cluster, first, finalize, expectKept } = await scene();
  const { reader } = cluster.live;
  reader.get = () => Promise.reject(new ApiError(403, 'Forbidden', 'forbidden'));
  cluster.create = () => Promise.reject(new ApiError(422, 'Invalid', 'name is required'));
  expect(await finalize(first)).toBe(SECOND);
  reader.list = () => Promise.reject(new ApiError(404, 'NotFound', 'not found'));
  cluster.time += MINUTE;
  await finalize(first);
  expectKept(first);
});

test('an instance whose NodeClaim went with an earlier CRD is kept, and a later one is collected', async () => {
  const { cluster, first, second } = await scene();
  const madeAt = cluster.time - 5 * MINUTE;
  const metadata = { name: 'nodeclaims.karpenter.sh', creationTimestamp: new Date(madeAt).toISOString() };
  cluster.put({ kind: 'CustomResourceDefinition', metadata });
  const instances = [first, second].map((nodeClaim, at) => {
    const node = cluster.nodeOf(nodeClaim);
    const labels = { ...node.metadata.labels, 'karpenter.k8s.aws/ec2nodeclass': 'default' };
    cluster.put({ ...node, metadata: { ...node.metadata, labels } });
    cluster.drop(nodeClaim);
    return { providerId: nodeClaim.status.providerID, launchedAt: madeAt + (at ? MINUTE : -MINUTE) };
  });
  const term = new AbortController();
  const terminate = async (id: string) => (cluster.endInstance(id), term.abort());
  const cloud = { list: async () => instances, terminate };
  await garbageCollection({ ...cluster.live, cloud, signal: term.signal });
  expect([...cluster.instances]).toEqual([first.status.providerID]);
  expect(isKept(cluster.nodeOf(first))).toBe(true);
});

test('a drained node whose instance cannot be terminated waits for that, and not for its drain', async () => {
  const { cluster, first, finalize } = await scene();
  cluster.live.cloud.terminate = () => Promise.reject(new Error('denied'));
  await finalize(first);
  await expect(finalize(first)).rejects.toThrow('denied');
  expect(delaysOf(cluster.get(first))).toMatchObject([{ reason: 'TerminationFailed' }]);
});
