// Runs the controller as a child, so that no fault of it ends a container that shares a pod with the webhook.
import { type ChildProcess, fork } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { totalmem } from 'node:os';
import { backoff, type Logger, serveHealth, sleep } from '../../kube/index.js';
import { MINUTE, SECOND } from '../../policies/model/duration.js';
import { MiB } from '../../policies/model/resources.js';
import { Metrics } from './metrics.js';
import type { Timings } from './timings.js';

export interface SupervisorOptions {
  host: string;
  metricsPort: number;
  /** Until a child reports its own. */
  timings: Pick<Timings, 'hang' | 'restart'>;
  /** The child's command line. The default is this process's. */
  args?: string[];
  /** The container's, in bytes. The default is its cgroup's. */
  memoryLimit?: number;
  onStarted?: () => void;
  onFailed?: (fate: string) => void;
}

type Heartbeat = SupervisorOptions['timings'] & { hasStarted: boolean };

/** Tells a child that it is supervised, and how many failed before it. */
const RESTARTS = 'BANISTER_SUPERVISED_RESTARTS';
const HEAP_SHARE = 0.6;
const MEMORY_SHARE = 0.9;
const MEMORY_POLL_MS = 200;
const LONGEST_WAIT = MINUTE;
const STEADY_AFTER = 5 * MINUTE;
const STOP_PATIENCE = 20 * SECOND;

export const RESTARTS_SO_FAR = Number(process.env[RESTARTS]) || 0;

export function isSupervised(): boolean {
  return process.env[RESTARTS] !== undefined && process.send !== undefined;
}

/** Runs the command line again and again, until `signal` aborts. */
export async function supervise(
  options: SupervisorOptions,
  logger: Logger,
  signal: AbortSignal,
): Promise<void> {
  const { host, metricsPort: port } = options;
  const metrics = new Metrics();
  for (let restarts = 0, failuresInRow = 0; !signal.aborted;) {
    const startedAt = performance.now();
    const { fate, restart } = await runChild(options, restarts, signal);
    if (signal.aborted) return;
    failuresInRow = performance.now() - startedAt > STEADY_AFTER ? 1 : failuresInRow + 1;
    const waitMs = backoff(failuresInRow, restart, LONGEST_WAIT);
    logger.error({ fate, restarts: ++restarts, waitMs }, 'the controller failed; restarting it');
    options.onFailed?.(fate);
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

/** Resolves with how the child ended, and its own setting for the wait before the next. */
async function runChild(
  { timings, args = process.argv.slice(2), memoryLimit = cgroupLimit(), onStarted }: SupervisorOptions,
  restarts: number,
  signal: AbortSignal,
): Promise<{ fate: string; restart: number }> {
  const env = { ...process.env, [RESTARTS]: String(restarts) };
  const execArgv = [...process.execArgv, ...heapLimit(memoryLimit)];
  const child = fork(process.argv[1] ?? '', args, { env, execArgv });
  let killedAs: string | undefined;
  const kill = (fate: string): void => {
    if (child.kill('SIGKILL')) killedAs = fate;
  };
  let watchdog = setTimeout(kill, timings.hang, 'hung');
  child.on('message', (heartbeat: Heartbeat) => {
    timings = heartbeat;
    clearTimeout(watchdog);
    watchdog = setTimeout(kill, timings.hang, 'hung').unref();
    if (heartbeat.hasStarted) onStarted?.();
  });
  // The kernel ends a whole container that passes its limit, and a heap limit does not bound buffers.
  const weigh = async (): Promise<void> => {
    const [own, its] = await Promise.all([privateMemoryOf(process.pid), privateMemoryOf(child.pid)]);
    if (own + its > memoryLimit * MEMORY_SHARE) kill('out of memory');
  };
  const weighing = memoryLimit < Infinity ? setInterval(() => void weigh(), MEMORY_POLL_MS) : undefined;
  const stop = (): void => stopChild(child);
  signal.addEventListener('abort', stop);
  const fate = await new Promise<string>((resolve) => {
    child.on('error', (error) => child.pid === undefined && resolve(error.message));
    child.on('exit', (code, by) => resolve(killedAs ?? by ?? `exit code ${code}`));
  });
  clearTimeout(watchdog);
  clearInterval(weighing);
  signal.removeEventListener('abort', stop);
  return { fate, restart: timings.restart };
}

function stopChild(child: ChildProcess): void {
  child.kill('SIGTERM');
  setTimeout(() => child.kill('SIGKILL'), STOP_PATIENCE).unref();
}

function cgroupLimit(): number {
  const limit = process.constrainedMemory();
  return limit && limit < totalmem() ? limit : Infinity;
}

/** Without the pages of files, which the kernel can take back. Zero once the process is gone. */
async function privateMemoryOf(pid: number | undefined): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  return Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1] ?? 0) * 1024;
}

function heapLimit(memoryLimit: number): string[] {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  if (/max[-_]old[-_]space[-_]size/.test(flags) || memoryLimit === Infinity) return [];
  return [`--max-old-space-size=${Math.floor((memoryLimit * HEAP_SHARE) / MiB)}`];
}

/**
 * In the child: shows that its event loop turns, and ends it if the supervisor is gone.
 * Call what it returns once the controller has started.
 */
export function reportToSupervisor({ hang, restart }: Timings): () => void {
  const beat = (hasStarted = false): void => {
    if (process.connected) process.send?.({ hang, restart, hasStarted } satisfies Heartbeat);
  };
  beat();
  setInterval(beat, hang / 10).unref();
  process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
  return () => beat(true);
}
