// The real webhook as the leader, against a loopback stand-in for the API server of a large cluster.
import assert from 'node:assert/strict';
import { answers } from '../../cli/sandbox/wait.js';
import { admissionReview } from '../support/admission.js';
import { drive, verdictsOf } from './admission/load.js';
import { podsFor } from './admission/reviews.js';
import { onEachCluster } from './memory/measure.js';
import { figure } from './report.js';

const ADMISSIONS_PER_BURST = 200;
const SHORTEST_MS = 60_000;

await onEachCluster('webhook', [], async ({ api, banister, until, endPhase }) => {
  await until(() => answers(`${banister.metricsUrl}/readyz`));
  const sync = await endPhase();
  const syncedAt = performance.now();
  const [entry] = api.get('validatingwebhookconfigurations', '/banister').webhooks;
  const { daemon, port } = banister.server;
  const target = {
    pid: daemon.pid!,
    port,
    path: '/validate?timeout=5s',
    ca: atob(entry.clientConfig.caBundle),
  };
  const pods = podsFor(ADMISSIONS_PER_BURST, (index) => `team-${index}`);
  const bodies = pods.map((pod) => JSON.stringify(admissionReview(pod)));
  await until(async () => {
    await drive(target, bodies, ADMISSIONS_PER_BURST);
    const hasAudited = (await banister.metric('banister_audit_last_success_timestamp_seconds')) > 0;
    return hasAudited && performance.now() - syncedAt > SHORTEST_MS;
  });
  const work = await endPhase();

  figure('peak resident memory, through the sync', sync.peakMb, { unit: 'MB' });
  figure('peak resident memory, through the audit and admissions too', work.peakMb, {
    unit: 'MB',
    atMost: 250,
  });
  figure('longest event-loop pause while auditing', work.pauseMs, { unit: 'ms' });
  figure('CPU time to sync', sync.cpuSeconds, { unit: 's' });
  figure('CPU time of the audit, the watches and the admissions', work.cpuSeconds - sync.cpuSeconds, {
    unit: 's',
  });
  assert.ok((await verdictsOf(target, bodies)).includes('[sized-pods]'), 'the policy is not in force');
});
