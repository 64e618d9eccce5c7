// Banister's own kinds, from the schemas that ajv checks them with.
import { POLICY_SPEC_SCHEMA } from '../../policies/engine/compile.js';
import { API_VERSION, EXCEPTION_SPEC_SCHEMA } from '../../policies/engine/policy-schema.js';
import type { JsonSchema } from '../../policies/engine/schema.js';
import { AGE_COLUMN, column, conditionColumn, definition, wide } from './definition.js';

const GROUP = 'banister.dev';
const KEEP_UNKNOWN = { 'x-kubernetes-preserve-unknown-fields': true };
const READY = '.status.conditions[?(@.type=="Ready")]';

function withChildren(schema: JsonSchema, convert: (child: JsonSchema) => JsonSchema): JsonSchema {
  const { properties, items, additionalProperties } = schema;
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, convert(field)] as const);
  return {
    ...schema,
    parsedAs: undefined,
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(items && { items: convert(items) }),
    ...(additionalProperties && { additionalProperties: convert(additionalProperties) }),
  };
}

/**
 * The API server keeps unknown fields and asks for no required one, so that the webhook sees a misspelt
 * field and can say what was meant. Defaults stay with the rules, so that a stored policy is as it was written.
 */
function forApiServer(schema: JsonSchema): JsonSchema {
  const isOpen = schema.type === undefined || (schema.type === 'object' && !schema.additionalProperties);
  return {
    ...withChildren(schema, forApiServer),
    required: undefined,
    default: undefined,
    anyOf: undefined,
    ...(isOpen && KEEP_UNKNOWN),
  };
}

function objectSchema(spec: JsonSchema): JsonSchema {
  const status: JsonSchema = { type: 'object', description: 'Written by Banister.', ...KEEP_UNKNOWN };
  const properties = { spec: forApiServer(spec), status };
  return { type: 'object', description: spec.description, ...KEEP_UNKNOWN, properties };
}

export const GUARDRAIL_POLICY_CRD = definition({
  group: GROUP,
  names: { kind: 'GuardrailPolicy', plural: 'guardrailpolicies', categories: ['banister'] },
  schema: objectSchema(POLICY_SPEC_SCHEMA),
  columns: [
    column('Mode', '.spec.mode'),
    conditionColumn('Ready'),
    column('Violations', '.status.audit.violations', 'integer'),
    AGE_COLUMN,
    wide(column('Message', `${READY}.message`)),
  ],
});

export const GUARDRAIL_EXCEPTION_CRD = definition({
  group: GROUP,
  names: { kind: 'GuardrailException', plural: 'guardrailexceptions', categories: ['banister'] },
  schema: objectSchema(EXCEPTION_SPEC_SCHEMA),
  columns: [
    column('Policy', '.spec.policy'),
    column('State', `${READY}.reason`),
    column('Expires', '.spec.expiresAt'),
    AGE_COLUMN,
    wide(column('Rules', '.spec.rules')),
    wide(column('Reason', '.spec.reason')),
  ],
});

function forEditors(schema: JsonSchema): JsonSchema {
  return withChildren(schema, forEditors);
}

/** A JSON Schema for files that hold policies and exceptions. */
export function editorSchema(): object {
  const specs = { GuardrailPolicy: POLICY_SPEC_SCHEMA, GuardrailException: EXCEPTION_SPEC_SCHEMA };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Banister policies and exceptions',
    type: 'object',
    required: ['apiVersion', 'kind', 'metadata', 'spec'],
    additionalProperties: false,
    properties: {
      apiVersion: { const: API_VERSION },
      kind: { enum: Object.keys(specs) },
      metadata: { type: 'object' },
      spec: { type: 'object' },
      status: { type: 'object' },
    },
    allOf: Object.entries(specs).map(([kind, spec]) => ({
      if: { properties: { kind: { const: kind } } },
      then: { properties: { spec: forEditors(spec) } },
    })),
  };
}
