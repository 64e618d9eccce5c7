import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = 200;

/** Runs `work` while no other process holds the lock at `path`. The lock of a dead process is taken over. */
export async function withLock<T>(path: string, work: () => Promise<T>, onWait?: () => void): Promise<T> {
  for (let tries = 0; !acquire(path); tries++) {
    if (tries === 0) onWait?.();
    await sleep(RETRY_MS);
  }
  try {
    return await work();
  } finally {
    rmSync(path, { force: true });
  }
}

/** The lock is a symbolic link to its holder's process ID, as making one is a single atomic step. */
function acquire(path: string): boolean {
  if (isAbandoned(path)) clearAbandoned(path);
  try {
    symlinkSync(String(process.pid), path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

/** Under a lock of its own, or one waiter could remove the lock that another has just taken. */
function clearAbandoned(path: string): void {
  const guard = `${path}.takeover`;
  if (!acquire(guard)) return;
  if (isAbandoned(path)) rmSync(path, { force: true });
  rmSync(guard, { force: true });
}

function isAbandoned(path: string): boolean {
  try {
    process.kill(Number(readlinkSync(path)), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
