// Resources in a form for inner loops: the three that every pod has are fields, and the rest a short list.
import { amountOf, type Resources } from '../../../policies/model/resources.js';

export interface Size {
  readonly cpu: number;
  readonly memory: number;
  readonly pods: number;
  readonly extras: readonly (readonly [name: string, amount: number])[];
}

export function sizeOf({ cpu = 0, memory = 0, pods = 0, ...rest }: Resources): Size {
  return { cpu, memory, pods, extras: Object.entries(rest).filter(([, amount]) => amount > 0) };
}

/** What is free on a node. */
export class Room {
  private constructor(
    public cpu: number,
    public memory: number,
    public pods: number,
    private extras: Resources,
  ) {}

  static of(resources: Resources): Room {
    return new Room(resources.cpu ?? 0, resources.memory ?? 0, resources.pods ?? 0, resources);
  }

  copy(): Room {
    return new Room(this.cpu, this.memory, this.pods, this.extras);
  }

  amountOf(name: string): number {
    if (name === 'cpu') return this.cpu;
    if (name === 'memory') return this.memory;
    return name === 'pods' ? this.pods : amountOf(this.extras, name);
  }

  /** How many of this size fit. As in kube-scheduler, a request of zero fits even an overfull node. */
  fit(size: Size): number {
    const { cpu, memory, pods } = size;
    if ((cpu > 0 && cpu > this.cpu) || (memory > 0 && memory > this.memory)) return 0;
    let times = pods > 0 ? this.pods / pods : Infinity;
    if (cpu > 0) times = Math.min(times, this.cpu / cpu);
    if (memory > 0) times = Math.min(times, this.memory / memory);
    if (size.extras.length > 0) times = Math.min(times, this.extrasFit(size));
    return times > 0 ? Math.floor(times) : 0;
  }

  /** Whether it has at least as much of the three usual resources, and of the `extras`. */
  covers(other: Room, extras: readonly string[]): boolean {
    if (this.cpu < other.cpu || this.memory < other.memory || this.pods < other.pods) return false;
    for (const name of extras) if (this.amountOf(name) < other.amountOf(name)) return false;
    return true;
  }

  /** A negative count gives room back. */
  take(size: Size, count: number): void {
    this.cpu -= size.cpu * count;
    this.memory -= size.memory * count;
    this.pods -= size.pods * count;
    if (size.extras.length > 0) this.takeExtras(size, count);
  }

  // These two are apart so that the usual case stays small enough to be inlined.
  private extrasFit({ extras }: Size): number {
    let times = Infinity;
    for (const [name, amount] of extras) times = Math.min(times, amountOf(this.extras, name) / amount);
    return times;
  }

  private takeExtras({ extras }: Size, count: number): void {
    const left: Record<string, number> = { ...this.extras };
    for (const [name, amount] of extras) left[name] = amountOf(left, name) - amount * count;
    this.extras = left;
  }
}
