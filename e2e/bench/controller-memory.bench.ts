// The real controller in active mode, against a loopback stand-in for the API server of a large cluster.
import assert from 'node:assert/strict';
import { answers } from '../../cli/sandbox/wait.js';
import { PODS } from './controller/large-cluster.js';
import { onEachCluster } from './memory/measure.js';
import { figure } from './report.js';

const PLANS = 5;
const SHORTEST_MS = 60_000;
const PLAN_SECONDS = 'karpenter_scheduler_scheduling_duration_seconds';
const PASS_SECONDS = 'karpenter_voluntary_disruption_decision_evaluation_duration_seconds';

await onEachCluster('controller', ['--mode=active', '--timings=replan=1s'], async (run) => {
  const { api, banister, until, endPhase } = run;
  await until(() => answers(`${banister.metricsUrl}/readyz`));
  const sync = await endPhase();
  const syncedAt = performance.now();
  const ofPlans = (part: string) => banister.metric(`${PLAN_SECONDS}_${part}`, { controller: 'provisioner' });
  await until(async () => (await ofPlans('count')) >= PLANS && performance.now() - syncedAt > SHORTEST_MS);
  await until(async () => (await banister.metric(`${PASS_SECONDS}_count`)) > 0);
  const work = await endPhase();

  figure('peak resident memory, through the sync', sync.peakMb, { unit: 'MB' });
  figure('peak resident memory, through the work too', work.peakMb, { unit: 'MB', atMost: 500 });
  figure('longest event-loop pause while starting and syncing', sync.pauseMs, { unit: 'ms', atMost: 250 });
  figure('longest event-loop pause while working and being scraped', work.pauseMs, { unit: 'ms' });
  figure('CPU time to sync', sync.cpuSeconds, { unit: 's' });
  figure('time for one plan', (await ofPlans('sum')) / (await ofPlans('count')), { unit: 's' });
  figure('NodeClaims created', api.calls.get('POST nodeclaims') ?? 0);
  assert.ok(api.calls.has('POST nodeclaims'), 'it launched nothing');
  assert.ok((await banister.metric('karpenter_pods_state')) >= PODS, 'it holds too few pods');
});
