import { expect, test } from '@jest/globals';
import { pool } from '../testing/objects.js';
import { admitsUpdate, outcome } from '../testing/pools.js';

const budgets = (...list) => ({ disruption: { budgets: list } });
const half = (hour) => ({ nodes: '1', schedule: `0 ${hour} * * *`, duration: '12h' });

test.each([
  [{}, {}, 'pass'],
  [{}, budgets(), 'nothing limits how many Drifted or Underutilized nodes'],
  [{}, budgets({ nodes: '100%' }), 'nothing limits'],
  [{}, budgets(half(0)), 'nothing limits'],
  [{}, budgets(half(0), half(12)), 'pass'],
  [{}, budgets({ nodes: '1', reasons: ['Drifted'] }), 'how many Underutilized nodes'],
  [{ maxExpireAfter: '168h' }, {}, 'expireAfter: is 720h, longer than 168h'],
  [{ requireTerminationGracePeriod: true }, {}, 'terminationGracePeriod: missing'],
  [{ maxTerminationGracePeriod: '1h' }, { template: { terminationGracePeriod: '61m' } }, 'longer than 1h'],
  [{ statefulPools: ['db-*'] }, {}, 'Set it to WhenEmpty.'],
  [{ statefulPools: ['db-*'] }, { disruption: { consolidationPolicy: 'Balanced' } }, 'Set it to WhenEmpty.'],
  [{ statefulPools: ['db-*'] }, { disruption: { consolidationPolicy: 'WhenEmpty' } }, 'pass'],
  [{ statefulPools: ['kafka'] }, {}, 'pass'],
])('%j on %j', (params, spec, expected) => {
  expect(outcome({ nodePoolUpkeep: params }, pool('db-main', spec))).toContain(expected);
});

test('a lifetime that is too long may shrink, but not grow', () => {
  const rule = { nodePoolUpkeep: { maxExpireAfter: '168h' } };
  const [long, endless] = ['900h', 'Never'].map((expireAfter) => pool('p', { template: { expireAfter } }));
  expect([admitsUpdate(rule, endless, long), admitsUpdate(rule, long, endless)]).toEqual([true, false]);
});
