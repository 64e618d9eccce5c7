import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { pool, requirement } from '../testing/objects.js';
import { conflictWithPool, poolRequirements } from './pools.js';
import { allows, intersect, isSatisfiable, requirementOf, someValue, toSelectors } from './requirement.js';
import { nodeAlternatives, Requirements } from './requirements.js';

const NUMBERS = ['0', '1', '2', '3', '4', '5'];
const PROBES = [undefined, 'a', 'b', 'other', '', '-9', '-1', ...NUMBERS, '6', '7', '99'];

const selector = fc.oneof(
  fc.record({ operator: fc.constantFrom('In', 'NotIn'), values: fc.subarray(['a', 'b', ...NUMBERS]) }),
  fc.record({ operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  fc.record({
    operator: fc.constantFrom('Gt', 'Lt', 'Gte', 'Lte'),
    values: fc.tuple(fc.constantFrom(...NUMBERS)),
  }),
);
const selectors = fc.array(
  selector.map((it) => ({ key: 'k', ...it })),
  { minLength: 1, maxLength: 5 },
);

/** Each operator as Kubernetes and Karpenter define it, with no algebra. */
function holds({ operator, values }, value) {
  const [number, bound] = [value ? Number(value) : NaN, Number(values?.[0])];
  return {
    In: values?.includes(value),
    NotIn: !values?.includes(value),
    Exists: value !== undefined,
    DoesNotExist: value === undefined,
    Gt: number > bound,
    Lt: number < bound,
    Gte: number >= bound,
    Lte: number <= bound,
  }[operator];
}

const combined = (list) => list.map(requirementOf).reduce(intersect);
const allowedBy = (it) => PROBES.filter((value) => allows(it, value));

describe('the requirements algebra', () => {
  const check = (property) => fc.assert(fc.property(selectors, property), { numRuns: 2000 });

  test('an intersection allows just what every part does, in any order', () => {
    check((list) => {
      const expected = PROBES.filter((value) => list.every((it) => holds(it, value)));
      expect(allowedBy(combined(list))).toEqual(expected);
      expect(allowedBy(combined(list.toReversed()))).toEqual(expected);
    });
  });

  test('it is satisfiable just when some value or absence passes', () => {
    check((list) => {
      const it = combined(list);
      expect(isSatisfiable(it)).toBe(allowedBy(it).length > 0);
      expect(someValue(it) !== undefined && allows(it, someValue(it))).toBe(
        allowedBy(it).some((value) => value !== undefined),
      );
    });
  });

  test('writing it as selectors keeps its meaning', () => {
    check(
      (list) =>
        void expect(allowedBy(combined(toSelectors(combined(list))))).toEqual(allowedBy(combined(list))),
    );
  });

  test('the larger minValues wins', () => {
    const both = Requirements.of([2, 5].map((minValues) => ({ ...requirement('k', 'Exists'), minValues })));
    expect(both.get('k').minValues).toBe(5);
  });
});

describe('requirements on nodes', () => {
  test('aliases stand for the standard label, on either side', () => {
    const wanted = Requirements.ofLabels({ 'topology.ebs.csi.aws.com/zone': 'a' });
    expect(wanted.unmetBy({ 'topology.kubernetes.io/zone': 'a' })).toBeUndefined();
    expect(wanted.unmetBy({ 'failure-domain.beta.kubernetes.io/zone': 'a' })).toBeUndefined();
    expect(wanted.unmetBy({ 'topology.kubernetes.io/zone': 'b' }).key).toBe('topology.kubernetes.io/zone');
  });

  test('a node selector joins every affinity term, and an empty term matches nothing', () => {
    const nodeSelectorTerms = [{}, { matchFields: [requirement('metadata.name', 'In', 'n1')] }];
    const affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
    };
    const ways = nodeAlternatives({ nodeSelector: { team: 'a' }, affinity });
    expect(ways.map((way) => !way.unmetBy({ team: 'a' }, 'n1'))).toEqual([false, true]);
    expect(ways[1].unmetBy({ team: 'b' }, 'n1').key).toBe('team');
  });

  test.each([
    [requirement('team', 'In', 'a'), true],
    [requirement('team', 'In', 'b'), false],
    [requirement('tier', 'In', 'web'), false],
    [requirement('tier', 'Exists'), false],
    [requirement('tier', 'NotIn', 'web'), true],
    [requirement('karpenter.sh/nodepool', 'In', 'other'), false],
    [requirement('kubernetes.io/arch', 'In', 'arm64'), true],
    [requirement('kubernetes.io/hostname', 'In', 'n1'), false],
    [requirement('kubernetes.io/hostname', 'Exists'), true],
  ])('a new node of a pool can meet %j: %s', (wanted, canMeet) => {
    const offered = poolRequirements(pool('default', { labels: { team: 'a' } }));
    expect(conflictWithPool(offered, Requirements.of([wanted])) === undefined).toBe(canMeet);
  });
});
