import { expect, test } from '@jest/globals';
import { compileCel } from './program.js';

const OBJECT = () => ({ map: { z: 1, gone: null, inner: { list: [{ n: 2 }] }, a: 'x' }, same: { n: 2 } });

test.each([
  "object.map.inner.list[0].n == 2 && object.map.map(k, k) == ['z', 'inner', 'a']",
  "size(object.map) == 3 && object.map.exists(k, k == 'a') && size(object.map) == 3",
  "!has(object.map.gone) && !('gone' in object.map) && !('toString' in object.map)",
  "object.map.inner.list[0] == object.same && object.same == {'n': 2} && object.same != object.map",
  'object.same in object.map.inner.list && type(object.map) == map',
])('a map is the same whichever of its fields were read first: %s', (expression) => {
  expect(compileCel(expression, 'bool').evaluate(OBJECT)).toBe(true);
});
