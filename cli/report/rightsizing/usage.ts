// Reads what the containers of one namespace used, and pools it by workload.
import { bump, getOrAdd, sum } from '../../../policies/model/collections.js';
import { HOUR, SECOND } from '../../../policies/model/duration.js';
import { PodNames } from './pod-names.js';
import { type Answer, type Prometheus, QueryError, type Series } from './prometheus.js';
import { CLUSTER_LABELS, Queries } from './promql.js';
import type { Subject, SubjectNamespace } from './subjects.js';

/** CPU is averaged over steps of this many seconds. */
const STEP = 300;
/** A rate needs two samples, which one step lacks where scrapes are rare. */
const SPAN_FOR_RARE_SCRAPES = 4 * STEP;
/** About 20 MB of JSON. */
const POINTS_IN_AN_ANSWER = 1_000_000;
/** Prometheus refuses more than 11,000. */
const STEPS_IN_AN_ANSWER = 10_000;
/** How many times more pods than now an autoscaler is expected to have run. */
const SCALE_OUT = 4;
const MOST_HALVINGS = 4;

/** The steps that end at `end`, which is in seconds. */
export interface Window {
  end: number;
  steps: number;
}

export function windowOf(now: number, length: number): Window {
  return { end: Math.floor(now / SECOND), steps: Math.ceil(length / SECOND / STEP) };
}

/** Of one container, in all the pods of its workload. */
export class Usage {
  peakBytes?: number;
  wasOomKilled = false;
  /** Those that have CPU samples. */
  readonly pods = new Set<string>();
  /** How many steps had each number of millicores. */
  private readonly counts = new Map<number, number>();
  /** 1 for each step in which any pod has a sample. */
  private readonly seen: Uint8Array;

  constructor(private readonly window: Window) {
    this.seen = new Uint8Array(window.steps);
  }

  addCpu({ metric, values }: Series): void {
    const { end, steps } = this.window;
    this.pods.add(metric.pod ?? '');
    for (const [time, text] of values) {
      const millicores = Number(text);
      if (!Number.isFinite(millicores) || millicores < 0) continue;
      bump(this.counts, millicores, 1);
      this.seen[steps - 1 - Math.round((end - time) / STEP)] = 1;
    }
  }

  /** In millicores, by nearest rank. */
  percentile(percent: number): number | undefined {
    let rank = Math.ceil((sum(this.counts.values(), Number) * percent) / 100);
    return [...this.counts].sort(([a], [b]) => a - b).find(([, count]) => (rank -= count) <= 0)?.[0];
  }

  /** With gaps left out. Replicas that ran side by side count once. */
  get hours(): number {
    return hoursOf(sum(this.seen, Number));
  }

  /** From the first sample to the last. */
  get spanHours(): number {
    return hoursOf(this.seen.lastIndexOf(1) - this.seen.indexOf(1));
  }
}

const hoursOf = (steps: number): number => (steps * STEP * SECOND) / HOUR;

export interface NamespaceUsage {
  bySubject: Map<Subject, Usage>;
  /** Whether Prometheus has any container's memory here. */
  hasSeries: boolean;
  /** The values of each label that names a cluster. */
  clusters: Map<string, Set<string>>;
  /** From answers that may be partial. */
  warnings: Set<string>;
}

/** Throws `QueryError`. A part is worse than nothing: without its OOM kills, memory might be lowered. */
export async function readUsage(
  prometheus: Prometheus,
  namespace: SubjectNamespace,
  window: Window,
  labels?: Record<string, string>,
): Promise<NamespaceUsage> {
  const queries = new Queries(namespace.name, labels);
  const found: NamespaceUsage = {
    bySubject: new Map(),
    hasSeries: false,
    clusters: new Map(),
    warnings: new Set(),
  };

  /** Gives each series to `take`, and how many there were. A query that is over a limit is asked in halves. */
  async function read(
    ask: (part: Window) => Promise<Answer>,
    take: (series: Series) => void,
    part = window,
    halvings = 0,
  ): Promise<number> {
    try {
      const { series, warnings } = await ask(part);
      for (const warning of warnings) found.warnings.add(warning);
      series.forEach(take);
      return series.length;
    } catch (error) {
      const isTooLarge = error instanceof QueryError && error.kind === 'tooLarge';
      if (!isTooLarge || part.steps === 1 || halvings === MOST_HALVINGS) throw error;
      let total = 0;
      for (const half of split(part, part.steps / 2)) total += await read(ask, take, half, halvings + 1);
      return total;
    }
  }
  const readInstant = (query: (span: number) => string, take: (series: Series) => void): Promise<number> =>
    read(({ end, steps }) => prometheus.instant(query(steps * STEP), end), take);

  const names = new PodNames(namespace.makers);
  const workloads = new Map(namespace.workloads.map((workload) => [workload.id, workload]));
  /** A pod that is known to be of no present workload has the empty id. */
  const ids = new Map<string, string>();
  await readInstant(
    (span) => queries.owners(span),
    ({ metric: { pod = '', owner_kind: kind = '', owner_name: name = '' } }) =>
      ids.set(pod, ids.get(pod) || (names.workloadByOwner(kind, name) ?? '')),
  );
  const usageOf = ({ metric: { pod = '', container = '' } }: Series): Usage | undefined => {
    const id = namespace.pods.get(pod) ?? getOrAdd(ids, pod, () => names.workloadByName(pod) ?? '');
    const subject = workloads.get(id)?.containers.get(container);
    return subject && getOrAdd(found.bySubject, subject, () => new Usage(window));
  };

  const series = await readInstant(
    (span) => queries.peakMemory(span),
    (it) => {
      const [usage, bytes] = [usageOf(it), Number(it.values[0]?.[1])];
      if (!usage || !Number.isFinite(bytes)) return;
      usage.peakBytes = Math.max(usage.peakBytes ?? 0, bytes);
      for (const label of CLUSTER_LABELS) {
        const value = it.metric[label];
        if (value) getOrAdd(found.clusters, label, () => new Set()).add(value);
      }
    },
  );
  found.hasSeries = series > 0;
  if (found.bySubject.size === 0) return found;

  await readInstant(
    (span) => queries.oomKills(span),
    (it) => {
      const usage = usageOf(it);
      if (usage) usage.wasOomKilled = true;
    },
  );

  const running = sum(namespace.workloads, ({ containers }) =>
    sum(containers.values(), ({ pods }) => pods || 1),
  );
  const atOnce = Math.min(series, SCALE_OUT * running);
  for (const span of [STEP, SPAN_FOR_RARE_SCRAPES]) {
    const ask = ({ end, steps }: Window): Promise<Answer> =>
      prometheus.range(queries.cpu(span), end - (steps - 1) * STEP, end, STEP);
    let total = 0;
    for (const part of split(window, Math.min(STEPS_IN_AN_ANSWER, POINTS_IN_AN_ANSWER / atOnce)))
      total += await read(ask, (it) => usageOf(it)?.addCpu(it), part);
    if (total > 0) break;
  }
  return found;
}

function split({ end, steps }: Window, most: number): Window[] {
  const size = Math.ceil(most);
  return Array.from({ length: Math.ceil(steps / size) }, (_, index) => ({
    end: end - index * size * STEP,
    steps: Math.min(size, steps - index * size),
  }));
}
