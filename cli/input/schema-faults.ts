// Finds where a value of an input file breaks a schema, and says so in a user's words. ajv would take longer
// to compile these schemas than a check takes, and knows neither RE2 nor a CRD's own keywords.
import { RE2JS } from 're2js';
import { LABEL_VALUE, OBJECT_NAME, QUALIFIED_NAME } from '../../manifests/schemas/kubernetes.js';
import type { JsonSchema } from '../../policies/engine/schema.js';
import { BoundedCache } from '../../policies/model/memo.js';
import { isRecord, own } from '../../policies/model/objects.js';
import { count, didYouMean, quote } from '../../policies/model/wording.js';
import type { Steps } from './problem.js';

export interface SchemaFault {
  steps: Steps;
  cause: string;
  /** A sentence. */
  hint?: string;
}

/** What the API server checks of a custom resource, besides types and values. */
export interface CrdChecks {
  unknownFieldHint(field: string, parent: Steps, known: string[]): string;
  /** The steps of each fault start from the value. */
  brokenValidations(value: unknown, schema: JsonSchema, hasOtherFaults: boolean): SchemaFault[];
}

/** Without `crd`, a field that the schema does not name is left alone. */
export function schemaFaults(root: unknown, rootSchema: JsonSchema, crd?: CrdChecks): SchemaFault[] {
  const faults: SchemaFault[] = [];

  function visit(value: unknown, schema: JsonSchema, steps: Steps): void {
    if (schema.if) {
      const holds = schemaFaults(value, schema.if).length === 0;
      return visit(value, (holds ? schema.then : schema.else) ?? {}, steps);
    }
    const wrongType = typeFault(value, schema);
    if (wrongType) return void faults.push({ steps, cause: wrongType });
    const faultsBefore = faults.length;
    const cause = valueFault(value, schema);
    const hint = cause && typeof value === 'string' ? didYouMean(value, schema.enum ?? []) : undefined;
    if (cause) faults.push({ steps, cause, hint });
    const { items } = schema;
    if (items && Array.isArray(value)) value.forEach((item, index) => visit(item, items, [...steps, index]));
    if (isRecord(value)) visitFields(value, schema, steps);
    for (const broken of crd?.brokenValidations(value, schema, faults.length > faultsBefore) ?? [])
      faults.push({ ...broken, steps: [...steps, ...broken.steps] });
  }

  function visitFields(value: Record<string, unknown>, schema: JsonSchema, steps: Steps): void {
    const { properties, additionalProperties, required = [] } = schema;
    for (const [field, inner] of Object.entries(value)) {
      const innerSchema = own(properties, field) ?? additionalProperties;
      if (innerSchema) visit(inner, innerSchema, [...steps, field]);
      else if (crd && properties) {
        const hint = crd.unknownFieldHint(field, steps, Object.keys(properties));
        faults.push({ steps: [...steps, field], cause: 'unknown field', hint });
      }
    }
    for (const field of required) {
      if (value[field] === undefined && properties?.[field]?.default === undefined)
        faults.push({
          steps: [...steps, field],
          cause: crd ? 'missing, and the CRD requires it' : 'missing',
        });
    }
  }

  visit(root, rootSchema, []);
  return faults;
}

const TYPES = {
  object: { wanted: 'a mapping', accepts: isRecord },
  array: { wanted: 'a list', accepts: Array.isArray },
  string: { wanted: 'a string', accepts: (value: unknown) => typeof value === 'string' },
  integer: { wanted: 'a whole number', accepts: Number.isInteger },
  number: { wanted: 'a number', accepts: Number.isFinite },
  boolean: { wanted: 'true or false', accepts: (value: unknown) => typeof value === 'boolean' },
};

const NAME_RULE = 'letters, digits, "-", "_" and ".", starting and ending with a letter or digit';
const PATTERNS_IN_WORDS = new Map([
  [QUALIFIED_NAME, `a name of ${NAME_RULE}, with an optional prefix such as example.com/`],
  [LABEL_VALUE, `a label value of ${NAME_RULE}`],
  [
    OBJECT_NAME,
    'a name of lower-case letters, digits, "-" and ".", starting and ending with a letter or digit',
  ],
]);

