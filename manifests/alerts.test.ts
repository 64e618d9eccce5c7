import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { packagePath } from '../cli/package-files.js';
import { run, type RunResult } from '../cli/sandbox/run.js';
import { Workspace } from '../cli/sandbox/workspace.js';
import { CHART } from '../e2e/support/chart.js';
import { findTool } from '../e2e/support/tools.js';

/** Series in promtool's notation, a sample a minute. */
type Series = Record<string, string>;

interface Rule {
  alert: string;
  expr: string;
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

const delay = (reason: string, values: string): Series => ({
  [`banister_delay_seconds{${CONTROLLER},nodepool="a",reason="${reason}"}`]: values,
});
/** A delay that has lasted this long at minute 90. */
const lasting = (reason: string, minutes: number) => delay(reason, `_x${90 - minutes} 0+60x${minutes}`);
const keptOnSpot = (values: string): Series => ({
  [`banister_blocked_hourly_dollars{${CONTROLLER},reason="TooFewSpotTypes"}`]: values,
  [`banister_hourly_spend_dollars{${CONTROLLER},nodepool="a"}`]: steady(10),
});
const violations = (values: string, name = 'shop', mode = 'Enforce', pod = 'a'): Series => ({
  [`banister_audit_namespace_violations{${WEBHOOK},namespace="banister-system",pod="${pod}",object_namespace="${name}",mode="${mode}"}`]:
    values,
});

const restarts = (values: string): Series => ({
  [`banister_controller_restarts_total{${CONTROLLER},pod="a"}`]: values,
});
const synced = (a: string, b: string): Series => ({
  [`karpenter_cluster_state_synced{${CONTROLLER},pod="a"}`]: a,
  [`karpenter_cluster_state_synced{${CONTROLLER},pod="b"}`]: b,
});
const kept = (values: string): Series => ({ [`banister_kept_nodes{${CONTROLLER}}`]: values });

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
  BanisterNamespaceViolations: {
    fires: [
      violations(steady(1)),
      violations(steady(1), 'shop', 'Warn'),
      // The leader changes, and the new one takes some minutes over its first audit.
      { ...violations('1+0x60 stale'), ...violations('_x66 1+0x24', 'shop', 'Enforce', 'b') },
    ],
    quiet: [violations(steady(1), 'shop', 'Audit'), violations('_x40 1+0x50'), violations('1+0x75 stale')],
  },
  BanisterControllerDown: {
    fires: [
      { [`karpenter_cluster_state_synced{${CONTROLLER}}`]: steady(0) },
      { 'karpenter_cluster_state_synced{job="karpenter"}': steady(1) },
    ],
    quiet: [{ [`karpenter_cluster_state_synced{${CONTROLLER}}`]: '1+0x85 0+0x5' }],
  },
  BanisterControllerFailing: {
    fires: [
      restarts('0+0x80 1 2 3+0x7'),
      synced('1+0x70 0+0x19', steady(1)),
      synced('_x74 0+0x16', steady(1)),
    ],
    quiet: [
      restarts('0+0x80 1 2+0x8'),
      restarts('0+1x60 60+0x29'),
      synced('1+0x80 0+0x9', steady(1)),
      synced('_x85 0+0x5', steady(1)),
      synced('0+0x85 stale', steady(1)),
      synced(steady(0), steady(0)),
    ],
  },
  BanisterCrdDeleted: {
    fires: [kept('0+0x89 3'), kept('3+0x87 stale')],
    quiet: [kept(steady(0)), kept('3+0x80 0+0x9')],
  },
  BanisterPodsPending: {
    fires: [{ [`banister_pending_pods{${CONTROLLER},reason="any"}`]: steady(1) }],
    quiet: [
      { [`banister_pending_pods{${CONTROLLER},reason="any"}`]: '0+0x85 500+0x5' },
      { [`banister_pending_pods{${CONTROLLER},reason="NodeStarting"}`]: steady(9) },
    ],
  },
  BanisterNodeClassUnusable: {
    fires: [lasting('NodeClassNotFound', 11), lasting('NodeClassNotReady', 11)],
    quiet: [lasting('NodeClassNotFound', 9), lasting('NodeNotReady', 30)],
  },
  BanisterNodeNotJoining: {
    fires: [lasting('NodeNotFound', 11), delay('NodeNotFound', '_x70 0+60x14 0+60x5')],
    quiet: [lasting('NodeNotFound', 9), delay('NodeNotFound', steady(45))],
  },
  BanisterNodeNotInitialized: {
    fires: ['StartupTaintsExist', 'NodeNotReady', 'ResourceNotRegistered'].map((each) => lasting(each, 11)),
    quiet: [lasting('StartupTaintsExist', 9), lasting('Draining', 30)],
  },
  BanisterNoCapacity: {
    fires: [
      lasting('NoCapacity', 17),
      { [`banister_pending_pods{${CONTROLLER},reason="NoCapacity"}`]: '5 5 0 '.repeat(31).trim() },
    ],
    quiet: [
      lasting('NoCapacity', 10),
      { [`banister_pending_pods{${CONTROLLER},reason="NoCapacity"}`]: '0+0x80 5+0x3 0+0x5' },
    ],
  },
  BanisterDrainHeld: {
    fires: [lasting('Draining', 61), lasting('AwaitingVolumeDetachment', 61)],
    quiet: [lasting('Draining', 59), lasting('NodeClassNotFound', 80)],
  },
  BanisterTooFewSpotTypes: {
    fires: [keptOnSpot(steady(2))],
    quiet: [keptOnSpot(steady(0.5)), keptOnSpot('0+0x40 2+0x49')],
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

async function promtool(name: string, tests: object[]): Promise<RunResult> {
  const file = workspace.path(`${name}.json`);
  writeFileSync(file, JSON.stringify({ rule_files: [RULE_FILE], tests }));
  return run(await findTool('promtool'), ['test', 'rules', file]);
}

test.each(RULES.map((rule) => rule.alert))('%s fires when it should, and only then', async (alert) => {
  const { fires, quiet } = CASES[alert]!;
  const tests = [
    ...fires.map((series) => promtoolCase(alert, series, 1)),
    ...quiet.map((series) => promtoolCase(alert, series, 0)),
  ];
  expect(await promtool(alert, tests)).toMatchObject({ code: 0, stderr: '' });
});

test("an alert on violations has the violator's namespace, and never the webhook's", async () => {
  const alert = 'BanisterNamespaceViolations';
  const series = {
    ...violations(steady(2)),
    ...violations(steady(1), '_other'),
    ...violations(steady(1), '_cluster'),
  };
  const routes = {
    expr: `count by (namespace, object_namespace) (ALERTS{alertname="${alert}", alertstate="firing"})`,
    eval_time: '90m',
    exp_samples: [
      '{namespace="shop",object_namespace="shop"}',
      '{object_namespace="_other"}',
      '{object_namespace="_cluster"}',
    ].map((labels) => ({ labels, value: 1 })),
  };
  const tests = [{ ...promtoolCase(alert, series, 3), promql_expr_test: [routes] }];
  expect(await promtool('routes', tests)).toMatchObject({ code: 0, stderr: '' });
});

test('every metric and label that an alert names is emitted', () => {
  const rows = readFileSync(packagePath('docs', 'monitoring.md'), 'utf8').split('\n');
  const selectors = RULES.flatMap(({ expr }) => [...expr.matchAll(/((?:banister|karpenter)_\w+)\{(.*?)\}/g)]);
  expect(selectors.length).toBeGreaterThan(25);
  for (const [, name, matchers] of selectors) {
    // The table is generated from the registries.
    const row = rows.find((each) => each.startsWith(`| \`${name.replace(/_bucket$/, '')}\` |`));
    const [, , server, , labels] = row?.split('|') ?? [];
    expect(`${name} ${matchers}`).toContain(`job="banister-${server?.trim()}"`);
    for (const label of matchers.match(/\w+(?=[=!]~?=?")/g)!.slice(1))
      expect(labels).toContain(`\`${label}\``);
  }
});

test('every alert names a runbook that exists', () => {
  const headings = readFileSync(packagePath('docs', 'runbooks.md'), 'utf8').match(/(?<=^## ).*/gm)!;
  const anchors = headings.map((heading) => heading.toLowerCase().replaceAll(' ', '-'));
  expect(anchors).toEqual(expect.arrayContaining(RULES.map((rule) => rule.annotations.runbook)));
});
