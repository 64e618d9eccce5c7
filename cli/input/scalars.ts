// What unquoted words mean to kubectl: YAML 1.1 as Go reads it, so `no` is false and `010` is 8.
import { Scalar } from 'yaml';

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const RADIX_INTEGER = /^0(x[0-9a-f]+|o[0-7]+|b[01]+)$/i;
const OCTAL = /^0[0-7]+$/;
const DECIMAL = /^(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

export type ScalarValue = string | number | boolean | null;

const toNull = (word: string): null | undefined => (NULL.test(word) ? null : undefined);

function toBoolean(word: string): boolean | undefined {
  if (TRUE.test(word)) return true;
  return FALSE.test(word) ? false : undefined;
}

function toNumber(word: string): number | undefined {
  if (!/^([-+\d]|\.\d)/.test(word)) return undefined;
  const digits = word.replaceAll('_', '').replace(/^[-+]/, '');
  if (!RADIX_INTEGER.test(digits) && !DECIMAL.test(digits)) return undefined;
  const size = OCTAL.test(digits) ? parseInt(digits, 8) : Number(digits);
  if (!Number.isFinite(size)) return undefined;
  return word.startsWith('-') ? 0 - size : size;
}

const BY_TAG = new Map<string, (word: string) => ScalarValue | undefined>([
  ['tag:yaml.org,2002:str', (word) => word],
  ['tag:yaml.org,2002:null', toNull],
  ['tag:yaml.org,2002:bool', toBoolean],
  ['tag:yaml.org,2002:int', toNumber],
  ['tag:yaml.org,2002:float', toNumber],
  ['tag:yaml.org,2002:binary', (word) => Buffer.from(word, 'base64').toString()],
]);

/** The value of a scalar that was parsed as text. It is undefined where the text does not fit its tag. */
export function scalarValue({ source = '', tag, type }: Scalar): ScalarValue | undefined {
  const tagged = tag && BY_TAG.get(tag);
  if (tagged) return tagged(source);
  if (type !== Scalar.PLAIN) return source;
  // Other tags, such as CloudFormation's !Ref, are ignored.
  if (tag) return source || null;
  return NULL.test(source) ? null : (toBoolean(source) ?? toNumber(source) ?? source);
}
