import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { formatDuration, parseDuration } from './duration.js';

test.each([
  ['0s', 0],
  ['1h30m', 5_400_000],
  ['1.5s', 1500],
  ['500ms', 500],
  ['Never', Infinity],
  ['', undefined],
  ['5', undefined],
  ['30d', undefined],
  ['-1s', undefined],
  ['1h ', undefined],
  [60, undefined],
])('%p is %p milliseconds', (text, expected) => expect(parseDuration(text)).toBe(expected));

test('what is formatted reads back', () => {
  fc.assert(
    fc.property(fc.nat(), (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000),
  );
});

test('any text is refused, or read as a length of time', () => {
  const nearly = fc.string({ unit: fc.constantFrom(...'019.hmsn-µ ', '9'.repeat(60)) });
  fc.assert(
    fc.property(fc.oneof(nearly, fc.string({ unit: 'binary' })), (text) => {
      const value = parseDuration(text);
      return value === undefined ? !/^(\d{1,9}[hms])+$/.test(text) : value >= 0 && Number.isFinite(value);
    }),
    { numRuns: 5000 },
  );
});
