import { expect, test } from '@jest/globals';
import { guardrailsOf } from '../engine/guardrails.js';
import { addResources, fitsIn, parseResources } from '../model/resources.js';
import { catalogFor } from '../providers/aws/catalog.js';
import { embeddedMarket } from '../providers/aws/market.js';
import { pool } from '../testing/objects.js';
import { admitsUpdate, OTHER_PROVIDER, outcome, SPOT, types } from '../testing/pools.js';
import { problemsOf, worldOf } from '../testing/worlds.js';
import { costWhenFull } from './node-pool-cost.js';
import fc from 'fast-check';

// An m5.large has 2 CPUs, and costs $0.096 an hour.
const large = (limits, name = 'p') => pool(name, { requirements: [SPOT, types('m5.large')], limits });
const EACH = { nodePoolCost: { maxPerPool: 0.96 } };
const ALL = { nodePoolCost: { maxTotal: 0.96 } };

test.each([
  [{ cpu: 20 }, 'pass'],
  [
    { cpu: 22 },
    'spec.limits.cpu: lets the pool cost $1.056 an hour (all m5.large); it may cost $0.960. Lower it to 20,',
  ],
  [{ cpu: 1000, nodes: 10 }, 'pass'],
  [{ nodes: 11 }, 'Lower it to 10,'],
  [{ cpu: 0 }, 'pass'],
  [{ 'nvidia.com/gpu': 0 }, 'nothing bounds'],
  [undefined, 'nothing bounds'],
])('a spot pool with limits of %j counts at on-demand prices', (limits, expected) => {
  expect(outcome(EACH, large(limits))).toContain(expected);
});

test('adds up the pools that the rule matches, each once', () => {
  const other = large({ cpu: 12 }, 'other');
  expect(outcome(ALL, large({ cpu: 8 }), [other])).toBe('pass');
  expect(outcome(ALL, large({ cpu: 10 }), [other])).toContain('the others can cost $0.576. Lower it to 8,');
  expect(outcome({ ...ALL, match: { names: ['p'] } }, large({ cpu: 10 }), [other])).toBe('pass');
  expect(admitsUpdate(ALL, large({ cpu: 12 }), large({ cpu: 10 }), [other])).toBe(true);
  expect(admitsUpdate(ALL, large({ cpu: 10 }), large({ cpu: 12 }), [other])).toBe(false);
});

test('what has no known price is never a pass', () => {
  expect(outcome(ALL, large({ cpu: 2 }), [large(undefined, 'unbounded')])).toBe('unknown');
  expect(outcome(EACH, pool('p', { template: OTHER_PROVIDER }))).toBe('unknown');
  expect(outcome(EACH, pool('p', { requirements: [types('m9z.large')], limits: { cpu: 900 } }))).toBe(
    'unknown',
  );
});

test('no fleet within the limits costs more than the bound', () => {
  const catalog = catalogFor(embeddedMarket());
  const someTypes = fc.array(fc.constantFrom(...catalog.types), { minLength: 1, maxLength: 6 });
  const limits = fc.record(
    { cpu: fc.nat(900), memory: fc.nat(4000).map((size) => `${size}Gi`), nodes: fc.nat(30) },
    { requiredKeys: [] },
  );
  const property = fc.property(someTypes, limits, (allowed, written) => {
    const room = { cpu: Infinity, memory: Infinity, nodes: Infinity, ...parseResources(written) };
    let used = {};
    let spent = 0;
    for (const { capacity, offerings } of Array(40).fill(allowed).flat()) {
      const more = addResources(used, { cpu: capacity.cpu, memory: capacity.memory, nodes: 1 });
      if (fitsIn(more, room)) [used, spent] = [more, spent + offerings[0].price];
    }
    const subject = pool('p', { requirements: [types(...allowed.map(({ name }) => name))], limits: written });
    expect(spent).toBeLessThanOrEqual(costWhenFull(catalog)(subject).cost + 1e-6);
  });
  fc.assert(property, { numRuns: 150 });
});

test('needs a figure, and tells the planner', () => {
  expect(problemsOf({ nodePoolCost: {} }).join()).toContain('limits nothing');
  const world = worldOf({ nodePoolCost: { maxPerPool: 1, maxTotal: 2 } });
  expect(guardrailsOf(world).poolBounds(large())).toMatchObject([{ maxPoolCost: 1, maxTotalCost: 2 }]);
});
