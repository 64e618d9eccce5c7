import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { literal, Queries } from './promql.js';

const STRING = /"(?:[^"\\\n]|\\.)*"/g;
const anyText = fc.string({
  unit: fc.oneof(
    fc.constantFrom('"', '\\', '\n', '}', ',', '.*', '`', "'", '\uFFFD'),
    fc.string({ unit: 'binary', maxLength: 1 }),
  ),
});

const queriesFor = (namespace: string, cluster: string): string[] => {
  const queries = new Queries(namespace, { cluster });
  return [queries.cpu(300), queries.peakMemory(300), queries.oomKills(300), queries.owners(300)];
};

test('a literal is one string, which reads back as the text', () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(literal(text).match(STRING)).toEqual([literal(text)]);
      expect(JSON.parse(literal(text))).toBe(text);
    }),
  );
});

test('no name changes a query outside its strings', () => {
  const shapeOf = (query: string): string => query.replace(STRING, '""');
  fc.assert(
    fc.property(anyText, anyText, (namespace, cluster) => {
      expect(queriesFor(namespace, cluster).map(shapeOf)).toEqual(queriesFor('a', 'b').map(shapeOf));
    }),
  );
});

test('every selector has the namespace and the labels, and none is a pattern', () => {
  const selectors = queriesFor('a.b', 'c').flatMap((query) => query.match(/\{.*?\}/g) ?? []);
  expect(selectors).toHaveLength(7);
  for (const selector of selectors) expect(selector).toMatch(/^\{namespace="a\.b",cluster="c",[^~]*$/);
});