const patterns = new BoundedCache<RE2JS>(64);
const patternResults = new BoundedCache<boolean>(4096);

/** RE2 is the API server's dialect, and no text can make it slow. A dump repeats the same texts many times. */
function matches(pattern: string, text: string): boolean {
  return patternResults.get(`${pattern}\n${text}`, () =>
    patterns.get(pattern, () => RE2JS.compile(pattern)).test(text),
  );
}

function typeFault(value: unknown, schema: JsonSchema): string | undefined {
  if (schema.expects) return schema.expects.accepts(value) ? undefined : mustBe(schema.expects.wanted, value);
  if (schema['x-kubernetes-int-or-string']) {
    const isEither = typeof value === 'string' || Number.isInteger(value);
    return isEither ? undefined : mustBe('a whole number or a string', value);
  }
  const type = schema.type && TYPES[schema.type];
  if (!type || type.accepts(value)) return undefined;
  const lacksQuotes = schema.type === 'string' && typeof value !== 'object';
  return mustBe(type.wanted, value) + (lacksQuotes ? '. Put it in quotes' : '');
}

/** For a value of the right type. */
function valueFault(value: unknown, schema: JsonSchema): string | undefined {
  if (schema.expects) return undefined;
  if (typeof value === 'string') return textFault(value, schema);
  if (typeof value === 'number') return numberFault(value, schema);
  if (Array.isArray(value)) return listFault(value, schema);
  return isRecord(value)
    ? sizeFault(Object.keys(value).length, 'field', schema.minProperties, schema.maxProperties)
    : undefined;
}

function textFault(text: string, schema: JsonSchema): string | undefined {
  const { enum: choices, pattern, format } = schema;
  if (choices && !choices.includes(text)) return mustBe(`one of ${choices.join(', ')}`, text);
  if (pattern && !matches(pattern, text))
    return mustBe(PATTERNS_IN_WORDS.get(pattern) ?? `a string that matches ${pattern}`, text);
  if (format === 'date-time' && !/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/i.test(text))
    return mustBe('a time such as 2027-03-01T00:00:00Z', text);
  if (!schema.minLength && !schema.maxLength) return undefined;
  return sizeFault([...text].length, 'character', schema.minLength, schema.maxLength);
}

function numberFault(value: number, { minimum, maximum, format }: JsonSchema): string | undefined {
  const most = maximum ?? (format === 'int32' ? 2 ** 31 - 1 : Infinity);
  if (value > most) return `must be at most ${most}, not ${value}`;
  return minimum !== undefined && value < minimum ? `must be at least ${minimum}, not ${value}` : undefined;
}

function listFault(items: unknown[], schema: JsonSchema): string | undefined {
  const size = sizeFault(items.length, 'item', schema.minItems, schema.maxItems);
  if (size || schema['x-kubernetes-list-type'] !== 'set') return size;
  const repeated = items.find((item, index) => items.indexOf(item) < index);
  return typeof repeated === 'string' ? `has ${quote(repeated)} twice` : undefined;
}

function sizeFault(size: number, unit: string, least = 0, most = Infinity): string | undefined {
  if (size > most) return `may have at most ${count(most, unit)}, and has ${size}`;
  return size < least ? `must have at least ${count(least, unit)}` : undefined;
}

function mustBe(wanted: string, value: unknown): string {
  return `must be ${wanted}, not ${describe(value)}`;
}

function describe(value: unknown): string {
  if (value === null) return 'empty';
  if (typeof value === 'number') return `the number ${value}`;
  if (typeof value === 'boolean') return `the boolean ${value}`;
  if (typeof value !== 'string') return Array.isArray(value) ? 'a list' : 'a mapping';
  const shown = JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  return /\{\{|\$\{/.test(value) ? `${shown}, which is an unrendered template` : shown;
}
