import { describe, expect, test } from '@jest/globals';
import { LABEL } from '../../../../policies/model/labels.js';
import { EC2_LABEL } from '../../../../policies/providers/aws/labels.js';
import { embeddedMarket } from '../../../../policies/providers/aws/market.js';
import { NoCapacityError } from '../../cloud.js';
import { CLUSTER } from '../testing/fake-aws.js';
import { subnet } from '../testing/fake-ec2.js';
import { claimWith, nodeClassWith, OWN_TAGS, resolved, useScene } from '../testing/scene.js';
import { type Params, Refusal, tagsIn } from '../testing/wire.js';

const scene = useScene();
const EITHER = { [LABEL.capacityType]: ['spot', 'on-demand'] };
const ANY_TYPE = { [LABEL.instanceType]: [] };
const SOLD_OUT = 'InsufficientInstanceCapacity';
const THROTTLED = new Refusal('RequestLimitExceeded', 'Request limit exceeded.', 503);

const typesAskedFor = () => [...new Set(scene.overrides().map(({ InstanceType }) => InstanceType))].sort();
const tokens = () => scene.aws.calls('CreateFleet').map(({ ClientToken }) => ClientToken);

describe('the request', () => {
  test('is one instant fleet, with the claim on the instance alone', async () => {
    const { instance } = await scene.launch(claimWith(EITHER), nodeClassWith({ tags: { team: 'a&b <c>' } }));

    expect(instance).toMatchObject({ providerId: `aws:///us-east-1a/${scene.aws.ec2.live[0]!.instanceId}` });
    expect(await scene.cloud.get(instance.providerId)).toEqual({
      ...instance,
      state: 'running',
      launchedAt: expect.any(Number),
    });
    const [fleet] = scene.aws.calls('CreateFleet');
    const tags = { ...OWN_TAGS, team: 'a&b <c>' };
    expect(fleet).toMatchObject({
      Type: 'instant',
      SpotOptions: { AllocationStrategy: 'price-capacity-optimized' },
    });
    expect(tagsIn(fleet!.TagSpecification, 'instance')).toEqual({
      ...tags,
      Name: 'default-a',
      'banister.dev/security-groups': 'sg-1',
      'karpenter.sh/nodeclaim': 'default-a',
    });
    const [template] = scene.aws.calls('CreateLaunchTemplate');
    const tagged = [fleet!, template!, template!.LaunchTemplateData].flatMap((each) => each.TagSpecification);
    for (const kind of [
      'volume',
      'fleet',
      'launch-template',
      'network-interface',
      'spot-instances-request',
    ]) {
      expect(tagsIn(tagged, kind)).toEqual(tags);
    }
    expect(scene.templateData()).toMatchObject({
      MetadataOptions: {
        InstanceMetadataTags: 'disabled',
        HttpTokens: 'required',
        HttpPutResponseHopLimit: '1',
      },
      BlockDeviceMapping: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: '20', Encrypted: 'true' } }],
      SecurityGroupId: ['sg-1'],
      IamInstanceProfile: { Name: 'nodes' },
    });
  });

  test("carries the class's settings", async () => {
    const nodeClass = nodeClassWith({
      associatePublicIPAddress: false,
      detailedMonitoring: true,
      ipPrefixCount: 2,
      metadataOptions: { httpPutResponseHopLimit: 2 },
      blockDeviceMappings: [
        { deviceName: '/dev/xvda', ebs: { volumeSize: '100G', iops: 4000, kmsKeyID: 'key' } },
      ],
    });
    await scene.launch(claimWith(), nodeClass);
    expect(scene.templateData()).toMatchObject({
      Monitoring: { Enabled: 'true' },
      MetadataOptions: { HttpPutResponseHopLimit: '2' },
      BlockDeviceMapping: [{ Ebs: { VolumeSize: '94', Iops: '4000', KmsKeyId: 'key' } }],
      NetworkInterface: [
        { AssociatePublicIpAddress: 'false', Ipv4PrefixCount: '2', SecurityGroupId: ['sg-1'] },
      ],
    });
    expect(scene.templateData().SecurityGroupId).toBeUndefined();
  });

  test.each([
    [['dedicated'], { Tenancy: 'dedicated' }],
    [['dedicated', 'default'], undefined],
  ])('for the tenancies %j has the placement %j', async (tenancies, placement) => {
    await scene.launch(claimWith({ [EC2_LABEL.tenancy]: tenancies }));
    expect(scene.templateData().Placement).toEqual(placement);
  });

  test('attaches EFA interfaces for a claim that asks for them', async () => {
    const claim = claimWith(ANY_TYPE);
    claim.spec.resources = { requests: { 'vpc.amazonaws.com/efa': '1' } };
    await scene.launch(claim);
    expect(scene.templateData().NetworkInterface).toMatchObject([
      { InterfaceType: 'efa', NetworkCardIndex: '0', DeviceIndex: '0' },
      { InterfaceType: 'efa', NetworkCardIndex: '1', DeviceIndex: '1' },
    ]);
  });

  test('has a template for each image and pod count, which later launches and processes reuse', async () => {
    await scene.launch(claimWith(ANY_TYPE, 'a'));
    expect(typesAskedFor()).toEqual(['c5.large', 'm5.2xlarge', 'm5.large', 'm5.xlarge', 'm6g.large']);
    expect(scene.aws.ec2.templates.size).toBe(3);
    await scene.launch(claimWith(ANY_TYPE, 'b'));
    expect(scene.aws.calls('CreateLaunchTemplate')).toHaveLength(3);
    await scene.restart();
    await scene.launch(claimWith(ANY_TYPE, 'c'));
    expect(scene.aws.ec2.templates.size).toBe(3);
  });

  test('leaves out types that are too small, unavailable, or dearer as spot than on-demand', async () => {
    scene.aws.ec2.spotPrice = ({ name }) => (name === 'm5.2xlarge' ? 0.3 : 0.05);
    const claim = claimWith({ ...ANY_TYPE, ...EITHER });
    claim.spec.resources = { requests: { cpu: '3' } };
    await scene.launch(claim, nodeClassWith(), ['m5.xlarge/us-east-1a/spot']);
    expect(scene.overrides()).toMatchObject([{ InstanceType: 'm5.xlarge', SubnetId: 'subnet-b' }]);
  });

  test('has 60 types at most, and keeps those that minValues needs', async () => {
    scene.aws.ec2.specs = embeddedMarket().types.flatMap(({ spec }) =>
      /^[cmr][56]/.test(spec.name) ? [spec] : [],
    );
    const claim = claimWith(ANY_TYPE);
    claim.spec.requirements.push({ key: EC2_LABEL.size, operator: 'Exists', minValues: 12 });
    await scene.launch(claim);
    expect(typesAskedFor()).toHaveLength(60);
    expect(new Set(typesAskedFor().map((name) => name.split('.')[1])).size).toBe(12);

    const tooNarrow = claimWith({}, 'narrow');
    tooNarrow.spec.requirements.push({ key: EC2_LABEL.family, operator: 'Exists', minValues: 2 });
    await expect(scene.launch(tooNarrow)).rejects.toThrow(/minValues asks for 2 values of .*instance-family/);
  });

  test("spreads a burst over a zone's subnets, roomiest first", async () => {
    scene.aws.ec2.subnets = [subnet('subnet-1', 'us-east-1a', 90), subnet('subnet-2', 'us-east-1a', 100)];
    const nodeClass = await resolved(scene.cloud, nodeClassWith());
    const launched = await Promise.all(
      ['a', 'b'].map((name) => scene.launch(claimWith({}, name), nodeClass)),
    );
    expect(launched.map(({ instance }) => instance.subnetId)).toEqual(['subnet-2', 'subnet-1']);
  });
});

