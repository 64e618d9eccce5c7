import { expect, test } from '@jest/globals';
import { DISCARDING_WRITER } from './cluster-writer.js';
import { MemoryApi } from './testing/memory-api.js';
import { addFinalizer, annotate, patch, patchStatus, patchUnlocked, removeFinalizer } from './writes.js';

function withPool() {
  const api = new MemoryApi(() => 0);
  const context = api.context();
  return { api, context, pool: api.put({ kind: 'NodePool', metadata: { name: 'a' } }) };
}

test('a patch conflicts with a later write, unless it is unlocked', async () => {
  const { context, pool } = withPool();
  await annotate(context, pool, { first: '1' });
  const changes = { metadata: { annotations: { second: '2' } } };
  await expect(patch(context, pool, changes)).rejects.toMatchObject({ code: 409 });
  await patchUnlocked(context, pool, changes);
  expect(context.state.nodePools.get('a')?.metadata.annotations).toEqual({ first: '1', second: '2' });
});

test('a change that changes nothing is not sent', async () => {
  const { context, pool } = withPool();
  const ready = [{ type: 'Ready', status: 'True' as const }];
  const written = await patchStatus(context, pool, { nodes: 1 }, ready);
  expect(written).not.toBe(pool);
  expect(await patchStatus(context, written, { nodes: 1, other: null }, ready)).toBe(written);
  expect(await annotate(context, written, { absent: null })).toBe(written);
});

test('only the call that removes a finalizer says so', async () => {
  const { context, pool } = withPool();
  const deleting = (await context.writer.delete(await addFinalizer(context, pool, 'ours')))!;
  expect(await removeFinalizer(context, deleting, 'ours')).toBe(true);
  expect(await removeFinalizer(context, deleting, 'ours')).toBe(false);
  expect(context.state.nodePools.list()).toEqual([]);
});

test("an observer's writes change neither the cluster nor the caches", async () => {
  const { api, context, pool } = withPool();
  const observer = { ...context, writer: DISCARDING_WRITER };
  await observer.writer.delete(await annotate(observer, pool, { seen: 'true' }));
  expect([api.list('NodePool'), context.state.nodePools.list()]).toEqual([[pool], [pool]]);
});
