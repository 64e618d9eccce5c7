// Turns a workload's usage into requests, or into the reason that there are none.
import { sum, unique } from '../../../policies/model/collections.js';
import type { PodSpec } from '../../../policies/model/kubernetes.js';
import { formatAmount, MiB } from '../../../policies/model/resources.js';
import type { History, Recommendation } from '../report.js';
import { splitId } from '../workloads.js';
import type { Autoscalers, UtilizationTarget } from './autoscalers.js';
import {
  hasPodResources,
  isGuaranteed,
  limitOf,
  longRunning,
  requestOf,
  type Resource,
  RESOURCES,
} from './resources.js';
import type { Subject, SubjectWorkload } from './subjects.js';
import type { NamespaceUsage, Usage } from './usage.js';

export interface Method {
  cpuPercentile: number;
  minHours: number;
}

export interface Advice {
  recommended: Recommendation[];
  skipped: History['skipped'];
}

/** In millicores and bytes. */
type Amounts = Record<Resource, number>;

interface Sized {
  subject: Subject;
  used: Amounts;
  wanted: Amounts;
  hours: number;
  wasOomKilled: boolean;
}

const PERCENT_OF_USAGE = 115;
const LEAST: Amounts = { cpu: 10, memory: 32 * MiB };
/** A CronJob that runs for minutes a day would never gather a day of samples. */
const FEWEST_RUNS = 3;
const NAMES: Record<Resource, string> = { cpu: 'CPU', memory: 'memory' };

/** `found` is absent where the namespace could not be read. */
export function advise(
  workload: SubjectWorkload,
  found: NamespaceUsage | undefined,
  autoscalers: Autoscalers,
  method: Method,
): Advice {
  const name = splitId(workload.id);
  const skipped: History['skipped'] = [];
  const sized = new Map<string, Sized>();
  for (const [container, subject] of workload.containers) {
    const usage = found?.bySubject.get(subject);
    const outcome =
      whyNotByUsage(workload, autoscalers) ??
      (found ? size(subject, usage, name.kind, method) : 'Prometheus did not answer for its namespace');
    if (typeof outcome !== 'string') sized.set(container, outcome);
    else skipped.push({ ...name, container, historyHours: rounded(usage?.hours ?? 0), reason: outcome });
  }

  const targets = autoscalers.targets.get(workload.id) ?? [];
  const recommended = [...sized].map(([container, it]): Recommendation => {
    const { subject, used, wanted } = it;
    const [cpu, memory] = RESOURCES.map((resource) => requestOf(subject.container, resource));
    const moved = targets.filter(
      (target) =>
        (target.container ?? container) === container &&
        wanted[target.resource] !== requestOf(subject.container, target.resource),
    );
    return {
      ...name,
      container,
      cpu: wanted.cpu / 1000,
      memoryMiB: wanted.memory / MiB,
      requested: {
        ...(cpu !== undefined && { cpu: cpu / 1000 }),
        ...(memory !== undefined && { memoryMiB: rounded(memory / MiB) }),
      },
      used: { cpu: used.cpu / 1000, memoryMiB: rounded(used.memory / MiB) },
      pods: subject.pods,
      historyHours: rounded(it.hours),
      isUnderRequested: used.cpu > (cpu ?? 0) || used.memory > (memory ?? 0),
      wasOomKilled: it.wasOomKilled,
      ...(moved[0] && {
        movesHpa: moved[0].hpa,
        hpaResources: unique(moved.map(({ resource }) => resource)),
      }),
      cautions: [
        ...limitCautions(it, workload.spec),
        ...moved.map((target) => targetCaution(target, workload.spec, sized)),
        ...(found?.warnings.size ? ['Prometheus may have left out some data, and a peak with it.'] : []),
      ],
    };
  });
  return { recommended, skipped };
}

function whyNotByUsage(
  { id, spec, isSizedByVpa }: SubjectWorkload,
  { sizedByVpa }: Autoscalers,
): string | undefined {
  if (isSizedByVpa || sizedByVpa.has(id)) return 'a VerticalPodAutoscaler sets its requests';
  return hasPodResources(spec) ? 'its resources are set for the whole pod' : undefined;
}

/** A string is the reason that there is no size. */
function size(subject: Subject, usage: Usage | undefined, kind: string, method: Method): Sized | string {
  const [cpu, memory] = [usage?.percentile(method.cpuPercentile), usage?.peakBytes];
  if (!usage || memory === undefined) return 'Prometheus has no samples of it';
  if (cpu === undefined) return 'Prometheus has too few samples of its CPU';
  const { hours } = usage;
  const isRecurring = kind === 'CronJob';
  const hasRunEnough = isRecurring && usage.pods.size >= FEWEST_RUNS && usage.spanHours >= method.minHours;
  if (hours < method.minHours && !hasRunEnough) {
    const needed = `${rounded(method.minHours)} h${isRecurring ? `, or ${FEWEST_RUNS} runs over that time` : ''}`;
    return `too little history: it has ${Math.floor(hours * 10) / 10} h, and needs ${needed}`;
  }
  const wasOomKilled = subject.wasOomKilled || usage.wasOomKilled;
  const leastMemory = Math.max(LEAST.memory, wasOomKilled ? subject.largestMemoryRequest : 0);
  const wanted = {
    cpu: Math.ceil(Math.max(withSpare(cpu), LEAST.cpu)),
    memory: Math.ceil(Math.max(withSpare(memory), leastMemory) / MiB) * MiB,
  };
  return { subject, used: { cpu, memory }, wanted, hours, wasOomKilled };
}

function limitCautions({ subject: { container }, wanted, wasOomKilled }: Sized, spec: PodSpec): string[] {
  const cautions: string[] = [];
  if (wasOomKilled) {
    const limit = limitOf(container, 'memory');
    const cause = limit === undefined ? '' : `, with a limit of ${formatAmount('memory', limit)}`;
    cautions.push(
      `It was killed for lack of memory${cause}. It may need more than its peak shows, so memory is not lowered.`,
    );
  }
  for (const resource of RESOURCES) {
    const limit = limitOf(container, resource) ?? Infinity;
    if (limit < wanted[resource])
      cautions.push(
        `Its ${NAMES[resource]} limit of ${formatAmount(resource, limit)} is below the new request, so raise it too.`,
      );
  }
  const opensAGap = RESOURCES.some((resource) => wanted[resource] < (limitOf(container, resource) ?? 0));
  if (opensAGap && isGuaranteed(spec))
    cautions.push('Its pods stay in the QoS class Guaranteed only if the limits change with the requests.');
  return cautions;
}

/** The same usage is another percentage of the new requests. */
function targetCaution(target: UtilizationTarget, spec: PodSpec, sized: Map<string, Sized>): string {
  const { source, resource, percent } = target;
  const counted = longRunning(spec).filter(({ name }) => (target.container ?? name) === name);
  const aim = `${source} aims for ${percent}% of the ${NAMES[resource]} request.`;
  if (counted.some((it) => requestOf(it, resource) === undefined))
    return `${aim} It cannot act on that while a request is missing, and will start to once all are set.`;
  const before = sum(counted, (it) => requestOf(it, resource) ?? 0);
  const after = sum(counted, (it) => sized.get(it.name)?.wanted[resource] ?? requestOf(it, resource) ?? 0);
  return `${aim} With the new requests, a target of ${Math.max(1, Math.round((percent * before) / after))}% scales as today.`;
}

/** Multiplied first, so that 200 gives 230 and not a little more or less. */
const withSpare = (amount: number): number => (amount * PERCENT_OF_USAGE) / 100;
const rounded = (amount: number): number => Math.round(amount * 10) / 10;
