import type { QuantityText, ResourceList } from './kubernetes.js';
import { BoundedCache } from './memo.js';
import { own } from './objects.js';
import { formatQuantity, ONE, parseQuantity, toMillis, toUnits } from './quantity.js';

/** Whole amounts, as the scheduler counts them: millicores of `cpu`, bytes of memory, pieces of the rest. */
export type Resources = Readonly<Record<string, number>>;

export const MiB = 1024 ** 2;
export const GiB = 1024 ** 3;

export function isCountedInBytes(name: string): boolean {
  return name === 'memory' || name === 'ephemeral-storage' || name.startsWith('hugepages-');
}

/** Text that is no quantity counts as nothing: the API server and the file reader refuse it earlier. */
export function parseAmount(name: string, text: QuantityText | undefined): number {
  if (typeof text !== 'string' || text.length > LONGEST_CACHED)
    return (name === 'cpu' ? millisIn : unitsIn)(text);
  return name === 'cpu' ? millis.get(text, millisIn) : units.get(text, unitsIn);
}

// Every admission sizes a pod, and BigInt division is the costly part.
const LONGEST_CACHED = 32;
const millis = new BoundedCache<number>(4096);
const units = new BoundedCache<number>(4096);
const millisIn = (text: unknown): number => toMillis(parseQuantity(text) ?? 0n);
const unitsIn = (text: unknown): number => toUnits(parseQuantity(text) ?? 0n);

/** Adds to `total` in place. */
export function accumulate(
  total: Record<string, number>,
  list: ResourceList | undefined,
): Record<string, number> {
  for (const name in list) total[name] = amountOf(total, name) + parseAmount(name, list[name]);
  return total;
}

export function formatAmount(name: string, amount: number): string {
  const unit = name === 'cpu' ? ONE / 1000n : ONE;
  return formatQuantity(BigInt(Math.ceil(Math.min(amount, Number.MAX_VALUE))) * unit, isCountedInBytes(name));
}

export function parseResources(list: ResourceList | undefined): Resources {
  return Object.fromEntries(
    Object.entries(list ?? {}).map(([name, text]) => [name, parseAmount(name, text)]),
  );
}

export function formatResources(resources: Resources): Record<string, string> {
  return Object.fromEntries(
    Object.entries(resources).map(([name, size]) => [name, formatAmount(name, size)]),
  );
}

export function amountOf(resources: Resources, name: string): number {
  return own(resources, name) ?? 0;
}

function combine(left: Resources, right: Resources, operation: (a: number, b: number) => number): Resources {
  const result: Record<string, number> = { ...left };
  for (const [name, amount] of Object.entries(right)) result[name] = operation(amountOf(left, name), amount);
  return result;
}

export function addResources(left: Resources, right: Resources): Resources {
  return combine(left, right, (a, b) => a + b);
}

export function maxResources(left: Resources, right: Resources): Resources {
  return combine(left, right, Math.max);
}

export function fitsIn(needed: Resources, room: Resources): boolean {
  return Object.entries(needed).every(([name, amount]) => amount <= 0 || amount <= amountOf(room, name));
}
