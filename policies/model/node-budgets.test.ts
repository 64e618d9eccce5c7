import { expect, test } from '@jest/globals';
import { pool } from '../testing/objects.js';
import { allowedNodeDisruptions, nodeBudgetsOf } from './node-budgets.js';

const NOON = Date.parse('2027-01-01T12:00:00Z');
const withBudgets = (budgets) => pool('default', { disruption: { budgets } });

test.each([
  ['no budgets field', undefined, 3],
  ['an empty list', [], Infinity],
  ['a percentage, rounded up', [{ nodes: '1%' }], 1],
  ['the smallest', [{ nodes: '50%' }, { nodes: '4' }], 4],
  ['another reason', [{ nodes: '0', reasons: ['Drifted'] }, { nodes: '2' }], 2],
  ['an open window', [{ nodes: '0', schedule: '0 9 * * *', duration: '8h' }], 0],
  ['a closed window', [{ nodes: '0', schedule: '0 9 * * *', duration: '3h' }, { nodes: '5' }], 5],
  ['a malformed one', [{ nodes: '9', reasons: ['Drifted'], schedule: '0 25 * * *', duration: '1h' }], 0],
])('of 21 empty nodes, with %s', (_name, budgets, allowed) => {
  expect(allowedNodeDisruptions(withBudgets(budgets), 'Empty', 21, NOON).allowed).toBe(allowed);
});

test.each([
  [{ nodes: 'many' }, 'nodes'],
  [{ nodes: '1', duration: '1h' }, 'schedule'],
  [{ nodes: '1', schedule: '@daily' }, 'duration'],
  [{ nodes: '1', schedule: '@daily', duration: '1d' }, 'duration'],
  [{ nodes: '1', schedule: 'a b c d e', duration: '1h' }, 'schedule'],
])('%j is malformed in %s', (budget, field) => {
  expect(nodeBudgetsOf(withBudgets([budget]))[0].problem?.field).toBe(field);
});
