import { stringify } from 'yaml';
import { EC2_NODE_CLASS } from './ec2-node-class.js';
import { editorSchema, GUARDRAIL_EXCEPTION, GUARDRAIL_POLICY } from './guardrails.js';
import { NODE_CLAIM } from './node-claim.js';
import { NODE_POOL } from './node-pool.js';
import type { Definition } from './openapi.js';
import { ruleReference } from './rule-reference.js';

const DEFINITIONS: Definition[] = [
  GUARDRAIL_POLICY,
  GUARDRAIL_EXCEPTION,
  NODE_POOL,
  NODE_CLAIM,
  EC2_NODE_CLASS,
];

function definitionFile(definition: Definition): [string, string] {
  // Kubernetes reads YAML 1.1, where more plain words are booleans and numbers.
  const yaml = stringify(definition, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });
  const header = '# Written by `npm run generate` from manifests/schemas. Do not edit.\n';
  return [`manifests/crds/${definition.metadata.name}.yaml`, header + yaml];
}

/** Every generated file: its path from the root of the project, and its text. */
export function generatedFiles(): [string, string][] {
  return [
    ...DEFINITIONS.map(definitionFile),
    ['manifests/banister.schema.json', `${JSON.stringify(editorSchema(), null, 2)}\n`],
    ['docs/rules.md', ruleReference()],
  ];
}
