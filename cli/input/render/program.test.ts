import { expect, test } from '@jest/globals';
import { outputOf, RenderTimeout } from './program.js';

const node = (script: string, seconds?: number): Promise<string> =>
  outputOf(process.execPath, ['-e', script], seconds);

test('a program that never ends is stopped, and the error gives the limit', async () => {
  const stuck = node("process.on('SIGTERM', () => {}); setInterval(() => {}, 1000)", 0.5);
  await expect(stuck).rejects.toThrow(RenderTimeout);
  await expect(stuck).rejects.toThrow(/did not finish in 0.5 seconds.*pipe/);
});

test('a program that something else kills did not time out', async () => {
  await expect(node("process.kill(process.pid, 'SIGKILL')")).rejects.toThrow('failed: it ended with SIGKILL');
});
