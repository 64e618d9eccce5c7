// A shadow price is what one more unit of a resource would add to the bill. They put a worth in dollars on
// each pod and on each node, so that unlike nodes can be compared.
import { ResourceVector } from '../state/resource-vector.js';
import type { LaunchOption } from '../supply/launch-option.js';
import { dualPrices } from './simplex.js';

/** Dollars an hour for one unit of the three usual resources and the `extras`, for these total requests. */
export function shadowPrices<Option extends Pick<LaunchOption, 'available'>>(
  total: ResourceVector,
  extras: readonly string[],
  options: readonly Option[],
  costOf: (option: Option) => number,
): ResourceVector {
  const amountsOf = (vector: ResourceVector): number[] => [
    vector.cpu,
    vector.memory,
    vector.pods,
    ...extras.map((name) => vector.extra(name)),
  ];
  const rows: number[] = [];
  for (const option of options) rows.push(...amountsOf(option.available), costOf(option));
  const [cpu, memory, pods, ...rest] = dualPrices(amountsOf(total), rows);
  const ofExtras = new Map(extras.map((name, index) => [name, rest[index] ?? 0]));
  return new ResourceVector(cpu, memory, pods, ofExtras);
}

/** The least that one pod costs among many of its size. */
export function priceAlone(requests: ResourceVector, options: readonly LaunchOption[]): number {
  let least = Infinity;
  for (const { available, price, type } of options)
    least = Math.min(least, (price + type.diskPrice) / available.fit(requests));
  return least;
}
