/** Small builders for the OpenAPI dialect of CustomResourceDefinitions. */
export type Schema = Record<string, unknown>;

export interface Column {
  name: string;
  jsonPath: string;
  type: 'string' | 'integer' | 'date' | 'boolean';
  priority?: number;
}

export interface Definition {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: Schema;
}

export interface DefinitionOptions {
  group: string;
  names: { kind: string; plural: string; shortNames?: string[]; categories?: string[] };
  /** The schema of the whole object, without `apiVersion`, `kind` and `metadata`. */
  schema: Schema;
  columns: Column[];
  subresources?: Schema;
}

export const text = (more: Schema = {}): Schema => ({ type: 'string', ...more });
export const flag = (more: Schema = {}): Schema => ({ type: 'boolean', ...more });
export const int32 = (more: Schema = {}): Schema => ({ type: 'integer', format: 'int32', ...more });
export const int64 = (more: Schema = {}): Schema => ({ type: 'integer', format: 'int64', ...more });
export const timestamp = (): Schema => text({ format: 'date-time' });
export const choice = (values: string[], more: Schema = {}): Schema => text({ enum: values, ...more });
export const list = (items: Schema, more: Schema = {}): Schema => ({ type: 'array', ...more, items });

export function map(values: Schema, more: Schema = {}): Schema {
  return { type: 'object', ...more, additionalProperties: values };
}

export function object(properties: Record<string, Schema>, more: Schema = {}): Schema {
  return { type: 'object', ...more, properties };
}

/** CEL rules that the API server enforces, as `message: rule`. */
export function rules(byMessage: Record<string, string>): Schema {
  const validations = Object.entries(byMessage).map(([message, rule]) => ({ rule, message }));
  return { 'x-kubernetes-validations': validations };
}

export function column(name: string, jsonPath: string, type: Column['type'] = 'string'): Column {
  return { name, jsonPath, type };
}

/** A column that `kubectl get` shows only with `-o wide`. */
export const wide = (shown: Column): Column => ({ ...shown, priority: 1 });

export const AGE_COLUMN = column('Age', '.metadata.creationTimestamp', 'date');

export function conditionColumn(type: string): Column {
  return column(type, `.status.conditions[?(@.type=="${type}")].status`);
}

/** A cluster-scoped CRD with one version, `v1`, and a status subresource. */
export function definition({ group, names, schema, columns, subresources }: DefinitionOptions): Definition {
  const header = { apiVersion: text(), kind: text(), metadata: { type: 'object' } };
  const properties = { ...header, ...(schema.properties as Schema) };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${names.plural}.${group}` },
    spec: {
      group,
      names: { ...names, listKind: `${names.kind}List`, singular: names.kind.toLowerCase() },
      scope: 'Cluster',
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          subresources: { status: {}, ...subresources },
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema: { ...schema, properties } },
        },
      ],
    },
  };
}
