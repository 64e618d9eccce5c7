// Recommends requests from the usage that Prometheus knows. A failure of Prometheus is a warning, never an error.
import pLimit from 'p-limit';
import { compareText } from '../../../policies/model/collections.js';
import { HOUR } from '../../../policies/model/duration.js';
import type { KubeObject, Pod } from '../../../policies/model/kubernetes.js';
import { count } from '../../../policies/model/wording.js';
import type { Recommendation, Report } from '../report.js';
import { autoscalersIn } from './autoscalers.js';
import { Doubts } from './doubts.js';
import { DEFAULTS, type PrometheusOptions } from './options.js';
import { Prometheus, QueryError } from './prometheus.js';
import { type Advice, advise } from './recommend.js';
import { subjectsIn } from './subjects.js';
import { readUsage, windowOf } from './usage.js';

export interface RightsizingInput {
  /** Those that are bound and not finished. */
  pods: readonly Pod[];
  /** All else that was read, with the workloads and their autoscalers. */
  objects: readonly KubeObject[];
  now: number;
  onProgress: (what: string) => void;
}

export type Rightsizing = Pick<Report, 'rightsizing' | 'history' | 'warnings'>;

const NAMESPACES_AT_ONCE = 4;
/** After this many namespaces in a row, the server is at fault, and the rest are not asked for. */
const MOST_OUTAGES = NAMESPACES_AT_ONCE;

export async function rightsize(input: RightsizingInput, options: PrometheusOptions): Promise<Rightsizing> {
  const { window = DEFAULTS.window, cpuPercentile = DEFAULTS.cpuPercentile } = options;
  const minHours = (options.minHistory ?? Math.min(DEFAULTS.minHistory, window / 2)) / HOUR;
  const history = { windowHours: window / HOUR, cpuPercentile, skipped: [] };
  const prometheus = new Prometheus(options);
  const server = `Prometheus at ${prometheus.address}`;
  input.onProgress(`Asking ${server}`);
  const refusal = await prometheus.greet().catch(asQueryError);
  if (refusal) {
    const warning = `${server} could not be used, so no requests are recommended: ${refusal.message}.`;
    return { rightsizing: [], history, warnings: [warning] };
  }

  const namespaces = subjectsIn(input.pods, input.objects);
  const autoscalers = autoscalersIn(input.objects);
  const steps = windowOf(input.now, window);
  const doubts = new Doubts();
  const advice: Advice[] = [];
  let [done, outages] = [0, 0];
  let outage: QueryError | undefined;
  await pLimit(NAMESPACES_AT_ONCE).map(namespaces, async (namespace) => {
    const read =
      outage ?? (await readUsage(prometheus, namespace, steps, options.prometheusLabel).catch(asQueryError));
    const found = read instanceof QueryError ? undefined : read;
    // Queries that were ended here fail for the same cause as the outage.
    doubts.note(namespace.name, found ?? outage ?? read);
    if (found) outages = 0;
    else if (
      read instanceof QueryError &&
      ['timeout', 'unavailable'].includes(read.kind) &&
      ++outages >= MOST_OUTAGES
    ) {
      outage ??= read;
      prometheus.close();
    }
    for (const workload of namespace.workloads)
      advice.push(advise(workload, found, autoscalers, { cpuPercentile, minHours }));
    input.onProgress(`Reading usage: ${++done} of ${count(namespaces.length, 'namespace')}`);
  });

  return {
    rightsizing: advice.flatMap(({ recommended }) => recommended).sort(byName),
    history: { ...history, skipped: advice.flatMap(({ skipped }) => skipped).sort(byName) },
    warnings: doubts.sentences(server, namespaces.length),
  };
}

function asQueryError(error: unknown): QueryError {
  if (error instanceof QueryError) return error;
  throw error;
}

type Named = Pick<Recommendation, 'workload' | 'kind' | 'container'>;

function byName(a: Named, b: Named): number {
  return (
    compareText(a.workload, b.workload) ||
    compareText(a.kind, b.kind) ||
    compareText(a.container, b.container)
  );
}
