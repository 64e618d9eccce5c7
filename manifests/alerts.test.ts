import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { packagePath } from '../cli/package-files.js';
import { run } from '../cli/sandbox/run.js';
import { Workspace } from '../cli/sandbox/workspace.js';
import { CHART } from '../e2e/support/chart.js';
import { findTool } from '../e2e/support/tools.js';

/** Series in promtool's notation, a sample a minute. */
type Series = Record<string, string>;

interface Rule {
  alert: string;
  annotations: { runbook: string };
}

const RULE_FILE = join(CHART, 'monitoring', 'alerts.yaml');
const RULES = (parse(readFileSync(RULE_FILE, 'utf8')) as { groups: { rules: Rule[] }[] }).groups.flatMap(
  (group) => group.rules,
);
const WEBHOOK = 'job="banister-webhook"';
const CONTROLLER = 'job="banister-controller"';

const steady = (value: number) => `${value}+0x90`;
const perMinute = (step: number) => `0+${step}x90`;

function histogram(name: string, job: string, bounds: [string, string], slowPercent: number): Series {
  return {
    [`${name}_bucket{${job},le="${bounds[0]}"}`]: perMinute(100 - slowPercent),
    [`${name}_bucket{${job},le="${bounds[1]}"}`]: perMinute(100),
    [`${name}_bucket{${job},le="+Inf"}`]: perMinute(100),
  };
}

function terminations(each: number, poolSize: number): Series {
  return {
    [`karpenter_nodeclaims_terminated_total{${CONTROLLER},nodepool="a"}`]: perMinute(each),
    [`karpenter_nodepools_usage{${CONTROLLER},nodepool="a",resource_type="nodes"}`]: steady(poolSize),
  };
}

function poolUse(used: number, limit: number): Series {
  return {
    [`karpenter_nodepools_usage{${CONTROLLER},nodepool="a",resource_type="cpu"}`]: steady(used),
    [`karpenter_nodepools_limit{${CONTROLLER},nodepool="a",resource_type="cpu"}`]: steady(limit),
  };
}

function admissionErrors(percent: number): Series {
  return {
    [`banister_admission_requests_total{${WEBHOOK},result="error"}`]: perMinute(percent),
    [`banister_admission_requests_total{${WEBHOOK},result="denied"}`]: perMinute(100 - percent),
  };
}

const rejections = (name: string, type: string): Series => ({
  [`apiserver_admission_webhook_rejection_count{name="${name}",error_type="${type}"}`]: perMinute(1),
});
const pollFailures = (values: string): Series => ({
  [`banister_interruption_poll_failures_total{${CONTROLLER}}`]: values,
});
const silence = (values: string): Series => ({
  [`banister_cache_silent_seconds{${WEBHOOK},resource="nodes"}`]: values,
});
const expiry = (days: number): Series => ({
  [`banister_certificate_expiry_timestamp_seconds{${WEBHOOK},certificate="serving"}`]: steady(days * 86400),
});

