// What users' names and labels may hold.
import fc from 'fast-check';

const PIECES = [
  ...['<script>', '</script>', '</text>', '</style>', '<img src=x onerror=f()>', '<!--', ']]>', '&lt;'],
  ...['{a|b}', '{value}', '$&', '[a](b)', '![a](b)', '**', '```', '@all', '#12', 'www.a.test', '    '],
  ...['\u001B[2J', '\u009B', '\u0007', '\u0000', '\u202E', '\u2028', '\r', '\n', '\t', ' ::error::', '##['],
  ...['界', '👩‍👩‍👧', 'e\u0301', 'W'.repeat(40), ...'"\'`|\\<>&_$ a-'],
];

export const oddText = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 12 })
  .map((pieces) => pieces.join(''));

/** What a terminal acts on, and what reorders text. Only a line break may be printed. */
export const UNPRINTABLE = /(?!\n)[\p{Cc}\u2028-\u202E\u2066-\u2069]/u;
