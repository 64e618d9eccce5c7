// Finds what the API server would refuse in a new object of one of Karpenter's kinds.
import type { Definition } from '../../../manifests/schemas/definition.js';
import { EC2_NODE_CLASS_CRD } from '../../../manifests/schemas/ec2-node-class.js';
import { OBJECT_META } from '../../../manifests/schemas/kubernetes.js';
import { NODE_CLAIM_CRD } from '../../../manifests/schemas/node-claim.js';
import { NODE_POOL_CRD } from '../../../manifests/schemas/node-pool.js';
import type { JsonSchema } from '../../../policies/engine/schema.js';
import { type Manifest, MAX_PROBLEMS_PER_OBJECT } from '../../input/objects.js';
import { type SchemaFault, schemaFaults } from '../../input/schema-faults.js';
import { unknownFieldHint } from './unknown-fields.js';
import { brokenValidations } from './validations.js';

function typeAndSchema({ spec: { group, names, versions } }: Definition): [string, JsonSchema] {
  const [{ name, schema }] = versions;
  const root = schema.openAPIV3Schema;
  // The API server knows metadata by itself, and drops the status of a new object.
  const properties = { ...root.properties, metadata: OBJECT_META, status: {} };
  return [`${group}/${name} ${names.kind}`, { ...root, properties }];
}

const SCHEMAS = new Map([NODE_POOL_CRD, NODE_CLAIM_CRD, EC2_NODE_CLASS_CRD].map(typeAndSchema));

/** None for an object of any other kind. */
export function crdFaults(object: Manifest): SchemaFault[] {
  const schema = SCHEMAS.get(`${object.apiVersion} ${object.kind}`);
  if (!schema) return [];
  return schemaFaults(object, schema, {
    unknownFieldHint: (field, parent, known) => unknownFieldHint(field, parent, known, schema),
    brokenValidations,
  }).slice(0, MAX_PROBLEMS_PER_OBJECT);
}
