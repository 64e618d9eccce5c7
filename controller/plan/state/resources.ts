// Resources in a form for inner loops: the three that every pod has are fields, and the rest a short list.
import { amountOf, type Resources } from '../../../policies/model/resources.js';
import { bump } from '../collections.js';

export interface Requests {
  readonly cpu: number;
  readonly memory: number;
  readonly pods: number;
  /** Ephemeral storage, GPUs and the like. */
  readonly extras: readonly (readonly [name: string, amount: number])[];
}

export function toRequests({ cpu = 0, memory = 0, pods = 0, ...rest }: Resources): Requests {
  return { cpu, memory, pods, extras: Object.entries(rest).filter(([, amount]) => amount > 0) };
}

export function extraNames({ extras }: Requests): string[] {
  return extras.map(([name]) => name);
}

/** Adds up the requests of several kinds of pod, each with its count. */
export function totalRequests(counts: Iterable<readonly [{ requests: Requests }, number]>): Requests {
  const total = { cpu: 0, memory: 0, pods: 0 };
  const extras = new Map<string, number>();
  for (const [{ requests }, count] of counts) {
    total.cpu += requests.cpu * count;
    total.memory += requests.memory * count;
    total.pods += requests.pods * count;
    for (const [name, amount] of requests.extras) bump(extras, name, amount * count);
  }
  return { cpu: total.cpu, memory: total.memory, pods: total.pods, extras: [...extras] };
}

/** What is left of a node's allocatable resources. */
export class Available {
  private constructor(
    public cpu: number,
    public memory: number,
    public pods: number,
    private extras: Resources,
  ) {}

  static of(allocatable: Resources): Available {
    return new Available(allocatable.cpu ?? 0, allocatable.memory ?? 0, allocatable.pods ?? 0, allocatable);
  }

  copy(): Available {
    return new Available(this.cpu, this.memory, this.pods, this.extras);
  }

  extra(name: string): number {
    return amountOf(this.extras, name);
  }

  /** How many pods with these requests fit. As in kube-scheduler, a request of zero fits an overfull node. */
  fit({ cpu, memory, pods, extras }: Requests): number {
    let times = pods > 0 ? this.pods / pods : Infinity;
    if (cpu > 0) times = Math.min(times, this.cpu / cpu);
    if (memory > 0) times = Math.min(times, this.memory / memory);
    if (times < 1) return 0;
    for (const [name, amount] of extras) times = Math.min(times, this.extra(name) / amount);
    return Math.max(0, Math.floor(times));
  }

  /** Whether it has at least as much of the three usual resources, and of the `extras`. */
  covers(other: Available, extras: readonly string[]): boolean {
    if (this.cpu < other.cpu || this.memory < other.memory || this.pods < other.pods) return false;
    return extras.every((name) => this.extra(name) >= other.extra(name));
  }

  /** A negative count gives the resources back. */
  take({ cpu, memory, pods, extras }: Requests, count: number): void {
    this.cpu -= cpu * count;
    this.memory -= memory * count;
    this.pods -= pods * count;
    // Copies share the record, so it is replaced and never changed.
    for (const [name, amount] of extras)
      this.extras = { ...this.extras, [name]: this.extra(name) - amount * count };
  }
}
