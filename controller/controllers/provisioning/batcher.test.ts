import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { SECOND } from '../../../policies/model/duration.js';
import { MemoryApi } from '../../operator/testing/memory-api.js';
import { Batcher } from './batcher.js';

beforeEach(() => void jest.useFakeTimers({ now: 0 }));
afterEach(() => void jest.useRealTimers());

/** The seconds at which the task runs, in the 25 seconds before the term ends and the minute after. */
async function runsFor(triggers: number[]): Promise<number[]> {
  const runs: number[] = [];
  const term = new AbortController();
  const batcher = new Batcher(new MemoryApi().context(), async () => {
    runs.push(Math.round(Date.now() / 100) / 10);
  });
  for (const second of triggers) setTimeout(() => batcher.trigger(), second * SECOND);
  setTimeout(() => term.abort(), 25 * SECOND);
  await Promise.all([batcher.queue.run(term.signal), jest.advanceTimersByTimeAsync(85 * SECOND)]);
  return runs;
}

test('a batch closes after a quiet second, and with no trigger the task runs every ten', async () => {
  expect(await runsFor([0, 0.5, 1.2])).toEqual([2.2, 12.2, 22.2]);
});

test('a batch closes after ten seconds, however busy', async () => {
  expect(await runsFor(Array.from({ length: 50 }, (_, index) => index * 0.7))).toEqual([10, 20.5]);
});

test('a trigger puts off the next run until its batch has closed', async () => {
  expect(await runsFor([0, 10.5])).toEqual([1, 11.5, 21.5]);
});
