/** What unquoted words mean to kubectl: YAML 1.1 as Go reads it, so `no` is false and `010` is 8. */
import { FAILSAFE_SCHEMA, Type } from 'js-yaml';

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const RADIX_INTEGER = /^0(x[0-9a-f]+|o[0-7]+|b[01]+)$/i;
const OCTAL = /^0[0-7]+$/;
const DECIMAL = /^(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** Stands for `<<`. No file can hold it, and a number after it lets one mapping merge several times. */
export const MERGE_KEY = '\0<<';
let merges = 0;

function toNumber(word: string): number {
  if (!/^([-+\d]|\.\d)/.test(word)) return NaN;
  const sign = word.startsWith('-') ? -1 : 1;
  const digits = word.replaceAll('_', '').replace(/^[-+]/, '');
  if (OCTAL.test(digits)) return sign * parseInt(digits, 8) + 0;
  return RADIX_INTEGER.test(digits) || DECIMAL.test(digits) ? sign * Number(digits) + 0 : NaN;
}

function scalar(
  name: string,
  accepts: (word: string) => boolean,
  construct: (word: string) => unknown,
): Type {
  const resolve = (word: string | null): boolean => accepts(word ?? '');
  return new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve, construct });
}

const isNumber = (word: string): boolean => Number.isFinite(toNumber(word));

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      'null',
      (word) => NULL.test(word),
      () => null,
    ),
    scalar(
      'bool',
      (word) => TRUE.test(word) || FALSE.test(word),
      (word) => TRUE.test(word),
    ),
    scalar('float', isNumber, toNumber),
    scalar(
      // Under its standard name, the parser would merge by rules that are not kubectl's.
      'deferred-merge',
      (word) => word === '<<',
      () => `${MERGE_KEY}${merges++}`,
    ),
  ],
  explicit: [
    scalar('int', isNumber, toNumber),
    scalar(
      'binary',
      () => true,
      (word) => Buffer.from(word ?? '', 'base64').toString(),
    ),
    // Other tags, such as CloudFormation's !Ref, are ignored.
    ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
  ],
});
