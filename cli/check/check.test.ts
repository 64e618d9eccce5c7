import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { deployment, disruptionBudget, namespace, nodePool, policy } from '../../e2e/support/builders.js';
import { readInput } from '../input/index.js';
import { useScratchFolders } from '../input/testing/scratch.js';
import { packagePath } from '../package-files.js';
import { loadPolicies } from '../policy-input.js';
import { banister, yamlOf } from '../testing/banister.js';
import { toYaml } from '../yaml.js';
import { diffLines } from './diff.js';
import { judgeInput } from './judge-input.js';

const CASES = packagePath('e2e', 'fixtures', 'cases');
const folderOf = useScratchFolders();
const sized = { name: 'sized', podRequests: { requests: ['cpu'] } };
const unsized = (name = 'api') => deployment(name, { requests: {} });

async function check(files: Record<string, string | Buffer>, ...args: string[]) {
  return banister(['check', ...args], { cwd: folderOf(files) });
}

async function checkJson(files: Record<string, string | Buffer>, ...args: string[]) {
  const { code, stdout, stderr } = await check(files, '-o', 'json', ...args);
  return { code, stderr, ...JSON.parse(stdout) };
}

test.each(readdirSync(join(CASES, 'admission')))('case %s gets its verdict', async (name) => {
  const file = join(CASES, 'admission', name);
  const expected = /^# expect: (.*)/.exec(readFileSync(file, 'utf8'))![1]!.split(/[, ]+/);
  const report = judgeInput(
    await readInput([file]),
    await loadPolicies({ policy: [join(CASES, 'policy.yaml')] }),
  );
  const broken = new Set(report.results.flatMap(({ findings }) => findings.map(({ rule }) => rule)));
  expect(report.problems).toEqual([]);
  expect(report.results.flatMap(({ unknown }) => unknown)).toEqual([]);
  expect(broken).toEqual(new Set(expected.filter((rule) => rule !== 'pass')));
});

describe('policies', () => {
  test('with none, the baseline preset judges, and a finding has its file and line', async () => {
    const text = toYaml(deployment('api', { namespace: 'shop', requests: { cpu: '0', memory: '1Gi' } }));
    const { code, findings, unknown } = await checkJson({ 'api.yaml': text }, 'api.yaml');
    expect({ code, findings, unknown }).toEqual({
      code: 1,
      unknown: [],
      findings: [
        {
          policy: 'baseline',
          rule: 'sized-pods',
          type: 'podRequests',
          mode: 'Enforce',
          kind: 'Deployment',
          namespace: 'shop',
          name: 'api',
          file: 'api.yaml',
          line: text.split('\n').findIndex((line) => line.includes('cpu:')) + 1,
          path: 'spec.template.spec.containers[0].resources.requests.cpu',
          message: expect.stringContaining('reserves nothing'),
        },
      ],
    });
  });

  test('one in the input replaces the preset, and only Enforce fails', async () => {
    const files = { 'a.yaml': yamlOf(unsized(), policy('own', [sized], { mode: 'Audit' })) };
    expect(await checkJson(files, '.')).toMatchObject({
      code: 0,
      findings: [{ policy: 'own', mode: 'Audit' }],
    });
    expect(await checkJson(files, '.', '--enforce')).toMatchObject({
      code: 1,
      findings: [{ mode: 'Enforce' }],
    });
  });

  test('an invalid one exits 2 with its line, and the preset does not stand in', async () => {
    const text = yamlOf(policy('own', [{ name: 'sized', podRequest: {} }]));
    const { code, stderr, findings } = await checkJson(
      { 'p.yaml': text, 'a.yaml': yamlOf(unsized()) },
      '-p',
      'p.yaml',
      '.',
    );
    expect({ code, findings }).toEqual({ code: 2, findings: [] });
    expect(stderr).toMatch(/^error: p.yaml:10: .*Did you mean "podRequests"\?\n$/);
  });

  test.each([
    [['-p', 'a.yaml'], 'no GuardrailPolicy'],
    [['-p', 'gone.yaml'], 'no such file'],
    [['--preset', 'strict'], 'The presets are: baseline'],
    [['-p', 'twins.yaml'], 'differs from the one of that name at twins.yaml:2'],
    [['-o', 'xml'], 'Allowed choices'],
  ])('%j exits 2', async (flags, message) => {
    const twins = yamlOf(policy('own', [sized]), policy('own', [sized], { mode: 'Warn' }));
    const { code, stderr } = await check(
      { 'a.yaml': yamlOf(unsized()), 'twins.yaml': twins },
      ...flags,
      'a.yaml',
    );
    expect(stderr).toContain(message);
    expect(code).toBe(2);
  });

  test.each([
    ['2999-01-01T00:00:00Z', 0],
    ['2001-01-01T00:00:00Z', 1],
  ])('an exception that ends at %s gives exit %i', async (expiresAt, code) => {
    const spec = { policy: 'own', reason: 'old', expiresAt };
    const exception = {
      apiVersion: 'banister.dev/v1',
      kind: 'GuardrailException',
      metadata: { name: 'e' },
      spec,
    };
    expect((await check({ 'a.yaml': yamlOf(unsized(), policy('own', [sized]), exception) }, '.')).code).toBe(
      code,
    );
  });
});

