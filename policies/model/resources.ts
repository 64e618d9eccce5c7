import type { QuantityText, ResourceList } from './kubernetes.js';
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
  const quantity = parseQuantity(text) ?? 0n;
  return name === 'cpu' ? toMillis(quantity) : toUnits(quantity);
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

export function subtractResources(left: Resources, right: Resources): Resources {
  return combine(left, right, (a, b) => a - b);
}

export function maxResources(left: Resources, right: Resources): Resources {
  return combine(left, right, Math.max);
}

export function fitsIn(needed: Resources, room: Resources): boolean {
  return Object.entries(needed).every(([name, amount]) => amount <= 0 || amount <= amountOf(room, name));
}
