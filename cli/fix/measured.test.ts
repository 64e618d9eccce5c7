import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { useScratchFolders } from '../input/testing/scratch.js';
import type { RunResult } from '../sandbox/run.js';
import { banister, yamlOf } from '../testing/banister.js';
import { readSavedReport } from './saved-report.js';

const folderWith = useScratchFolders();

const ENTRY = { workload: 'shop/cart', container: 'app', cpu: 0.23, memoryMiB: 1035 };
const MEASURED = '{ requests: { cpu: 230m, memory: 1035Mi } }';
const LARGE = '{ requests: { cpu: 2, memory: 4Gi } }';

const deployment = (resources: string, more = ''): string => `apiVersion: apps/v1
kind: Deployment
metadata: { name: cart, namespace: shop }
spec:
  selector: { matchLabels: { app: cart } }
  template:
    metadata: { labels: { app: cart } }
    spec:
      containers:
        - name: app
          image: cart
          resources: ${resources}
${more}`;

const policyOf = (rule: object): string =>
  yamlOf({
    apiVersion: 'banister.dev/v1',
    kind: 'GuardrailPolicy',
    metadata: { name: 'test' },
    spec: { mode: 'Enforce', rules: [{ name: 'rule', ...rule }] },
  });

const limitRange = (item: object): string =>
  yamlOf({
    apiVersion: 'v1',
    kind: 'LimitRange',
    metadata: { name: 'bounds', namespace: 'shop' },
    spec: { limits: [{ type: 'Container', ...item }] },
  });

async function fix(
  manifest: string,
  entry: object = {},
  { rule = { podRequests: {} } as object, flags = [] as string[] } = {},
): Promise<RunResult & { text: string }> {
  const report = JSON.stringify({ rightsizing: [{ ...ENTRY, ...entry }] });
  const cwd = folderWith({
    'app/cart.yaml': manifest,
    'app/report.json': report,
    'policy.yaml': policyOf(rule),
  });
  const args = ['--fix', '--requests-from', 'app/report.json', '--policy', 'policy.yaml', ...flags];
  const result = await banister(['check', ...args, 'app'], { cwd });
  return { ...result, text: readFileSync(join(cwd, 'app/cart.yaml'), 'utf8') };
}

