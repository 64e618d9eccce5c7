// The AWS cloud and `banister doctor` against moto, with no cluster.
import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { banister, yamlOf } from '../cli/testing/banister.js';
import { createAwsCloud } from '../controller/providers/aws/index.js';
import {
  nodeClaimWith,
  nodeClassWith,
  optionsFor,
  resolved,
} from '../controller/providers/aws/testing/fixture.js';
import { type CloudProvider, instanceIdOf } from '../controller/providers/cloud.js';
import { cloudContract } from '../controller/providers/testing/contract.js';
import { embeddedMarket } from '../policies/providers/aws/market.js';
import { HOUR } from '../policies/model/duration.js';
import type { NodeClass } from '../policies/model/karpenter.js';
import { LABEL } from '../policies/model/labels.js';
import { eventually, nodeClass, Workspace } from './support/index.js';
import { awsEnvironment, useMoto } from './support/moto.js';

const moto = useMoto();
const workspace = new Workspace();
const joining = {
  clusterEndpoint: 'https://cluster.invalid',
  clusterCaFile: workspace.path('ca.pem'),
  clusterCidr: '10.100.0.0/16',
};
let cloud: CloudProvider;
let skippedMs = 0;

beforeAll(async () => {
  writeFileSync(joining.clusterCaFile, '-----BEGIN CERTIFICATE-----\nQ0E=\n-----END CERTIFICATE-----\n');
  const timing = { now: () => Date.now() + skippedMs, sweepMs: 200, requestTimeoutMs: 120_000 };
  cloud = await createAwsCloud(optionsFor(moto.url, { ...joining, timing }));
});
afterAll(() => workspace.close());

const classWith = (spec: NodeClass['spec'] = {}, name = 'default') =>
  nodeClassWith(
    { instanceProfile: undefined, role: 'node', amiSelectorTerms: [{ id: moto.imageId }], ...spec },
    name,
  );

async function profilesOf(className: string): Promise<string[]> {
  const { InstanceProfiles } = await moto.iam.listInstanceProfiles({});
  const own = InstanceProfiles!.filter(({ Path }) => Path === `/banister/us-east-1/sandbox/${className}/`);
  return own.map(({ Roles }) => Roles!.map(({ RoleName }) => RoleName).join()).sort();
}

test("the live catalog reads EC2's types as the embedded one has them", async () => {
  const live = new Map((await cloud.market()).types.map(({ spec }) => [spec.name, spec]));
  expect(live.size).toBeGreaterThan(700);
  const shown = [
    'm5.large',
    'c7g.metal',
    'i3en.large',
    'g5.12xlarge',
    'inf2.xlarge',
    'p5.48xlarge',
    'c3.xlarge',
  ];
  const expected = embeddedMarket().types.flatMap(({ spec }) => (shown.includes(spec.name) ? [spec] : []));
  expect(expected.map(({ name }) => live.get(name))).toMatchObject(expected);
});

test.each([
  ['AL2023', 'on-demand', 'application/node.eks.aws'],
  ['Bottlerocket', 'spot', '[settings.kubernetes]'],
])('a %s %s instance launches with its user data, and terminates', async (amiFamily, capacityType, text) => {
  const ready = await resolved(cloud, classWith({ amiFamily, associatePublicIPAddress: false }));
  const nodeClaim = nodeClaimWith(
    { [LABEL.capacityType]: [capacityType], [LABEL.zone]: ['us-east-1b'] },
    capacityType,
  );
  const { instance } = await cloud.launch({ nodeClaim, nodeClass: ready, unavailable: new Set() }, 'token');
  const InstanceId = instanceIdOf(instance.providerId);

  const { providerId, subnetId } = instance;
  const listed = await cloud.get(providerId);
  expect(listed).toMatchObject({
    providerId,
    subnetId,
    capacityType,
    zone: 'us-east-1b',
    imageId: moto.imageId,
  });
  expect(listed!.securityGroupIds).toEqual(instance.securityGroupIds);
  const { UserData } = await moto.ec2.describeInstanceAttribute({ InstanceId, Attribute: 'userData' });
  expect(atob(UserData!.Value!)).toContain(text);

  await cloud.terminate(providerId);
  expect(await moto.stateOf(InstanceId)).toBe('terminated');
});

