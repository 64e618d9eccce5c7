import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../policies/model/labels.js';
import type { Ec2NodeClass } from '../../../../policies/providers/aws/node-class.js';
import { DISCOVERY, image, subnet } from '../testing/fake-ec2.js';
import { nodeClaimWith, nodeClassWith, resolved, useFixture } from '../testing/fixture.js';
import { Refusal, tagSet } from '../testing/wire.js';

const fixture = useFixture();
const resolve = (spec: Ec2NodeClass['spec']) =>
  fixture.cloud.resolve(nodeClassWith(spec), { readOnly: false });
const ids = (found?: { id: string }[]) => found?.map(({ id }) => id);

test('terms are ORed, their fields ANDed, and * is any value', async () => {
  const { ec2 } = fixture.aws;
  ec2.pageSize = 1;
  ec2.subnets.push({
    ...subnet('subnet-c', 'us-east-1a'),
    tagSet: tagSet({ ...DISCOVERY, tier: 'private' }),
  });
  const { status } = await resolve({
    subnetSelectorTerms: [{ tags: { ...DISCOVERY, tier: '*' } }, { id: 'subnet-b' }, { id: 'subnet-c' }],
    securityGroupSelectorTerms: [{ name: 'nodes' }, { id: 'sg-gone' }],
  });
  expect(ids(status.subnets)).toEqual(['subnet-b', 'subnet-c']);
  expect(status.securityGroups).toEqual([{ id: 'sg-1', name: 'nodes' }]);
});

test('all that is missing is named at once', async () => {
  const { problems } = await resolve({
    amiSelectorTerms: [{ id: 'ami-gone' }],
    subnetSelectorTerms: [{ tags: { no: 'such' } }],
    securityGroupSelectorTerms: [{ tags: {} }],
  });
  expect(problems).toEqual([
    { condition: 'AMIsReady', reason: 'AMINotFound', message: expect.stringContaining('ami-gone') },
    { condition: 'SubnetsReady', reason: 'SubnetsNotFound', message: expect.stringContaining('"no":"such"') },
    { condition: 'SecurityGroupsReady', reason: 'EmptySelector', message: expect.any(String) },
  ]);
});

