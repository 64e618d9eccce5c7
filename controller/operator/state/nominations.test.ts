import { expect, test } from '@jest/globals';
import { SECOND } from '../../../policies/model/duration.js';
import { planAnnotations } from '../../plan/node-claims.js';
import { MemoryApi } from '../testing/memory-api.js';
import { patchStatus } from '../writes.js';

/** The NodeClaim comes from the cluster, as for a replica that has just started or does not lead. */
function withPlannedPod() {
  const clock = { now: 0 };
  const api = new MemoryApi(() => clock.now);
  const context = api.context();
  const putPod = (nodeName?: string) =>
    api.put({ kind: 'Pod', metadata: { namespace: 'shop', name: 'a' }, spec: { containers: [], nodeName } });
  const metadata = { name: 'c', finalizers: ['held'], annotations: planAnnotations('', ['shop/a']) };
  const nodeClaim = api.put({ kind: 'NodeClaim', metadata });
  return { clock, api, context, nodeClaim, putPod, nominations: context.state.nominations };
}

test('a nomination lasts while its NodeClaim is on its way, and a while after', async () => {
  const { clock, context, nodeClaim, nominations } = withPlannedPod();
  clock.now = 1000 * SECOND;
  expect([...nominations.current()]).toEqual([['shop/a', 'c']]);
  await patchStatus(context, nodeClaim, {}, [{ type: 'Initialized', status: 'True' }]);
  clock.now = 1020 * SECOND;
  expect(nominations.targetOf('shop/a')).toBe('c');
  clock.now = 1021 * SECOND;
  expect([nominations.targetOf('shop/a'), nominations.current().size]).toEqual([undefined, 0]);
});

test('a NodeClaim that was initialized long ago nominates nothing', () => {
  const { clock, api, nominations } = withPlannedPod();
  clock.now = 1000 * SECOND;
  const conditions = [{ type: 'Initialized', status: 'True', lastTransitionTime: '1970-01-01T00:00:00Z' }];
  const metadata = { name: 'old', annotations: planAnnotations('', ['shop/a', 'shop/b']) };
  api.put({ kind: 'NodeClaim', metadata, status: { conditions } });
  expect([...nominations.current()]).toEqual([['shop/a', 'c']]);
});

test('of several NodeClaims for one pod, the latest that is not being deleted counts, in any order', () => {
  const { api, nominations } = withPlannedPod();
  const put = (name: string, second: number, more = {}) => {
    const creationTimestamp = new Date(second * SECOND).toISOString();
    const annotations = planAnnotations('', ['shop/a']);
    api.put({ kind: 'NodeClaim', metadata: { name, creationTimestamp, annotations, ...more } });
  };
  put('later', 20);
  put('earlier', 10);
  put('failed', 30, { deletionTimestamp: '1970-01-01T00:01:00Z', finalizers: ['held'] });
  expect(nominations.targetOf('shop/a')).toBe('later');
});

test('a nomination ends when its NodeClaim is deleted', async () => {
  const { context, nodeClaim, nominations } = withPlannedPod();
  await context.writer.delete(nodeClaim);
  expect(nominations.targetOf('shop/a')).toBeUndefined();
});

test("a later plan's choice outlasts changes to the NodeClaim, and expires", () => {
  const { clock, api, nodeClaim, nominations } = withPlannedPod();
  nominations.nominate('shop/a', 'existing');
  api.put(nodeClaim);
  expect(nominations.targetOf('shop/a')).toBe('existing');
  clock.now = 20 * SECOND;
  expect(nominations.targetOf('shop/a')).toBeUndefined();
});

test('a pod that is made again under its name keeps its place, until it binds', () => {
  const { api, putPod, nominations } = withPlannedPod();
  api.drop(putPod('leaving'));
  putPod();
  expect(nominations.targetOf('shop/a')).toBe('c');
  putPod('elsewhere');
  expect(nominations.targetOf('shop/a')).toBeUndefined();
});