describe('in an IPv6 cluster', () => {
  const cidr = 'fd12:3456:789a::/108';
  const PRIMARY = { DeviceIndex: '0', PrimaryIpv6: 'true', Ipv6AddressCount: '1', SecurityGroupId: ['sg-1'] };

  test.each([
    ['AL2023', `cidr: ${cidr}`],
    ['Bottlerocket', 'cluster-dns-ip = "fd12:3456:789a::a"'],
    ['Custom', '# join'],
  ])('a node of %s gets an IPv6 address, and %s', async (amiFamily, text) => {
    scene.aws.intercept('DescribeCluster', (proceed) => ({
      cluster: { ...proceed().cluster, kubernetesNetworkConfig: { ipFamily: 'ipv6', serviceIpv6Cidr: cidr } },
    }));
    await scene.launch(claimWith(), nodeClassWith({ amiFamily, userData: '# join' }));
    const { NetworkInterface, SecurityGroupId, UserData } = scene.templateData();
    expect([NetworkInterface, SecurityGroupId]).toEqual([[PRIMARY], undefined]);
    expect(atob(UserData).replaceAll('"', '')).toContain(text.replaceAll('"', ''));
  });

  test('that a flag announces, prefixes are IPv6 too', async () => {
    await scene.restart({ clusterCidr: cidr, clusterEndpoint: CLUSTER.endpoint });
    await scene.launch(claimWith(), nodeClassWith({ amiFamily: 'Custom', ipPrefixCount: 1 }));
    expect(scene.templateData().NetworkInterface).toEqual([{ ...PRIMARY, Ipv6PrefixCount: '1' }]);
    expect(scene.aws.calls('DescribeCluster')).toEqual([]);
  });
});

