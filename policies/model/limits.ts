// How large a pod, a PDB or a NodePool may be. Each limit is far above real use, and bounds what one object can cost.
import type { NodePool } from './karpenter.js';
import type {
  Container,
  LabelSelector,
  NodeSelectorTerm,
  PodAffinity,
  PodAffinityTerm,
  PodDisruptionBudget,
  PodSpec,
  PodTemplate,
} from './kubernetes.js';
import { canonicalLabel, LABEL } from './labels.js';

interface Limit {
  /** From the root of the pod, the PDB or the pool. */
  path: string;
  /** What is counted, in the plural. */
  unit: string;
  most: number;
}

const NODE_AFFINITY = 'spec.affinity.nodeAffinity';
const REQUIRED_TERMS = `${NODE_AFFINITY}.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms`;
const POOL_REQUIREMENTS = 'spec.template.spec.requirements';

export const LIMITS = {
  labels: { path: 'metadata.labels', unit: 'labels', most: 1000 },
  containers: { path: 'spec.containers', unit: 'containers', most: 500 },
  initContainers: { path: 'spec.initContainers', unit: 'init containers', most: 500 },
  resources: { path: 'spec', unit: 'different resources', most: 32 },
  hostPorts: { path: 'spec', unit: 'host ports', most: 2000 },
  volumes: { path: 'spec.volumes', unit: 'volume claims', most: 256 },
  tolerations: { path: 'spec.tolerations', unit: 'tolerations', most: 1000 },
  nodeSelector: { path: 'spec.nodeSelector', unit: 'keys', most: 100 },
  nodeTerms: { path: REQUIRED_TERMS, unit: 'terms', most: 32 },
  nodePreferences: {
    path: `${NODE_AFFINITY}.preferredDuringSchedulingIgnoredDuringExecution`,
    unit: 'preferences',
    most: 50,
  },
  nodeExpressions: { path: NODE_AFFINITY, unit: 'expressions', most: 1000 },
  nodeValues: { path: NODE_AFFINITY, unit: 'values', most: 5000 },
  podAffinity: { path: 'spec.affinity.podAffinity', unit: 'terms', most: 32 },
  podAntiAffinity: { path: 'spec.affinity.podAntiAffinity', unit: 'terms', most: 32 },
  spreads: { path: 'spec.topologySpreadConstraints', unit: 'constraints', most: 32 },
  podSelectors: { path: 'spec', unit: 'keys and values in pod selectors', most: 5000 },
  pdbSelector: { path: 'spec.selector', unit: 'keys and values', most: 5000 },
  poolValues: { path: POOL_REQUIREMENTS, unit: 'values', most: 5000 },
  poolZones: { path: POOL_REQUIREMENTS, unit: 'zones', most: 50 },
  poolTaints: { path: 'spec.template.spec.taints', unit: 'taints', most: 100 },
  poolLimits: { path: 'spec.limits', unit: 'resources', most: 100 },
} as const satisfies Record<string, Limit>;

export type LimitName = keyof typeof LIMITS;

/** A limit that an object is past. */
export interface Excess extends Limit {
  name: LimitName;
  found: number;
}

/** Follows the field's path. */
export function describeExcess({ found, unit, most }: Excess): string {
  return `has ${found} ${unit}, above Banister's limit of ${most}`;
}

function note(excesses: Excess[], name: LimitName, found: number): void {
  if (found > LIMITS[name].most) excesses.push({ ...LIMITS[name], name, found });
}

// A mutator is sent objects of any shape, so whatever is not a list or a map counts as empty.
const NO_ITEMS: readonly never[] = [];

function itemsOf<Item>(list: readonly Item[] | undefined): readonly (Item | undefined)[] {
  return Array.isArray(list) ? (list as Item[]) : NO_ITEMS;
}

function keysOf(map: object | undefined): readonly string[] {
  return typeof map === 'object' && map !== null ? Object.keys(map) : NO_ITEMS;
}

function sumOf<Item>(
  list: readonly (Item | undefined)[] | undefined,
  amountOf: (item: Item | undefined) => number,
): number {
  let total = 0;
  for (const item of itemsOf(list)) total += amountOf(item);
  return total;
}

/** Every admission asks, so an ordinary pod costs a few lengths. */
export function podExcesses({ metadata, spec }: PodTemplate): Excess[] {
  const excesses: Excess[] = [];
  note(excesses, 'labels', keysOf(metadata?.labels).length);
  note(excesses, 'containers', itemsOf(spec.containers).length);
  note(excesses, 'initContainers', itemsOf(spec.initContainers).length);
  note(excesses, 'resources', countResources(spec));
  note(
    excesses,
    'hostPorts',
    countHostPorts(spec.containers, spec) + countHostPorts(spec.initContainers, spec),
  );
  note(excesses, 'volumes', countPvcs(spec));
  note(excesses, 'tolerations', itemsOf(spec.tolerations).length);
  noteNodeSelection(excesses, spec, true);
  if (spec.affinity || spec.topologySpreadConstraints) notePodSelection(excesses, spec);
  return excesses;
}

