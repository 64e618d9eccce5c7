import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { fitWarnings } from './warnings.js';

test('warnings that fit are kept whole', () => {
  const long = `[a] ${'x'.repeat(1000)}`;
  expect(fitWarnings([long, long, '[b] two\n\tlines'])).toEqual([long, '[b] two lines']);
});

test('a flood from one rule leaves room for the next, and says what was left out', () => {
  const flood = Array.from({ length: 100 }, (_, index) => `[a] ${index} ${'x'.repeat(500)}`);
  const fitted = fitWarnings([...flood, '[b] last']);
  expect(fitted).toContain('[b] last');
  expect(fitted.at(-1)).toContain(`and ${101 - (fitted.length - 1)} more`);
});

test('any text comes out within the limits of the API server', () => {
  fc.assert(
    fc.property(
      fc.array(fc.string({ unit: 'binary', maxLength: 400, size: 'max' }), { maxLength: 40, size: 'max' }),
      (warnings) => {
        const all = fitWarnings(warnings).join('');
        expect(all.length).toBeLessThan(4096);
        expect(all).not.toMatch(/\p{Cc}|\p{Surrogate}/u);
      },
    ),
    { numRuns: 50 },
  );
});
