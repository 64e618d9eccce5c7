import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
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
