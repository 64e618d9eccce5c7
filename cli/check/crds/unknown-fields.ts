// What the author of an unknown field most likely meant.
import { EC2_NODE_CLASS_CRD } from '../../../manifests/schemas/ec2-node-class.js';
import type { JsonSchema } from '../../../policies/engine/schema.js';
import { own } from '../../../policies/model/objects.js';
import { didYouMean, listSome } from '../../../policies/model/wording.js';
import type { Steps } from '../../input/problem.js';

const MOST_FIELDS_LISTED = 25;

/** `parent` leads to the mapping that has the field, and `known` are the fields that it may have. */
export function unknownFieldHint(field: string, parent: Steps, known: string[], schema: JsonSchema): string {
  const slip = didYouMean(field, known);
  if (slip) return slip;
  const homes = nearest(parentsOf(field, schema), parent);
  if (homes.length > 0) return `It belongs ${homes.map(describePlace).join(' or ')}.`;
  // Karpenter v1 moved `kubelet` from the pool to the class.
  const { names, versions } = EC2_NODE_CLASS_CRD.spec;
  if (own(versions[0].schema.openAPIV3Schema.properties?.spec?.properties, field))
    return `It belongs under spec of the ${names.kind}.`;
  return `The fields here are: ${listSome(known, MOST_FIELDS_LISTED)}.`;
}

/** The paths of the mappings that have a field of this name. `[]` stands for any item of a list. */
function parentsOf(field: string, schema: JsonSchema, path: string[] = []): string[][] {
  if (schema.items) return parentsOf(field, schema.items, [...path, '[]']);
  return Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => [
    ...(name === field ? [path] : []),
    ...parentsOf(field, inner, [...path, name]),
  ]);
}

/** Those that share the longest start with where the field was written, and of them the least deep. */
function nearest(paths: string[][], written: Steps): string[][] {
  const steps = written.map((step) => (typeof step === 'number' ? '[]' : step));
  const shared = (path: string[]): number =>
    [...path, undefined].findIndex((step, at) => !step || step !== steps[at]);
  const mostShared = Math.max(...paths.map(shared));
  const related = paths.filter((path) => shared(path) === mostShared);
  const leastDepth = Math.min(...related.map(({ length }) => length));
  return related.filter(({ length }) => length === leastDepth);
}

function describePlace(path: string[]): string {
  return path.length === 0 ? 'at the top level' : `under ${path.join('.').replaceAll('.[]', '[]')}`;
}
