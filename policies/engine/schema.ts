// JSON Schemas that carry their TypeScript type: the one source for ajv, the CRDs and the reference page.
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
  pattern?: string;
  minimum?: number;
  maximum?: number;
  minItems?: number;
  minLength?: number;
  maxLength?: number;
  /** Applied by the rule, not by the API server. */
  default?: unknown;
  /** Names one of Banister's own parsers, which gives a clearer error than a pattern could. */
  parsedAs?: 'quantity' | 'duration' | 'timestamp';
}

export type Schema<Value> = JsonSchema & { readonly valueType?: (value: never) => Value };
export type Infer<S> = S extends Schema<infer Value> ? Value : never;
type Fields = Record<string, Schema<unknown>>;
type ObjectOf<Required extends Fields, Optional extends Fields> = {
  [Key in keyof Required]: Infer<Required[Key]>;
} & { [Key in keyof Optional]?: Infer<Optional[Key]> };

export function text(description: string, more?: JsonSchema): Schema<string> {
  return { type: 'string', description, minLength: 1, ...more };
}

export function integer(description: string, more?: JsonSchema): Schema<number> {
  return { type: 'integer', description, minimum: 0, ...more };
}

export function number(description: string, more?: JsonSchema): Schema<number> {
  return { type: 'number', description, minimum: 0, ...more };
}

export function flag(description: string, more?: JsonSchema): Schema<boolean> {
  return { type: 'boolean', description, ...more };
}

export function choice<const Value extends string>(
  description: string,
  values: readonly Value[],
  more?: JsonSchema,
): Schema<Value> {
  return { type: 'string', description, enum: values, ...more };
}

export function quantity(description: string): Schema<string | number> {
  return { description, anyOf: [{ type: 'string' }, { type: 'number' }], parsedAs: 'quantity' };
}

export function duration(description: string, more?: JsonSchema): Schema<string> {
  return { type: 'string', description, parsedAs: 'duration', ...more };
}

export function list<Item>(description: string, items: Schema<Item>, more?: JsonSchema): Schema<Item[]> {
  return { type: 'array', description, items, ...more };
}

export function map<Value>(description: string, values: Schema<Value>): Schema<Record<string, Value>> {
  return { type: 'object', description, additionalProperties: values };
}

/** An object with these required and optional fields, and no others. */
export function object<
  Required extends Fields = Record<never, never>,
  Optional extends Fields = Record<never, never>,
>(
  description: string,
  fields: { required?: Required; optional?: Optional },
): Schema<ObjectOf<Required, Optional>> {
  const required = Object.keys(fields.required ?? {});
  const properties = { ...fields.required, ...fields.optional };
  return {
    type: 'object',
    description,
    properties,
    additionalProperties: false,
    ...(required.length > 0 && { required }),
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
