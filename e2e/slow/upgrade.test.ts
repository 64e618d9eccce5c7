// The first release is built from git and run beside this one, so that nothing here is a copy of its behaviour.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { publishedCa, putInForce, untilInForce } from '../support/admission.js';
import { parseObjects } from '../support/chart.js';
import { atRest, EAGER, ledgerOf, ofTypes, QUICK_MOVES, scale } from '../support/disruption.js';
import { CLAIMS, conditionIn, Fleet, NODES, PODS, QUICK } from '../support/fleet.js';
import {
  BANISTER_NAMESPACE,
  type BanisterProcess,
  deployment,
  disruptionBudget,
  eventually,
  findTool,
  type Json,
  nodeClass,
  outputOf,
  policy,
  requirement,
  run,
  useCluster,
  Workspace,
} from '../support/index.js';
import { buildRelease, FIRST_RELEASE } from '../support/release.js';
import { expectDenied, SIZED } from '../support/webhook-scenes.js';

const workspace = new Workspace();
const [OLD, NEW] = [workspace.path('release'), packagePath()];
const mainOf = (root: string) => join(root, 'dist', 'cli', 'main.js');
const banister = (root: string, ...args: string[]) => run(process.execPath, [mainOf(root), ...args]);
const inBoth = <T>(task: (root: string) => Promise<T>) => Promise.all([task(OLD), task(NEW)]);
const examples = join(OLD, 'manifests', 'examples');

function expectKept(before: string[], after: string[], atLeast = 1): void {
  expect(new Set(before).size).toBeGreaterThanOrEqual(atLeast);
  expect([...new Set(before)].filter((name) => !after.includes(name))).toEqual([]);
}

/** Each leaf as `results[].findings[].rule: string`. */
function keysOf(value: Json, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  if (typeof value !== 'object' || value === null) return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, inner]) => keysOf(inner, `${path}.${key}`));
}

async function expectKeysKept(...args: string[]): Promise<void> {
  const [before, after] = await inBoth(async (root) =>
    keysOf(JSON.parse((await banister(root, ...args, '-o', 'json')).stdout)),
  );
  expectKept(before, after, 2);
}

beforeAll(async () => {
  await buildRelease(FIRST_RELEASE, OLD);
  await outputOf('npm', ['run', 'build:library'], { cwd: NEW });
}, 900_000);
afterAll(() => workspace.close());

