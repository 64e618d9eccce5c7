import { beforeAll, expect, test } from '@jest/globals';
import { packagePath } from '../../cli/package-files.js';
import { banister } from '../../cli/testing/banister.js';
import { Fleet, injectFaults, QUICK } from '../support/fleet.js';
import { type BanisterProcess, eventually, useCluster } from '../support/index.js';
import { eventOn, expectSameReason, PROMPT_EVENTS } from '../support/reasons.js';

const sample = (name: string) => packagePath('..', 'shared', 'cases', 'faults', 'controller', `${name}.yaml`);
const LIVE = ['class', 'missing-class', 'never-joins', 'never-initializes', 'expired-and-held'];

const cluster = useCluster({
  components: ['scheduler', 'controller-manager'],
  crds: 'own',
  crdPaths: [packagePath('..', 'shared', 'upstream', 'crds')],
});
let controller: BanisterProcess;

const podOf = (app: string) =>
  eventually(async () => `pod/${(await new Fleet(cluster, app).pods())[0].metadata.name}`);

beforeAll(async () => {
  await injectFaults(cluster, { neverJoin: 'nojoin', noCapacity: '*/*/spot' });
  await cluster.kubectl(['apply', ...LIVE.flatMap((name) => ['-f', sample(name)])]);
  controller = await cluster.startController({ flags: [QUICK, PROMPT_EVENTS] });
});

test('missing-class', async () => {
  const words = /EC2NodeClass "typo" does not exist/;
  await eventOn(cluster, 'Pod', 'FailedScheduling', words);
  await expectSameReason(cluster, controller, {
    nodepool: 'orphan',
    reason: 'NodeClassNotFound',
    words,
    alert: 'BanisterNodeClassUnusable',
    eventsOn: ['NodePool'],
    subjects: [await podOf('lost')],
  });
});

test('never-joins', async () => {
  await expectSameReason(cluster, controller, {
    nodepool: 'nojoin',
    reason: 'NodeNotFound',
    words: /NodeClaim nojoin-\w+.* has not joined/,
    alert: 'BanisterNodeNotJoining',
    eventsOn: ['Pod'],
    subjects: ['deploy/stuck'],
  });
});

test('never-initializes', async () => {
  await expectSameReason(cluster, controller, {
    nodepool: 'cni',
    reason: 'StartupTaintsExist',
    words: /node.cilium.io\/agent-not-ready:NoExecute/,
    alert: 'BanisterNodeNotInitialized',
    eventsOn: ['Pod'],
    subjects: ['deploy/cniapp'],
  });
});

test('no-spot-reason', async () => {
  await cluster.kubectl(['apply', '-f', sample('no-spot-reason')]);
  const refusal = () =>
    eventOn(cluster, 'Pod', 'FailedScheduling', /^NoCapacity: Pool general: there is no spot capacity/);
  expect(await eventually(refusal, { timeoutMs: 180_000 })).not.toMatch(/limit/);
  await eventually(async () =>
    expect(await controller.metric('banister_pending_pods', { reason: 'NoCapacity' })).toBe(5),
  );
  await expectSameReason(cluster, controller, {
    nodepool: 'general',
    reason: 'NoCapacity',
    words: /no spot capacity/,
    alert: 'BanisterNoCapacity',
    eventsOn: ['NodePool'],
    subjects: [await podOf('web')],
  });
});

test('expired-and-held', async () => {
  await eventually(() => eventOn(cluster, 'NodeClaim', 'Draining', /do-not-disrupt/), { timeoutMs: 180_000 });
  const [{ metadata }] = await new Fleet(cluster, 'exp').nodes();
  const [printed] = await expectSameReason(cluster, controller, {
    nodepool: 'exp',
    reason: 'Draining',
    words: /pod default\/critical-\S+ has karpenter.sh\/do-not-disrupt/,
    alert: 'BanisterDrainHeld',
    eventsOn: ['NodeClaim'],
    subjects: [`node/${metadata.name}`],
  });
  expect(printed).toMatch(/It is draining .*\[Expired\].* costs \$[\d.]+ an hour/s);
});

test('spot-few-types', async () => {
  for (const command of [['plan'], ['explain', 'node/n1']])
    expect((await banister([...command, sample('spot-few-types')])).stdout).toContain(
      '[TooFewSpotTypes] fewer than 15 cheaper instance types',
    );
});
