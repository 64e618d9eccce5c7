// Checks a value against a schema, and says what is wrong in a user's words.
import { Ajv, type ErrorObject } from 'ajv';
import { parseDuration } from '../model/duration.js';
import { fieldPath, isRecord, own } from '../model/objects.js';
import { parseQuantity } from '../model/quantity.js';
import { didYouMean, quote } from '../model/wording.js';
import { type JsonSchema, SELECTOR_EXPRESSION } from './schema.js';

/** Why a policy or an exception is invalid. */
export interface Problem {
  path: string;
  message: string;
}

interface Field {
  path: string;
  value: unknown;
  schema: JsonSchema | undefined;
}

const ajv = new Ajv({
  allErrors: true,
  ownProperties: true,
  strict: false,
  // The schemas are Banister's own, and most validators run once, so ajv need not check or optimize them.
  meta: false,
  validateSchema: false,
  code: { optimize: false },
});

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

function isTimestamp(value: unknown): boolean {
  const [whole, day = ''] = TIMESTAMP.exec(String(value)) ?? [];
  // Date.parse takes 30 February for a day in March.
  return Date.parse(whole ?? '') > -Infinity && new Date(day).toISOString().startsWith(day);
}

const PARSERS = {
  quantity: {
    wanted: 'a quantity of zero or more, such as 500m or 2Gi',
    accepts: (value: unknown) => (parseQuantity(value) ?? -1n) >= 0n,
  },
  duration: {
    wanted: 'a duration such as 90s, 2m or 720h',
    accepts: (value: unknown) => parseDuration(value) !== undefined,
  },
  timestamp: { wanted: 'a time such as "2027-03-01T00:00:00Z"', accepts: isTimestamp },
};

const TYPE_NAMES: Record<string, string> = {
  object: 'a map',
  array: 'a list',
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};

export function problemsWith(value: unknown, schema: JsonSchema, path: string): Problem[] {
  const root = { path, value, schema };
  // ajv compiles each schema once, when it is first used.
  const validate = ajv.compile(schema);
  const errors = validate(value) ? [] : (validate.errors ?? []);
  const fromSchema = errors.flatMap((error) => {
    const field = error.instancePath.split('/').slice(1).map(unescapePointer).reduce(child, root);
    // The parser's message says more than a list of allowed JSON types.
    return field.schema?.parsedAs ? [] : [explain(error, field)];
  });
  return [...fromSchema, ...parserProblems(root)];
}

function unescapePointer(segment: string): string {
  return segment.replaceAll('~1', '/').replaceAll('~0', '~');
}

function child({ path, value, schema }: Field, key: string): Field {
  if (Array.isArray(value))
    return { path: `${path}[${key}]`, value: value[Number(key)], schema: schema?.items };
  return {
    path: fieldPath(path, key),
    value: isRecord(value) ? own(value, key) : undefined,
    schema: own(schema?.properties, key) ?? (schema?.additionalProperties || undefined),
  };
}

function parserProblems(field: Field): Problem[] {
  const { path, value, schema } = field;
  if (schema?.parsedAs) {
    const { wanted, accepts } = PARSERS[schema.parsedAs];
    const isTyped = schema.type !== 'string' || typeof value === 'string';
    return isTyped && accepts(value)
      ? []
      : [{ path, message: `must be ${wanted}; found ${describe(value)}.` }];
  }
  if (schema === SELECTOR_EXPRESSION && isRecord(value)) return expressionProblems(value, path);
  if (!schema || typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => parserProblems(child(field, key)));
}

function expressionProblems({ operator, values }: Record<string, unknown>, path: string): Problem[] {
  const hasValues = Array.isArray(values) && values.length > 0;
  const refusing = hasValues ? ['Exists', 'DoesNotExist'] : ['In', 'NotIn'];
  if (typeof operator !== 'string' || !refusing.includes(operator)) return [];
  return [
    {
      path: `${path}.values`,
      message: `must ${hasValues ? '' : 'not '}be empty for the operator ${operator}.`,
    },
  ];
}

function explain({ keyword, params, message }: ErrorObject, { path, value, schema }: Field): Problem {
  const found = `found ${describe(value)}.`;
  switch (keyword) {
    case 'additionalProperties': {
      const key = String(params.additionalProperty);
      return unknownField(fieldPath(path, key), key, Object.keys(schema?.properties ?? {}));
    }
    case 'required':
      return { path: fieldPath(path, String(params.missingProperty)), message: 'is required.' };
    case 'enum': {
      const hint = didYouMean(String(value), schema?.enum ?? []);
      return {
        path,
        message: `must be one of ${schema?.enum?.join(', ')}; ${found}${hint ? ` ${hint}` : ''}`,
      };
    }
    case 'type':
      return { path, message: `must be ${TYPE_NAMES[schema?.type ?? ''] ?? String(params.type)}; ${found}` };
    case 'minItems':
    case 'minLength':
      return { path, message: params.limit === 1 ? 'must not be empty.' : `${message}.` };
    default:
      return { path, message: `${message}; ${found}` };
  }
}

export function unknownField(path: string, key: string, known: string[]): Problem {
  const hint =
    didYouMean(key, known) ?? (known.length > 0 ? `The fields are: ${known.join(', ')}.` : 'There are none.');
  return { path, message: `unknown field ${quote(key)}. ${hint}` };
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isRecord(value)) return 'a map';
  if (typeof value === 'string') return quote(value.slice(0, 80));
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : 'nothing';
}

export function formatProblems(problems: readonly Problem[]): string[] {
  return problems.map(({ path, message }) => `${path}: ${message}`);
}
