// Runs one of Banister's servers on each large cluster, with the chart's heap and the image's variables, under busy watches.
import { readFileSync, writeFileSync } from 'node:fs';
import { packagePath } from '../../../cli/package-files.js';
import { launchServer } from '../../../cli/sandbox/servers.js';
import { Workspace } from '../../../cli/sandbox/workspace.js';
import { listen, sleep } from '../../../kube/index.js';
import { BanisterProcess } from '../../support/banister-process.js';
import { kubeconfigFor } from '../paging-server.js';
import { BusyServer } from './busy-server.js';
import { CASES } from './cases.js';

/** Five eighths of the chart's limits. */
const HEAP_MIB = { webhook: 320, controller: 640 };
/** The default of Node.js 20. That of Node.js 24 is up to four times as large. */
const YOUNG_HEAP = '--max-semi-space-size=16';
const IMAGE_ENV = [...readFileSync(packagePath('Dockerfile'), 'utf8').matchAll(/^ENV (\w+)=(.*)$/gm)];
const CHANGES_PER_SECOND = {
  pods: 100,
  nodes: 20,
  deployments: 10,
  replicasets: 10,
  poddisruptionbudgets: 10,
};
const PATIENCE_MS = 15 * 60_000;

/**
 * Prints the longest pause of the event loop so far, from the process's first line. A pause counts for no more
 * than the CPU time spent in it, so that waiting for a core on a busy machine is left out.
 */
const PROBE = `
  const read = () => ({ wall: performance.now(), cpu: process.cpuUsage() });
  let last = read(), longest = 0;
  setInterval(() => {
    const { user, system } = process.cpuUsage(last.cpu);
    longest = Math.max(longest, Math.min(performance.now() - last.wall, (user + system) / 1000));
    last = read();
  }, 5).unref();
  process.on('SIGUSR2', () => {
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
    console.error('phase ' + JSON.stringify({ peakMb: maxRSS / 1024, pauseMs: longest, cpuSeconds }));
    longest = 0;
  });`;

/** Memory and CPU are since the process began. The pause is the longest since the phase before. */
export interface Phase {
  peakMb: number;
  pauseMs: number;
  cpuSeconds: number;
}

export interface Run {
  api: BusyServer;
  banister: BanisterProcess;
  /** Throws if the process ends first. */
  until: (isDone: () => boolean | Promise<boolean>) => Promise<void>;
  endPhase: () => Promise<Phase>;
}

/** `CASES=operator` runs the cases whose names match. `BENCH_MAIN` names the entry file of another build. */
export async function onEachCluster(
  command: keyof typeof HEAP_MIB,
  flags: string[],
  measure: (run: Run) => Promise<void>,
): Promise<void> {
  for (const [name, collections] of Object.entries(CASES)) {
    if (!new RegExp(process.env.CASES ?? '').test(name)) continue;
    const sizeOf = (plural: string) =>
      (JSON.stringify(collections.get(plural)!.at(0)).length / 1000).toFixed(1);
    console.log(
      `${name}. First pod ${sizeOf('pods')} KB, Deployment ${sizeOf('deployments')} KB, node ${sizeOf('nodes')} KB`,
    );
    const workspace = new Workspace();
    const api = new BusyServer(collections);
    const churn = keepBusy(api);
    try {
      await measure(runOf(api, await launch(workspace, api, command, flags)));
    } catch (error) {
      console.log(`  FAILED: ${String(error)}`);
      process.exitCode = 1;
    } finally {
      clearInterval(churn);
      await workspace.close();
      api.http.close().closeAllConnections();
    }
  }
}

/** It goes by the clock, so a slow machine sends no fewer changes. */
function keepBusy(api: BusyServer): NodeJS.Timeout {
  const startedAt = performance.now();
  const sent = new Map<string, number>();
  return setInterval(() => {
    for (const [plural, rate] of Object.entries(CHANGES_PER_SECOND)) {
      const due = Math.floor(((performance.now() - startedAt) / 1000) * rate);
      // A prime step visits all kinds of object by turns.
      for (let count = sent.get(plural) ?? 0; count < due; count++) api.touch(plural, count * 7919);
      sent.set(plural, due);
    }
  }, 100);
}

async function launch(
  workspace: Workspace,
  api: BusyServer,
  command: keyof typeof HEAP_MIB,
  flags: string[],
): Promise<BanisterProcess> {
  const [kubeconfig, probe] = [workspace.path('kubeconfig'), workspace.path('probe.cjs')];
  writeFileSync(kubeconfig, kubeconfigFor(await listen(api.http, '127.0.0.1', 0)));
  writeFileSync(probe, `if (process.argv.includes('${command}')) {${PROBE}}`);
  const env = {
    ...Object.fromEntries(IMAGE_ENV.map(([, name, value]) => [name, value])),
    NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB[command]} ${YOUNG_HEAP} --require ${JSON.stringify(probe)}`,
  };
  const start = () =>
    launchServer(workspace, command, { kubeconfig, env, flags, main: process.env.BENCH_MAIN });
  return new BanisterProcess(await start(), start);
}

function runOf(api: BusyServer, banister: BanisterProcess): Run {
  const deadline = performance.now() + PATIENCE_MS;
  const until: Run['until'] = async (isDone) => {
    while (!(await Promise.resolve(isDone()).catch(() => false))) {
      if (banister.logs().includes('heap out of memory')) throw new Error('it ran out of memory');
      if (!banister.server.daemon.running || performance.now() > deadline)
        throw new Error(`it ended, or made no progress:\n${banister.logs().slice(-2000)}`);
      await sleep(2000);
    }
  };
  const phases = () => [...banister.logs().matchAll(/^phase (.*)$/gm)];
  const endPhase = async (): Promise<Phase> => {
    const before = phases().length;
    banister.server.daemon.signal('SIGUSR2');
    await until(() => phases().length > before);
    return JSON.parse(phases().at(-1)![1]!);
  };
  return { api, banister, until, endPhase };
}