test.each<[Ec2NodeClass['spec'], string]>([
  [{ amiFamily: 'Windows2022' }, 'family Windows2022 is not implemented'],
  [{ amiFamily: 'Custom', amiSelectorTerms: [{ alias: 'al2@latest' }] }, '"al2@latest" is not implemented'],
  [{ placementGroupSelector: { name: 'x' } }, 'spec.placementGroupSelector is not implemented'],
  [{ cpuOptions: {} }, 'spec.cpuOptions is not implemented'],
  [
    { amiFamily: 'Bottlerocket', kubelet: { cpuManagerPolicy: 'static' } },
    'cpuManagerPolicy is not implemented',
  ],
  [{ amiFamily: 'Bottlerocket', userData: 'a = 1\nb = ' }, 'spec.userData, line 2'],
  [{ userData: `#!/bin/sh\n${'é'.repeat(8000)}` }, 'EC2 allows 16384'],
  [{ kubelet: { maxPods: 1.5 } }, 'maxPods must be a whole number'],
  [{ kubelet: { kubeReserved: { memory: 'lots' } } }, 'kubeReserved.memory must be a quantity'],
  [{ tags: { 'aws:x': 'y' } }, 'spec.tags["aws:x"]'],
])('a spec that cannot work is refused (%#)', async (spec, message) => {
  expect((await resolve(spec)).problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test.each([
  ['DescribeSubnets', 'UnauthorizedOperation', 'ec2:DescribeSubnets', 'SubnetsReady'],
  ['DescribeInstanceTypes', 'UnauthorizedOperation', 'ec2:DescribeInstanceTypes', 'ValidationSucceeded'],
  ['DescribeCluster', 'AccessDeniedException', 'eks:DescribeCluster', 'ValidationSucceeded'],
  ['GetParameter', 'AccessDeniedException', 'ssm:GetParameter', 'AMIsReady'],
  ['GetInstanceProfile', 'AccessDenied', 'iam:GetInstanceProfile', 'InstanceProfileReady'],
])('a denial of %s names the action', async (call, code, action, condition) => {
  fixture.aws.parameters.set('/image', 'ami-x86');
  fixture.aws.intercept('GetInstanceProfile', () => ({
    GetInstanceProfileResult: { InstanceProfile: { Roles: { member: { RoleName: 'node' } } } },
  }));
  fixture.aws.refuse(call, new Refusal(code, 'no', 403));
  const spec = { instanceProfile: undefined, role: 'node', amiSelectorTerms: [{ ssmParameter: '/image' }] };
  expect((await resolve(spec)).problems).toMatchObject([
    { condition, message: expect.stringContaining(`missing IAM permission ${action}`) },
  ]);
});

test('an outage keeps a Ready class as it is, but not one that has changed since', async () => {
  const { status, ...rest } = await resolved(fixture.cloud, nodeClassWith());
  const conditions = [{ type: 'Ready', status: 'True' as const, observedGeneration: 1 }];
  const ready = { ...rest, status: { ...status, conditions } };
  fixture.aws.refuse('DescribeImages', new Refusal('Unavailable', 'later', 503));
  expect(await fixture.cloud.resolve(ready, { readOnly: false })).toEqual({ status, problems: [] });
  const changed = { ...ready, metadata: { name: 'default', generation: 2 } };
  expect(await fixture.cloud.resolve(changed, { readOnly: false })).toMatchObject({
    status: { amis: status!.amis },
    problems: [{ condition: 'AMIsReady', reason: 'AWSUnavailable' }],
  });
});

describe('images', () => {
  const AL2023 = '/aws/service/eks/optimized-ami/1.34/amazon-linux-2023';

  test('by name: the newest that is not deprecated, from trusted owners only', async () => {
    const dated = (id: string, month: number, more = {}) =>
      image(id, 'x86_64', { name: 'base', creationDate: `2026-0${month}-01T00:00:00.000Z`, ...more });
    fixture.aws.ec2.images = [
      dated('ami-old', 1),
      dated('ami-new', 2),
      dated('ami-deprecated', 3, { deprecationTime: '2020-01-01T00:00:00.000Z' }),
      dated('ami-unfinished', 4, { imageState: 'pending' }),
    ];
    expect(ids((await resolve({ amiSelectorTerms: [{ name: 'base' }] })).status.amis)).toEqual(['ami-new']);
    expect(fixture.aws.calls('DescribeImages')[0]!.Owner).toEqual(['self', 'amazon']);
  });

  test.each([
    ['al2023@latest', `${AL2023}/arm64/nvidia/recommended/image_id`],
    [
      'al2023@v20260101',
      `${AL2023}/x86_64/neuron/amazon-eks-node-al2023-x86_64-neuron-1.34-v20260101/image_id`,
    ],
    ['bottlerocket@latest', '/aws/service/bottlerocket/aws-k8s-1.34/arm64/latest/image_id'],
    ['bottlerocket@v1.50.0', '/aws/service/bottlerocket/aws-k8s-1.34-nvidia/x86_64/1.50.0/image_id'],
  ])('by the alias %s', async (alias, parameter) => {
    fixture.aws.parameters.set(parameter, 'ami-x86');
    const { status } = await resolve({ amiFamily: undefined, amiSelectorTerms: [{ alias }] });
    expect(ids(status.amis)).toEqual(['ami-x86']);
  });

  test('a GPU type gets the GPU variant, and a failed look-up does not drop it', async () => {
    fixture.aws.ec2.images.push(image('ami-gpu', 'x86_64'));
    fixture.aws.parameters.set(`${AL2023}/x86_64/standard/recommended/image_id`, 'ami-x86');
    fixture.aws.parameters.set(`${AL2023}/x86_64/nvidia/recommended/image_id`, 'ami-gpu');
    const nodeClass = await resolved(
      fixture.cloud,
      nodeClassWith({ amiSelectorTerms: [{ alias: 'al2023@latest' }] }),
    );
    const { instance } = await fixture.launch(
      nodeClaimWith({ [LABEL.instanceType]: ['g4dn.xlarge'] }),
      nodeClass,
    );
    expect(instance.imageId).toBe('ami-gpu');
    expect((await fixture.cloud.catalog(nodeClass)).byName.has('m6g.large')).toBe(false);

    fixture.aws.intercept('GetParameter', (proceed, { Name }) =>
      Name.includes('nvidia') ? 'reset' : proceed(),
    );
    expect(ids((await fixture.cloud.resolve(nodeClass, { readOnly: false })).status.amis)).toContain(
      'ami-gpu',
    );
  });
});
