import { expect, test } from '@jest/globals';
import { MINUTE } from '../../../policies/model/duration.js';
import { boundTo, pendingPods, sized } from '../../plan/testing/builders.js';
import { MemoryApi } from '../testing/memory-api.js';

test('a node counts as vacated for five minutes after a pod has left it', async () => {
  let now = 0;
  const api = new MemoryApi(() => now);
  const { state, writer } = api.context();
  const [leaving, staying] = pendingPods('job', 2, sized('1', '1Gi'));
  api.put(boundTo('left', leaving));
  api.put(boundTo('kept', staying));
  await writer.delete(state.podsOn('left')[0], 0);
  expect(state.snapshot().vacated).toEqual(new Set(['left']));
  now += 5 * MINUTE;
  expect(state.snapshot().vacated).toEqual(new Set());
});
