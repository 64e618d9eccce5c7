import { BoundedCache } from './memo.js';

/** An exact Kubernetes quantity, in billionths of its unit. */
export type Quantity = bigint;

export const ONE: Quantity = 1_000_000_000n;
const MILLI: Quantity = 1_000_000n;

const DECIMAL_POWERS = new Map(
  Object.entries({ n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }),
);
const BINARY_SUFFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/;

// Far above any real quantity. They keep `1e999999999` from costing time and memory.
const MAX_LENGTH = 100;
const MAX_EXPONENT = 400;

const parsed = new BoundedCache<Quantity | null>(4096);

/** Reads `250m`, `1.5Gi`, `1e9` or a number. Like Kubernetes, it rounds up to a billionth. */
export function parseQuantity(value: unknown): Quantity | undefined {
  const text = typeof value === 'number' ? String(value) : value;
  if (typeof text !== 'string' || text.length > MAX_LENGTH) return undefined;
  return parsed.get(text, parseText) ?? undefined;
}

function parseText(text: string): Quantity | null {
  const match = SYNTAX.exec(text.trim());
  if (!match) return null;
  const [, sign, whole = '', fraction = '', binary, exponent, decimal = ''] = match;
  const power = exponent === undefined ? (DECIMAL_POWERS.get(decimal) ?? 0) : Number(exponent);
  if (whole + fraction === '' || Math.abs(power) > MAX_EXPONENT) return null;

  const binaryScale = binary ? 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary) + 1) : 1n;
  const digits = BigInt(whole + fraction) * binaryScale;
  const shift = power + 9 - fraction.length;
  const size = shift >= 0 ? digits * 10n ** BigInt(shift) : divideUp(digits, 10n ** BigInt(-shift));
  return sign === '-' ? -size : size;
}

function divideUp(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  return quotient * divisor < dividend ? quotient + 1n : quotient;
}

/** Thousandths, rounded up: how the scheduler counts CPU. */
export function toMillis(quantity: Quantity): number {
  return Number(divideUp(quantity, MILLI));
}

/** Whole units, rounded up: how the scheduler counts everything else. */
export function toUnits(quantity: Quantity): number {
  return Number(divideUp(quantity, ONE));
}

/** Exact text that `parseQuantity` reads back. With `binary`, whole multiples of 1024 get their suffix. */
export function formatQuantity(quantity: Quantity, binary = false): string {
  if (quantity % MILLI !== 0n) return `${quantity}n`;
  if (quantity % ONE !== 0n) return `${quantity / MILLI}m`;
  let size = quantity / ONE;
  let suffix = '';
  for (const next of binary ? BINARY_SUFFIXES : []) {
    if (size === 0n || size % 1024n !== 0n) break;
    size /= 1024n;
    suffix = next;
  }
  return `${size}${suffix}`;
}
