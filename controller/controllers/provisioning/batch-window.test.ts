import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { BatchWindow } from './batch-window.js';

const NEVER = 3_600_000;
const { signal } = new AbortController();

test.each([
  ['after a quiet spell', { batchIdle: 5, batchMax: NEVER, replan: NEVER }],
  ['at its longest, however busy', { batchIdle: NEVER, batchMax: 5, replan: NEVER }],
])('stays open until a trigger, and closes %s', async (_name, timings) => {
  const window = new BatchWindow(timings);
  const closed = window.closed(signal).then(() => 'closed');
  expect(await Promise.race([closed, sleep(30, 'open')])).toBe('open');
  window.trigger();
  expect(await closed).toBe('closed');
});

test('closes with no trigger when it is time to plan again, or to stop', async () => {
  const timings = { batchIdle: NEVER, batchMax: NEVER };
  await expect(new BatchWindow({ ...timings, replan: 5 }).closed(signal)).resolves.toBeUndefined();
  await expect(
    new BatchWindow({ ...timings, replan: NEVER }).closed(AbortSignal.timeout(5)),
  ).resolves.toBeUndefined();
});
