import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import type { Work } from '../plan/work.js';
import { inParallel, runWork } from './running.js';

function* until(isDone: () => boolean): Work<string> {
  const giveUpAt = Date.now() + 30_000;
  while (!isDone() && Date.now() < giveUpAt) yield;
  return isDone() ? 'done' : 'starved';
}

test('timers fire while work runs', async () => {
  let hasFired = false;
  setTimeout(() => (hasFired = true), 30);
  expect(
    await runWork(
      until(() => hasFired),
      new AbortController().signal,
    ),
  ).toBe('done');
});

test('work stops when its signal aborts', async () => {
  await expect(
    runWork(
      until(() => false),
      AbortSignal.timeout(20),
    ),
  ).rejects.toThrow(/timeout/);
});

test('inParallel keeps to its width, and tries every item before it throws', async () => {
  const widths: number[] = [];
  let running = 0;
  const work = inParallel([1, 2, 3, 4, 5], 2, async (item) => {
    widths.push(++running);
    await sleep(1);
    running--;
    if (item === 1) throw new Error('first');
  });
  await expect(work).rejects.toThrow('first');
  expect([widths.length, Math.max(...widths), running]).toEqual([5, 2, 0]);
});
