// Which PodDisruptionBudgets of a namespace select which of its workloads, answered from indexes.
import { isGeneratedPdb } from '../model/pdbs.js';
import type { Labels, LabelSelector, PodDisruptionBudget } from '../model/kubernetes.js';
import { BoundedCache, memoize, memoizeRecent } from '../model/memo.js';
import { nameOf } from '../model/objects.js';
import { LabelIndex, SelectorIndex } from '../model/selector.js';
import { quote } from '../model/wording.js';
import { type FactKind, type Facts, UNKNOWN, type Unknown } from './facts.js';
import {
  JOB_NAME_LABEL,
  lacksScale,
  type NamedPods,
  type PodSet,
  podSetsOfFact,
  podsNamedBy,
} from './pod-sets.js';
import { SCALING_FACTS } from './replicas.js';
import type { ReplicaRange } from './rule.js';

export const REPLICATED_KINDS = ['Deployment', 'StatefulSet', 'ReplicaSet', 'ReplicationController'] as const;

/** Where one of these cannot be read, a PDB is still judged by the replicated kinds. */
const OTHER_WORKLOAD_KINDS = ['Rollout', 'DaemonSet', 'Job', 'CronJob'] as const;

export const WORKLOAD_FACTS = [...REPLICATED_KINDS, ...OTHER_WORKLOAD_KINDS] as const;
export const PDB_FACTS: readonly FactKind[] = ['PodDisruptionBudget', ...WORKLOAD_FACTS];

/** A pod under this many cannot be evicted whatever the others say. */
const MOST_PDBS_LISTED = 5;

/** The PDBs over some pods: how many, and the first few. */
export interface PdbsOver {
  count: number;
  first: PodDisruptionBudget[];
}

interface SameSelector {
  selector: LabelSelector;
  pdbs: PodDisruptionBudget[];
}

const keyOfSelector = memoize((selector: LabelSelector) => JSON.stringify(selector));

/** PDBs with one selector are looked at once, so that the work does not grow with their number. */
export class PdbIndex {
  readonly namedPods: NamedPods;
  private readonly bySelector = new Map<string, SameSelector>();
  private readonly byName: Map<string | undefined, PodDisruptionBudget>;
  private readonly index: SelectorIndex<SameSelector>;

  constructor(readonly pdbs: readonly PodDisruptionBudget[]) {
    for (const pdb of pdbs) {
      const selector = pdb.spec?.selector;
      if (selector && !this.bySelector.get(keyOfSelector(selector))?.pdbs.push(pdb))
        this.bySelector.set(keyOfSelector(selector), { selector, pdbs: [pdb] });
    }
    const groups = [...this.bySelector.values()];
    this.byName = new Map(pdbs.map((pdb) => [pdb.metadata.name, pdb]));
    this.index = new SelectorIndex(groups, ({ selector }) => selector);
    this.namedPods = podsNamedBy(groups.map(({ selector }) => selector));
  }

  over(labels: Labels): PdbsOver {
    const found: PdbsOver = { count: 0, first: [] };
    for (const { pdbs } of this.index.selecting(labels)) {
      found.count += pdbs.length;
      found.first.push(...pdbs.slice(0, MOST_PDBS_LISTED - found.first.length));
    }
    return found;
  }

  /** The index as it will be once this PDB is stored. */
  with(pdb: PodDisruptionBudget): PdbIndex {
    const stored = this.byName.get(pdb.metadata.name);
    if (JSON.stringify(stored?.spec) === JSON.stringify(pdb.spec)) return this;
    return new PdbIndex([...this.pdbs.filter((other) => other !== stored), pdb]);
  }
}

// An index of a few objects takes more memory than they do, and is quick to make again. A cluster may have
// thousands of such namespaces, so only the latest keep theirs.
const FEW_OBJECTS = 16;
const SMALL_INDEXES_KEPT = 200;

type PdbIndexes = Record<'written' | 'generated', PdbIndex>;

function indexPdbs(pdbs: readonly PodDisruptionBudget[]): PdbIndexes {
  return {
    written: new PdbIndex(pdbs.filter((pdb) => !isGeneratedPdb(pdb))),
    generated: new PdbIndex(pdbs.filter(isGeneratedPdb)),
  };
}

const largePdbIndexes = memoize(indexPdbs);
const smallPdbIndexes = memoizeRecent(indexPdbs, SMALL_INDEXES_KEPT);

/** A namespace's PDBs. Those that Banister generated are apart, since they yield to any other. */
export function pdbsIn(namespace: string | undefined, facts: Facts): PdbIndexes | Unknown {
  const pdbs = facts.list('PodDisruptionBudget', namespace);
  if (pdbs === UNKNOWN) return UNKNOWN;
  return pdbs.length > FEW_OBJECTS ? largePdbIndexes(pdbs) : smallPdbIndexes(pdbs);
}

/** The pods that a selector matches. The range counts those of replicated services. */
export interface Selected extends ReplicaRange {
  sets: PodSet[];
  /** The range of each workload, by its title. */
  byWorkload: Map<string, ReplicaRange>;
  titles: string[];
  /** The titles of those with no scale subresource. */
  withoutScale: string[];
  hasJobs: boolean;
  hasDaemonSets: boolean;
  /** All that have no scale subresource are hooks of a release. */
  hasOnlyHooks: boolean;
  /** Whether more replicas would be selected too. */
  canGrow: boolean;
}

