// Runs the controller as a child, so that no fault of it ends a container that shares a pod with the webhook.
import { type ChildProcess, fork } from 'node:child_process';
import { totalmem } from 'node:os';
import { backoff, type Logger, serveHealth, sleep } from '../../kube/index.js';
import { MINUTE, SECOND } from '../../policies/model/duration.js';
import { MiB } from '../../policies/model/resources.js';
import { Metrics } from './metrics.js';
import type { Timings } from './timings.js';

export interface SupervisorOptions {
  host: string;
  metricsPort: number;
  timings: Timings;
}

/** Tells a child that it is supervised, and how many failed before it. */
const RESTARTS = 'BANISTER_SUPERVISED_RESTARTS';
const HEAP_SHARE = 0.6;
const LONGEST_WAIT = MINUTE;
const STEADY_AFTER = 5 * MINUTE;
const STOP_PATIENCE = 20 * SECOND;

export const RESTARTS_SO_FAR = Number(process.env[RESTARTS]) || 0;

export function isSupervised(): boolean {
  return process.env[RESTARTS] !== undefined && process.send !== undefined;
}

/** Runs this same command line again and again, until `signal` aborts. */
export async function supervise(
  { host, metricsPort: port, timings }: SupervisorOptions,
  logger: Logger,
  signal: AbortSignal,
): Promise<void> {
  const metrics = new Metrics();
  for (let restarts = 0, failuresInRow = 0; !signal.aborted;) {
    const startedAt = performance.now();
    const fate = await runChild(restarts, timings, signal);
    if (signal.aborted) return;
    failuresInRow = performance.now() - startedAt > STEADY_AFTER ? 1 : failuresInRow + 1;
    const waitMs = backoff(failuresInRow, timings.restart, LONGEST_WAIT);
    logger.error({ fate, restarts: ++restarts, waitMs }, 'the controller failed; restarting it');
    // It answers in the child's place meanwhile, so that a controller that never starts is still seen.
    metrics.restarts.inc();
    const whyNotReady = (): string => `the controller failed: ${fate}`;
    const health = await serveHealth({ host, port, registry: metrics.registry, whyNotReady }).catch(
      () => undefined,
    );
    await sleep(waitMs, signal);
    health?.close();
  }
}

/** Resolves with how the child ended. */
function runChild(restarts: number, timings: Timings, signal: AbortSignal): Promise<string> {
  const [, script = '', ...args] = process.argv;
  const env = { ...process.env, [RESTARTS]: String(restarts) };
  const child = fork(script, args, { env, execArgv: [...process.execArgv, ...heapLimit()] });
  let isHung = false;
  const watchdog = setTimeout(() => (isHung = child.kill('SIGKILL')), timings.hang);
  child.on('message', () => watchdog.refresh());
  const stop = (): void => stopChild(child);
  signal.addEventListener('abort', stop);
  return new Promise<string>((resolve) => {
    child.on('error', (error) => child.pid === undefined && resolve(error.message));
    child.on('exit', (code, by) => resolve(isHung ? 'hung' : (by ?? `exit code ${code}`)));
  }).finally(() => {
    clearTimeout(watchdog);
    signal.removeEventListener('abort', stop);
  });
}

function stopChild(child: ChildProcess): void {
  child.kill('SIGTERM');
  setTimeout(() => child.kill('SIGKILL'), STOP_PATIENCE).unref();
}

/** The kernel ends a whole container that passes its limit. A full heap ends only the child. */
function heapLimit(): string[] {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const limit = process.constrainedMemory();
  if (/max[-_]old[-_]space[-_]size/.test(flags) || !limit || limit >= totalmem()) return [];
  return [`--max-old-space-size=${Math.floor((limit * HEAP_SHARE) / MiB)}`];
}

/** In the child: shows that its event loop turns, and ends it if the supervisor is gone. */
export function reportToSupervisor(timings: Timings): void {
  setInterval(() => process.connected && process.send?.('alive'), timings.hang / 10).unref();
  process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
}
