import type { Resources } from '../../../policies/model/resources.js';
import { bump } from '../../../policies/model/collections.js';

const NO_EXTRAS: ReadonlyMap<string, number> = new Map();

/** Requests, free room or prices by resource, in a form for inner loops. */
export class ResourceVector {
  constructor(
    public cpu = 0,
    public memory = 0,
    public pods = 0,
    /** Ephemeral storage, GPUs and the like. Copies share the map, so it is replaced and never changed. */
    public extras: ReadonlyMap<string, number> = NO_EXTRAS,
  ) {}

  static of({ cpu, memory, pods, ...rest }: Resources): ResourceVector {
    return new ResourceVector(
      cpu,
      memory,
      pods,
      new Map(Object.entries(rest).filter(([, amount]) => amount > 0)),
    );
  }

  /** Adds up the requests of several kinds of pod, each with its count. */
  static total(counts: Iterable<readonly [{ requests: ResourceVector }, number]>): ResourceVector {
    const total = new ResourceVector();
    for (const [{ requests }, count] of counts) total.add(requests, count);
    return total;
  }

  copy(): ResourceVector {
    return new ResourceVector(this.cpu, this.memory, this.pods, this.extras);
  }

  extra(name: string): number {
    return this.extras.get(name) ?? 0;
  }

  add({ cpu, memory, pods, extras }: ResourceVector, times: number): void {
    this.cpu += cpu * times;
    this.memory += memory * times;
    this.pods += pods * times;
    if (extras.size === 0) return;
    const sums = new Map(this.extras);
    for (const [name, amount] of extras) bump(sums, name, amount * times);
    this.extras = sums;
  }

  /** How many pods with these requests fit. As in kube-scheduler, a request of zero fits an overfull node. */
  fit({ cpu, memory, pods, extras }: ResourceVector): number {
    let times = pods > 0 ? this.pods / pods : Infinity;
    if (cpu > 0) times = Math.min(times, this.cpu / cpu);
    if (memory > 0) times = Math.min(times, this.memory / memory);
    if (times < 1) return 0;
    for (const [name, amount] of extras) times = Math.min(times, this.extra(name) / amount);
    return Math.max(0, Math.floor(times));
  }

  /** Whether it has at least as much of the three usual resources, and of the `extras`. */
  covers(other: ResourceVector, extras: readonly string[]): boolean {
    if (this.cpu < other.cpu || this.memory < other.memory || this.pods < other.pods) return false;
    return extras.every((name) => this.extra(name) >= other.extra(name));
  }

  worthAt({ cpu, memory, pods, extras }: ResourceVector): number {
    let worth = this.cpu * cpu + this.memory * memory + this.pods * pods;
    for (const [name, price] of extras) worth += this.extra(name) * price;
    return worth;
  }
}
