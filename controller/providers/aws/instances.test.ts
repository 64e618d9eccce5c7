import { describe, expect, test } from '@jest/globals';
import { eventually } from '../../../cli/sandbox/wait.js';
import { HOUR, MINUTE } from '../../../policies/model/duration.js';
import { LABEL } from '../../../policies/model/labels.js';
import { nodeClaimWith, nodeClassWith, OWN_TAGS, useFixture } from './testing/fixture.js';
import { Refusal } from './testing/wire.js';

const fixture = useFixture();
const add = (tags: Record<string, string> = OWN_TAGS, more = {}) =>
  `aws:///us-east-1a/${fixture.aws.ec2.addInstance(tags, more)}`;

describe('an instance that is not our own', () => {
  const cluster = { 'eks:eks-cluster-name': 'sandbox', 'kubernetes.io/cluster/sandbox': 'owned' };
  test.each([
    ['of a managed node group', { ...cluster, 'eks:nodegroup-name': 'system' }],
    ['of a group that copies all our tags', { ...OWN_TAGS, 'aws:autoscaling:groupName': 'eks-system' }],
    ['of another cluster', { ...OWN_TAGS, 'eks:eks-cluster-name': 'sandbox-2' }],
    ['with a pool and no class', { ...cluster, [LABEL.nodePool]: 'default' }],
    ['with no tags', {}],
  ])('%s is not listed, adopted or terminated', async (_name, tags) => {
    const providerId = add({ ...tags, 'karpenter.sh/nodeclaim': 'default-a' });
    // Even if the endpoint pays no heed to filters.
    fixture.aws.intercept('DescribeInstances', () => ({
      reservationSet: [{ instancesSet: fixture.aws.ec2.instances }],
    }));
    expect(await fixture.cloud.list()).toEqual([]);
    expect(await fixture.cloud.get(providerId)).toBeUndefined();
    await fixture.cloud.terminate(providerId);
    expect(fixture.aws.calls('TerminateInstances')).toEqual([]);
    expect((await fixture.launch()).instance.providerId).not.toBe(providerId);
  });
});

describe('a listing', () => {
  test('follows pages, empty ones too', async () => {
    fixture.aws.ec2.pageSize = 1;
    const [first, , , last] = [
      add(),
      add({}),
      add(OWN_TAGS, { instanceState: { name: 'terminated' } }),
      add(),
    ];
    expect((await fixture.cloud.list()).map(({ providerId }) => providerId)).toEqual([first, last]);
  });

  test('that fails on a later page gives no part of itself', async () => {
    fixture.aws.ec2.pageSize = 1;
    const [, second] = [add(), add()];
    fixture.aws.intercept('DescribeInstances', (proceed, { NextToken }) => {
      if (NextToken) throw new Refusal('InternalError', 'try again', 500);
      return proceed();
    });
    await expect(fixture.cloud.list()).rejects.toThrow('ec2:DescribeInstances failed: InternalError');
    await expect(fixture.cloud.get(second!)).rejects.toThrow('InternalError');
  });

  test('that is cut short is an error', async () => {
    for (let count = 0; count < 4; count++) add();
    fixture.aws.intercept('DescribeInstances', () => 'truncate');
    await expect(fixture.cloud.list()).rejects.toThrow('ec2:DescribeInstances failed');
  });

  test('that repeats its token fails instead of looping', async () => {
    fixture.aws.intercept('DescribeInstances', () => ({ nextToken: 'again' }));
    await expect(fixture.cloud.list()).rejects.toThrow('same page');
  });
});

test("security groups are those of the launch, or else the attached ones, as on Karpenter's instances", async () => {
  const groupSet = [{ groupId: 'sg-firewall' }, { groupId: 'sg-1' }];
  add(OWN_TAGS, { groupSet });
  await fixture.launch();
  fixture.aws.ec2.instances[1]!.groupSet = groupSet;
  const groups = (await fixture.cloud.list()).map(({ securityGroupIds }) => securityGroupIds);
  expect(groups).toEqual([['sg-1', 'sg-firewall'], ['sg-1']]);
});

