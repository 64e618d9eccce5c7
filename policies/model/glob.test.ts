import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { matchesGlob } from './glob.js';

test('a glob matches what the equivalent regular expression does', () => {
  const word = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 7 });
  fc.assert(
    fc.property(word('ab.*?'), word('ab.*'), (pattern, text) => {
      const expression = pattern.replaceAll('.', '\\.').replaceAll('?', '.').replaceAll('*', '.*');
      return matchesGlob(pattern, text) === new RegExp(`^${expression}$`).test(text);
    }),
    { numRuns: 5000 },
  );
});

test('a pattern that would hang a backtracking matcher gets its answer', () => {
  expect(matchesGlob(`${'a*'.repeat(200)}b`, 'a'.repeat(5000))).toBe(false);
});
