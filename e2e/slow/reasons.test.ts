import { beforeAll, expect, test } from '@jest/globals';
import { banister } from '../../cli/testing/banister.js';
import { disruptionBudget, nodeClass, requirement } from '../support/builders.js';
import { ofTypes } from '../support/disruption.js';
import { CLAIMS, conditionIn, Fleet, injectFaults, POOLS, QUICK } from '../support/fleet.js';
import { type BanisterProcess, eventually, useCluster } from '../support/index.js';
import { eventOn, expectAlertFor, expectSameReason, explain, PROMPT_EVENTS } from '../support/reasons.js';

const cluster = useCluster({ components: ['scheduler', 'controller-manager'] });
let controller: BanisterProcess;

const podOf = (fleet: Fleet) => eventually(async () => `pod/${(await fleet.pods())[0].metadata.name}`);
const delayOf = (nodepool: string) => controller.metric('banister_delay_seconds', { nodepool });

beforeAll(async () => {
  await cluster.apply([nodeClass()]);
  await injectFaults(cluster, { neverJoin: 'silent' });
  controller = await cluster.startController({ flags: [QUICK, PROMPT_EVENTS] });
});

test('a class that does not exist is named, however many other pools there are', async () => {
  const fleet = new Fleet(cluster, 'waif');
  const others = ['a', 'b', 'c'].map((name) => new Fleet(cluster, name).pool());
  await cluster.apply([...others, fleet.pool({ nodeClass: 'later' }), fleet.deployment()]);
  const words = /EC2NodeClass "later" does not exist/;
  await expectSameReason(cluster, controller, {
    nodepool: 'waif',
    reason: 'NodeClassNotFound',
    words,
    alert: 'BanisterNodeClassUnusable',
    eventsOn: ['NodePool'],
    subjects: [await podOf(fleet), 'deploy/waif', 'nodepool/waif'],
  });
  await eventOn(cluster, 'Pod', 'FailedScheduling', /^PoolUnavailable: Pool waif: /, words, /\(since /);
  expect(await controller.metric('banister_pending_pods', { reason: 'PoolUnavailable' })).toBe(1);
  const { code, stdout } = await explain(cluster, await podOf(fleet), '-o', 'json');
  expect([code, JSON.parse(stdout).code]).toEqual([1, 'PoolUnavailable']);

  await cluster.apply([nodeClass('later')]);
  await fleet.running(1);
  await eventually(async () => expect(await delayOf('waif')).toBe(0));
});

test('a class that is being deleted is not called missing', async () => {
  const fleet = new Fleet(cluster, 'waif');
  await cluster.kubectl(['delete', 'ec2nodeclass', 'later', '--wait=false']);
  await expectSameReason(cluster, controller, {
    nodepool: fleet.name,
    reason: 'NodeClassTerminating',
    words: /EC2NodeClass "later" is being deleted/,
    alert: 'BanisterNodeClassUnusable',
    eventsOn: ['NodePool'],
    subjects: ['nodepool/waif'],
  });
});

test('a node that never joins', async () => {
  const fleet = new Fleet(cluster, 'silent');
  const { spec, ...deployment } = fleet.deployment({ replicas: 2 });
  const podManagementPolicy = 'Parallel';
  await cluster.apply([
    fleet.pool(),
    { ...deployment, kind: 'StatefulSet', spec: { ...spec, podManagementPolicy } },
  ]);
  const [{ metadata }] = await fleet.claimsThatAre('Launched', 1);
  const [ofPod, ofSet] = await expectSameReason(cluster, controller, {
    nodepool: 'silent',
    reason: 'NodeNotFound',
    words: /the instance has not joined the cluster/,
    alert: 'BanisterNodeNotJoining',
    eventsOn: ['NodeClaim', 'Pod'],
    subjects: ['pod/silent-0', 'sts/silent', `nodeclaim/${metadata.name}`, 'nodepool/silent'],
  });
  expect(ofPod).toContain(`NodeClaim ${metadata.name} is not Registered: [NodeNotFound]`);
  expect(ofSet).toContain('Each of 2 pods (default/silent-0, default/silent-1) waits for NodeClaim');
});

test('a startup taint that never clears', async () => {
  const fleet = new Fleet(cluster, 'tainted');
  const startupTaints = [{ key: 'example.com/mesh', effect: 'NoSchedule' }];
  await cluster.apply([fleet.pool({ nodeSpec: { startupTaints } }), fleet.deployment()]);
  const [{ status }] = await fleet.claimsThatAre('Registered', 1);
  await expectSameReason(cluster, controller, {
    nodepool: 'tainted',
    reason: 'StartupTaintsExist',
    words: /still has the taint example.com\/mesh:NoSchedule/,
    alert: 'BanisterNodeNotInitialized',
    eventsOn: ['NodeClaim', 'Pod'],
    subjects: [await podOf(fleet), `node/${status.nodeName}`],
  });
  await cluster.kubectl(['taint', 'node', status.nodeName, 'example.com/mesh-']);
  await fleet.running(1);
  await eventually(async () => expect(await delayOf('tainted')).toBe(0));
});

test('a drain that a PDB holds', async () => {
  const fleet = new Fleet(cluster, 'held');
  await cluster.apply([fleet.pool(), fleet.deployment(), disruptionBudget('held', { maxUnavailable: 0 })]);
  await fleet.running(1);
  const [{ metadata, status }] = await fleet.claimsThatAre('Ready', 1);
  await cluster.api('DELETE', `${CLAIMS}/${metadata.name}`);
  const [ofNode] = await expectSameReason(cluster, controller, {
    nodepool: 'held',
    reason: 'Draining',
    words: /pod default\/held-\S+ is held by PodDisruptionBudget held/,
    alert: 'BanisterDrainHeld',
    eventsOn: ['NodeClaim', 'Node'],
    subjects: [`node/${status.nodeName}`, await podOf(fleet)],
  });
  expect(ofNode).toMatch(/It is draining .*Meanwhile it costs \$[\d.]+ an hour.*the drain has no deadline/s);
});

test('a spot shortage is not blamed on a limit that only the largest types pass', async () => {
  const fleet = new Fleet(cluster, 'dry');
  await injectFaults(cluster, { noCapacity: '*/*/spot', neverJoin: 'silent' });
  const requirements = ofTypes('spot', 'm5.large', 'm5.xlarge', 'm5.24xlarge');
  await cluster.apply([fleet.pool({ requirements, spec: { limits: { cpu: '20' } } }), fleet.deployment()]);
  const message = await eventOn(
    cluster,
    'Pod',
    'FailedScheduling',
    /^NoCapacity: Pool dry: there is no spot capacity/,
  );
  expect(message).not.toMatch(/limit/);
  const [ofPod] = await expectSameReason(cluster, controller, {
    nodepool: 'dry',
    reason: 'NoCapacity',
    words: /no spot capacity/,
    alert: 'BanisterNoCapacity',
    eventsOn: ['NodePool'],
    subjects: [await podOf(fleet), 'nodepool/dry'],
  });
  expect(ofPod).toMatch(/the controller has found no node for it.*That is from its event of/s);
  expect(await controller.metric('banister_pending_pods', { reason: 'NoCapacity' })).toBe(1);
  const { code, stdout } = await explain(cluster, await podOf(fleet), '-o', 'json');
  expect([code, JSON.parse(stdout).code]).toEqual([1, 'NoCapacity']);

  const dump = await cluster.kubectl([
    'get',
    '-A',
    '-o',
    'json',
    'pods,nodes,nodepools,nodeclaims,ec2nodeclasses',
  ]);
  const fromDump = await banister(['explain', await podOf(fleet), '-'], { stdin: dump });
  expect(fromDump.stdout).toMatch(/would get a new .*no spot capacity.*its events are not in the input/s);

  await cluster.apply([fleet.pool({ requirements: ofTypes('on-demand', 'm5.large') })]);
  await fleet.running(1);
  await eventually(async () =>
    expect(conditionIn(await cluster.api('GET', `${POOLS}/dry`), 'CapacityAvailable')).toBeUndefined(),
  );
});

test('a spot node with too few cheaper types', async () => {
  const fleet = new Fleet(cluster, 'narrow');
  await injectFaults(cluster, { neverJoin: 'silent' });
  await cluster.apply([
    fleet.pool({ requirements: ofTypes('spot', 'r5.4xlarge') }),
    fleet.deployment({ replicas: 2 }),
  ]);
  await fleet.running(2);
  const [{ status }] = await fleet.claimsThatAre('Ready', 1);
  const requirements = [
    requirement('karpenter.sh/capacity-type', 'In', 'spot'),
    requirement('karpenter.k8s.aws/instance-family', 'In', 'r5'),
  ];
  await cluster.apply([fleet.pool({ requirements, spec: { disruption: { consolidateAfter: '0s' } } })]);

  const message = await eventOn(
    cluster,
    'Node',
    'DisruptionBlocked',
    /^TooFewSpotTypes: fewer than 15 cheaper/,
  );
  const [, words, since] = /: (.*) \(since (\S+)\)$/.exec(message)!;
  await eventOn(cluster, 'NodeClaim', 'DisruptionBlocked', /^TooFewSpotTypes/);
  const { stdout } = await explain(cluster, `node/${status.nodeName}`);
  expect(stdout).toContain(`[TooFewSpotTypes] ${words}.`);
  expect(stdout).toContain(`, since ${since})`);
  const reason = 'TooFewSpotTypes';
  for (const metric of [
    'banister_blocked_nodes',
    'banister_blocked_seconds',
    'banister_blocked_hourly_dollars',
  ])
    await eventually(async () => expect(await controller.metric(metric, { reason })).toBeGreaterThan(0));
  expectAlertFor('BanisterTooFewSpotTypes', 'banister_blocked_hourly_dollars', reason);
});
