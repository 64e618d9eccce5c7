// A shadow price is what one more unit of a resource would add to the bill. They put a worth in dollars on
// each pod and on each node, so that unlike nodes can be compared.
import type { Available, Requests } from '../state/resources.js';
import type { LaunchOption } from '../supply/launch-option.js';
import { dualPrices } from './simplex.js';

/** Dollars an hour for one unit of each resource. */
export type ShadowPrices = Requests;

function extraOf({ extras }: Requests, name: string): number {
  return extras.find(([other]) => other === name)?.[1] ?? 0;
}

/** Prices the three usual resources and the `extras`, for these total requests on these options. */
export function shadowPrices(
  total: Requests,
  extras: readonly string[],
  options: readonly LaunchOption[],
  costOf: (option: LaunchOption) => number,
): ShadowPrices {
  const demand = [total.cpu, total.memory, total.pods, ...extras.map((name) => extraOf(total, name))];
  const rows: number[] = [];
  for (const option of options) {
    const { available } = option;
    rows.push(available.cpu, available.memory, available.pods);
    for (const name of extras) rows.push(available.extra(name));
    rows.push(costOf(option));
  }
  const [cpu = 0, memory = 0, pods = 0, ...rest] = dualPrices(demand, rows);
  return { cpu, memory, pods, extras: extras.map((name, index) => [name, rest[index] ?? 0]) };
}

export function worthOfRequests(requests: Requests, prices: ShadowPrices): number {
  let worth = requests.cpu * prices.cpu + requests.memory * prices.memory + requests.pods * prices.pods;
  for (const [name, price] of prices.extras) worth += price * extraOf(requests, name);
  return worth;
}

export function worthOfAvailable(available: Available, prices: ShadowPrices): number {
  let worth = available.cpu * prices.cpu + available.memory * prices.memory + available.pods * prices.pods;
  for (const [name, price] of prices.extras) worth += price * available.extra(name);
  return worth;
}

/** The least that one pod costs among many of its size. */
export function priceAlone(requests: Requests, options: readonly LaunchOption[]): number {
  let least = Infinity;
  for (const { available, price, template } of options)
    least = Math.min(least, (price + template.diskPrice) / available.fit(requests));
  return least;
}
