import { describe, expect, test } from '@jest/globals';
import { judge } from '../engine/judge.js';
import { HOUR } from '../model/duration.js';
import { LABEL } from '../model/labels.js';
import { activeNodeBudgets, isAlwaysActive, nodeBudgetsOf } from '../model/node-budgets.js';
import { Requirements } from '../model/requirements.js';
import { catalogFor } from '../providers/aws/catalog.js';
import { EC2_LABEL } from '../providers/aws/labels.js';
import { embeddedMarket } from '../providers/aws/market.js';
import { pool, requirement } from '../testing/objects.js';
import {
  admitsUpdate,
  GENERAL_PURPOSE,
  nodeClass,
  OTHER_PROVIDER,
  outcome,
  poolWith,
  SPOT,
  types,
  zones,
} from '../testing/pools.js';
import { NOW, worldOf } from '../testing/worlds.js';
import { possibleOptions } from './pool-offer.js';
import { smallestConflict } from './viability/instance-types.js';
import fc from 'fast-check';

const RULE = { nodePoolViability: {} };
const ARM = requirement(LABEL.arch, 'In', 'arm64');
const WINDOWS = requirement(LABEL.os, 'In', 'windows');
const families = (minValues, ...names) => ({ ...requirement(EC2_LABEL.family, 'In', ...names), minValues });

describe('requirements', () => {
  test.each([
    [
      'a conflict',
      [SPOT, types('m5.large'), ARM],
      'In [m5.large] together with kubernetes.io/arch In [arm64]. Loosen',
    ],
    [
      'a contradiction',
      [requirement('team', 'In', 'a'), requirement('team', 'In', 'b')],
      'no node can meet team In [a] together',
    ],
    ['Spot in capitals', [requirement(LABEL.capacityType, 'In', 'Spot')], 'Did you mean "spot"?'],
    [
      'a NotIn that keeps nothing out',
      [requirement(LABEL.capacityType, 'NotIn', 'Spot')],
      '"Spot" is not a value',
    ],
    ["EC2's name for an architecture", [requirement(LABEL.arch, 'In', 'x86_64')], 'Did you mean "amd64"?'],
    [
      'a misspelt key',
      [requirement('kubernetes.io/arc', 'In', 'amd64')],
      'Did you mean "kubernetes.io/arch"?',
    ],
    [
      'the wrong domain',
      [requirement('kubernetes.io/instance-type', 'Exists')],
      `Did you mean "${LABEL.instanceType}"?`,
    ],
    ['a misspelt size', [types('m5.large', 'c5.larg')], '"c5.larg" does not exist. Did you mean "c5.large"?'],
    ['a size that a GPU family lacks', [types('p5.xlarge')], 'the sizes of p5 are 48xlarge, 4xlarge.'],
    ['a slip in a GPU type', [types('g5.xlarg')], 'Did you mean "g5.xlarge"?'],
    ['a GPU in capitals', [requirement(EC2_LABEL.gpuName, 'In', 'A100')], 'Did you mean "a100"?'],
    [
      'a GPU near another',
      [requirement(EC2_LABEL.gpuName, 'In', 'A10')],
      'does not exist. Replace it with one that exists.',
    ],
    ['no prefix', [requirement('instance-cpu', 'Lt', '9')], `Did you mean "${EC2_LABEL.cpu}"?`],
    [
      'no prefix and a slip',
      [requirement('instance-famly', 'In', 'm5')],
      `Did you mean "${EC2_LABEL.family}"?`,
    ],
    [
      'half a prefix',
      [requirement('karpenter/capacity-type', 'In', 'spot')],
      `Did you mean "${LABEL.capacityType}"?`,
    ],
    ['a short name with a real value', [requirement('arch', 'In', 'arm64')], `Did you mean "${LABEL.arch}"?`],
    ['a short name beside the real label', [requirement('capacity-type', 'In', 'spot'), SPOT], 'pass'],
    [
      'short names with values of their own',
      [requirement('zone', 'In', 'dmz'), requirement('instance-type', 'In', 'big')],
      'pass',
    ],
    ['a word for a category', [requirement(EC2_LABEL.category, 'In', 'compute')], 'does not exist'],
    ['a zone that the region lacks', [zones('us-east-1z')], 'does not exist'],
    [
      'minValues met by invented types',
      [{ ...types('m5.large', 'm5.5xlarge'), minValues: 2 }],
      'minValues: is 2, but the pool allows 1 value',
    ],
    ['minValues cut by another requirement', [families(2, 'm5', 'm6g'), ARM], 'Lower it to 1'],
    ['minValues of zones', [{ ...requirement(LABEL.zone, 'Exists'), minValues: 7 }], 'allows 6 values'],
    [
      'custom labels',
      [requirement('capacity-type', 'Exists'), requirement('kubernetes.io/role', 'In', 'x')],
      'pass',
    ],
    [
      'reservations',
      [requirement(LABEL.capacityType, 'In', 'reserved'), requirement(LABEL.reservationId, 'In', 'cr-1')],
      'pass',
    ],
    ['another region', [zones('eu-west-1a'), ...GENERAL_PURPOSE], 'pass'],
    ['Windows before its class exists', [WINDOWS], 'pass'],
    ['an unknown family', [families(2, 'm5', 'm9z')], 'unknown'],
    ['a newer generation', [requirement(EC2_LABEL.generation, 'Gte', '9')], 'unknown'],
  ])('%s', (_, requirements, expected) => {
    expect(outcome(RULE, poolWith(...requirements))).toContain(expected);
  });

  test('a template label, the class and the reference to it count too', () => {
    const pinned = pool('p', { requirements: [ARM], labels: { [LABEL.instanceType]: 'm5.large' } });
    expect(outcome(RULE, pinned)).toContain('In [m5.large] (a template label)');
    expect(outcome(RULE, poolWith(WINDOWS), [nodeClass()])).toContain(
      'no instance type matches kubernetes.io/os',
    );
    const nodeClassRef = { group: 'karpenter.k8s.aws/v1', kind: 'EC2NodeClass', name: 'default' };
    expect(outcome(RULE, pool('p', { template: { nodeClassRef } }))).toContain(
      'Set it to "karpenter.k8s.aws"',
    );
  });

  test('a missing class is named with those that exist, and only a file fails for it', () => {
    const other = { ...nodeClass(), metadata: { name: 'bottlerocket' } };
    expect(outcome(RULE, poolWith(), [other])).toContain(
      'there is no EC2NodeClass "default", so the pool launches nothing. Create it, or name one that exists ("bottlerocket").',
    );
    expect(outcome(RULE, poolWith(), [other, nodeClass()])).toBe('pass');
    expect(outcome(RULE, poolWith())).toBe('pass');
    const emptyCluster = worldOf(RULE);
    emptyCluster.facts.setComplete('EC2NodeClass', true);
    expect(judge({ operation: 'CREATE', object: poolWith() }, emptyCluster).findings).toMatchObject([
      { action: 'warn', fix: 'Create it.' },
    ]);
  });

  test("another provider's types are not looked up", () => {
    expect(
      outcome(RULE, pool('p', { requirements: [types('Standard_D4s_v5')], template: OTHER_PROVIDER })),
    ).toBe('pass');
  });

  test('an old fault stays old when its requirement moves', () => {
    const typo = types('m5.large', 'c5.larg');
    expect(admitsUpdate(RULE, poolWith(typo), poolWith(SPOT, typo))).toBe(true);
  });

  test('the conflict that is named is real, and has nothing to spare', () => {
    const catalog = catalogFor(embeddedMarket());
    const isEmpty = (entries) => possibleOptions(catalog, Requirements.of(entries)).length === 0;
    const choices = [
      SPOT,
      ARM,
      ...GENERAL_PURPOSE,
      types('m5.large', 't4g.nano'),
      zones('us-east-1e'),
      requirement(EC2_LABEL.gpuCount, 'Exists'),
    ];
    const property = fc.property(fc.shuffledSubarray(choices).filter(isEmpty), (entries) => {
      const conflict = smallestConflict(entries, catalog);
      expect(isEmpty(conflict)).toBe(true);
      for (const entry of conflict) expect(isEmpty(conflict.filter((it) => it !== entry))).toBe(false);
    });
    fc.assert(property, { numRuns: 30 });
  });
});

