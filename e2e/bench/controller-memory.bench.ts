// The real controller, observing, against a loopback server that pages out a large cluster.
import { writeFileSync } from 'node:fs';
import { launchServer } from '../../cli/sandbox/servers.js';
import { eventually } from '../../cli/sandbox/wait.js';
import { Workspace } from '../../cli/sandbox/workspace.js';
import { listen } from '../../kube/index.js';
import { BanisterProcess } from '../support/banister-process.js';
import { LARGE_CLUSTER, NODES, PENDING, PODS } from './controller/large-cluster.js';
import { kubeconfigFor, pagingServer } from './paging-server.js';
import { figure } from './report.js';

const PLANS = 5;

/**
 * Prints the longest pause of the event loop so far, from the process's first line. A pause counts for no more
 * than the CPU time spent in it, so that waiting for a core on a busy machine is left out.
 */
const PAUSE_PROBE = `
  const read = () => ({ wall: performance.now(), cpu: process.cpuUsage() });
  let last = read(), longest = 0;
  setInterval(() => {
    const { user, system } = process.cpuUsage(last.cpu);
    const pause = Math.min(performance.now() - last.wall, (user + system) / 1000);
    if (pause > longest) console.error('longest pause ' + (longest = pause));
    last = read();
  }, 5).unref();
  process.on('SIGUSR2', () => console.error('peak kB ' + process.resourceUsage().maxRSS, 'longest pause ' + (longest = 0)));`;

const workspace = new Workspace();
const api = pagingServer(LARGE_CLUSTER);
try {
  const kubeconfig = workspace.path('kubeconfig');
  writeFileSync(kubeconfig, kubeconfigFor(await listen(api, '127.0.0.1', 0)));
  writeFileSync(workspace.path('probe.cjs'), `if (process.argv.includes('controller')) {${PAUSE_PROBE}}`);
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(workspace.path('probe.cjs'))}` };
  const launch = () =>
    launchServer(workspace, 'controller', {
      kubeconfig,
      env,
      flags: ['--mode=observe', '--timings=replan=1s'],
    });
  const startedAt = performance.now();
  const controller = new BanisterProcess(await launch(), launch);
  const last = (label: string) =>
    Number([...controller.logs().matchAll(new RegExp(`${label} ([\\d.]+)`, 'g'))].at(-1)?.[1]);
  const endPhase = async () => {
    const pause = last('longest pause');
    const reports = () => controller.logs().split('peak kB').length;
    const before = reports();
    controller.server.daemon.signal('SIGUSR2');
    await eventually(() => reports() > before);
    return pause;
  };

  await controller.ready();
  const syncSeconds = (performance.now() - startedAt) / 1000;
  const syncPause = await endPhase();
  await eventually(
    async () =>
      (await controller.metric('karpenter_scheduler_scheduling_duration_seconds_count', {
        controller: 'provisioner',
      })) >= PLANS,
    { intervalMs: 2000 },
  );
  const [held, pending] = [
    await controller.metric('karpenter_pods_state'),
    await controller.metric('banister_pending_pods'),
  ];
  if (held !== PODS + PENDING || pending !== PENDING)
    throw new Error(`it holds ${held} pods, and planned for ${pending}`);
  const planSeconds = await controller.metric('karpenter_scheduler_scheduling_duration_seconds_sum', {
    controller: 'provisioner',
  });
  const plans = await controller.metric('karpenter_scheduler_scheduling_duration_seconds_count', {
    controller: 'provisioner',
  });
  const planPause = await endPhase();

  console.log(`Controller with ${NODES} nodes, ${PODS} running pods and ${PENDING} pending`);
  figure('peak resident memory, through the sync and the plans', last('peak kB') / 1024, {
    unit: 'MB',
    atMost: 500,
  });
  figure('longest event-loop pause while starting and syncing', syncPause, { unit: 'ms', atMost: 250 });
  figure('longest event-loop pause while planning and being scraped', planPause, { unit: 'ms' });
  figure('time to sync', syncSeconds, { unit: 's' });
  figure('time for one plan', planSeconds / plans, { unit: 's' });
} finally {
  api.close().closeAllConnections();
  await workspace.close();
}
