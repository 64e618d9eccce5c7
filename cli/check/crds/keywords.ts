// What a schema asks of one value, leaving aside its fields and items.
import { RE2JS } from 're2js';
import { LABEL_VALUE, OBJECT_NAME, QUALIFIED_NAME } from '../../../manifests/schemas/kubernetes.js';
import { BoundedCache } from '../../../policies/model/memo.js';
import { isRecord } from '../../../policies/model/objects.js';
import { count, quote } from '../../../policies/model/wording.js';
import { mustBe } from '../../input/shape.js';
import type { CrdSchema } from './schemas.js';

const TYPES = {
  object: { wanted: 'a mapping', accepts: isRecord },
  array: { wanted: 'a list', accepts: Array.isArray },
  string: { wanted: 'a string', accepts: (value: unknown) => typeof value === 'string' },
  integer: { wanted: 'a whole number', accepts: Number.isInteger },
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

export function typeFault(value: unknown, schema: CrdSchema): string | undefined {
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
export function valueFault(value: unknown, schema: CrdSchema): string | undefined {
  if (typeof value === 'string') return textFault(value, schema);
  if (typeof value === 'number') return numberFault(value, schema);
  if (Array.isArray(value)) return listFault(value, schema);
  return isRecord(value)
    ? sizeFault(Object.keys(value).length, 'field', schema.minProperties, schema.maxProperties)
    : undefined;
}

function textFault(text: string, schema: CrdSchema): string | undefined {
  const { enum: choices, pattern, format } = schema;
  if (choices && !choices.includes(text)) return mustBe(`one of ${choices.join(', ')}`, text);
  // RE2 is the API server's dialect, and no text can make it slow.
  if (pattern && !patterns.get(pattern, () => RE2JS.compile(pattern)).test(text))
    return mustBe(PATTERNS_IN_WORDS.get(pattern) ?? `a string that matches ${pattern}`, text);
  if (format === 'date-time' && !/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/i.test(text))
    return mustBe('a time such as 2027-03-01T00:00:00Z', text);
  return sizeFault([...text].length, 'character', schema.minLength, schema.maxLength);
}

function numberFault(value: number, { minimum, maximum, format }: CrdSchema): string | undefined {
  const most = maximum ?? (format === 'int32' ? 2 ** 31 - 1 : Infinity);
  if (value > most) return `must be at most ${most}, not ${value}`;
  return minimum !== undefined && value < minimum ? `must be at least ${minimum}, not ${value}` : undefined;
}

function listFault(items: unknown[], schema: CrdSchema): string | undefined {
  const size = sizeFault(items.length, 'item', schema.minItems, schema.maxItems);
  if (size || schema['x-kubernetes-list-type'] !== 'set') return size;
  const repeated = items.find((item, index) => items.indexOf(item) < index);
  return typeof repeated === 'string' ? `has ${quote(repeated)} twice` : undefined;
}

function sizeFault(size: number, unit: string, least = 0, most = Infinity): string | undefined {
  if (size > most) return `may have at most ${count(most, unit)}, and has ${size}`;
  return size < least ? `must have at least ${count(least, unit)}` : undefined;
}