describe('input', () => {
  test('standard input is read, and variables stand for flags', async () => {
    const cwd = folderOf({ 'p.yaml': yamlOf(policy('own', [sized])) });
    const env = { BANISTER_POLICY: 'p.yaml', BANISTER_OUTPUT: 'json', BANISTER_NAMESPACE: 'shop' };
    const stdin = yamlOf({ ...unsized(), metadata: { name: 'api' } });
    const { stdout } = await banister(['check', '-'], { cwd, env, stdin });
    expect(JSON.parse(stdout).findings).toMatchObject([
      { policy: 'own', namespace: 'shop', file: '<stdin>' },
    ]);
  });

  test('a bad file exits 2, and the others are still judged', async () => {
    const bad = yamlOf(deployment('bad', { requests: { memory: '1GB' } }));
    const windows = Buffer.from(`\uFEFF${yamlOf(unsized()).replaceAll('\n', '\r\n')}`, 'utf16le');
    const result = await checkJson({ 'bad.yaml': bad, 'good.YML': windows }, '.');
    expect(result).toMatchObject({ code: 2, errors: [{ file: 'bad.yaml', line: 22 }] });
    expect(result.findings).toMatchObject([{ file: 'good.YML', line: 21 }, { line: 21 }]);
    expect(result.stderr).toMatch(/^error: bad.yaml:22: .*memory: must be a quantity.*"1GB"\n$/);
  });

  test('a missing fact is unknown until --facts gives it', async () => {
    const match = { namespaceSelector: { matchLabels: { tier: 'prod' } } };
    const files = {
      'a.yaml': yamlOf(unsized(), policy('own', [sized], { match })),
      'facts.yaml': yamlOf(namespace('default', { tier: 'prod' }), unsized('not-judged')),
    };
    expect(await checkJson(files, 'a.yaml')).toMatchObject({
      code: 0,
      findings: [],
      unknown: [{ rule: 'sized' }],
    });
    expect(await checkJson(files, 'a.yaml', '--facts', 'facts.yaml')).toMatchObject({
      code: 1,
      findings: [{ name: 'api' }],
      unknown: [],
    });
  });

  test('one budget in two overlays is not two budgets', async () => {
    const text = yamlOf(deployment('api', { replicas: 3 }), disruptionBudget('api'));
    expect((await check({ 'dev/a.yaml': text, 'prod/a.yaml': text }, '.')).code).toBe(0);
  });

  test("a custom kind's template is judged, and its types are checked", async () => {
    const rollout = (object: object) => ({ ...object, apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' });
    const own = policy('own', [sized], { workloadKinds: [{ group: 'argoproj.io', kind: 'Rollout' }] });
    const bad = deployment('bad', { podSpec: { containers: 'app' } });
    expect(await checkJson({ 'a.yaml': yamlOf(own, rollout(unsized()), rollout(bad)) }, '.')).toMatchObject({
      code: 2,
      findings: [{ kind: 'Rollout', name: 'api' }],
      errors: [{ message: expect.stringContaining('containers: must be a list') }],
    });
  });
});

describe('mutations', () => {
  const rules = [
    { name: 'sized', podRequests: { requests: ['cpu'], defaults: { cpu: '50m' } } },
    { name: 'bounded', nodePoolLimits: { required: ['cpu'], defaults: { cpu: '100' } } },
  ];
  const files = { 'a.yaml': yamlOf(policy('own', rules), unsized(), nodePool()) };

  test('come first, and are listed', async () => {
    expect(await checkJson(files, '.')).toMatchObject({
      code: 0,
      findings: [],
      mutations: [
        { kind: 'Deployment', rule: 'sized', fields: ['spec.containers[0].resources.requests.cpu: 50m'] },
        { kind: 'NodePool', rule: 'bounded', fields: ['spec.limits.cpu: 100'] },
      ],
    });
  });

  test('can be shown as a diff', async () => {
    const { stdout } = await check(files, '--diff', '.');
    expect(stdout).toMatch(/in its pods @@\n +spec:\n +containers:\n +- name: app\n[^@]*\+ +cpu: 50m\n/);
    expect(stdout).toContain("in it @@\n   spec:\n  +  limits:\n  +    cpu: '100'\n");
  });

  test('a diff shows removals, changes and new items, and nothing else', () => {
    expect(
      diffLines({ a: 1, b: 2, c: ['x'], d: { e: 1 } }, { b: 3, c: ['x', { y: 1 }], d: { e: 1 } }),
    ).toEqual(['-a: 1', '-b: 2', '+b: 3', ' c:', "+  - 'y': 1"]);
  });
});

describe('formats', () => {
  const NAME = 'a<b>&"\u001B[2J\n::error::\u009B\u202E]]>';
  const warned = { name: 'covered', mode: 'Warn', requirePDB: { minReplicas: 1 } };
  const files = {
    'my app#1.yaml': yamlOf(policy('own', [sized, warned]), unsized(NAME), deployment('fine')),
    'z.yaml': 'kind: Pod\n\tbad: 1\n',
  };

  test.each(['text', 'json', 'sarif', 'junit'])("%s keeps users' text inert", async (format) => {
    const { stdout, code } = await check(files, '-o', format, '.');
    expect(code).toBe(2);
    expect(stdout).toContain('[2J');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202E]/u);
    expect(stdout).not.toMatch(/^::error/m);
  });

  test('text names the place, the fault and the fix', async () => {
    expect((await check({ 'a.yaml': yamlOf(policy('own', [sized]), unsized()) }, '.')).stdout).toBe(
      `Deployment default/api
  denied  [sized] at a.yaml:33
          spec.template.spec.containers[0].resources.requests.cpu: missing.
          Give container "app" a cpu request, such as 100m.

Judged 1 object under policy "own": 1 violation.
`,
    );
  });

  test('JSON reads back as the same text', async () => {
    expect((await checkJson(files, '.')).findings[0].name).toBe(NAME);
  });

  test('SARIF has rules, levels, escaped paths and the errors', async () => {
    const { version, runs } = JSON.parse((await check(files, '-o', 'sarif', '.')).stdout);
    const place = {
      artifactLocation: { uri: 'my%20app%231.yaml' },
      region: { startLine: expect.any(Number) },
    };
    expect(version).toBe('2.1.0');
    expect(runs).toMatchObject([
      {
        tool: { driver: { name: 'banister', rules: [{ id: 'own/sized' }, { id: 'own/covered' }] } },
        results: [
          { ruleId: 'own/sized', level: 'error', locations: [{ physicalLocation: place }] },
          { ruleId: 'own/covered', level: 'warning' },
          { ruleId: 'own/covered', level: 'warning' },
        ],
        invocations: [{ executionSuccessful: false, toolExecutionNotifications: [{ level: 'error' }] }],
      },
    ]);
  });

  test('JUnit has a case for each object and each error', async () => {
    const { stdout } = await check(files, '-o', 'junit', '.');
    expect(stdout).toContain('tests="3" failures="1" errors="1"');
    expect(stdout).toContain('a&#60;b&#62;&#38;&#34;');
    const elements = new Set(Array.from(stdout.matchAll(/<\/?([^\s>]+)/g), ([, name]) => name));
    expect(elements).toEqual(
      new Set(['?xml', 'testsuites', 'testsuite', 'testcase', 'failure', 'system-out', 'error']),
    );
  });
});

