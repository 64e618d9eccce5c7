import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { issueAuthority, issueServing } from '../certs/issue.js';
import { rightsize, type Rightsizing } from '../cli/report/rightsizing/index.js';
import { Prometheus } from '../cli/report/rightsizing/prometheus.js';
import { literal } from '../cli/report/rightsizing/promql.js';
import { hpaOf, NODE, objectOf, podOf } from '../cli/report/rightsizing/testing/workloads.js';
import { banister, yamlOf } from '../cli/testing/banister.js';
import { HOUR } from '../policies/model/duration.js';
import { Workspace } from './support/index.js';
import { type Run, UsageHistory } from './support/usage-history.js';

const workspace = new Workspace();
const history = new UsageHistory();
const PODS: ReturnType<typeof podOf>[] = [];

/** A Deployment with one pod now, which had these runs. Each uses 200m and 900 MiB for three days, unless it says otherwise. */
function deployment(name: string, runs: Run[], namespace = 'shop'): void {
  const pod = podOf(name, undefined, { namespace, memory: '2Gi' });
  PODS.push(pod);
  for (const run of runs) history.run(pod.metadata.name, { ...run, labels: { namespace, ...run.labels } });
}
const past = (name: string): string => `${name}-7f6b4c9d58-q4zzt`;
const LARGE = { cores: 3, mebibytes: 5000 };

deployment('cart', [{}, { ...LARGE, labels: { container: '' } }, { ...LARGE, labels: { container: 'POD' } }]);
deployment('cart', [{ cores: 0.4 }], 'other');
deployment(
  'restarted',
  Array.from({ length: 72 }, (_, at) => ({ from: at + 1, to: at })),
);
deployment('reset', [{ resetEvery: 1 }]);
deployment('twice', [{}, { labels: { job: 'kubelet' } }, { labels: { replica: 'b' } }]);
deployment('gappy', [{ gap: [50, 20] }]);
deployment('spiky', [
  {
    cores: (ago) => (ago % 24 < 0.5 ? 2 : 0.2),
    mebibytes: (ago) => (Math.abs(ago - 30.05) < 0.001 ? 900 : 100),
  },
]);
deployment('daily', [{ cores: (ago) => (ago % 24 < 4 ? 0.2 : 0.02) }]);
deployment('rare', [{ every: 600 }], 'rare');
deployment('young', [{ from: 5 }]);
deployment('holed', [{ gap: [70, 2] }]);
deployment('hungry', [LARGE]);

deployment('web', [{ from: 10, cores: 0.1, mebibytes: 300 }]);
history.run(past('web'), { to: 10 });
deployment('web-api', [{ from: 10, ...LARGE }]);
history.run(past('web-api'), { to: 10, ...LARGE });
history.run(past('web-gone'), LARGE);
// By its name alone, this Job's pod would be the Deployment's.
history.run('web-https-q4zzt', { from: 40, to: 20, ...LARGE });
history.sample(
  'kube_pod_owner',
  { pod: 'web-https-q4zzt', owner_kind: 'Job', owner_name: 'web-https' },
  1,
  30,
);

for (const [name, metric, labels, value] of [
  ['killed', 'kube_pod_container_status_last_terminated_reason', { reason: 'OOMKilled' }, 1],
  ['culled', 'container_oom_events_total', {}, 2],
  ['spared', 'container_oom_events_total', {}, 0],
  ['crashed', 'kube_pod_container_status_last_terminated_reason', { reason: 'Error' }, 1],
] as const) {
  deployment(name, [{ from: 48 }]);
  history.sample(metric, { pod: past(name), container: 'app', ...labels }, value, 60);
}

for (const day of [1, 2, 3])
  history.run(`nightly-2987654${day}-q4zzt`, { from: 24 * day - 0.03, to: 24 * day - 0.08 });
const NIGHTLY = objectOf('batch/v1', 'CronJob', 'nightly', {
  schedule: '@daily',
  jobTemplate: { spec: { template: { spec: { containers: [{ name: 'app', image: 'a' }] } } } },
});

