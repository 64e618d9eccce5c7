import { expect, test } from '@jest/globals';
import { parseTimings } from './timings-option.js';
import { DEFAULT_TIMINGS } from '../controller/operator/timings.js';
import fc from 'fast-check';

test('overrides the timers that it names, over earlier overrides', () => {
  const timings = parseTimings('batchMax=1m30s', parseTimings('batchIdle=250ms, batchMax=2s,'));
  expect(timings).toEqual({ ...DEFAULT_TIMINGS, batchIdle: 250, batchMax: 90_000 });
});

test.each([
  ['batchIdel=1s', 'Did you mean "batchIdle"?'],
  ['constructor=1s', 'No timer is named "constructor"'],
  ...['batchIdle', 'batchIdle=5', 'batchIdle=0', 'batchIdle=Never', 'batchIdle=1s=2s'].map((text) => [
    text,
    'batchIdle needs a duration',
  ]),
])('refuses %s', (text, message) => {
  expect(() => parseTimings(text)).toThrow(message);
});

test('any text gives timers that Node can set, or an error that explains', () => {
  const piece = fc.oneof(fc.string(), fc.constantFrom('replan', 'hang', '=', ',', '9', '999', 'h', 'ns'));
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      let values: number[];
      try {
        values = Object.values(parseTimings(pieces.join('')));
      } catch (error) {
        return /^No timer is named|needs a duration/.test((error as Error).message);
      }
      return values.every((value) => value >= 1 && value < 2 ** 31);
    }),
  );
});
