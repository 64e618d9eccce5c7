import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { crdFaults } from '../../cli/check/crds/faults.js';
import { parseDocuments } from '../../cli/input/documents.js';
import { packagePath } from '../../cli/package-files.js';
import { type Cluster, type Json, useCluster } from '../support/index.js';
import { ACCEPTED, collectionOf, REFUSED } from '../support/karpenter-objects.js';

const UPSTREAM = packagePath('..', 'shared', 'upstream');

function objectsIn(folder: string): Json[] {
  return readdirSync(folder).flatMap((name) =>
    parseDocuments(readFileSync(`${folder}/${name}`, 'utf8'), name).documents.map(({ value }) => value),
  );
}

const EXAMPLES = objectsIn(`${UPSTREAM}/examples/v1`);
const OBJECTS = [...EXAMPLES, ...ACCEPTED, ...REFUSED.map(([, object]) => object)];

/** The stored spec, with its defaults, or "refused". */
async function outcome(cluster: Cluster, object: Json): Promise<unknown> {
  try {
    return (await cluster.api('POST', `${collectionOf(object)}?dryRun=All&fieldValidation=Strict`, object))
      .spec;
  } catch (error) {
    if (/: (400|422) /.test((error as Error).message)) return 'refused';
    throw error;
  }
}

const karpenter = useCluster({ crds: 'none', crdPaths: [`${UPSTREAM}/crds`] });
const banister = useCluster();
let expected: unknown[];

beforeAll(async () => {
  expected = await Promise.all(OBJECTS.map((object) => outcome(karpenter, object)));
});

test("Karpenter's CRDs accept nearly all of its examples", () => {
  const accepted = expected.slice(0, EXAMPLES.length).filter((spec) => spec !== 'refused');
  expect(accepted.length).toBeGreaterThanOrEqual(40);
});

test.each(OBJECTS)('object %# gets the same verdict and defaults from both', async (object) => {
  expect(await outcome(banister, object)).toEqual(expected[OBJECTS.indexOf(object)]);
});

const isRefusedByCheck = (object: Json): boolean => crdFaults(JSON.parse(JSON.stringify(object))).length > 0;

test("check refuses the same objects as Karpenter's CRDs", () => {
  expect(
    OBJECTS.filter((object, index) => isRefusedByCheck(object) !== (expected[index] === 'refused')),
  ).toEqual([]);
});

const ODD_VALUES = [
  ...[
    '',
    'a',
    'A b',
    '0',
    '+5',
    '-1',
    '007',
    '0x10',
    '1.5',
    '5%',
    '1h',
    'Never',
    '20Gi',
    'Exists',
    'Gt',
    'a/b',
    'é',
  ],
  ...[0, 1, -1, 1.5, 101, 2 ** 31, true, [], ['a'], ['1', '1'], [{}], {}, { a: 'b' }, undefined],
];

/** Every field and item under `value`, as its parent and its key. */
function slotsOf(value: Json): [Json, string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key): [Json, string][] => [[value, key], ...slotsOf(value[key])]);
}

test('check agrees with the API server on objects with one field changed', async () => {
  const accepted = OBJECTS.filter((_object, index) => expected[index] !== 'refused');
  const changed = fc
    .tuple(fc.constantFrom(...accepted), fc.nat(), fc.constantFrom(...ODD_VALUES))
    .map(([original, place, odd]) => {
      const object = JSON.parse(JSON.stringify(original));
      const slots = slotsOf(object.spec);
      const [parent, key] = slots[place % slots.length]!;
      parent[key] = odd;
      return JSON.parse(JSON.stringify(object));
    });
  await fc.assert(
    fc.asyncProperty(changed, async (object) => {
      const isRefused = isRefusedByCheck(object);
      expect(isRefused).toBe((await outcome(banister, object)) === 'refused');
      if (isRefused) expect(await outcome(karpenter, object)).toBe('refused');
    }),
    { numRuns: 1500 },
  );
});

/** Every field's path, type, default and choices, then the names, columns and subresources. */
function outline({ spec }: Json): unknown {
  const fields = (schema: Json, path: string): string[] => [
    // An object's default differs only in spelling out those of its fields.
    JSON.stringify([path, schema.type, schema.type === 'object' || schema.default, schema.enum?.toSorted()]),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => fields(field, `${path}.${name}`)),
    ...[schema.items ?? schema.additionalProperties ?? []]
      .flat()
      .flatMap((item) => fields(item, `${path}[]`)),
  ];
  const [{ schema, additionalPrinterColumns, subresources }] = spec.versions;
  const own = fields(schema.openAPIV3Schema, '').filter((field) => !field.includes('consolidateAfter'));
  return { names: spec.names, additionalPrinterColumns, subresources, fields: own.sort() };
}

test.each(objectsIn(`${UPSTREAM}/crds`))('$metadata.name has the same fields and columns', (theirs) => {
  const ours = objectsIn(packagePath('manifests', 'crds')).find(
    ({ metadata }) => metadata.name === theirs.metadata.name,
  );
  expect(outline(ours)).toEqual(outline(theirs));
});