/** For each alert, what must fire it at minute 90, and the near misses that must not. */
const CASES: Record<string, { fires: Series[]; quiet: Series[] }> = {
  BanisterWebhookDown: {
    fires: [{ [`up{${WEBHOOK}}`]: steady(0) }, { 'up{job="other"}': steady(1) }],
    quiet: [{ [`up{${WEBHOOK},pod="a"}`]: steady(0), [`up{${WEBHOOK},pod="b"}`]: steady(1) }],
  },
  BanisterWebhookFailing: { fires: [admissionErrors(2)], quiet: [admissionErrors(0.5)] },
  BanisterWebhookUnreachable: {
    fires: [
      rejections('enforce.banister.dev', 'calling_webhook_error'),
      { 'apiserver_admission_webhook_fail_open_count{name="mutate.banister.dev"}': perMinute(1) },
    ],
    quiet: [
      rejections('enforce.banister.dev', 'no_error'),
      rejections('a.example.com', 'calling_webhook_error'),
    ],
  },
  BanisterWebhookSlow: {
    fires: [histogram('banister_admission_duration_seconds', WEBHOOK, ['0.1', '1'], 5)],
    quiet: [histogram('banister_admission_duration_seconds', WEBHOOK, ['0.1', '1'], 0.5)],
  },
  BanisterWebhookStale: {
    fires: [silence('0+0x75 60+60x14')],
    quiet: [silence(steady(30)), silence('0+0x83 60+60x6')],
  },
  BanisterCertificateNearExpiry: { fires: [expiry(6), expiry(0)], quiet: [expiry(8)] },
  BanisterEnforcementOff: {
    fires: [{ [`banister_enforcement_enabled{${WEBHOOK}}`]: steady(0) }],
    quiet: [{ [`banister_enforcement_enabled{${WEBHOOK}}`]: '1+0x60 0+0x30' }],
  },
  BanisterControllerDown: {
    fires: [
      { [`karpenter_cluster_state_synced{${CONTROLLER}}`]: steady(0) },
      { 'karpenter_cluster_state_synced{job="karpenter"}': steady(1) },
    ],
    quiet: [{ [`karpenter_cluster_state_synced{${CONTROLLER}}`]: '1+0x85 0+0x5' }],
  },
  BanisterPodsPending: {
    fires: [{ [`banister_pending_pods{${CONTROLLER},reason="any"}`]: steady(1) }],
    quiet: [
      { [`banister_pending_pods{${CONTROLLER},reason="any"}`]: '0+0x85 500+0x5' },
      { [`banister_pending_pods{${CONTROLLER},reason="NodeStarting"}`]: steady(9) },
    ],
  },
  BanisterCloudErrors: {
    fires: [{ [`karpenter_cloudprovider_errors_total{${CONTROLLER},method="Create"}`]: perMinute(1) }],
    quiet: [{ [`karpenter_cloudprovider_errors_total{${CONTROLLER},method="Create"}`]: perMinute(0.2) }],
  },
  BanisterInterruptionQueueFailing: {
    fires: [pollFailures(perMinute(6)), pollFailures(perMinute(0.5))],
    quiet: [pollFailures(steady(40)), pollFailures('0+0x78 6+6x2 18+0x9')],
  },
  BanisterSchedulingSlow: {
    fires: [histogram('karpenter_scheduler_scheduling_duration_seconds', CONTROLLER, ['1', '30'], 30)],
    quiet: [histogram('karpenter_scheduler_scheduling_duration_seconds', CONTROLLER, ['1', '30'], 5)],
  },
  BanisterDisruptionStorm: {
    fires: [terminations(1, 20)],
    quiet: [terminations(1, 200), terminations(0.2, 3)],
  },
  BanisterPoolNearLimit: { fires: [poolUse(95, 100)], quiet: [poolUse(85, 100), poolUse(4, 0)] },
  BanisterPoolBackingOff: {
    fires: [{ [`banister_nodepool_backing_off{${CONTROLLER},nodepool="a"}`]: '0+0x70 1+0x5 0+0x15' }],
    quiet: [{ [`banister_nodepool_backing_off{${CONTROLLER},nodepool="a"}`]: '1+0x60 0+0x30' }],
  },
};

const workspace = new Workspace();
afterAll(() => workspace.close());

function promtoolCase(alert: string, series: Series, firing: number): object {
  return {
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [
      {
        expr: `count(ALERTS{alertname="${alert}", alertstate="firing"}) or vector(0)`,
        eval_time: '90m',
        exp_samples: [{ labels: '{}', value: firing }],
      },
    ],
  };
}

test.each(RULES.map((rule) => rule.alert))('%s fires when it should, and only then', async (alert) => {
  const { fires, quiet } = CASES[alert]!;
  const tests = [
    ...fires.map((series) => promtoolCase(alert, series, 1)),
    ...quiet.map((series) => promtoolCase(alert, series, 0)),
  ];
  const file = workspace.path(`${alert}.json`);
  writeFileSync(file, JSON.stringify({ rule_files: [RULE_FILE], tests }));
  expect(await run(await findTool('promtool'), ['test', 'rules', file])).toMatchObject({
    code: 0,
    stderr: '',
  });
});

test('every alert names a runbook that exists', () => {
  const headings = readFileSync(packagePath('docs', 'runbooks.md'), 'utf8').match(/(?<=^## ).*/gm)!;
  const anchors = headings.map((heading) => heading.toLowerCase().replaceAll(' ', '-'));
  expect(anchors).toEqual(expect.arrayContaining(RULES.map((rule) => rule.annotations.runbook)));
});