test('a launch needs none of the optional calls', async () => {
  const optional = [
    'DescribeAvailabilityZones',
    'DescribeSpotPriceHistory',
    'DescribeCluster',
    'GetProducts',
  ];
  for (const action of optional) scene.aws.refuse(action, new Refusal('InvalidAction'));
  const { instance } = await scene.launch(claimWith(EITHER), nodeClassWith({ amiFamily: 'Custom' }));
  expect(instance.capacityType).toBe('spot');
  const unneeded = [
    'GetCallerIdentity',
    'GetParameter',
    'GetInstanceProfile',
    'DescribeCapacityReservations',
  ];
  expect(unneeded.flatMap((action) => scene.aws.calls(action))).toEqual([]);
});

describe('no capacity', () => {
  test.each([
    ['InsufficientInstanceCapacity', 500],
    ['InsufficientCapacity', 500],
    ['MaxSpotInstanceCountExceeded', 400],
  ])('as the error %s with HTTP %d is no fault to retry', async (code, status) => {
    scene.aws.refuse('CreateFleet', new Refusal(code, 'none', status), 1);
    expect((await scene.launch(claimWith(EITHER))).instance.capacityType).toBe('on-demand');
  });

  test('in a zone that does not sell the type as spot: on-demand is bought', async () => {
    const errorMessage =
      'Your requested instance type (m5.large) is not supported in your requested Availability Zone (us-east-1a).';
    const errorSet = [{ errorCode: 'InvalidFleetConfiguration', errorMessage }];
    scene.aws.intercept('CreateFleet', () => ({ errorSet }), 1);
    expect((await scene.launch(claimWith(EITHER))).instance.capacityType).toBe('on-demand');
  });

  test('in one zone: the errors beside the instance are reported', async () => {
    scene.aws.ec2.shortage = (_type, zone) => (zone === 'us-east-1a' ? SOLD_OUT : undefined);
    expect(await scene.launch()).toMatchObject({
      instance: { zone: 'us-east-1b' },
      exhausted: ['m5.large/us-east-1a/on-demand'],
    });
    expect(tokens()).toHaveLength(1);
  });

  test('in one zone, with no instance: the other zone is tried', async () => {
    const overrides = { instanceType: 'm5.large', availabilityZone: 'us-east-1a' };
    const errorSet = [{ errorCode: SOLD_OUT, launchTemplateAndOverrides: { overrides } }];
    scene.aws.intercept('CreateFleet', () => ({ errorSet }), 1);
    expect((await scene.launch()).instance.zone).toBe('us-east-1b');
  });

  test.each([SOLD_OUT, 'MaxSpotInstanceCountExceeded', 'UnfulfillableCapacity'])(
    'for spot (%s): on-demand is bought',
    async (code) => {
      scene.aws.ec2.shortage = (_type, _zone, capacityType) => (capacityType === 'spot' ? code : undefined);
      expect(await scene.launch(claimWith(EITHER))).toMatchObject({
        instance: { capacityType: 'on-demand' },
        exhausted: ['m5.large/us-east-1a/spot', 'm5.large/us-east-1b/spot'],
      });
      expect(scene.aws.calls('CreateFleet')[1]!.OnDemandOptions).toEqual({
        AllocationStrategy: 'lowest-price',
      });
    },
  );

  test('in an account that cannot use spot: every spot offering is avoided', async () => {
    scene.aws.refuse('CreateFleet', new Refusal('AuthFailure.ServiceLinkedRoleCreationNotPermitted'), 1);
    const { instance, exhausted } = await scene.launch(claimWith(EITHER));
    expect(instance.capacityType).toBe('on-demand');
    expect(exhausted).toHaveLength(scene.aws.ec2.specs.length * 2);
  });

  test('anywhere: the error names the cause and the offerings, and a later try can succeed', async () => {
    scene.aws.ec2.shortage = () => 'VcpuLimitExceeded';
    const error = await scene.launch().catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(NoCapacityError);
    expect(error).toMatchObject({
      message: expect.stringContaining('VcpuLimitExceeded'),
      exhausted: ['m5.large/us-east-1a/on-demand', 'm5.large/us-east-1b/on-demand'],
    });
    scene.aws.ec2.shortage = () => undefined;
    await scene.launch();
    expect(scene.aws.ec2.live).toHaveLength(1);
  });

  test('is not what a bad request is called, and buys no on-demand', async () => {
    scene.aws.ec2.shortage = () => 'InvalidBlockDeviceMapping';
    await expect(scene.launch(claimWith(EITHER))).rejects.toMatchObject({
      code: 'InvalidBlockDeviceMapping',
    });
    expect(tokens()).toHaveLength(1);
  });
});

