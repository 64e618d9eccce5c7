// A claim lists several instance types. These are the ones that it must list, and the ones that it may.
import type { Size } from '../cluster/room.js';
import { collect, lowest, unique } from '../collections.js';
import type { Ledger } from '../supply/allowance.js';
import type { Floor } from '../supply/launch-pool.js';
import { type Shape, valuesOf } from '../supply/shape.js';
import { Load } from './load.js';

export const MAX_OPTIONS = 60;

/** Tells the shapes of the load's pool that its pods could have instead. */
export function canHold(load: Load): (shape: Shape) => boolean {
  const { contents, zones } = load;
  const sets = unique([...contents.keys()].map(({ scope }) => scope.shapes));
  const counted = [...contents].filter(([{ rules, marks }]) => rules.length > 0 || marks.size > 0);
  const used = usedBy(load);
  return (shape) =>
    shape.room.fit(used) > 0 &&
    shape.pool === load.shape.pool &&
    (shape.zones & zones) !== 0 &&
    sets.every((set) => set.has(shape)) &&
    (counted.length === 0 || countsAlike(shape, load.shape) || Load.of(shape, counted) !== undefined);
}

/** Those shapes, in order of preference. */
export function* shapesHolding(load: Load, holds = canHold(load)): Generator<Shape, void, void> {
  const narrowest = lowest(load.contents.keys(), ({ scope }) => scope.shapes.list.length);
  if (!narrowest) return;
  const { shapes } = narrowest.scope;
  const used = usedBy(load);
  for (let place = 0; ; place++) {
    place = shapes.nextWithRoom(used, place);
    const shape = shapes.list[place];
    if (!shape) return;
    if (holds(shape)) yield shape;
  }
}

/** Whether the rules that count pods on a node must come out the same on both. */
function countsAlike(left: Shape, right: Shape): boolean {
  return (
    left.type.spec.hypervisor === right.type.spec.hypervisor &&
    left.daemons.length === right.daemons.length &&
    left.daemons.every((daemon, index) => daemon === right.daemons[index])
  );
}

function usedBy({ shape, room, contents }: Load): Size {
  const names = new Set(collect(contents.keys(), ({ size }) => size.extras).map(([name]) => name));
  return {
    cpu: shape.room.cpu - room.cpu,
    memory: shape.room.memory - room.memory,
    pods: shape.room.pods - room.pods,
    extras: [...names].map((name) => [name, shape.room.amountOf(name) - room.amountOf(name)]),
  };
}

export function floorsFor({ pool, capacityType }: Shape, extra: readonly Floor[]): Floor[] {
  return [...pool.floors, ...extra].filter(
    ({ capacityTypes }) => capacityTypes?.includes(capacityType) ?? true,
  );
}

/** The load's own shape and the cheapest others that bring it up to the floors, if there are enough. */
export function requiredOptions(load: Load, floors: readonly Floor[], ledger: Ledger): Shape[] | undefined {
  const chosen = [load.shape];
  let unmet = floors.map(({ key, least }) => ({ key, least, seen: new Set<string>() }));
  const count = (shape: Shape): void => {
    for (const { key, seen } of unmet) for (const value of valuesOf(shape, key)) seen.add(value);
    unmet = unmet.filter(({ least, seen }) => seen.size < least);
  };
  count(load.shape);
  if (unmet.length === 0) return chosen;
  for (const shape of shapesHolding(load)) {
    if (shape.capacityType !== load.shape.capacityType || ledger.exceededBy(shape)) continue;
    if (unmet.every(({ key, seen }) => valuesOf(shape, key).every((value) => seen.has(value)))) continue;
    chosen.push(shape);
    count(shape);
    if (unmet.length === 0) return chosen;
    if (chosen.length === MAX_OPTIONS) break;
  }
  return undefined;
}

/** A node's pods, with the shapes that its claim must list. */
export interface Bin {
  readonly load: Load;
  readonly floors: readonly Floor[];
  readonly options: readonly Shape[];
}

/** Takes the last pods off a load until enough types can hold it. `core` is the part that must stay. */
export function binOf(
  full: Load,
  core: Load,
  extraFloors: readonly Floor[],
  ledger: Ledger,
): Bin | undefined {
  const all = floorsFor(full.shape, extraFloors);
  const floors = all.filter((floor) => !floor.isSoft || requiredOptions(core, [floor], ledger));
  if (!requiredOptions(core, floors, ledger)) return undefined;
  for (let load: Load | undefined = full; load; load = lighter(load, core)) {
    const options = requiredOptions(load, floors, ledger);
    if (options) return { load, floors, options };
  }
  return undefined;
}

const SHARE_KEPT = 0.85;

function lighter(load: Load, core: Load): Load | undefined {
  let kept = Math.floor((core.room.pods - load.room.pods) * SHARE_KEPT);
  const contents = [...load.contents].flatMap(([item, count]): [typeof item, number][] => {
    const fixed = core.contents.get(item) ?? 0;
    const extra = Math.min(count - fixed, kept);
    kept -= extra;
    return fixed + extra > 0 ? [[item, fixed + extra]] : [];
  });
  return Load.of(load.shape, contents);
}
