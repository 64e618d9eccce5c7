// A workload's pods as a PodDisruptionBudget's selector meets them: with the labels that Kubernetes adds.
import type { Labels, LabelSelector } from '../model/kubernetes.js';
import { nameOf, valueAt } from '../model/objects.js';
import { quote } from '../model/wording.js';
import type { Facts, WorkloadFact } from './facts.js';
import { replicasOf } from './replicas.js';
import type { ReplicaRange, Workload } from './rule.js';

/** The pods of one workload that no PDB tells apart. Those of a Job or a DaemonSet are not counted. */
export interface PodSet extends ReplicaRange {
  kind: string;
  /** Such as `Deployment "api"`. */
  title: string;
  labels: Labels;
  /** One pod of a StatefulSet, which more replicas would not make more. */
  isSingledOut?: boolean;
  /** Absent for the workload that is being judged. */
  fact?: WorkloadFact;
}

/** The pods of StatefulSets that selectors single out. */
export interface NamedPods {
  ordinalsByStatefulSet: ReadonlyMap<string, readonly number[]>;
  ordinals: readonly number[];
}

export const POD_NAME_LABEL = 'statefulset.kubernetes.io/pod-name';
export const POD_INDEX_LABEL = 'apps.kubernetes.io/pod-index';
export const JOB_NAME_LABEL = 'batch.kubernetes.io/job-name';

/** Labels whose value changes with each release. */
export const REVISION_LABELS: readonly string[] = [
  'pod-template-hash',
  'controller-revision-hash',
  'pod-template-generation',
  'rollouts-pod-template-hash',
];

const JOB_LABELS = [JOB_NAME_LABEL, 'job-name', 'batch.kubernetes.io/controller-uid', 'controller-uid'];

/** No label can have this value, so it meets `Exists` and `NotIn`, and no list. */
const GENERATED_VALUE = '*';
const generated = (...keys: string[]): Labels =>
  Object.fromEntries(keys.map((key) => [key, GENERATED_VALUE]));

const ADDED_LABELS = new Map([
  ['Deployment', generated('pod-template-hash')],
  ['Rollout', generated('rollouts-pod-template-hash')],
  ['StatefulSet', generated('controller-revision-hash', POD_NAME_LABEL, POD_INDEX_LABEL)],
  ['DaemonSet', generated('controller-revision-hash', 'pod-template-generation')],
  ['Job', generated(...JOB_LABELS)],
  ['CronJob', generated(...JOB_LABELS)],
]);

/** An index applies to every StatefulSet of a namespace, so only so many are told apart. */
const MOST_ORDINALS = 32;
const NO_NAMED_PODS: NamedPods = { ordinalsByStatefulSet: new Map(), ordinals: [] };

/** Kubernetes cannot tell how many pods these should have. */
export function lacksScale({ kind }: Pick<PodSet, 'kind'>): boolean {
  return kind === 'DaemonSet' || kind === 'Job' || kind === 'CronJob';
}

/** The values that a selector names for a label. */
export function valuesNamedBy({ matchLabels, matchExpressions = [] }: LabelSelector, key: string): string[] {
  const listed = matchExpressions.flatMap((term) => (term.key === key ? (term.values ?? []) : []));
  return matchLabels?.[key] === undefined ? listed : [matchLabels[key], ...listed];
}

export function podsNamedBy(selectors: readonly LabelSelector[]): NamedPods {
  const named = (key: string): string[] => [...new Set(selectors.flatMap((it) => valuesNamedBy(it, key)))];
  const [names, indexes] = [named(POD_NAME_LABEL), named(POD_INDEX_LABEL)];
  if (names.length + indexes.length === 0) return NO_NAMED_PODS;
  const ordinalsByStatefulSet = new Map<string, number[]>();
  for (const name of names) {
    const [, statefulSet = '', ordinal] = /^(.+)-(\d+)$/.exec(name) ?? [];
    if (ordinal && !ordinalsByStatefulSet.get(statefulSet)?.push(Number(ordinal)))
      ordinalsByStatefulSet.set(statefulSet, [Number(ordinal)]);
  }
  return { ordinalsByStatefulSet, ordinals: indexes.map(Number).slice(0, MOST_ORDINALS) };
}

export function podSetsOfFact(fact: WorkloadFact, named: NamedPods, facts: Facts): PodSet[] {
  const { replicas, template, firstOrdinal = 0, workloadRef } = fact.spec;
  // Such a Rollout's pods are counted with the Deployment whose template they have.
  if (workloadRef) return [];
  const kind = fact.kind ?? '';
  const range = lacksScale({ kind }) ? undefined : replicasOf(fact, replicas, facts);
  const owner = { kind, name: nameOf(fact), labels: template.metadata?.labels, range, firstOrdinal };
  return podSets(owner, named).map((set) => ({ ...set, fact }));
}

export function podSetsOf({ kind, name, pod, range, object }: Workload, named: NamedPods): PodSet[] {
  const firstOrdinal = kind === 'StatefulSet' ? Number(valueAt(object, 'spec.ordinals.start') ?? 0) : 0;
  return podSets({ kind, name, labels: pod.metadata.labels, range, firstOrdinal }, named);
}

interface Owner {
  kind: string;
  name: string;
  labels: Labels | undefined;
  range: ReplicaRange | undefined;
  firstOrdinal: number;
}

function podSets({ kind, name, labels: written, range, firstOrdinal }: Owner, named: NamedPods): PodSet[] {
  if (range?.most === 0) return [];
  const { fewest = 0, most = 0, isAutoscaled } = range ?? {};
  const labels: Labels = { ...written, ...ADDED_LABELS.get(kind) };
  if (kind === 'Job') labels[JOB_NAME_LABEL] = labels['job-name'] = name;
  const all = { kind, title: `${kind} ${quote(name)}`, labels, fewest, most, isAutoscaled };
  if (kind !== 'StatefulSet' || named === NO_NAMED_PODS) return [all];

  const ordinals = [...new Set([...(named.ordinalsByStatefulSet.get(name) ?? []), ...named.ordinals])];
  const singled = ordinals
    .filter((ordinal) => ordinal >= firstOrdinal && ordinal < firstOrdinal + most)
    .map((ordinal) => {
      const own = { [POD_NAME_LABEL]: `${name}-${ordinal}`, [POD_INDEX_LABEL]: String(ordinal) };
      return { ...all, labels: { ...labels, ...own }, fewest: 1, most: 1, isSingledOut: true };
    });
  const rest = { ...all, fewest: Math.max(1, fewest - singled.length), most: most - singled.length };
  return rest.most > 0 ? [...singled, rest] : singled;
}
