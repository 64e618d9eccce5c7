// The shared cases of disruption that churned, or never ended.
import { beforeAll, expect, test } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { banister } from '../../cli/testing/banister.js';
import { atRest, ledgerOf, QUICK_MOVES, revise } from '../support/disruption.js';
import { Fleet, POOLS, QUICK } from '../support/fleet.js';
import { eventually, useCluster } from '../support/index.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
const caseOf = (name: string) => packagePath('..', 'shared', 'cases', 'faults', 'controller', `${name}.yaml`);
const apply = (name: string) => cluster.kubectl(['apply', '-f', caseOf(name)]);
const PATIENT = { timeoutMs: 240_000 };

beforeAll(async () => {
  await apply('class');
  await cluster.startController({ flags: [QUICK, QUICK_MOVES, '--timings=batchIdle=2s'] });
});

test.concurrent.each([
  ['drift-multiplies', 'drift', 'dweb', 24],
  ['drift-at-limit', 'drift2', 'dweb2', 18],
])('%s rolls about like for like', async (name, pool, app, replicas) => {
  const fleet = new Fleet(cluster, pool);
  await apply(name);
  await fleet.running(replicas, app);
  const before = (await fleet.claims()).length;
  await revise(cluster, fleet);
  await eventually(async () => {
    const claims = await fleet.claims();
    expect(claims.filter(({ metadata }) => metadata.labels.revision !== 'new')).toEqual([]);
  }, PATIENT);
  await fleet.running(replicas, app);
  expect((await fleet.claims()).length).toBeLessThanOrEqual(before + 1);
});

test.concurrent('into-the-biggest evicts no pod twice', async () => {
  const fleet = new Fleet(cluster, 'cons');
  await apply('into-the-biggest');
  await fleet.running(40, 'app');
  await cluster.kubectl(['scale', 'deployment/app', '--replicas=6']);
  const first = (await fleet.running(6, 'app')).map(({ metadata }) => metadata.name);
  await cluster.api('PATCH', `${POOLS}/cons`, { spec: { disruption: { consolidateAfter: '5s' } } });
  await eventually(async () => {
    const claims = await atRest(cluster, fleet, (await fleet.claims()).length);
    expect(claims.reduce((cpu, { status }) => cpu + Number(status.capacity.cpu), 0)).toBeLessThanOrEqual(6);
  }, PATIENT);
  expect((await ledgerOf(cluster)).history).toContainEqual(
    expect.objectContaining({ reason: 'Underutilized' }),
  );
  const events = await cluster.list('events', '--field-selector=reason=Evicted');
  const evicted = events
    .map(({ involvedObject }) => involvedObject.name)
    .filter((name) => name.startsWith('app-'));
  expect(first).toEqual(expect.arrayContaining(evicted));
});

test('surge-adopted gets no surge', async () => {
  const { disruption } = JSON.parse((await banister(['plan', '-o', 'json', caseOf('surge-adopted')])).stdout);
  expect(disruption).toMatchObject({
    moves: [],
    blocked: [{ code: 'SingleReplica', message: expect.stringContaining('DaemonSet a/agent') }],
  });
});
