import { expect, test } from '@jest/globals';
import { eventually } from '../../../../cli/sandbox/wait.js';
import { HOUR, MINUTE } from '../../../../policies/model/duration.js';
import { nodeClassWith, resolved, useFixture } from '../testing/fixture.js';
import { Refusal } from '../testing/wire.js';

const fixture = useFixture();

async function priceOf(name: string, capacityType: string): Promise<number | undefined> {
  const { types } = await fixture.cloud.market();
  const offerings = types.find(({ spec }) => spec.name === name)?.offerings;
  return offerings?.find((offering) => offering.capacityType === capacityType)?.price;
}

test('every page is read, with the newest spot price and the default network card', async () => {
  fixture.aws.ec2.pageSize = 3;
  for (const { name, vcpus } of fixture.aws.ec2.specs) fixture.aws.prices.set(name, vcpus / 8);
  const catalog = await fixture.cloud.catalog(nodeClassWith());
  expect(catalog).toMatchObject({ source: 'live', zones: ['us-east-1a', 'us-east-1b'], priceNotes: [] });
  expect(catalog.types).toHaveLength(7);
  expect(catalog.byName.get('m5.large')).toMatchObject({
    allocatable: { cpu: 1930, pods: 29 },
    offerings: [
      { zone: 'us-east-1a', zoneId: 'use1-az1', capacityType: 'on-demand', price: 0.25 },
      { zone: 'us-east-1a', capacityType: 'spot', price: 0.04 },
      { zone: 'us-east-1b', zoneId: 'use1-az2', capacityType: 'on-demand', price: 0.25 },
      { zone: 'us-east-1b', capacityType: 'spot', price: 0.04 },
    ],
  });
});

test('without the Pricing API, list prices are used and said to be, and a type with none is left out', async () => {
  fixture.aws.refuse('GetProducts', new Refusal('AccessDeniedException'));
  fixture.aws.ec2.specs.push({ ...fixture.aws.ec2.specs[0]!, name: 'z99.large' });
  expect(await priceOf('m5.large', 'on-demand')).toBe(0.096);
  expect(await priceOf('z99.large', 'on-demand')).toBeUndefined();
  expect((await fixture.cloud.market()).priceNotes).toEqual([
    expect.stringMatching(/^7 instance types: .*embedded us-east-1 list price/),
    '1 instance type: no known price, so not launched.',
  ]);
});

test.each(['GetProducts', 'DescribeSpotPriceHistory', 'DescribeAvailabilityZones'])(
  'a %s that never answers does not hold up the catalog',
  async (action) => {
    await fixture.restart({ timing: { pricingWaitMs: 10, detailsWaitMs: 10, requestTimeoutMs: HOUR } });
    fixture.aws.intercept(action, () => 'hang');
    expect(await priceOf('m5.large', 'on-demand')).toBe(0.096);
  },
);

test('where zones may not be described, their IDs come from the subnets', async () => {
  fixture.aws.refuse('DescribeAvailabilityZones', new Refusal('UnauthorizedOperation'));
  fixture.aws.ec2.subnets[0]!.availabilityZoneId = 'use1-az6';
  const catalog = await fixture.cloud.catalog(await resolved(fixture.cloud, nodeClassWith()));
  expect(catalog.byName.get('m5.large')!.offerings[0]).toMatchObject({ zoneId: 'use1-az6' });
  expect(await fixture.cloud.catalog(await resolved(fixture.cloud, nodeClassWith()))).toBe(catalog);
});

test.each([
  ['AL2023', []],
  ['Bottlerocket', ['a1.large']],
])('of the old types, %s gets only those that it boots on: %j', async (amiFamily, expected) => {
  const { specs } = fixture.aws.ec2;
  specs.push(
    { ...specs[0]!, name: 'a1.large', arch: 'arm64' },
    { ...specs[0]!, name: 't1.micro', arch: 'amd64' },
  );
  const old = ['a1.large', 't1.micro'];
  for (const name of old) fixture.aws.prices.set(name, 0.02);
  const { byName } = await fixture.cloud.catalog(await resolved(fixture.cloud, nodeClassWith({ amiFamily })));
  expect(old.filter((name) => byName.has(name))).toEqual(expected);
});

test.each(['a placeholder', 'missing'])('a spot price that is %s is estimated', async (kind) => {
  fixture.aws.ec2.spotPrice = () => 0.00001;
  if (kind === 'missing') fixture.aws.intercept('DescribeSpotPriceHistory', () => ({}));
  expect(await priceOf('m5.large', 'spot')).toBe(0.0384);
  expect((await fixture.cloud.market()).priceNotes).toContainEqual(expect.stringContaining('estimate'));
});

test('it is one object until a refresh changes it', async () => {
  const first = await fixture.cloud.market();
  fixture.aws.ec2.spotPrice = () => 0.05;
  expect(await fixture.cloud.market()).toBe(first);
  fixture.skippedMs = 16 * MINUTE;
  await eventually(async () => (await priceOf('m5.large', 'spot')) === 0.05);
});

test('failed and empty refreshes keep the last good one', async () => {
  const first = await fixture.cloud.market();
  fixture.aws.intercept('DescribeInstanceTypes', () => ({}));
  fixture.aws.refuse('DescribeSpotPriceHistory', new Refusal('UnauthorizedOperation'));
  await eventually(async () => {
    fixture.skippedMs += 24 * HOUR;
    await fixture.cloud.market();
    return fixture.aws.calls('DescribeInstanceTypes').length > 3;
  });
  expect(await fixture.cloud.market()).toBe(first);
});

test('with no good one yet it fails, names the action, and recovers soon after a long outage', async () => {
  fixture.aws.refuse('DescribeInstanceTypes', new Refusal('UnauthorizedOperation'), 8);
  for (let tries = 0; tries < 8; tries++) {
    await expect(fixture.cloud.market()).rejects.toThrow('missing IAM permission ec2:DescribeInstanceTypes');
    fixture.skippedMs += MINUTE;
  }
  expect((await fixture.cloud.market()).types).toHaveLength(7);
});
