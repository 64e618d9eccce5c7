import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { example } from '../cli/sandbox/demo/terminal.js';
import { findControlPlanePrograms } from '../cli/sandbox/programs/control-plane-programs.js';
import { CHART } from './support/chart.js';
import {
  answers,
  BANISTER_MAIN,
  BANISTER_NAMESPACE,
  eventually,
  findTool,
  type Json,
  outputOf,
  pod,
  reservePort,
  Workspace,
} from './support/index.js';
import { RunningCommand } from './support/running-command.js';

const RULE_FILE = `${CHART}/monitoring/alerts.yaml`;
const ALERTS: Json[] = parse(readFileSync(RULE_FILE, 'utf8')).groups.flatMap((group: Json) => group.rules);
const DASHBOARD = JSON.parse(readFileSync(`${CHART}/monitoring/dashboard.json`, 'utf8'));
const QUERIES: Json[] = DASHBOARD.panels.flatMap(({ targets = [] }) => targets);

const workspace = new Workspace();
const startedAt = Date.now() / 1000;
let sandbox: RunningCommand;
let prometheusUrl: string;
let kubectl: (args: string[], stdin?: object) => Promise<string>;

async function prometheus(path: string, parameters: Record<string, string> = {}): Promise<Json> {
  const response = await fetch(`${prometheusUrl}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  const answer: Json = await response.json();
  if (answer.status !== 'success') throw new Error(answer.error);
  return answer.data;
}

/** The series for which the query has had a number since the test began. */
async function history(query: string): Promise<Json[]> {
  const range = { start: String(startedAt), end: String(Date.now() / 1000), step: '1' };
  const { result } = await prometheus('query_range', {
    ...range,
    query: query.replaceAll('$__rate_interval', '1m'),
  });
  return result.filter(({ values }: Json) =>
    values.some(([, value]: string[]) => Number.isFinite(Number(value))),
  );
}

/** Waits until Prometheus has seen something happen. */
function scraped(query: string): Promise<unknown> {
  return eventually(async () => expect([query, await history(query)]).not.toEqual([query, []]), {
    intervalMs: 500,
  });
}

async function startPrometheus(kubeconfig: string): Promise<void> {
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  writeFileSync(
    workspace.path('ca.crt'),
    Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64'),
  );
  const job = (name: string, url: string) => ({
    job_name: name,
    static_configs: [{ targets: [new URL(url).host] }],
  });
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [RULE_FILE],
    scrape_configs: [
      job('banister-webhook', await sandbox.prints(/Webhook metrics: +(\S+)/)),
      job('banister-controller', await sandbox.prints(/Controller metrics: +(\S+)/)),
      {
        ...job('apiserver', clusters[0].cluster.server),
        scheme: 'https',
        scrape_interval: '10s',
        bearer_token: users[0].user.token,
        tls_config: { ca_file: workspace.path('ca.crt') },
      },
    ],
  };
  writeFileSync(workspace.path('prometheus.json'), JSON.stringify(config));
  const address = `127.0.0.1:${await reservePort()}`;
  prometheusUrl = `http://${address}`;
  const server = workspace.start('prometheus', await findTool('prometheus'), [
    `--config.file=${workspace.path('prometheus.json')}`,
    `--storage.tsdb.path=${workspace.path('data')}`,
    `--web.listen-address=${address}`,
  ]);
  await eventually(() => answers(`${prometheusUrl}/-/ready`), { needs: [server] });
}

beforeAll(async () => {
  const [programs] = await Promise.all([findControlPlanePrograms(), findTool('prometheus')]);
  sandbox = new RunningCommand(process.execPath, [BANISTER_MAIN, 'sandbox'], {
    env: { BANISTER_AUDIT_INTERVAL_SECONDS: '2', BANISTER_TIMEOUT_SECONDS: '2' },
  });
  const env = {
    KUBECONFIG: await sandbox.prints(/KUBECONFIG=(.*)\n/),
    KUBECACHEDIR: workspace.path('cache'),
  };
  kubectl = (args, stdin) => outputOf(programs.kubectl, args, { env, stdin: JSON.stringify(stdin) });
  await startPrometheus(env.KUBECONFIG);
}, 900_000);

afterAll(async () => {
  await sandbox?.dispose();
  await workspace.close();
});

test('Prometheus sees refusals, and what the audit finds', async () => {
  await kubectl(['apply', '-f', example('refused/uncovered-deployment.yaml')]);
  await kubectl(['apply', '-f', example('policy.yaml')]);
  await eventually(async () => {
    await expect(
      kubectl(['apply', '-f', example('refused/unsized-pod.yaml'), '--dry-run=server']),
    ).rejects.toThrow('denied');
    expect(
      await history('rate(banister_admission_violations_total{rule="sized-pods"}[1m]) > 0'),
    ).toHaveLength(1);
  });
  await scraped('banister_audit_violations{rule="covered-by-pdb"} == 1');
  await kubectl(['delete', 'deployment', 'uncovered']);
});

test('Prometheus sees a cloud fault, a scale-up, an interruption and a scale-down', async () => {
  const simulator = ['configmap', 'banister-simulator', '--namespace', BANISTER_NAMESPACE];
  await kubectl(['create', ...simulator, '--from-literal=launchError=out of order']);
  await kubectl(['apply', '-f', example('pool.yaml'), '-f', example('app.yaml')]);
  await kubectl(['apply', '-f', '-'], pod('too-large', { requests: { cpu: '9000', memory: '1Gi' } }));
  await scraped('increase(karpenter_cloudprovider_errors_total[1m]) > 0');
  await kubectl(['delete', ...simulator]);
  await kubectl(['rollout', 'status', 'deployment/web', '--timeout=200s']);
  await scraped('sum(banister_hourly_spend_dollars) > 0');

  const [node] = (await kubectl(['get', 'nodes', '-o', 'name'])).split('\n');
  await kubectl(['annotate', 'nodes', '--all', 'karpenter.sh/do-not-disrupt=true']);
  await scraped('banister_blocked_nodes > 0');
  await kubectl(['annotate', node!, 'simulator.banister.dev/interrupt=maintenance']);
  await scraped('karpenter_nodeclaims_terminated_total > 0');

  await kubectl(['scale', 'deployment/web', '--replicas=0']);
  await kubectl(['annotate', 'nodes', '--all', 'karpenter.sh/do-not-disrupt-']);
  await scraped('karpenter_voluntary_disruption_decisions_total > 0');
});

test("Prometheus sees the API server's calls to a frozen webhook fail", async () => {
  const webhook = sandbox.pidOf('main.js webhook');
  process.kill(webhook, 'SIGSTOP');
  try {
    await expect(kubectl(['apply', '-f', example('refused/unsized-pod.yaml')])).rejects.toThrow(
      'failed calling webhook',
    );
    await kubectl(['label', 'guardrailpolicy/example', 'passes=open']);
    await scraped('ALERTS{alertname="BanisterWebhookDown"}');
  } finally {
    process.kill(webhook, 'SIGCONT');
  }
});

test('every query of the dashboard has had data, with the labels that its legend names', async () => {
  expect(QUERIES.length).toBeGreaterThan(15);
  await eventually(
    async () => {
      const empty: string[] = [];
      for (const { expr, legendFormat } of QUERIES) {
        const labels: string[] = legendFormat.match(/(?<=\{\{)\w+/g) ?? [];
        const series = await history(expr);
        if (!series.some(({ metric }) => labels.every((label) => metric[label]))) empty.push(expr);
      }
      expect(empty).toEqual([]);
    },
    { timeoutMs: 30_000 },
  );
});

test('every alert evaluates, and selects series that really exist', async () => {
  const { groups } = await prometheus('rules');
  expect(groups.flatMap(({ rules }: Json) => rules.map(({ health }: Json) => health))).toEqual(
    ALERTS.map(() => 'ok'),
  );

  const selectors = new Set<string>(ALERTS.flatMap(({ expr }) => expr.match(/\w+\{[^}]*\}/g)));
  // Only AWS has a queue, and its own tests read this counter.
  selectors.delete('banister_interruption_poll_failures_total{job="banister-controller"}');
  // Nothing makes a sound webhook fail inside. The tests of each lasting reason check that an alert selects it.
  const expected = [...selectors].map((selector) =>
    selector.replace(/, (result|reason)=~?"[^"]+"/, ', $1!=""'),
  );
  for (const selector of expected) await scraped(selector);
});
