import { describe, expect, test } from '@jest/globals';
import { eventually } from '../../../cli/sandbox/wait.js';
import { HOUR, MINUTE } from '../../../policies/model/duration.js';
import { LABEL } from '../../../policies/model/labels.js';
import { claimWith, nodeClassWith, OWN_TAGS, useScene } from './testing/scene.js';
import { Refusal } from './testing/wire.js';

const scene = useScene();
const add = (tags: Record<string, string> = OWN_TAGS, more = {}) =>
  `aws:///us-east-1a/${scene.aws.ec2.addInstance(tags, more)}`;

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
    scene.aws.intercept('DescribeInstances', () => ({
      reservationSet: [{ instancesSet: scene.aws.ec2.instances }],
    }));
    expect(await scene.cloud.list()).toEqual([]);
    expect(await scene.cloud.get(providerId)).toBeUndefined();
    await scene.cloud.terminate(providerId);
    expect(scene.aws.calls('TerminateInstances')).toEqual([]);
    expect((await scene.launch()).instance.providerId).not.toBe(providerId);
  });
});

describe('a listing', () => {
  test('follows pages, empty ones too', async () => {
    scene.aws.ec2.pageSize = 1;
    const [first, , , last] = [
      add(),
      add({}),
      add(OWN_TAGS, { instanceState: { name: 'terminated' } }),
      add(),
    ];
    expect((await scene.cloud.list()).map(({ providerId }) => providerId)).toEqual([first, last]);
  });

  test('that fails on a later page gives no part of itself', async () => {
    scene.aws.ec2.pageSize = 1;
    const [, second] = [add(), add()];
    scene.aws.intercept('DescribeInstances', (proceed, { NextToken }) => {
      if (NextToken) throw new Refusal('InternalError', 'try again', 500);
      return proceed();
    });
    await expect(scene.cloud.list()).rejects.toThrow('ec2:DescribeInstances failed: InternalError');
    await expect(scene.cloud.get(second!)).rejects.toThrow('InternalError');
  });

  test('that is cut short is an error', async () => {
    for (let count = 0; count < 4; count++) add();
    scene.aws.intercept('DescribeInstances', () => 'truncate');
    await expect(scene.cloud.list()).rejects.toThrow('ec2:DescribeInstances failed');
  });

  test('that repeats its token fails instead of looping', async () => {
    scene.aws.intercept('DescribeInstances', () => ({ nextToken: 'again' }));
    await expect(scene.cloud.list()).rejects.toThrow('same page');
  });
});

test("security groups are those of the launch, or else the attached ones, as on Karpenter's instances", async () => {
  const groupSet = [{ groupId: 'sg-firewall' }, { groupId: 'sg-1' }];
  add(OWN_TAGS, { groupSet });
  await scene.launch();
  scene.aws.ec2.instances[1]!.groupSet = groupSet;
  const groups = (await scene.cloud.list()).map(({ securityGroupIds }) => securityGroupIds);
  expect(groups).toEqual([['sg-1', 'sg-firewall'], ['sg-1']]);
});

describe('just after a launch', () => {
  test('an instance that EC2 does not list is not gone, until minutes have passed', async () => {
    scene.aws.ec2.isLagging = true;
    const { instance } = await scene.launch();
    expect(await scene.cloud.get(instance.providerId)).toEqual(instance);
    expect(await scene.cloud.list()).toEqual([instance]);
    await expect(scene.cloud.terminate(instance.providerId)).rejects.toThrow('InvalidInstanceID.NotFound');
    scene.skippedMs = 6 * MINUTE;
    expect(await scene.cloud.get(instance.providerId)).toBeUndefined();
  });

  test('NotFound from a termination is retried', async () => {
    const { instance } = await scene.launch();
    scene.aws.refuse('TerminateInstances', new Refusal('InvalidInstanceID.NotFound'), 2);
    await scene.cloud.terminate(instance.providerId);
    expect(scene.aws.ec2.live).toEqual([]);
    expect(await scene.cloud.get(instance.providerId)).toBeUndefined();
  });
});

describe('terminations', () => {
  test('share their calls', async () => {
    const providerIds = Array.from({ length: 200 }, () => add());
    await Promise.all(providerIds.map((providerId) => scene.cloud.terminate(providerId)));
    expect(scene.aws.ec2.live).toEqual([]);
    expect(scene.aws.calls('DescribeInstances')).toHaveLength(2);
    expect(scene.aws.calls('TerminateInstances')).toHaveLength(2);
  });

  test('are not held up by one that EC2 refuses', async () => {
    const providerIds = [add(), add(OWN_TAGS, { isProtected: true }), add()];
    const results = await Promise.allSettled(
      providerIds.map((providerId) => scene.cloud.terminate(providerId)),
    );
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect(scene.aws.ec2.live).toHaveLength(1);
  });
});

describe('launch templates', () => {
  test("are deleted when idle, and Karpenter's are left alone", async () => {
    await scene.restart({ timing: { sweepMs: 10 } });
    await scene.launch();
    const [idle] = scene.aws.ec2.templates.keys();
    scene.aws.ec2.templates.set('karpenter.k8s.aws/123', scene.aws.ec2.templates.get(idle!)!);
    scene.skippedMs = 2 * HOUR;
    await scene.launch(claimWith({ [LABEL.capacityType]: ['spot'] }, 'b'));
    const stop = new AbortController();
    const running = scene.cloud.run(stop.signal);
    await eventually(() => scene.aws.calls('DescribeLaunchTemplates').length > 1).finally(() => stop.abort());
    await running;
    expect(scene.aws.calls('DeleteLaunchTemplate')).toMatchObject([{ LaunchTemplateName: idle }]);
  });

  test('go with their class, with no call to IAM where the user manages the profile', async () => {
    await scene.launch(claimWith({}, 'a'), nodeClassWith({}, 'one'));
    await scene.launch(claimWith({}, 'b'), nodeClassWith({}, 'two'));
    await scene.cloud.release(nodeClassWith({}, 'one'));
    expect(scene.aws.ec2.templates.size).toBe(1);
    expect(scene.aws.calls('ListInstanceProfiles')).toEqual([]);
  });
});

describe('the deletion of a class', () => {
  const deleted = () => ({
    ...nodeClassWith({ instanceProfile: undefined, role: 'node' }),
    metadata: { name: 'default', deletionTimestamp: new Date().toISOString() },
  });

  test('is not held up by a clean-up that AWS refuses', async () => {
    scene.aws.refuse('DescribeLaunchTemplates', new Refusal('UnauthorizedOperation', 'no', 403));
    scene.aws.refuse('ListInstanceProfiles', new Refusal('AccessDenied', 'no', 403));
    await scene.cloud.release(deleted());
    expect(scene.aws.calls('ListInstanceProfiles')).toHaveLength(1);
  });

  test('waits for an API that is down, but not for ever', async () => {
    scene.aws.intercept('ListInstanceProfiles', () => 'reset');
    await expect(scene.cloud.release(deleted())).rejects.toThrow('iam:ListInstanceProfiles');
    scene.skippedMs = 3 * MINUTE;
    await expect(scene.cloud.release(deleted())).resolves.toBeUndefined();
  });
});
