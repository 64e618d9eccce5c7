// The schemas that `banister crds` prints, as the API server applies them to a new object.
import { EC2_NODE_CLASS } from '../../../manifests/schemas/ec2-node-class.js';
import { OBJECT_META } from '../../../manifests/schemas/kubernetes.js';
import { NODE_CLAIM } from '../../../manifests/schemas/node-claim.js';
import { NODE_POOL } from '../../../manifests/schemas/node-pool.js';
import type { Definition } from '../../../manifests/schemas/openapi.js';

/** The keywords that those schemas use, outside `status`. */
export interface CrdSchema {
  type?: 'object' | 'array' | 'string' | 'integer' | 'boolean';
  format?: string;
  properties?: Record<string, CrdSchema>;
  additionalProperties?: CrdSchema;
  items?: CrdSchema;
  required?: string[];
  default?: unknown;
  enum?: string[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  minProperties?: number;
  maxProperties?: number;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-validations'?: { rule: string; message: string }[];
}

export interface Crd {
  apiVersion: string;
  kind: string;
  schema: CrdSchema;
}

interface DefinitionSpec {
  group: string;
  names: { kind: string };
  versions: [{ name: string; schema: { openAPIV3Schema: CrdSchema } }];
}

function crdOf({ spec }: Definition): Crd {
  const { group, names, versions } = spec as unknown as DefinitionSpec;
  const [{ name, schema }] = versions;
  const root = schema.openAPIV3Schema;
  // The API server knows metadata by itself, and drops the status of a new object.
  const properties = { ...root.properties, metadata: OBJECT_META, status: {} };
  return { apiVersion: `${group}/${name}`, kind: names.kind, schema: { ...root, properties } };
}

export const NODE_CLASS_CRD = crdOf(EC2_NODE_CLASS);
export const KARPENTER_CRDS: readonly Crd[] = [crdOf(NODE_POOL), crdOf(NODE_CLAIM), NODE_CLASS_CRD];
