import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { EMPTY_COMMAND_LOG, formatCommandLog, parseCommandLog, withOutcomes } from './command-log.js';
import { explainDisruption } from '../../../cli/plan/disruption-text.js';

const NO_PLAN = { removals: [], commands: [], blocked: [], savingPerHour: 0 };
const STORED = `{"version":1,
  "moves":[{"reason":"Drifted","message":"its pool changed","startedAt":5,"replacements":["new"],"pods":["a1"],"surge":[],
    "nodes":[{"nodeClaim":"old","node":"node-old","nodePool":"default"}]}],
  "history":[{"nodeClaim":"gone","node":"node-gone","nodePool":"default","at":0,"reason":"Empty","message":"it is empty"}]}`;
const read = (text: string) => parseCommandLog({ data: { 'ledger.json': text } });

test('version 1 stays readable', () => {
  expect(explainDisruption(NO_PLAN, 'node-gone', read(STORED))).toEqual([
    'It was removed at 1970-01-01T00:00:00Z: [Empty] it is empty.',
  ]);
  expect(explainDisruption(NO_PLAN, 'old', read(STORED))[0]).toContain('being removed: [Drifted]');
  expect(JSON.parse(formatCommandLog(read(STORED)).data['ledger.json'])).toEqual(JSON.parse(STORED));
});

test('another version, or anything else, is an empty log', () => {
  expect(read(STORED.replace('"version":1', '"version":2'))).toBe(EMPTY_COMMAND_LOG);
  const damaged = fc.jsonValue().map((move) => JSON.stringify({ version: 1, moves: [move], history: [] }));
  const isEmpty = (text: string) => read(text) === EMPTY_COMMAND_LOG;
  fc.assert(fc.property(fc.oneof(fc.string(), fc.json(), damaged), isEmpty), { numRuns: 500 });
});

test('history leaves room in the ConfigMap for the commands under way', () => {
  const [nodeClaim, node, nodePool] = Array(3).fill('n'.repeat(63));
  const outcome = {
    nodeClaim,
    node,
    nodePool,
    at: Date.UTC(2027),
    reason: 'Underutilized',
    message: 'm'.repeat(5000),
  };
  const full = withOutcomes(EMPTY_COMMAND_LOG, Array(5000).fill(outcome), outcome.at);
  expect(JSON.stringify(full).length).toBeLessThan(620_000);
});
