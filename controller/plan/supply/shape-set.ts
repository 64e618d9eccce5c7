import { getOrAdd } from '../collections.js';
import type { Size } from '../state/room.js';
import type { Shape } from './shape.js';

/** Some of the supply's shapes, as a bitset and as a list in order of preference. */
export class ShapeSet {
  /** Runs of shapes that only price tells apart. A pod gets a later one only if no earlier one will do. */
  readonly ranks: Shape[][] = [];
  private readonly bits: Uint32Array;
  /** Each shape's free CPU and memory, side by side, so that a scan of the list is quick. */
  private readonly rooms: Float64Array;
  private readonly fronts = new Map<string, Shape[]>();

  constructor(
    readonly id: number,
    readonly list: readonly Shape[],
  ) {
    this.bits = new Uint32Array(((list.at(-1)?.index ?? 0) >>> 5) + 1);
    this.rooms = new Float64Array(2 * list.length);
    let previous: Shape | undefined;
    let place = 0;
    for (const shape of list) {
      this.rooms[place++] = Math.max(0, shape.room.cpu);
      this.rooms[place++] = Math.max(0, shape.room.memory);
      const word = shape.index >>> 5;
      this.bits[word] = (this.bits[word] ?? 0) | (1 << shape.index);
      if (shape.tier !== previous?.tier || shape.pool.weight !== previous.pool.weight) this.ranks.push([]);
      this.ranks.at(-1)?.push(shape);
      previous = shape;
    }
  }

  has({ index }: Shape): boolean {
    return ((this.bits[index >>> 5] ?? 0) & (1 << index)) !== 0;
  }

  /** The place in the list of the first shape, from `start` on, that has this much CPU and memory. */
  nextWithRoom({ cpu, memory }: Size, start: number): number {
    const { rooms } = this;
    let at = 2 * start;
    while (at < rooms.length && ((rooms[at] ?? 0) < cpu || (rooms[at + 1] ?? 0) < memory)) at += 2;
    return at / 2;
  }

  /** The shapes of a rank that are worth trying in these zones, for pods that ask for these resources. */
  front(rank: number, zones: number, { extras }: Size): Shape[] {
    const names = extras.map(([name]) => name);
    return getOrAdd(this.fronts, `${rank} ${zones} ${names.join()}`, () =>
      undominated(this.ranks[rank]?.filter((shape) => (shape.zones & zones) !== 0) ?? [], names),
    );
  }
}

/** Drops each shape that an earlier, so no dearer, one of its pool matches in every resource. */
export function undominated(shapes: readonly Shape[], extras: readonly string[]): Shape[] {
  const kept: Shape[] = [];
  for (const shape of shapes) if (!isDominated(shape, kept, extras)) kept.push(shape);
  return kept;
}

/** From the end, where the largest are. */
function isDominated({ room, pool }: Shape, earlier: readonly Shape[], extras: readonly string[]): boolean {
  for (let place = earlier.length - 1, other; place >= 0 && (other = earlier[place]); place--) {
    if (other.pool === pool && other.room.covers(room, extras)) return true;
  }
  return false;
}