test('a cel rule works in the built command line, which loads its libraries on demand', async () => {
  const cel = {
    kinds: ['Deployment'],
    expression: "object.metadata.name.matches('^web-')",
    message: 'bad name',
  };
  const text = yamlOf(policy('own', [{ name: 'named', cel }]), deployment('api'), deployment('web-1'));
  expect(await checkJson({ 'a.yaml': text }, '.')).toMatchObject({ code: 1, findings: [{ name: 'api' }] });
});

test('the command line loads no heavy library to check a file', async () => {
  const cwd = folderOf({
    'a.yaml': yamlOf(nodePool()),
    'spy.cjs': "process.on('exit', () => console.error(JSON.stringify(Object.keys(require.cache))));",
  });
  const { stderr } = await banister(['check', 'a.yaml'], {
    cwd,
    env: { NODE_OPTIONS: '--require ./spy.cjs' },
  });
  const loaded: string[] = JSON.parse(stderr);
  expect(loaded.filter((file) => file.endsWith('spy.cjs'))).toHaveLength(1);
  expect(loaded.filter((file) => file.includes('node_modules'))).toEqual([]);
});

test('in a dump, a workload speaks for what Kubernetes made from it', async () => {
  const owner = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api', uid: 'api', controller: true };
  const stored = deployment('api');
  const oldRevision = (name: string, uid: string) => ({
    ...unsized(),
    kind: 'ReplicaSet',
    metadata: { name, uid: name, ownerReferences: [{ ...owner, uid }] },
  });
  const dump = yamlOf(
    { ...stored, metadata: { ...stored.metadata, uid: 'api' } },
    oldRevision('owned', 'api'),
    oldRevision('ownerless', 'gone'),
    policy('own', [sized]),
  );
  expect((await checkJson({ 'dump.yaml': dump }, '.')).findings).toMatchObject([{ name: 'ownerless' }]);
});

test('a list in a flag may have spaces after its commas', async () => {
  const files = { 'a.yaml': yamlOf(deployment('api', { namespace: 'shop', requests: {} })) };
  expect((await check(files, '--exclude-namespaces', 'other, shop', '.')).code).toBe(0);
});

test('in SARIF, braces in a message are no placeholder', async () => {
  const rule = { name: 'no', cel: { kinds: ['Deployment'], expression: 'false', message: 'see {0}' } };
  const { stdout } = await check({ 'a.yaml': yamlOf(unsized(), policy('own', [rule])) }, '-o', 'sarif', '.');
  expect(JSON.parse(stdout).runs[0].results[0].message.text).toContain('see {{0}}');
});