const ODD = 'a"} or {b=~".*\\';
const FLEET = [podOf('cart', undefined, { namespace: 'fleet' })];
for (const [cluster, usage] of [
  [ODD, {}],
  ['big', LARGE],
] as const)
  history.run(FLEET[0]!.metadata.name, { ...usage, labels: { namespace: 'fleet', cluster } });

let url: string;
let found: Rightsizing;

function size(options = {}, pods = PODS, objects: object[] = [NIGHTLY]): Promise<Rightsizing> {
  const input = { pods, objects, now: history.now * 1000, onProgress: () => undefined };
  return rightsize(input as never, { prometheus: url, ...options });
}
const entryFor = (workload: string, { rightsizing } = found) =>
  rightsizing.find((it) => it.workload === workload);

beforeAll(async () => {
  url = await history.serve(workspace, 'prometheus');
  found = await size();
}, 900_000);

afterAll(() => workspace.close());

test.each([
  ['the series of the whole pod and of its sandbox', 'shop/cart', 72],
  ['a restart in each hour', 'shop/restarted', 72],
  ['a counter that starts again', 'shop/reset', 72],
  ['duplicate series', 'shop/twice', 72],
  ['a gap, which is no history', 'shop/gappy', 42],
  ['short bursts of CPU, and a peak of memory in one scrape', 'shop/spiky', 72],
  ['busy hours in a quiet day', 'shop/daily', 72],
  ['a scrape every ten minutes', 'rare/rare', 72],
  ['renamed pods, among others with like names', 'shop/web', 72],
  ['no OOM event', 'shop/spared', 48],
  ['a crash', 'shop/crashed', 48],
  ["a CronJob's three short runs", 'shop/nightly', 0.3],
])('the same usage is found through %s', (_name, workload, hours) => {
  expect(entryFor(workload)).toMatchObject({
    cpu: 0.23,
    memoryMiB: 1035,
    historyHours: expect.closeTo(hours, 0),
    wasOomKilled: false,
  });
});

test('each workload has only its own usage', () => {
  expect(entryFor('other/cart')).toMatchObject({ cpu: 0.46 });
  expect(entryFor('shop/web-api')).toMatchObject({ cpu: 3.45, memoryMiB: 5750, isUnderRequested: true });
  expect(found.warnings).toEqual([]);
});

test.each(['shop/killed', 'shop/culled'])('the OOM kill of a past pod keeps the memory of %s', (workload) => {
  expect(entryFor(workload)).toMatchObject({ cpu: 0.23, memoryMiB: 2048, wasOomKilled: true });
});

test('too little history gives no request, however far apart its ends are', () => {
  const reason = expect.stringContaining('too little history');
  expect(found.history?.skipped).toMatchObject([
    { workload: 'shop/holed', historyHours: 4, reason },
    { workload: 'shop/young', historyHours: 5, reason },
  ]);
});

test('the window and the percentile can be set', async () => {
  const recent = await size({ window: 8 * HOUR, cpuPercentile: 100 });
  expect(entryFor('shop/web', recent)).toMatchObject({ cpu: 0.115, memoryMiB: 345, historyHours: 8 });
  expect(entryFor('shop/spiky', recent)).toMatchObject({ cpu: 2.3, memoryMiB: 115 });
  expect(entryFor('shop/killed', recent)).toMatchObject({ wasOomKilled: false });
});

test('a window of more steps than one query may have gives the same', async () => {
  expect((await size({ window: 90 * 24 * HOUR })).rightsizing).toEqual(found.rightsizing);
});

test('a server with a low limit on samples gives the same', async () => {
  const prometheus = await history.serve(workspace, 'limited', ['--query.max-samples=20000']);
  expect(await size({ prometheus })).toEqual(found);
  const logged = await (await fetch(`${prometheus}/metrics`)).text();
  expect(logged).toMatch(
    /prometheus_http_requests_total\{code="422",handler="\/api\/v1\/query_range"\} [1-9]/,
  );
});