describe('a program that was written against the first release', () => {
  const entryOf = (root: string) => join(root, 'dist', 'policies', 'index.js');

  test('gets the same results from the package', async () => {
    const program = packagePath('e2e', 'fixtures', 'package-user.js');
    const objects = ['policy.yaml', 'pool.yaml', 'app.yaml', 'refused/unsized-pod.yaml'].flatMap((file) =>
      parseObjects(readFileSync(join(examples, file), 'utf8')),
    );
    const [before, after] = await inBoth(async (root) =>
      JSON.parse(
        await outputOf(process.execPath, [program, entryOf(root)], { stdin: JSON.stringify(objects) }),
      ),
    );
    expectKept(before.members, after.members, 30);
    expect(after.results).toMatchObject(before.results);
  });

  test('finds each type with all its fields, and each function takes what it took', async () => {
    const declarations = readFileSync(entryOf(OLD).replace(/js$/, 'd.ts'), 'utf8');
    const exported = (keyword: string) =>
      [...declarations.matchAll(new RegExp(`^${keyword} \\{(.*?)\\}`, 'gms'))].flatMap(([, names]) =>
        names!.match(/\w+/g)!,
      );
    const [types, values] = [exported('export type'), exported('export')];
    expect(types.length).toBeGreaterThan(20);
    const functions = values.filter((name) => /^[a-z]/.test(name));
    const lines = [
      `import type * as Old from '${entryOf(OLD)}';`,
      `import type * as New from '${entryOf(NEW)}';`,
      'type Within<Part extends Whole, Whole> = Part;',
      ...types.map((name) => `type ${name}Fields = Within<keyof Old.${name}, keyof New.${name}>;`),
      ...['Mode', 'FactKind'].map((name) => `type ${name}Values = Within<Old.${name}, New.${name}>;`),
      // A program may build these itself, so a field that they gain must be optional.
      ...[
        'KubeObject',
        'Pod',
        'NodePool',
        'NodeClass',
        'NodeClaim',
        'GuardrailPolicy',
        'Request',
        'Market',
      ].map((name) => `type ${name}Input = Within<Old.${name}, New.${name}>;`),
      ...functions.map(
        (name) =>
          `type ${name}Count = Within<Parameters<typeof Old.${name}>['length'], Parameters<typeof New.${name}>['length']>;`,
      ),
    ];
    writeFileSync(workspace.path('types.mts'), lines.join('\n'));
    const compiler = packagePath('node_modules', 'typescript', 'bin', 'tsc');
    const flags = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'nodenext', 'types.mts'];
    expect(await run(process.execPath, [compiler, ...flags], { cwd: workspace.folder })).toMatchObject({
      code: 0,
      stdout: '',
    });
  });

  test('can use each command, flag and timer', async () => {
    const commands = (await banister(OLD, '--help')).stdout.match(/(?<=^ {2})(?!help)[a-z]+/gm)!;
    expect(commands.length).toBeGreaterThan(10);
    for (const command of commands) {
      const [before, after] = await inBoth(
        async (root) =>
          (await banister(root, command, '--help')).stdout.match(/(?<=^ {2}(-\w, )?)--?[\w-]+/gm) ?? [],
      );
      expectKept(before, after);
    }
    const refusal = await banister(OLD, 'controller', '--timings=no-such-timer=1s');
    const timers = /Use (.*)\./.exec(refusal.stderr)![1]!.split(', ');
    const allTimers = `--timings=${timers.map((name) => `${name}=1s`)}`;
    expect(await banister(NEW, 'controller', allTimers, '--help')).toMatchObject({ code: 0, stderr: '' });
  });

  test('finds its JSON keys in what check and plan print', async () => {
    await expectKeysKept('check', examples);
    await expectKeysKept('plan', examples);
  });

  test.each([
    [''],
    ['controller.enabled=true,controller.clusterName=prod,initialPolicy.preset=production'],
    [
      'controller.enabled=true,controller.clusterName=prod,controller.mode=active,controller.separate=true,' +
        'controller.interruptionQueue=events,monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true',
    ],
    ['webhook.tls.source=cert-manager,webhook.clientCertificate.caConfigMap=ca,hostNetwork=true'],
  ])('gets the same objects and flags from its values file, with %j', async (values) => {
    const helm = await findTool('helm');
    const settings = ['--values', join(OLD, 'manifests', 'chart', 'values.yaml'), `--set=${values}`];
    const [before, after] = await inBoth(async (root) => {
      const chart = join(root, 'manifests', 'chart');
      const objects = parseObjects(await outputOf(helm, ['template', 'banister', chart, ...settings]));
      return objects.flatMap(({ kind, metadata, spec }) => [
        // A Deployment's selector cannot be changed.
        `${kind} ${metadata.name} ${JSON.stringify(spec?.selector)}`,
        ...(spec?.template?.spec.containers.flatMap(({ args }) => args) ?? []),
      ]);
    });
    // The chart now supervises through a command, which a mistyped flag cannot end. The flag still works.
    const wanted = before.map((arg) => (arg === '--supervise' ? 'supervise' : arg));
    expectKept(wanted, after, 15);
  });
});