test.each([
  [{ cpus: '100' }, 'limits nothing. Did you mean "cpu"?'],
  [{ gpu: '8' }, 'Did you mean "nvidia.com/gpu"?'],
  [{ 'nvidia.com/gpus': '8' }, 'Did you mean "nvidia.com/gpu"?'],
  [{ memory: '1000' }, 'means 1000 bytes'],
  [{ cpu: '1000m' }, "is 1000m, but the pool's smallest node has 2"],
  [{ cpu: 0, nodes: 5, 'example.com/fpga': 2, 'nvidia.com/gpu': 0 }, 'pass'],
])('limits of %j', (limits, expected) => {
  expect(outcome(RULE, pool('p', { requirements: [types('m5.large')], limits }))).toContain(expected);
});

test('a limit on "gpu" is taken for the pool\'s own kind', () => {
  const amd = pool('p', { requirements: [types('g4ad.xlarge')], limits: { gpu: 4 } });
  expect(outcome(RULE, amd)).toContain('Did you mean "amd.com/gpu"?');
});

describe('budgets', () => {
  const budgeted = (budgets) => pool('p', { disruption: { budgets } });
  const frozen = (schedule, duration) => ({ nodes: '0', schedule, duration });

  test.each([
    [[frozen('99 99 * * *', '1h')], 'budgets[0].schedule: minute "99" is outside 0-59'],
    [[{ nodes: '10%' }, { nodes: '0%' }], 'never allow'],
    [[frozen('@daily', '24h')], 'never allow'],
    [[frozen('* * * * *', '1m')], 'never allow'],
    [[frozen('0 0 * * 1-5', '24h'), frozen('0 0 * * 6', '48h')], 'never allow'],
    [[frozen('@monthly', '744h')], 'never allow'],
    [[frozen('@monthly', '720h')], 'pass'],
    [[frozen('@daily', '23h59m')], 'pass'],
    [[{ nodes: '0', reasons: ['Underutilized'] }], 'pass'],
  ])('%j', (budgets, expected) => {
    expect(outcome(RULE, budgeted(budgets))).toContain(expected);
  });

  test('windows cover all time exactly when they cover every hour of a week', () => {
    const window = fc
      .tuple(fc.nat(23), fc.constantFrom('*', '1-5', '0,6', '3'), fc.integer({ min: 1, max: 80 }))
      .map(([hour, days, hours]) => frozen(`0 ${hour} * * ${days}`, `${hours}h`));
    const property = fc.property(fc.array(window, { maxLength: 3 }), (budgets) => {
      const subject = budgeted(budgets);
      const hours = Array.from({ length: 168 }, (_, hour) => NOW + hour * HOUR);
      const expected = hours.every((time) => activeNodeBudgets(subject, 'Empty', time).length > 0);
      expect(isAlwaysActive(nodeBudgetsOf(subject), NOW)).toBe(expected);
    });
    fc.assert(property, { numRuns: 100 });
  });
});