describe('requests from a report', () => {
  test.each([{}, { defaults: { cpu: '50m', memory: '64Mi' } }])(
    'fill in what is missing, under %j',
    async (podRequests) => {
      const { code, text, stdout } = await fix(deployment('{}'), {}, { rule: { podRequests } });
      expect(text).toMatch(/requests: \{ ?cpu: 230m, memory: 1035Mi ?\} ?\}\n$/);
      expect(stdout).toContain('Mended 2 faults in 1 file');
      expect(code).toBe(0);
    },
  );

  test('replace wrong ones that no rule is about, and a second run changes nothing', async () => {
    const rule = { nodePoolLimits: { required: ['cpu'] } };
    const { text } = await fix(deployment(LARGE), {}, { rule });
    expect(text).toBe(deployment(MEASURED));
    expect((await fix(text, {}, { rule })).stdout).toContain('Nothing was mended');
  });

  test('take the mark of a starting value away with the value', async () => {
    const block = (cpu: string, memory: string): string =>
      deployment(`\n            requests:\n              cpu: ${cpu}\n              memory: ${memory}`);
    const mark = ' # starting value: measure and adjust';
    expect((await fix(block(`100m${mark}`, '128Mi # ours'))).text).toBe(block('230m', '1035Mi # ours'));
    expect((await fix(deployment(LARGE + mark))).text).toBe(deployment(MEASURED));
  });

  test('reach a sidecar of a CronJob, and leave other containers their starting values', async () => {
    const spec = {
      containers: [{ name: 'other', image: 'a' }],
      initContainers: [{ name: 'app', image: 'b', restartPolicy: 'Always' }],
    };
    const cronJob = {
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { name: 'cart', namespace: 'shop' },
    };
    const { text } = await fix(
      yamlOf({ ...cronJob, spec: { schedule: '@daily', jobTemplate: { spec: { template: { spec } } } } }),
    );
    expect(text).toMatch(/other[^]*cpu: 100m # starting[^]*initContainers[^]*cpu: 230m\n/);
  });

  test('are only shown with --diff', async () => {
    const { text, stdout } = await fix(deployment(LARGE), {}, { flags: ['--diff'] });
    expect(text).toBe(deployment(LARGE));
    expect(stdout).toContain(`+          resources: ${MEASURED}`);
  });

  const hpa = yamlOf({
    apiVersion: 'autoscaling/v1',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'scaler', namespace: 'shop' },
    spec: { scaleTargetRef: { kind: 'Deployment', name: 'cart' }, maxReplicas: 5 },
  });
  const CPU_STAYS = '{ requests: { cpu: 2, memory: 1035Mi } }';
  const MEMORY_STAYS = '{ requests: { cpu: 230m, memory: 4Gi } }';
  const CLOSE = '{ requests: { cpu: 250m, memory: 1Gi } }';
  const GUARANTEED = '{ limits: { cpu: 2, memory: 4Gi } }';
  const limited = (cpu: string): string =>
    `{ requests: { cpu: ${cpu}, memory: 256Mi }, limits: { memory: 512Mi } }`;

  test.each<[string, { from?: string; to: string; entry?: object; more?: string; says: string }]>([
    ['one that is close', { from: CLOSE, to: CLOSE, says: 'Nothing was mended' }],
    ['another kind', { to: LARGE, entry: { kind: 'StatefulSet' }, says: "has 0 of the report's 1" }],
    ['another namespace', { to: LARGE, entry: { workload: 'web/cart' }, says: '--namespace' }],
    ['an OOM kill', { to: MEMORY_STAYS, entry: { wasOomKilled: true }, says: 'Mended 1 fault' }],
    [
      'a raise since',
      { to: MEMORY_STAYS, entry: { requested: { cpu: 2, memoryMiB: 2048 } }, says: 'raised since' },
    ],
    [
      'an HPA in the report',
      { to: CPU_STAYS, entry: { movesHpa: 'web', hpaResources: ['cpu'] }, says: 'Autoscaler web' },
    ],
    ['an HPA in the input', { to: CPU_STAYS, more: hpa, says: 'cart.yaml:12: Deployment shop/cart' }],
    ['a limit', { from: limited('2'), to: limited('230m'), says: 'above its limit of 512Mi' }],
    ['a Guaranteed pod', { from: GUARANTEED, to: GUARANTEED, says: 'QoS class Guaranteed' }],
    [
      'a least request',
      {
        to: '{ requests: { cpu: 500m, memory: 1035Mi } }',
        more: limitRange({ min: { cpu: '500m' } }),
        says: 'Mended 2',
      },
    ],
    [
      'a default limit',
      {
        from: '{ requests: { cpu: 230m, memory: 64Mi } }',
        to: '{ requests: { cpu: 230m, memory: 64Mi } }',
        more: limitRange({ default: { memory: '512Mi' } }),
        says: '512Mi from a LimitRange',
      },
    ],
    [
      'a ratio',
      {
        to: CPU_STAYS,
        more: limitRange({ default: { cpu: 4 }, maxLimitRequestRatio: { cpu: 2 } }),
        says: 'so far below',
      },
    ],
    [
      "the pod's own resources",
      { to: LARGE, more: '      resources: { limits: { cpu: 4 } }\n', says: 'the whole pod' },
    ],
  ])('give way to %s', async (_name, { from = LARGE, to, entry, more, says }) => {
    const { text, stdout } = await fix(deployment(from, more), entry);
    expect(text).toBe(deployment(to, more));
    expect(stdout).toContain(says);
  });

  test('are written nowhere if one entry is bad', async () => {
    const { code, text, stderr } = await fix(deployment('{}'), { cpu: null });
    expect([code, text]).toEqual([2, deployment('{}')]);
    expect(stderr).toMatch(/^[^\n]*app\/report\.json:1: rightsizing\[0\]\.cpu: [^\n]*\n$/);
  });

  test('need --fix', async () => {
    const { code, stderr } = await banister(['check', '--requests-from', 'report.json', '.']);
    expect([code, stderr]).toEqual([2, expect.stringContaining('add --fix')]);
  });
});

describe('a saved report', () => {
  const reportOf = (...rightsizing: object[]): string => JSON.stringify({ rightsizing }, undefined, 2);
  const read = (content: string | Buffer): ReturnType<typeof readSavedReport> =>
    readSavedReport(join(folderWith({ 'r.json': content }), 'r.json'));

  test.each(['utf8', 'utf16le'] as const)('is read as Windows saves it, in %s', async (encoding) => {
    const bytes = Buffer.from(`\uFEFF${reportOf(ENTRY).replaceAll('\n', '\r\n')}`, encoding);
    expect([...(await read(bytes)).values()]).toEqual([ENTRY]);
  });

  test.each([
    ['', 'r.json: not a report in JSON'],
    ['<!doctype html>', 'r.json: not a report in JSON'],
    [reportOf(ENTRY).slice(0, -9), 'not a report in JSON'],
    ['{"findings": []}', 'r.json:1: rightsizing: missing. Save one with'],
    [reportOf(), 'r.json:2: rightsizing: empty'],
    [reportOf({ ...ENTRY, cpu: '230m' }), 'r.json:6: rightsizing[0].cpu: must be a number, not "230m"'],
    [reportOf({ ...ENTRY, memoryMiB: 0 }), 'r.json:7: rightsizing[0].memoryMiB: must be at least 1'],
    [reportOf({ ...ENTRY, workload: 'cart' }), 'rightsizing[0].workload: must be a namespace and a name'],
    [reportOf(ENTRY, ENTRY), 'r.json:9: rightsizing[1]: a second entry'],
    [`${reportOf(ENTRY)}\n${reportOf(ENTRY)}`, 'a second document'],
  ])('is refused with its cause: %#', async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });

  test('may have fields of another release', async () => {
    const rightsizing = [{ ...ENTRY, gpu: 1, requested: { cpu: 1, gpu: 2 } }];
    expect([...(await read(JSON.stringify({ carbon: 1, rightsizing }))).values()]).toMatchObject([ENTRY]);
  });

  test('must exist', async () => {
    await expect(readSavedReport(join(folderWith({}), 'r.json'))).rejects.toThrow('r.json: no such file');
  });
});