test('mixed clusters are said, and a label of any text chooses one', async () => {
  expect((await size({}, FLEET, [])).warnings).toEqual([
    expect.stringContaining('--prometheus-label cluster=NAME'),
  ]);
  expect(await size({ prometheusLabel: { cluster: ODD } }, FLEET, [])).toMatchObject({
    rightsizing: [{ cpu: 0.23, memoryMiB: 1035 }],
    warnings: [],
  });
});

test.each([ODD, 'a\nb\t\0\u007f', "`'#", 'é😀\u2028', '\uFFFD', '\uD800'])(
  'Prometheus reads %j as text',
  async (text) => {
    const query = `label_replace(vector(1), "text", ${literal(text)}, "", "")`;
    const { series } = await new Prometheus({ prometheus: url }).instant(query, history.now);
    expect(series[0]?.metric.text).toBe(Buffer.from(text).toString());
  },
);

const ONLY_PODS = expect.stringContaining('the input has only the pods');

describe('the command line, through a proxy that needs TLS and a token', () => {
  const proxy = createServer((request, response) => {
    if (request.headers.authorization !== 'Bearer s3cret') response.writeHead(401).end();
    else
      get(url + request.url, { headers: request.headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      );
  });
  const cwd = workspace.folder;
  const write = (file: string, text: string): void => writeFileSync(workspace.path(file), text);
  const [TOKEN, CA] = ['--prometheus-token-file=token', '--prometheus-ca-file=ca.pem'];

  function report(...flags: string[]): ReturnType<typeof banister> {
    const address = `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    return banister(['report', '--prometheus', address, ...flags, '-o', 'json', 'dump.yaml'], { cwd });
  }

  beforeAll(async () => {
    const validity = { now: Date.now(), lifetimeMs: HOUR };
    const authority = await issueAuthority(validity);
    proxy.setSecureContext(await issueServing(authority, ['127.0.0.1'], validity));
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    write('ca.pem', authority.cert);
    write('token', 's3cret\n');
    const pods = PODS.filter(({ metadata }) =>
      ['cart', 'killed', 'web', 'young'].includes(metadata.labels.app),
    );
    write('dump.yaml', yamlOf(NODE, ...pods, hpaOf('web')));
  });

  afterAll(() => proxy.close().closeAllConnections());

  test.each([
    [TOKEN, '--prometheus-ca-file'],
    [CA, '--prometheus-token-file'],
  ])('with only %s, still gives the bill and asks for %s', async (flag, missing) => {
    const { code, stdout } = await report(flag);
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      pricePerHour: 0.768,
      rightsizing: [],
      warnings: [ONLY_PODS, expect.stringContaining(`see ${missing}`)],
    });
  });

  test('saves a report, from which check --fix takes the requests', async () => {
    const saved = await report(TOKEN, CA);
    expect([saved.code, JSON.parse(saved.stdout).warnings]).toEqual([0, [ONLY_PODS]]);
    expect(saved.stdout + saved.stderr).not.toContain('s3cret');
    write('report.json', saved.stdout);
    const names = ['cart', 'killed', 'web', 'young'];
    for (const name of names) {
      const labels = { app: name };
      const { containers } = podOf(name, undefined, { memory: '2Gi' }).spec;
      const spec = {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers } },
      };
      write(`${name}.yaml`, yamlOf(objectOf('apps/v1', 'Deployment', name, spec)));
    }

    const files = names.map((name) => `${name}.yaml`);
    const fixed = await banister(['check', '--fix', '--requests-from', 'report.json', ...files], { cwd });
    const requestsIn = (file: string): unknown =>
      parse(readFileSync(workspace.path(file), 'utf8')).spec.template.spec.containers[0].resources.requests;
    expect(files.map(requestsIn)).toEqual([
      { cpu: '230m', memory: '1035Mi' },
      { cpu: '230m', memory: '2Gi' },
      { cpu: '1', memory: '1035Mi' },
      { cpu: '1', memory: '2Gi' },
    ]);
    expect([fixed.code, fixed.stdout]).toEqual([
      0,
      expect.stringContaining('HorizontalPodAutoscaler scaler'),
    ]);
  });
});