describe('instance profiles', () => {
  test('are not made by an observer, and go with their class', async () => {
    const subject = classWith({}, 'short-lived');
    expect((await cloud.resolve(subject, { readOnly: true })).problems).toEqual([]);
    expect(await profilesOf('short-lived')).toEqual([]);
    await resolved(cloud, subject);
    await resolved(cloud, subject);
    await resolved(cloud, classWith({}, 'short'));
    expect(await profilesOf('short-lived')).toEqual(['node']);
    await cloud.release(classWith({}, 'short'));
    expect([await profilesOf('short'), await profilesOf('short-lived')]).toEqual([[], ['node']]);
  });

  test('name a role that does not exist, and recover once it does', async () => {
    const subject = classWith({ role: 'team/late' }, 'late');
    expect((await cloud.resolve(subject, { readOnly: false })).problems).toMatchObject([
      {
        condition: 'InstanceProfileReady',
        reason: 'RoleNotFound',
        message: expect.stringContaining('"late"'),
      },
    ]);
    await moto.addRole('late');
    await resolved(cloud, subject);
    expect(await profilesOf('late')).toEqual(['late']);
  });

  test('of an earlier role are deleted, unless an instance has them', async () => {
    for (const role of ['unused', 'in-use']) await moto.addRole(role);
    await resolved(cloud, classWith({ role: 'unused' }, 'changing'));
    const inUse = await resolved(cloud, classWith({ role: 'in-use' }, 'changing'));
    const request = {
      nodeClaim: nodeClaimWith({}, 'holder'),
      nodeClass: inUse,
      unavailable: new Set<string>(),
    };
    const InstanceId = instanceIdOf((await cloud.launch(request, 'token')).instance.providerId);
    // moto's fleets drop the template's profile.
    await moto.ec2.associateIamInstanceProfile({
      InstanceId,
      IamInstanceProfile: { Name: inUse.status!.instanceProfile },
    });
    skippedMs += 2 * HOUR;
    await resolved(cloud, classWith({}, 'changing'));

    const stop = new AbortController();
    const running = cloud.run(stop.signal);
    await eventually(async () => !(await profilesOf('changing')).includes('unused')).finally(() =>
      stop.abort(),
    );
    await running;
    expect(await profilesOf('changing')).toEqual(['in-use', 'node']);
    expect((await moto.ec2.describeLaunchTemplates({})).LaunchTemplates).toEqual([]);
  });
});

describe('the contract of every cloud', () => {
  cloudContract(() => ({
    connect: (clusterName = 'sandbox') => createAwsCloud(optionsFor(moto.url, { ...joining, clusterName })),
    nodeClass: classWith({}, 'contract'),
  }));
});

test('banister doctor reports on each class and the queue, and changes nothing', async () => {
  const inventory = async () => [
    (await moto.ec2.describeInstances({})).Reservations!.length,
    (await moto.ec2.describeLaunchTemplates({})).LaunchTemplates!.length,
    (await moto.iam.listInstanceProfiles({})).InstanceProfiles!.length,
  ];
  const before = await inventory();
  const good = { amiFamily: 'Custom', amiSelectorTerms: [{ id: moto.imageId }] };
  const bad = { ...good, role: 'nobody', subnetSelectorTerms: [{ tags: { missing: 'tag' } }] };
  const stdin = yamlOf(nodeClass('good', good), nodeClass('bad', bad));
  const flags = ['--cluster-name=sandbox', '--interruption-queue=events'];
  const { code, stdout, stderr } = await banister(['doctor', ...flags, '-'], {
    env: awsEnvironment(moto.url),
    stdin,
  });

  expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
  expect(stdout).toMatch(/^ok +credentials: arn:aws:/m);
  expect(stdout).toMatch(/^ok +EC2NodeClass good: subnets subnet-/m);
  expect(stdout).toMatch(/^warning +catalog: .*pricing:GetProducts/m);
  expect(stdout).toMatch(/^warning +interruption queue: .*events.amazonaws.com/m);
  expect(stdout.match(/^failed.*/gm)).toEqual([
    expect.stringMatching(/bad: spec.subnetSelectorTerms.*nobody/),
  ]);
  expect(await inventory()).toEqual(before);
});