describe('faults', () => {
  test('throttling is waited out under one token', async () => {
    scene.aws.refuse('CreateFleet', THROTTLED, 3);
    scene.aws.refuse('CreateLaunchTemplate', THROTTLED, 1);
    await scene.launch();
    expect(tokens()).toEqual(Array(4).fill(tokens()[0]));
    expect(scene.aws.ec2.live).toHaveLength(1);
  });

  test.each([
    ['IdempotentCallInProgress', 400],
    ['TooManyRequests', 429],
  ])('%s is waited out under one token', async (code, status) => {
    scene.aws.refuse('CreateFleet', new Refusal(code, 'wait', status), 1);
    await scene.launch();
    expect(tokens()).toEqual([tokens()[0], tokens()[0]]);
  });

  test('throttling inside a reply is retried under a new token', async () => {
    scene.aws.intercept('CreateFleet', () => ({ errorSet: [{ errorCode: 'RequestLimitExceeded' }] }), 1);
    expect((await scene.launch()).exhausted).toEqual([]);
    expect(new Set(tokens()).size).toBe(2);
  });

  test('lasting throttling is an error, and no lack of capacity', async () => {
    scene.aws.refuse('CreateFleet', THROTTLED);
    await expect(scene.launch()).rejects.toMatchObject({ name: 'AwsError', code: 'RequestLimitExceeded' });
  });

  test('an endpoint that calls every token used is given up on', async () => {
    scene.aws.refuse('CreateFleet', new Refusal('IdempotentParameterMismatch'));
    await expect(scene.launch()).rejects.toThrow('IdempotentParameterMismatch');
  });

  test('an empty reply is an error', async () => {
    scene.aws.intercept('CreateFleet', () => ({}));
    await expect(scene.launch()).rejects.toThrow('neither an instance nor an error');
  });

  test('a reply with only an instance ID is filled in from EC2', async () => {
    scene.aws.ec2.shortage = (_type, zone) => (zone === 'us-east-1a' ? SOLD_OUT : undefined);
    scene.aws.intercept('CreateFleet', (proceed) => ({
      fleetInstanceSet: [{ instanceIds: proceed().fleetInstanceSet[0].instanceIds }],
    }));
    expect((await scene.launch()).instance.zone).toBe('us-east-1b');
  });

  test.each(['as an HTTP error', 'inside the reply'])(
    'a vanished template, %s, is made again',
    async (form) => {
      await scene.launch(claimWith({}, 'a'));
      scene.aws.ec2.templates.clear();
      const errorSet = [{ errorCode: 'InvalidLaunchTemplateName.NotFoundException' }];
      if (form === 'inside the reply') scene.aws.intercept('CreateFleet', () => ({ errorSet }), 1);
      await scene.launch(claimWith({}, 'b'));
      expect(scene.aws.ec2.live).toHaveLength(2);
      expect(scene.aws.ec2.templates.size).toBe(1);
    },
  );

  test('a template that keeps vanishing is retried once', async () => {
    scene.aws.refuse('CreateFleet', new Refusal('InvalidLaunchTemplateName.NotFoundException'));
    await expect(scene.launch()).rejects.toThrow('NotFoundException');
    expect(tokens()).toHaveLength(2);
  });

  test.each([
    ['You are not authorized to perform this operation.', 'ec2:CreateFleet'],
    [
      'User: x is not authorized to perform: iam:PassRole on y. Encoded authorization failure message: Zm9v',
      'iam:PassRole',
    ],
  ])('a denial names the action: %s', async (message, action) => {
    scene.aws.refuse('CreateFleet', new Refusal('UnauthorizedOperation', message, 403));
    const error = await scene.launch().catch((thrown: Error) => thrown.message);
    expect(error).toContain(`missing IAM permission ${action}`);
    expect(error).not.toContain('Zm9v');
  });
});