/** Whether the node selector and the required node affinity are too large to be worked out in full. */
export function isPlacementTooLarge(spec: PodSpec): boolean {
  const excesses: Excess[] = [];
  noteNodeSelection(excesses, spec, false);
  return excesses.length > 0;
}

function countResources({ containers, initContainers, resources, overhead }: PodSpec): number {
  let others: Set<string> | undefined;
  let [cpu, memory] = [0, 0];
  const add = (amounts: object | undefined): void => {
    for (const name of keysOf(amounts)) {
      if (name === 'cpu') cpu = 1;
      else if (name === 'memory') memory = 1;
      else (others ??= new Set()).add(name);
    }
  };
  for (const list of [containers, initContainers]) {
    for (const container of itemsOf(list)) {
      add(container?.resources?.requests);
      add(container?.resources?.limits);
    }
  }
  add(resources?.requests);
  add(resources?.limits);
  add(overhead);
  return cpu + memory + (others?.size ?? 0);
}

function countPvcs({ volumes }: PodSpec): number {
  return sumOf(volumes, (volume) => (volume?.persistentVolumeClaim || volume?.ephemeral ? 1 : 0));
}

function countHostPorts(containers: Container[] | undefined, { hostNetwork }: PodSpec): number {
  return sumOf(containers, (container) =>
    sumOf(container?.ports, (port) => (hostNetwork || port?.hostPort ? 1 : 0)),
  );
}

function noteNodeSelection(excesses: Excess[], spec: PodSpec, withPreferences: boolean): void {
  note(excesses, 'nodeSelector', keysOf(spec.nodeSelector).length);
  const affinity = spec.affinity?.nodeAffinity;
  if (!affinity) return;
  const required = itemsOf(affinity.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms);
  const preferred = withPreferences ? itemsOf(affinity.preferredDuringSchedulingIgnoredDuringExecution) : [];
  let [expressions, values] = [0, 0];
  const add = (term: NodeSelectorTerm | undefined): void => {
    for (const list of [term?.matchExpressions, term?.matchFields]) {
      expressions += itemsOf(list).length;
      values += sumOf(list, (expression) => itemsOf(expression?.values).length);
    }
  };
  for (const term of required) add(term);
  for (const weighted of preferred) add(weighted?.preference);
  note(excesses, 'nodeTerms', required.length);
  note(excesses, 'nodePreferences', preferred.length);
  note(excesses, 'nodeExpressions', expressions);
  note(excesses, 'nodeValues', values);
}

function notePodSelection(excesses: Excess[], { affinity, topologySpreadConstraints }: PodSpec): void {
  const [near, apart] = [termsOf(affinity?.podAffinity), termsOf(affinity?.podAntiAffinity)];
  const spreads = itemsOf(topologySpreadConstraints);
  note(excesses, 'podAffinity', near.length);
  note(excesses, 'podAntiAffinity', apart.length);
  note(excesses, 'spreads', spreads.length);
  note(excesses, 'podSelectors', sumOf([...near, ...apart, ...spreads], sizeOfTerm));
}

function termsOf(affinity: PodAffinity | undefined): (PodAffinityTerm | undefined)[] {
  const preferred = itemsOf(affinity?.preferredDuringSchedulingIgnoredDuringExecution);
  return [
    ...itemsOf(affinity?.requiredDuringSchedulingIgnoredDuringExecution),
    ...preferred.map((weighted) => weighted?.podAffinityTerm),
  ];
}

function sizeOfTerm(term: PodAffinityTerm | undefined): number {
  const lists = [term?.namespaces, term?.matchLabelKeys, term?.mismatchLabelKeys];
  const listed = sumOf(lists, (list) => itemsOf(list).length);
  return listed + sizeOfSelector(term?.labelSelector) + sizeOfSelector(term?.namespaceSelector);
}

function sizeOfSelector(selector: LabelSelector | undefined): number {
  const listed = sumOf(selector?.matchExpressions, (expression) => 1 + itemsOf(expression?.values).length);
  return listed + keysOf(selector?.matchLabels).length;
}

export function pdbExcesses({ spec }: PodDisruptionBudget): Excess[] {
  const excesses: Excess[] = [];
  note(excesses, 'pdbSelector', sizeOfSelector(spec?.selector));
  return excesses;
}

/** Karpenter's CRD bounds a pool's requirements, labels and budgets already. */
export function poolExcesses({ spec }: NodePool): Excess[] {
  const { requirements, taints } = spec.template?.spec ?? {};
  const excesses: Excess[] = [];
  note(
    excesses,
    'poolValues',
    sumOf(requirements, (requirement) => itemsOf(requirement?.values).length),
  );
  const zones = sumOf(requirements, (requirement) => {
    const isZone = requirement?.operator === 'In' && canonicalLabel(requirement.key) === LABEL.zone;
    return isZone ? itemsOf(requirement.values).length : 0;
  });
  note(excesses, 'poolZones', zones);
  note(excesses, 'poolTaints', itemsOf(taints).length);
  note(excesses, 'poolLimits', keysOf(spec.limits).length);
  return excesses;
}
