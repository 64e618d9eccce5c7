import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { treeOf, withReads } from '../../model/field-reads.js';
import { compileCel } from './program.js';

const word = fc.constantFrom('a', 'b', 'c');
const some = <T extends object>(model: { [Key in keyof T]: fc.Arbitrary<T[Key]> }) =>
  fc.record(model, { requiredKeys: [], noNullPrototype: true });
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 3 });
const container = some({ name: word, args: few(word), env: few(some({ name: word, value: word })) });
const objects = fc.record({
  notes: fc.dictionary(word, word),
  spec: some({ containers: few(container), security: some({ user: fc.nat(1), group: fc.nat(1) }) }),
});

const cut = (expression: string, object: object) =>
  withReads(undefined, object, treeOf(compileCel(expression, 'bool').objectReads));

test.each([
  "object.notes['a'] == 'b' || object.notes[?'b'].hasValue()",
  "'a' in object.notes",
  'size(object.notes) > 1',
  "object.notes.exists(key, object.notes[key] == 'a')",
  "object.notes.filter(key, key != 'a').size() == 1",
  'has(object.spec.security) && !has(object.spec.security.user)',
  "object.spec.?security.orValue({'user': 1}).user == 1",
  "object.spec.?security.or(optional.of({'user': 1})).value().user == 1",
  "object.spec.security == {'user': 1}",
  "(has(object.notes.a) ? object.spec.security : {'user': 0}).user == 1",
  'object.spec.containers.all(c, has(c.env))',
  "object.spec.containers.exists(c, 'a' in c.args)",
  "object.spec.containers.exists_one(c, c.?env.orValue([]).exists(c, c.name == 'a'))",
  "object.spec.containers.filter(c, has(c.env))[0].name == 'a'",
  "object.spec.containers.map(c, has(c.env), c.env).exists(list, list.exists(e, e.value == 'a'))",
  "object.spec.containers[size(object.notes)].name == 'a'",
  'has(object.spec.containers[1].args)',
  'object.spec.containers[0] in object.spec.containers.filter(c, has(c.args))',
  "(object.spec.containers + object.spec.containers).exists(object, object.name == 'a')",
  'cel.bind(spec, object.spec, size(spec.containers) == 1)',
  "[object].all(it, it.notes.a == 'a')",
])('the fields that it reads give the answer that the whole object gives: %s', (expression) => {
  const program = compileCel(expression, 'bool');
  const answer = (object: object | undefined) => {
    try {
      return program.evaluate(() => object);
    } catch (error) {
      return String(error);
    }
  };
  const answers = new Set();
  fc.assert(
    fc.property(objects, (object) => {
      answers.add(answer(object));
      expect(answer(withReads(undefined, object, treeOf(program.objectReads)))).toBe(answer(object));
    }),
    { seed: 1, numRuns: 300 },
  );
  expect([...answers]).toEqual(expect.arrayContaining([true, false]));
});

test('what an expression does not read is dropped', () => {
  const containers = [{ name: 'app', args: ['long'], env: [{ name: 'a', value: 'long' }] }];
  const object = { notes: { a: 'a', b: 'long' }, spec: { containers } };
  expect(cut("object.notes['a'] == 'a'", object)).toEqual({ notes: { a: 'a' } });
  expect(cut("object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'b'))", object)).toEqual({
    spec: { containers: [{ env: [{ name: 'a' }] }] },
  });
});
