import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { EMPTY_LEDGER, ledgerData, parseLedger, withOutcomes } from './ledger.js';
import { explainDisruption } from './report.js';

const NO_PLAN = { removals: [], moves: [], blocked: [], savingPerHour: 0 };
const STORED = `{"version":1,
  "moves":[{"reason":"Drifted","message":"its pool changed","startedAt":5,"replacements":["new"],"pods":["a1"],"surge":[],
    "nodes":[{"nodeClaim":"old","node":"node-old","nodePool":"default"}]}],
  "history":[{"nodeClaim":"gone","node":"node-gone","nodePool":"default","at":0,"reason":"Empty","message":"it is empty"}]}`;
const read = (text: string) => parseLedger({ data: { 'ledger.json': text } });

test('version 1 stays readable', () => {
  expect(explainDisruption(NO_PLAN, 'node-gone', read(STORED))).toEqual([
    'It was removed at 1970-01-01T00:00:00Z: [Empty] it is empty.',
  ]);
  expect(explainDisruption(NO_PLAN, 'old', read(STORED))[0]).toContain('being removed: [Drifted]');
  expect(parseLedger(ledgerData(read(STORED)))).toEqual(JSON.parse(STORED));
});

test('another version, or anything else, is an empty ledger', () => {
  expect(read(STORED.replace('"version":1', '"version":2'))).toBe(EMPTY_LEDGER);
  const damaged = fc.jsonValue().map((move) => JSON.stringify({ version: 1, moves: [move], history: [] }));
  const isEmpty = (text: string) => read(text) === EMPTY_LEDGER;
  fc.assert(fc.property(fc.oneof(fc.string(), fc.json(), damaged), isEmpty), { numRuns: 500 });
});

test('history leaves room in the ConfigMap for the moves in flight', () => {
  const [nodeClaim, node, nodePool] = Array(3).fill('n'.repeat(63));
  const outcome = {
    nodeClaim,
    node,
    nodePool,
    at: Date.UTC(2027),
    reason: 'Underutilized',
    message: 'm'.repeat(5000),
  };
  const full = withOutcomes(EMPTY_LEDGER, Array(5000).fill(outcome), outcome.at);
  expect(JSON.stringify(full).length).toBeLessThan(620_000);
});
