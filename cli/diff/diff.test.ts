import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { generalPool } from '../../controller/controllers/disruption/testing/scenes.js';
import { autoscaler, pod, pool } from '../../policies/testing/objects.js';
import { nodeClass } from '../../policies/testing/pools.js';
import { useScratchFolders } from '../input/testing/scratch.js';
import { packagePath } from '../package-files.js';
import { banister, yamlOf } from '../testing/banister.js';
import { app, running } from './testing/scenes.js';

const folderWith = useScratchFolders();
const fault = (name) => readFileSync(packagePath('e2e', 'fixtures', 'faults', 'controller', name), 'utf8');
const SPOT = fault('change-to-on-demand.yaml');
const ON_DEMAND = SPOT.replace('values: [spot]', 'values: [on-demand]');
const diff = (base, change, ...flags) =>
  banister(['diff', '--from', 'base.yaml', 'change.yaml', ...flags], {
    cwd: folderWith({ 'base.yaml': base, 'change.yaml': change }),
  });
const jsonOf = async (...args) => JSON.parse((await diff(...args, '-o', 'json')).stdout);

test('a pool that goes from spot to on-demand costs $268 more, which --max-increase can refuse', async () => {
  expect(await jsonOf(SPOT, ON_DEMAND)).toMatchObject({
    settled: true,
    before: { pricePerHour: 0.2448, nodes: 4 },
    after: { pricePerHour: 0.612, nodes: 4, pools: [{ name: 'general', nodes: 4 }] },
    ...{ changePerMonth: 268.06, nodesReplaced: 4, podsEvicted: 12, stranded: [] },
  });
  expect((await diff(SPOT, ON_DEMAND, '--max-increase', '268.06')).code).toBe(0);
  const { code, stdout } = await diff(SPOT, ON_DEMAND, '--max-increase', '268');
  expect(code).toBe(1);
  expect(stdout).toMatch(/^\+\$268\.06 a month\.\n.*\nThat is more than the \$268\.00/);
  expect(stdout).toMatch(/list prices[^]*Spot prices are estimates[^]*Karpenter's may cost more/);
});

test('the basis of prices is given once where Auto Mode stands beside EC2', async () => {
  const nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
  const base = yamlOf(generalPool('general'), pool('auto', { template: { nodeClassRef } }), app('web', 1));
  const { assumptions } = await jsonOf(base, yamlOf(app('web', 2)));
  expect(assumptions.filter((note) => note.includes('list prices'))).toEqual([
    expect.stringContaining("Auto Mode's management fee"),
  ]);
});

test('fewer replicas save, and a change with no effect says so in one line', async () => {
  const base = fault('change-replicas.yaml');
  expect((await jsonOf(base, base.replace('replicas: 12', 'replicas: 3'))).changePerMonth).toBeLessThan(-100);
  expect(await diff(base, base.replace('app:1', 'app:2'))).toEqual({
    code: 0,
    // A slow machine shows progress.
    stderr: expect.stringMatching(/^(Simulating .*\n)*$/),
    stdout: expect.stringMatching(/^No effect: .*\n$/),
  });
});

test('only --prune removes what the files lack, and a pool or a class that goes strands its workloads', async () => {
  const [pool, api, web] = [generalPool('general'), app('api', 2), app('web', 6)];
  const base = yamlOf(pool, nodeClass(), api, web);
  expect((await jsonOf(base, yamlOf(api))).changePerMonth).toBe(0);
  expect((await jsonOf(base, yamlOf(pool, nodeClass(), api), '--prune')).changePerMonth).toBeLessThan(0);
  for (const left of [nodeClass(), pool]) {
    const { code, stdout } = await diff(base, yamlOf(left, api, web), '--prune', '-o', 'json');
    expect([code, JSON.parse(stdout).stranded.map(({ workload }) => workload)]).toEqual([
      1,
      ['shop/api', 'shop/web'],
    ]);
  }
});

test('what a pruned object owns goes with it, and so does all that is in a pruned namespace', async () => {
  const [pool, api, web] = [generalPool('general'), app('api', 2), app('web', 6)];
  const shop = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
  const dump = await running([pool, api, web]);
  const [{ name }] = dump.find(({ kind, metadata }) => kind === 'Pod' && metadata.name.startsWith('web'))
    .metadata.ownerReferences;
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', controller: true }];
  const metadata = { name, namespace: 'shop', uid: name, ownerReferences };
  const cwd = folderWith({
    'dump.yaml': yamlOf(...dump, { ...web, kind: 'ReplicaSet', metadata }),
    'web.yaml': yamlOf(web),
    'shop.yaml': yamlOf(shop),
    'pool.yaml': yamlOf(pool),
  });
  const leftWithout = async (base) => {
    const args = ['--from', 'dump.yaml', '--from', base, '--prune', '-o', 'json', 'pool.yaml'];
    const { after } = JSON.parse((await banister(['diff', ...args], { cwd })).stdout);
    return after.workloads.map(({ workload }) => workload);
  };
  expect(await leftWithout('web.yaml')).toEqual(['shop/api']);
  expect(await leftWithout('shop.yaml')).toEqual([]);
});

test('what makes pods out of sight is named, also where nothing else changes', async () => {
  const release = {
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
    kind: 'HelmRelease',
    metadata: { name: 'queue' },
    spec: {},
  };
  expect((await diff(SPOT, yamlOf(release))).stdout).toMatch(/^No effect.*\n.*HelmRelease.*default\/queue/);
});

test('with no pool and no node it claims no bill, and a first pool is priced', async () => {
  const base = yamlOf(app('api', 3));
  for (const change of [app('api', 9), app('web', 1)])
    expect(await diff(base, yamlOf(change))).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('no NodePool and no Node'),
    });
  expect((await jsonOf(base, yamlOf(pool('general')))).changePerMonth).toBeGreaterThan(0);
});