describe('just after a launch', () => {
  test('an instance that EC2 does not list is not gone, until minutes have passed', async () => {
    fixture.aws.ec2.isLagging = true;
    const { instance } = await fixture.launch();
    expect(await fixture.cloud.get(instance.providerId)).toEqual(instance);
    expect(await fixture.cloud.list()).toEqual([instance]);
    await expect(fixture.cloud.terminate(instance.providerId)).rejects.toThrow('InvalidInstanceID.NotFound');
    fixture.skippedMs = 6 * MINUTE;
    expect(await fixture.cloud.get(instance.providerId)).toBeUndefined();
  });

  test('NotFound from a termination is retried', async () => {
    const { instance } = await fixture.launch();
    fixture.aws.refuse('TerminateInstances', new Refusal('InvalidInstanceID.NotFound'), 2);
    await fixture.cloud.terminate(instance.providerId);
    expect(fixture.aws.ec2.live).toEqual([]);
    expect(await fixture.cloud.get(instance.providerId)).toBeUndefined();
  });
});

describe('terminations', () => {
  test('share their calls', async () => {
    const providerIds = Array.from({ length: 200 }, () => add());
    await Promise.all(providerIds.map((providerId) => fixture.cloud.terminate(providerId)));
    expect(fixture.aws.ec2.live).toEqual([]);
    expect(fixture.aws.calls('DescribeInstances')).toHaveLength(2);
    expect(fixture.aws.calls('TerminateInstances')).toHaveLength(2);
  });

  test('are not held up by one that EC2 refuses', async () => {
    const providerIds = [add(), add(OWN_TAGS, { isProtected: true }), add()];
    const results = await Promise.allSettled(
      providerIds.map((providerId) => fixture.cloud.terminate(providerId)),
    );
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect(fixture.aws.ec2.live).toHaveLength(1);
  });
});

describe('launch templates', () => {
  test("are deleted when idle, and Karpenter's are left alone", async () => {
    await fixture.restart({ timing: { sweepMs: 10 } });
    await fixture.launch();
    const [idle] = fixture.aws.ec2.templates.keys();
    fixture.aws.ec2.templates.set('karpenter.k8s.aws/123', fixture.aws.ec2.templates.get(idle!)!);
    fixture.skippedMs = 2 * HOUR;
    await fixture.launch(nodeClaimWith({ [LABEL.capacityType]: ['spot'] }, 'b'));
    const stop = new AbortController();
    const running = fixture.cloud.run(stop.signal);
    await eventually(() => fixture.aws.calls('DescribeLaunchTemplates').length > 1).finally(() =>
      stop.abort(),
    );
    await running;
    expect(fixture.aws.calls('DeleteLaunchTemplate')).toMatchObject([{ LaunchTemplateName: idle }]);
  });

  test('go with their class, with no call to IAM where the user manages the profile', async () => {
    await fixture.launch(nodeClaimWith({}, 'a'), nodeClassWith({}, 'one'));
    await fixture.launch(nodeClaimWith({}, 'b'), nodeClassWith({}, 'two'));
    await fixture.cloud.release(nodeClassWith({}, 'one'));
    expect(fixture.aws.ec2.templates.size).toBe(1);
    expect(fixture.aws.calls('ListInstanceProfiles')).toEqual([]);
  });
});

describe('the deletion of a class', () => {
  const deleted = () => ({
    ...nodeClassWith({ instanceProfile: undefined, role: 'node' }),
    metadata: { name: 'default', deletionTimestamp: new Date().toISOString() },
  });

  test('is not held up by a clean-up that AWS refuses', async () => {
    fixture.aws.refuse('DescribeLaunchTemplates', new Refusal('UnauthorizedOperation', 'no', 403));
    fixture.aws.refuse('ListInstanceProfiles', new Refusal('AccessDenied', 'no', 403));
    await fixture.cloud.release(deleted());
    expect(fixture.aws.calls('ListInstanceProfiles')).toHaveLength(1);
  });

  test('waits for an API that is down, but not for ever', async () => {
    fixture.aws.intercept('ListInstanceProfiles', () => 'reset');
    await expect(fixture.cloud.release(deleted())).rejects.toThrow('iam:ListInstanceProfiles');
    fixture.skippedMs = 3 * MINUTE;
    await expect(fixture.cloud.release(deleted())).resolves.toBeUndefined();
  });
});
