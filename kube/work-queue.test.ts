import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { silentLogger } from './logger.js';
import { WorkQueue, type QueueOptions } from './work-queue.js';

let stop: AbortController;

function running(reconcile: QueueOptions['reconcile'], concurrency = 1): WorkQueue {
  const queue = new WorkQueue({ name: 'test', logger: silentLogger, reconcile, concurrency });
  void queue.run(stop.signal);
  return queue;
}

const pause = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

beforeEach(() => {
  jest.useFakeTimers();
  stop = new AbortController();
});
afterEach(() => {
  stop.abort();
  jest.useRealTimers();
  jest.restoreAllMocks();
});

test('folds a burst into one call for each key', async () => {
  const seen: string[] = [];
  const queue = running(async (key) => void seen.push(key));
  for (const key of ['a', 'b', 'a', 'a']) queue.add(key);
  await jest.advanceTimersByTimeAsync(10);
  expect(seen).toEqual(['a', 'b']);
});

test('a key added during its own work runs again afterwards, never beside it', async () => {
  const steps: string[] = [];
  const queue = running(async () => {
    steps.push('start');
    await pause(100);
    steps.push('end');
  }, 4);
  queue.add('a');
  await jest.advanceTimersByTimeAsync(50);
  queue.add('a');
  await jest.advanceTimersByTimeAsync(1000);
  expect(steps).toEqual(['start', 'end', 'start', 'end']);
});

test('backs off after failures, and stops retrying after a success', async () => {
  jest.spyOn(Math, 'random').mockReturnValue(0.5);
  const times: number[] = [];
  running(async () => {
    if (times.push(Date.now()) < 4) throw new Error('not yet');
  }).add('a');
  await jest.advanceTimersByTimeAsync(60_000);
  expect(times).toHaveLength(4);
  expect(times[3]! - times[2]!).toBeGreaterThan(3 * (times[1]! - times[0]!));
});

test('the earliest delay wins, and nothing runs after the end', async () => {
  let calls = 0;
  const queue = running(async () => (calls++, 5000));
  for (const delay of [900, 100, 500]) queue.addAfter('a', delay);
  await jest.advanceTimersByTimeAsync(200);
  expect(calls).toBe(1);
  await jest.advanceTimersByTimeAsync(5000);
  expect(calls).toBe(2);
  stop.abort();
  await jest.advanceTimersByTimeAsync(60_000);
  expect(calls).toBe(2);
});