const REMEMBERED_SELECTORS = 256;

export class WorkloadIndex {
  private readonly index: LabelIndex<PodSet>;
  private readonly selected = new BoundedCache<Selected>(REMEMBERED_SELECTORS);

  constructor(readonly sets: readonly PodSet[]) {
    this.index = new LabelIndex(sets, ({ labels }) => labels);
  }

  under(selector: LabelSelector): Selected {
    return this.selected.get(keyOfSelector(selector), () => summarize(this.index.selectedBy(selector)));
  }
}

function summarize(sets: PodSet[]): Selected {
  const total = { fewest: 0, most: 0 };
  const byWorkload = new Map<string, ReplicaRange>();
  for (const { title, fewest, most } of sets) {
    const own = byWorkload.get(title) ?? { fewest: 0, most: 0 };
    byWorkload.set(title, { fewest: own.fewest + fewest, most: own.most + most });
    total.fewest += fewest;
    total.most += most;
  }
  const withoutScale = sets.filter(lacksScale);
  return {
    ...total,
    isAutoscaled: sets.some(({ isAutoscaled }) => isAutoscaled),
    sets,
    byWorkload,
    titles: [...byWorkload.keys()],
    withoutScale: withoutScale.map(({ title }) => title),
    hasJobs: withoutScale.some(({ kind }) => kind !== 'DaemonSet'),
    hasDaemonSets: withoutScale.some(({ kind }) => kind === 'DaemonSet'),
    hasOnlyHooks: withoutScale.every(({ fact }) => fact?.spec.isHook),
    canGrow: sets.some((set) => !lacksScale(set) && !set.isSingledOut),
  };
}

/** A node of a tree whose path is the lists that an index was made from. */
interface Derived {
  next: (list: object) => Derived;
  index?: WorkloadIndex;
}

const derived = (): Derived => ({ next: memoize(derived) });
const largeWorkloadIndexes = derived();
const smallWorkloadIndexes = memoizeRecent<object, Derived>(derived, SMALL_INDEXES_KEPT);
const UNREAD: readonly never[] = [];

/** A namespace's workloads, told apart as far as these PDBs do. */
export function workloadsIn(
  namespace: string | undefined,
  pdbs: PdbIndex,
  facts: Facts,
): WorkloadIndex | Unknown {
  if (REPLICATED_KINDS.some((kind) => facts.list(kind, namespace) === UNKNOWN)) return UNKNOWN;
  const orNone = <Fact>(list: readonly Fact[] | Unknown): readonly Fact[] =>
    list === UNKNOWN ? UNREAD : list;
  const workloads = WORKLOAD_FACTS.map((kind) => orNone(facts.list(kind, namespace)));
  const scalers = SCALING_FACTS.map((kind) => orNone(facts.list(kind, namespace)));
  const filled = workloads.filter((list) => list.length > 0);
  const isLarge = filled.some((list) => list.length > FEW_OBJECTS);
  const slot = [...workloads, ...scalers, pdbs.namedPods].reduce<Derived>(
    (at, list) => at.next(list),
    isLarge ? largeWorkloadIndexes : smallWorkloadIndexes(filled[0] ?? UNREAD),
  );
  slot.index ??= new WorkloadIndex(
    workloads.flat().flatMap((fact) => podSetsOfFact(fact, pdbs.namedPods, facts)),
  );
  return slot.index;
}

/** The pods under a stored PDB, once a workload's stored pods have given way to these. */
export function rangeWith(selected: Selected, own: readonly PodSet[]): ReplicaRange {
  const stored = selected.byWorkload.get(own[0]?.title ?? '');
  const total = (side: 'fewest' | 'most'): number =>
    own.reduce((sum, set) => sum + set[side], selected[side] - (stored?.[side] ?? 0));
  const isAutoscaled = selected.isAutoscaled || own.some((set) => set.isAutoscaled);
  return { fewest: total('fewest'), most: total('most'), isAutoscaled };
}

/** A workload's own selector, less any Job's pods that share its labels: they would break the PDB's arithmetic. */
export function selectorForPdb(own: LabelSelector, workloads: WorkloadIndex): LabelSelector {
  if (!workloads.under(own).hasJobs) return own;
  const notOfJobs = { key: JOB_NAME_LABEL, operator: 'DoesNotExist' };
  return { ...own, matchExpressions: [...(own.matchExpressions ?? []), notOfJobs] };
}

/** Why a new PDB over these pods would block drains, as the end of "its selector also matches". */
export const clashOf = memoize((pdbs: PdbIndex) =>
  memoize(({ sets }: Selected): string => {
    for (const set of sets) {
      if (lacksScale(set)) return set.title;
      const [other] = pdbs.over(set.labels).first;
      if (other) return `${set.title}, which is under PodDisruptionBudget ${quote(nameOf(other))}`;
    }
    return '';
  }),
);
