import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseJson } from './json.js';
import { serializeReview } from './review.js';

const parse = (text: string) => parseJson(Buffer.from(text));
const nested = (depth: number, inner: string) => `${'{"f:a":'.repeat(depth)}${inner}${'}'.repeat(depth)}`;

test('a large body parses as any other, whatever its strings hold', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', '[', '{', '}', 'é') });
  fc.assert(
    fc.property(fc.jsonValue(), fc.dictionary(text, text), (value, texts) => {
      const written = JSON.stringify([texts, '['.repeat(300), value]);
      expect(parse(written.padEnd(70_000))).toEqual(JSON.parse(written));
    }),
  );
});

test('200 levels are parsed whole', () => {
  expect(parse(nested(200, '1').padEnd(70_000))).toEqual(JSON.parse(nested(200, '1')));
});

test.each([201, 10_000])('a branch of %i levels can be walked, and a change at its end shows', (depth) => {
  const withEnd = (end: string) => parse(`{"a":${nested(depth, end)},"b":${nested(depth, '"}"')},"c":[1]}`);
  expect(withEnd('1')).toMatchObject({ c: [1] });
  expect(JSON.stringify(withEnd('1'))).toBe(JSON.stringify(withEnd('1')));
  expect(JSON.stringify(withEnd('1'))).not.toBe(JSON.stringify(withEnd('2')));
});

test('any denial is capped, with a count of the lines that are left out', () => {
  const message = Array.from({ length: 10_000 }, () => 'x'.repeat(99)).join('\n');
  const status = { code: 403, reason: 'Forbidden', message };
  const lines = JSON.parse(serializeReview('uid', { allowed: false, status })).response.status.message.split(
    '\n',
  );
  expect(lines).toHaveLength(321);
  expect(lines.at(-1)).toBe('  and 9680 more. "banister check" lists them all.');
});
