import { existsSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { reservePort } from './ports.js';
import { processesMentioning } from './testing/processes.js';
import { eventually, waitFor } from './wait.js';
import { Workspace } from './workspace.js';

test('closing ends the programs and their children, and removes the folder', async () => {
  const workspace = new Workspace();
  const marker = workspace.path('marker');
  workspace.start('parent', '/bin/sh', ['-c', `/bin/sh -c 'sleep 300; :' "$0" & wait`, marker]);
  await eventually(() => processesMentioning(marker).length === 2);

  await workspace.close();
  await eventually(() => expect(processesMentioning(workspace.folder)).toEqual([]), { timeoutMs: 10_000 });
  expect(existsSync(workspace.folder)).toBe(false);
  expect(() => workspace.start('late', '/bin/sh', [])).toThrow('shutting down');
});

test.each([
  ['/bin/sh', 'address already in use'],
  ['/no/such/program', 'spawn /no/such/program ENOENT'],
])('a wait ends with the last words of a program that stopped: %s', async (program, words) => {
  const workspace = new Workspace();
  const server = workspace.start('server', program, ['-c', 'echo address already in use; exit 1']);
  await expect(waitFor('it', () => false, { needs: [server] })).rejects.toThrow(
    `waiting for it: server stopped. Its last output:\n${words}`,
  );
  await workspace.close();
});

test('no port is handed out twice, although none is in use yet', async () => {
  // Without the reservation, this many random choices would almost surely collide.
  const ports = await Promise.all(Array.from({ length: 400 }, reservePort));
  expect(new Set(ports).size).toBe(400);
});