describe('a cluster that the first release ran', () => {
  const cluster = useCluster({ components: ['scheduler', 'controller-manager'], crds: 'none' });
  const [web, batch, fixed, spare] = ['web', 'batch', 'fixed', 'spare'].map(
    (name) => new Fleet(cluster, name),
  );
  const PASSES = 'karpenter_voluntary_disruption_decision_evaluation_duration_seconds_count';
  const unsized = (name: string) => [deployment(name, { replicas: 0, requests: {} })];
  let webhook: BanisterProcess;
  let controller: BanisterProcess;
  let before: { stored: Json; metrics: string[] };

  async function start(root: string): Promise<void> {
    await cluster.apply((await banister(root, 'crds')).stdout, '--server-side');
    await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    const main = mainOf(root);
    [webhook, controller] = await Promise.all([
      cluster.startWebhook({ main, port: webhook?.server.port }),
      cluster.startController({ main, flags: [QUICK, QUICK_MOVES, '--timings=refresh=1s'] }),
    ]);
  }

  async function stored(): Promise<Json> {
    const each = async (path: string, part: (object: Json) => unknown) =>
      (await cluster.api('GET', path)).items.map((it: Json) => [it.metadata.uid, part(it)]);
    return {
      nodeClaims: await each(CLAIMS, (it) => [it.spec, it.status.providerID, conditionIn(it, 'Drifted')]),
      nodes: await each(NODES, ({ metadata, spec }) => [metadata.labels, metadata.deletionTimestamp, spec]),
      pods: await each(PODS, ({ metadata, spec }) => [spec.nodeName, metadata.deletionTimestamp]),
      secrets: await each(`/api/v1/namespaces/${BANISTER_NAMESPACE}/secrets`, ({ data }) => data),
      authority: await publishedCa(cluster),
      history: (await ledgerOf(cluster)).history,
    };
  }

  /** Each metric's name and type, and each label of its series. */
  async function metrics(): Promise<string[]> {
    const lines = `${await webhook.metrics()}\n${await controller.metrics()}`.split('\n');
    return lines
      .filter((line) => /^(# TYPE )?(banister|karpenter)_/.test(line))
      .flatMap((line) =>
        line.startsWith('#')
          ? line
          : [...line.matchAll(/[{,](\w+)="/g)].map(([, label]) => `${line.split('{')[0]} ${label}`),
      );
  }

  /** A counter has series only once it has counted, so each release is put through the same work. */
  async function work(): Promise<void> {
    expectDenied(await cluster.tryApply(unsized('refused')), 'sized-pods');
    await cluster.apply(unsized('excepted'), '--dry-run=server');
    await scale(cluster, spare!, 1);
    await spare!.running(1);
    await scale(cluster, spare!, 0);
    await atRest(cluster, spare!, 0);
  }

  async function afterDisruptionPasses(): Promise<void> {
    for (const touch of ['a', 'b', 'c']) {
      const passes = await controller.metric(PASSES);
      await cluster.kubectl(['label', 'pdb/web', `touch=${touch}`, '--overwrite']);
      await eventually(async () => (await controller.metric(PASSES)) > passes);
    }
  }

  beforeAll(async () => {
    await start(OLD);
    const expiresAt = new Date(Date.now() + 86_400_000).toISOString();
    const exception = { policy: 'rules', reason: 'being fixed', expiresAt, match: { names: ['excepted'] } };
    const spot = [requirement('karpenter.sh/capacity-type', 'In', 'spot')];
    const m5 = ofTypes('on-demand', 'm5.large');
    await cluster.apply([
      {
        apiVersion: 'banister.dev/v1',
        kind: 'GuardrailException',
        metadata: { name: 'one' },
        spec: exception,
      },
      nodeClass('default', { tags: { team: 'shop' }, kubelet: { maxPods: 50 } }),
      web!.pool({ labels: { team: 'shop' }, spec: { disruption: EAGER, limits: { cpu: '100' } } }),
      batch!.pool({ requirements: spot, nodeSpec: { expireAfter: '720h' }, spec: { disruption: EAGER } }),
      fixed!.pool({ requirements: m5, spec: { replicas: 2 } }),
      spare!.pool({ requirements: m5, spec: { disruption: EAGER } }),
      web!.deployment({ replicas: 6, requests: { cpu: '1500m', memory: '1Gi' } }),
      disruptionBudget('web'),
      batch!.deployment({ replicas: 3, requests: { cpu: '1', memory: '2Gi' } }),
      spare!.deployment({ replicas: 0 }),
    ]);
    await putInForce(cluster, policy('rules', [SIZED]));
    await Promise.all([web!.running(6), batch!.running(3), fixed!.claimsThatAre('Ready', 2)]);
    await work();
    await afterDisruptionPasses();
    for (const fleet of [web!, batch!]) await atRest(cluster, fleet, (await fleet.claims()).length);
    before = { stored: await stored(), metrics: await metrics() };
    await Promise.all([webhook.stop(), controller.stop()]);
    await start(NEW);
  }, 600_000);

  test('carries on with the same nodes, pods and certificate', async () => {
    await untilInForce(cluster, 'rules');
    await work();
    await afterDisruptionPasses();
    const { history, ...rest } = await stored();
    expect({ ...rest, history: history.slice(0, -1) }).toEqual(before.stored);
    expect([before.stored.history.length, before.stored.secrets.length]).toEqual([1, 1]);
    expect(await controller.metric('karpenter_nodeclaims_created_total')).toBe(1);
    expect(await controller.metric('banister_controller_errors_total')).toBe(0);
  });

  test('has every metric with its labels', () =>
    eventually(async () => expectKept(before.metrics, await metrics(), 80)));

  test('has its JSON keys in what audit, plan and explain print', async () => {
    const live = ['--kubeconfig', cluster.kubeconfig];
    const [node] = await web!.nodes();
    const [pod] = await web!.pods();
    await expectKeysKept('audit', ...live);
    await expectKeysKept('plan', ...live);
    await expectKeysKept('explain', `node/${node.metadata.name}`, ...live);
    await expectKeysKept('explain', `pod/${pod.metadata.name}`, ...live);
  });

  test('still has its nodes replaced when their class does change', async () => {
    const old = (await batch!.claims()).map(({ metadata }) => metadata.uid);
    await cluster.apply([nodeClass('default', { tags: { team: 'other' }, kubelet: { maxPods: 50 } })]);
    await eventually(async () =>
      expect((await batch!.claims()).filter(({ metadata }) => old.includes(metadata.uid))).toEqual([]),
    );
    await batch!.running(3);
  });
});