describe('exactly one instance', () => {
  const thenSilence = (silence: 'hang' | 'reset') => (proceed: () => Params) => (proceed(), silence);

  test.each([
    ['hang', false],
    ['hang', true],
    ['reset', false],
    ['reset', true],
  ] as const)(
    'after EC2 accepted the launch and the call met a %s (listings lag: %s)',
    async (silence, lags) => {
      await scene.restart({ timing: { requestTimeoutMs: 2000 } });
      scene.aws.ec2.isLagging = lags;
      scene.aws.intercept('CreateFleet', thenSilence(silence), 1);
      const { instance } = await scene.launch();
      expect(scene.aws.ec2.live).toHaveLength(1);
      expect(instance.providerId).toContain(scene.aws.ec2.live[0]!.instanceId);
      expect(tokens()).toHaveLength(lags ? 2 : 1);
    },
  );

  test('when no try is answered, and the next launch would ask for something else', async () => {
    scene.aws.ec2.isLagging = true;
    scene.aws.intercept('CreateFleet', thenSilence('reset'), 4);
    await expect(scene.launch()).rejects.toThrow('ec2:CreateFleet');
    await scene.launch(claimWith(), nodeClassWith(), ['m5.large/us-east-1a/on-demand']);
    expect(scene.aws.ec2.live).toHaveLength(1);
  });

  test.each([false, true])('across a restart (listings lag: %s)', async (lags) => {
    scene.aws.ec2.isLagging = lags;
    scene.aws.ec2.shortage = (_type, _zone, capacityType) => (capacityType === 'spot' ? SOLD_OUT : undefined);
    const first = await scene.launch(claimWith(EITHER));
    scene.aws.ec2.shortage = () => undefined;
    await scene.restart();
    expect((await scene.launch(claimWith(EITHER))).instance.providerId).toBe(first.instance.providerId);
    expect(scene.aws.ec2.live).toHaveLength(1);
  });

  test('across a restart that changes the request, while the instance is not listed yet', async () => {
    await scene.launch();
    await scene.restart();
    scene.aws.intercept('DescribeInstances', () => ({}), 1);
    await scene.launch(claimWith(), nodeClassWith(), ['m5.large/us-east-1a/on-demand']);
    expect(tokens()).toHaveLength(2);
    expect(scene.aws.ec2.live).toHaveLength(1);
  });

  test('across a restart that changes a request that had bought nothing', async () => {
    scene.aws.ec2.shortage = () => SOLD_OUT;
    await expect(scene.launch()).rejects.toThrow(NoCapacityError);
    scene.aws.ec2.shortage = () => undefined;
    await scene.restart();
    await scene.launch(claimWith(), nodeClassWith(), ['m5.large/us-east-1a/on-demand']);
    expect(scene.aws.ec2.live).toHaveLength(1);
  });

  test('when the reply gives only an ID that is not listed yet, no fleet is sent again', async () => {
    scene.aws.ec2.isLagging = true;
    scene.aws.intercept('CreateFleet', (proceed) => ({
      fleetInstanceSet: [{ instanceIds: proceed().fleetInstanceSet[0].instanceIds }],
    }));
    await expect(scene.launch()).rejects.toThrow('is not listed yet');
    await expect(scene.launch()).rejects.toThrow('is not listed yet');
    scene.aws.ec2.isLagging = false;
    await scene.launch();
    expect(tokens()).toHaveLength(1);
  });

  test('for launches at the same time', async () => {
    await Promise.all([scene.launch(), scene.launch(), scene.launch()]);
    expect(tokens()).toHaveLength(1);
  });
});

