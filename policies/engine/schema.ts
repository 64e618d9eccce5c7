// JSON Schemas that carry their TypeScript type: the one source for ajv, the CRDs, the reference page
// and the checks of input files.
import type { LabelSelector } from '../model/kubernetes.js';

export interface JsonSchema {
  type?: 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean';
  description?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: JsonSchema | false;
  items?: JsonSchema;
  enum?: readonly string[];
  anyOf?: JsonSchema[];
  if?: JsonSchema;
  then?: JsonSchema;
  else?: JsonSchema;
  format?: string;
  pattern?: string;
  minimum?: number;
  maximum?: number;
  minItems?: number;
  maxItems?: number;
  minProperties?: number;
  maxProperties?: number;
  minLength?: number;
  maxLength?: number;
  /** In a policy, the rule applies it. In Karpenter's kinds, the API server does. */
  default?: unknown;
  /** Names one of Banister's own parsers, which gives a clearer error than a pattern could. */
  parsedAs?: 'quantity' | 'duration' | 'timestamp';
  /** Only for input files: a test in place of other keywords, and what it wants in a user's words. */
  expects?: { wanted: string; accepts: (value: unknown) => boolean };
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-list-type'?: 'atomic' | 'set' | 'map';
  'x-kubernetes-map-type'?: 'atomic';
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-validations'?: { rule: string; message: string }[];
}

export type Schema<Value> = JsonSchema & { readonly valueType?: (value: never) => Value };
export type Infer<S> = S extends Schema<infer Value> ? Value : never;
type Fields = Record<string, Schema<unknown>>;
type ObjectOf<Required extends Fields, Optional extends Fields> = {
  [Key in keyof Required]: Infer<Required[Key]>;
} & { [Key in keyof Optional]?: Infer<Optional[Key]> };

/** A builder's arguments: a description if it has one, what the builder needs, and any more keywords. */
type Described<Needs extends unknown[] = []> =
  [description: string, ...Needs, more?: JsonSchema] | [...Needs, more?: JsonSchema];

function described<Needs extends unknown[]>(
  args: Described<Needs>,
): [JsonSchema, ...Needs, more?: JsonSchema] {
  const [first, ...rest] = args;
  const parts = typeof first === 'string' ? [{ description: first }, ...rest] : [{}, ...args];
  return parts as [JsonSchema, ...Needs, JsonSchema?];
}

/** A string that is not empty. */
export function text(...args: Described): Schema<string> {
  const [about, more] = described<[]>(args);
  return { type: 'string', ...about, minLength: 1, ...more };
}

/** A string that may be empty. */
export function anyText(...args: Described): Schema<string> {
  const [about, more] = described<[]>(args);
  return { type: 'string', ...about, ...more };
}

export function integer(description: string, more?: JsonSchema): Schema<number> {
  return { type: 'integer', description, minimum: 0, ...more };
}

export function number(description: string, more?: JsonSchema): Schema<number> {
  return { type: 'number', description, minimum: 0, ...more };
}

export function flag(...args: Described): Schema<boolean> {
  const [about, more] = described<[]>(args);
  return { type: 'boolean', ...about, ...more };
}

export function choice<const Value extends string>(
  ...args: Described<[values: readonly Value[]]>
): Schema<Value> {
  const [about, values, more] = described<[readonly Value[]]>(args);
  return { type: 'string', ...about, enum: values, ...more };
}

export function quantity(description: string): Schema<string | number> {
  return { description, anyOf: [{ type: 'string' }, { type: 'number' }], parsedAs: 'quantity' };
}

export function duration(description: string, more?: JsonSchema): Schema<string> {
  return { type: 'string', description, parsedAs: 'duration', ...more };
}

export function list<Item>(...args: Described<[items: Schema<Item>]>): Schema<Item[]> {
  const [about, items, more] = described<[Schema<Item>]>(args);
  return { type: 'array', ...about, items, ...more };
}

export function map<Value>(...args: Described<[values: Schema<Value>]>): Schema<Record<string, Value>> {
  const [about, values, more] = described<[Schema<Value>]>(args);
  return { type: 'object', ...about, additionalProperties: values, ...more };
}

export interface ObjectFields<Required = Fields, Optional = Fields> {
  required?: Required;
  optional?: Optional;
}

/** An object with these required and optional fields, and no others. */
export function object<
  Required extends Fields = Record<never, never>,
  Optional extends Fields = Record<never, never>,
>(...args: Described<[fields: ObjectFields<Required, Optional>]>): Schema<ObjectOf<Required, Optional>> {
  const [about, fields, more] = described<[ObjectFields<Required, Optional>]>(args);
  const required = Object.keys(fields.required ?? {});
  return {
    type: 'object',
    ...about,
    properties: { ...fields.required, ...fields.optional },
    additionalProperties: false,
    ...(required.length > 0 && { required }),
    ...more,
  };
}

export function globs(description: string): Schema<string[]> {
  return list(description, text('A name, in which `*` stands for any text and `?` for one character.'));
}

const labelValue = text('A label value.', { minLength: 0 });

export const SELECTOR_EXPRESSION = object('A condition on one label.', {
  required: {
    key: text('A label key.'),
    operator: choice('How the label is compared.', ['In', 'NotIn', 'Exists', 'DoesNotExist']),
  },
  optional: { values: list('The values, for In and NotIn.', labelValue) },
});

export function labelSelector(description: string): Schema<LabelSelector> {
  return object(description, {
    optional: {
      matchLabels: map('Labels that must all be present.', labelValue),
      matchExpressions: list('Conditions that must all hold.', SELECTOR_EXPRESSION),
    },
  });
}