test('a static pool that is too large to simulate is refused', async () => {
  const { code, stderr } = await diff(SPOT, yamlOf(pool('warm', { replicas: 2_000_000 })));
  expect([code, stderr]).toEqual([2, expect.stringContaining('the static pools have 2000000 replicas')]);
});

test.each([
  ['web', 2, 'has no Deployment "web"'],
  ['api', 2_000_000_000, 'that all buffers together may have'],
])('a buffer for %s of %d that gets no room is named', async (name, replicas, cause) => {
  const buffer = {
    apiVersion: 'autoscaling.x-k8s.io/v1beta1',
    kind: 'CapacityBuffer',
    metadata: { name: 'spare', namespace: 'shop' },
    spec: { scalableRef: { kind: 'Deployment', name }, replicas },
  };
  const { warnings } = await jsonOf(yamlOf(pool('general'), app('api', 2)), yamlOf(buffer));
  expect(warnings).toEqual([expect.stringMatching(`^CapacityBuffer shop/spare: .*${cause}`)]);
});

test("a stranded workload's reason starts with the pool that it runs on, and is given once", async () => {
  const tainted = (name) => pool(name, { template: { taints: [{ key: name, effect: 'NoSchedule' }] } });
  const base = yamlOf(...['a', 'b', 'c'].map(tainted), pool('web'), app('api', 2));
  for (const replicas of [2, 40]) {
    const { stranded, blocked } = await jsonOf(base, yamlOf(tainted('web'), app('api', replicas)));
    expect(stranded[0].reason).toMatch(/^Pool web: .*taint web:NoSchedule/);
    expect(JSON.stringify(blocked)).not.toContain('Pool a');
  }
});

test('a workload that was stranded already passes, but is not said to be well', async () => {
  const base = yamlOf(pool('general'), app('api', 2, '9000'));
  expect((await diff(base, base)).stdout).toMatch(/^No effect.*nothing is newly stranded\.\n$/);
  const { code, stdout } = await diff(base, yamlOf(app('api', 5, '9000')));
  expect(code).toBe(0);
  expect(stdout).toContain('Stranded already:\n  Deployment shop/api (5 pods Pending instead of 2)');
});

test('a bare pod whose file changes is made again', async () => {
  const bare = (cpu) => pod(app('api', 1, cpu).spec.template.spec);
  const base = yamlOf(pool('general'), bare('1'));
  expect((await diff(base, base)).stdout).toMatch(/^No effect/);
  const larger = await jsonOf(base, yamlOf(bare('8')));
  expect([larger.changePerMonth > 0, larger.stranded]).toEqual([true, []]);
  expect((await jsonOf(base, yamlOf(bare('9000')))).stranded).toMatchObject([{ kind: 'Pod' }]);
});

test("an autoscaler's vast maximum is given as it is written", async () => {
  const vast = autoscaler(2);
  vast.spec.maxReplicas = 2_000_000_000;
  const { after } = await jsonOf(yamlOf(pool('general'), app('api', 2)), yamlOf(vast));
  expect(after.autoscaled).toMatchObject([
    { maxReplicas: 2_000_000_000, reachable: 10_002, stoppedBy: expect.stringContaining('at most 10000') },
  ]);
});

test("users' text stays text in a comment", async () => {
  const hostile = app('api', 1, '1', { nodeSelector: { team: '<b>@all</b>\n# x | `y`' } });
  const { stdout } = await diff(yamlOf(generalPool('general')), yamlOf(hostile), '-o', 'markdown');
  expect(stdout).toMatch(/^\*\*Banister: 1 workload stranded\./);
  expect(stdout).toContain('`@all`');
  expect(stdout).not.toMatch(/<b>|^# x/m);
});

test('a run that does not come to rest gives no figure as final', async () => {
  const { code, stdout } = await diff(SPOT, ON_DEMAND, '--max-steps', '15');
  expect([code, stdout]).toEqual([
    2,
    expect.stringMatching(/^No result: with the change, .* 15 steps\.\n.*not final/),
  ]);
});

test.each([
  [['change.yaml'], '--kubeconfig or --from'],
  [['--from', 'base.yaml'], 'name the files to apply'],
  [['--from', 'base.yaml', '--lose', 'zone'], 'Use zone=ZONE, pool=POOL or spot'],
  [['--from', 'base.yaml', '--lose', 'zone=us-east-1z'], 'there is no zone "us-east-1z"'],
  [['--from', 'base.yaml', '--max-increase', 'ten', 'base.yaml'], 'a number of dollars'],
  [['--from', 'base.yaml', 'change.yaml'], 'change.yaml:'],
])('diff %j is refused', async (args, message) => {
  const cwd = folderWith({
    'base.yaml': SPOT,
    'change.yaml': SPOT.replace('replicas: 12', 'replicas: many'),
  });
  expect(await banister(['diff', ...args], { cwd })).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("the README's example is what the command prints", async () => {
  const [, command, shown] = /^\$ banister (diff .*)\n([^`]+)```/m.exec(
    readFileSync(packagePath('README.md'), 'utf8'),
  );
  const { stdout } = await banister(command.split(' '), { cwd: packagePath('manifests', 'examples') });
  expect(stdout.slice(0, shown.length)).toBe(shown);
});