describe('capacity reservations', () => {
  const nodeClass = nodeClassWith({ capacityReservationSelectorTerms: [{ id: 'cr-1' }] });
  const ANY_CAPACITY = { [LABEL.capacityType]: ['reserved', 'on-demand'] };
  const reserve = (more: Params = {}) =>
    scene.aws.ec2.reservations.push({
      ...{
        capacityReservationId: 'cr-1',
        ownerId: '123456789012',
        state: 'active',
        availableInstanceCount: 1,
      },
      ...{
        instanceType: 'm5.large',
        availabilityZone: 'us-east-1b',
        instanceMatchCriteria: 'targeted',
        ...more,
      },
    });

  test('are used first, until they are full', async () => {
    reserve();
    const ready = await resolved(scene.cloud, nodeClass);
    expect(await scene.cloud.catalog(ready)).toBe(await scene.cloud.catalog(ready));
    const { instance } = await scene.launch(claimWith(ANY_CAPACITY, 'a'), ready);
    const reserved = { capacityType: 'reserved', reservation: { id: 'cr-1' }, zone: 'us-east-1b' };
    expect([instance, await scene.cloud.get(instance.providerId)]).toMatchObject([reserved, reserved]);

    expect((await scene.launch(claimWith(ANY_CAPACITY, 'b'), ready)).instance.capacityType).toBe('on-demand');
    expect(scene.templateData().CapacityReservationSpecification).toEqual({
      CapacityReservationPreference: 'none',
    });
  });

  test('that somebody else has filled give way to on-demand', async () => {
    reserve();
    scene.aws.ec2.shortage = (_type, _zone, kind) =>
      kind === 'reserved' ? 'ReservationCapacityExceeded' : undefined;
    expect(await scene.launch(claimWith(ANY_CAPACITY), nodeClass)).toMatchObject({
      instance: { capacityType: 'on-demand' },
      exhausted: ['m5.large/us-east-1b/reserved'],
    });
  });

  test.each([
    [{ reservationType: 'capacity-block', endDate: '2999-01-01T00:00:00Z' }, 'capacity-block'],
    [
      { reservationType: 'capacity-block', endDate: new Date(Date.now() + 600_000).toISOString() },
      'on-demand',
    ],
    [{ interruptible: true }, 'reserved-capacity'],
  ])('%j is bought as %s', async (more, target) => {
    reserve(more);
    await scene.launch(claimWith(ANY_CAPACITY), nodeClass);
    expect(scene.aws.calls('CreateFleet')[0]!.TargetCapacitySpecification.DefaultTargetCapacityType).toBe(
      target,
    );
  });
});
