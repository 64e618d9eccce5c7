// A claim lists several instance types. These are the ones that it must list, and the ones that it may.
import type { Size } from '../state/room.js';
import type { NodePoolLimits } from '../supply/allowance.js';
import type { Floor } from '../supply/node-claim-template.js';
import type { ShapeSet } from '../supply/shape-set.js';
import { type Shape, valuesOf } from '../supply/shape.js';
import type { Item } from './item.js';
import { Load } from './load.js';

export const MAX_OPTIONS = 60;

/** The shapes of a load's pool that its pods could have instead. */
export class Holders {
  private readonly sets: ShapeSet[] = [];
  /** The items that some rule counts. */
  private readonly counted: [Item, number][] = [];
  private readonly used: Size;
  private narrowest?: ShapeSet;
  private place = 0;

  constructor(private readonly load: Load) {
    this.used = usedBy(load);
    for (const entry of load.contents) {
      const [{ scope, rules, marks }] = entry;
      if (rules.length > 0 || marks.size > 0) this.counted.push(entry);
      if (!this.sets.includes(scope.shapes)) this.sets.push(scope.shapes);
      if (scope.shapes.list.length < (this.narrowest?.list.length ?? Infinity)) this.narrowest = scope.shapes;
    }
  }

  has(shape: Shape): boolean {
    const { load, counted } = this;
    if (shape.pool !== load.shape.pool || (shape.zones & load.zones) === 0) return false;
    if (shape.room.fit(this.used) === 0) return false;
    for (const set of this.sets) if (!set.has(shape)) return false;
    return counted.length === 0 || countsAlike(shape, load.shape) || Load.of(shape, counted) !== undefined;
  }

  /** Gives them one by one, in order of preference. */
  next(): Shape | undefined {
    while (this.narrowest) {
      this.place = this.narrowest.nextWithRoom(this.used, this.place);
      const shape = this.narrowest.list[this.place++];
      if (!shape || this.has(shape)) return shape;
    }
    return undefined;
  }
}

/** Whether the rules that count pods on a node must come out the same on both. */
function countsAlike(left: Shape, right: Shape): boolean {
  return (
    left.type.volumeLimits === right.type.volumeLimits &&
    left.daemons.length === right.daemons.length &&
    left.daemons.every((daemon, index) => daemon === right.daemons[index])
  );
}

function usedBy({ shape, room, contents }: Load): Size {
  const names: string[] = [];
  for (const { size } of contents.keys())
    for (const [name] of size.extras) if (!names.includes(name)) names.push(name);
  return {
    cpu: shape.room.cpu - room.cpu,
    memory: shape.room.memory - room.memory,
    pods: shape.room.pods - room.pods,
    extras: names.map((name) => [name, shape.room.amountOf(name) - room.amountOf(name)]),
  };
}

export function floorsFor({ pool, capacityType }: Shape, extra: readonly Floor[]): readonly Floor[] {
  if (pool.floors.length + extra.length === 0) return extra;
  return [...pool.floors, ...extra].filter(
    ({ capacityTypes }) => capacityTypes?.includes(capacityType) ?? true,
  );
}

/** The load's own shape and the cheapest others that bring it up to the floors, if there are enough. */
export function requiredOptions(
  load: Load,
  floors: readonly Floor[],
  ledger: NodePoolLimits,
): Shape[] | undefined {
  const chosen = [load.shape];
  let unmet = floors.map(({ key, least }) => ({ key, least, seen: new Set<string>() }));
  const count = (shape: Shape): void => {
    for (const { key, seen } of unmet) for (const value of valuesOf(shape, key)) seen.add(value);
    unmet = unmet.filter(({ least, seen }) => seen.size < least);
  };
  count(load.shape);
  if (unmet.length === 0) return chosen;
  const holders = new Holders(load);
  for (let shape; (shape = holders.next());) {
    if (shape.capacityType !== load.shape.capacityType || ledger.exceededBy(shape)) continue;
    if (!addsTo(unmet, shape)) continue;
    chosen.push(shape);
    count(shape);
    if (unmet.length === 0) return chosen;
    if (chosen.length === MAX_OPTIONS) break;
  }
  return undefined;
}

function addsTo(floors: readonly { key: string; seen: Set<string> }[], shape: Shape): boolean {
  return floors.some(({ key, seen }) => valuesOf(shape, key).some((value) => !seen.has(value)));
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
  ledger: NodePoolLimits,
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
  const contents = [...load.contents].flatMap(([item, count]): [Item, number][] => {
    const fixed = core.contents.get(item) ?? 0;
    const extra = Math.min(count - fixed, kept);
    kept -= extra;
    return fixed + extra > 0 ? [[item, fixed + extra]] : [];
  });
  return Load.of(load.shape, contents);
}
