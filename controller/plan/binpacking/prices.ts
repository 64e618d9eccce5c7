import { sum } from '../collections.js';
import type { Room, Size } from '../state/room.js';
import type { Shape } from '../supply/shape.js';
import { dualPrices } from './duals.js';

/** Dollars an hour for one unit of each resource. */
export type Prices = Size;

function extraOf({ extras }: Size, name: string): number {
  return extras.find(([other]) => other === name)?.[1] ?? 0;
}

/** Prices the three usual resources and the `extras`, for this demand on these shapes. */
export function pricesFor(
  demand: readonly { size: Size; count: number }[],
  extras: readonly string[],
  shapes: readonly Shape[],
  tariff: { costOf(shape: Shape): number },
): Prices {
  const total = (amountOf: (size: Size) => number): number =>
    sum(demand, ({ size, count }) => amountOf(size) * count);
  const totals = [
    total((size) => size.cpu),
    total((size) => size.memory),
    total((size) => size.pods),
    ...extras.map((name) => total((size) => extraOf(size, name))),
  ];
  const covers = new Float64Array(shapes.length * (totals.length + 1));
  let at = 0;
  for (const shape of shapes) {
    covers[at++] = shape.room.cpu;
    covers[at++] = shape.room.memory;
    covers[at++] = shape.room.pods;
    for (const name of extras) covers[at++] = shape.room.amountOf(name);
    covers[at++] = tariff.costOf(shape);
  }
  const [cpu = 0, memory = 0, pods = 0, ...rest] = dualPrices(totals, covers);
  return { cpu, memory, pods, extras: extras.map((name, index) => [name, rest[index] ?? 0]) };
}

export function worthOfSize(size: Size, prices: Prices): number {
  let worth = size.cpu * prices.cpu + size.memory * prices.memory + size.pods * prices.pods;
  for (const [name, price] of prices.extras) worth += price * extraOf(size, name);
  return worth;
}

export function worthOfRoom(room: Room, prices: Prices): number {
  const worth = room.cpu * prices.cpu + room.memory * prices.memory + room.pods * prices.pods;
  return prices.extras.length === 0 ? worth : worth + worthOfExtras(room, prices);
}

function worthOfExtras(room: Room, { extras }: Prices): number {
  return sum(extras, ([name, price]) => price * room.amountOf(name));
}

/** The least that one pod costs among many of its size. */
export function priceAlone(size: Size, shapes: readonly Shape[]): number {
  let least = Infinity;
  for (const { room, price, pool } of shapes)
    least = Math.min(least, (price + pool.nodeCost) / room.fit(size));
  return least;
}
