import { getOrAdd } from './collections.js';
import type {
  Labels,
  NodeSelectorRequirement,
  NodeSelectorTerm,
  PersistentVolume,
  PodSpec,
} from './kubernetes.js';
import {
  canonicalLabel,
  canonicalLabelOn,
  isCloudLabel,
  isProviderAlias,
  LABEL,
  LABEL_ALIASES,
  type OfProvider,
  providerWith,
} from './labels.js';
import { isPlacementTooLarge, LIMITS } from './limits.js';
import { own } from './objects.js';
import {
  allows,
  intersectByKey,
  isSatisfiable,
  type Requirement,
  requirementOf,
  toSelectors,
} from './requirement.js';

/** Stands for the node's name, which `matchFields` selects on. No label can have this key in practice. */
export const NODE_NAME_FIELD = 'metadata.name';

/**
 * Requirements that must all hold, one for each label. Immutable. Every alias is read as its standard label,
 * until `on` says whose nodes are meant.
 */
export class Requirements implements Iterable<Requirement> {
  static readonly NONE = new Requirements(new Map());

  private byProvider?: Map<string | undefined, Requirements>;

  private constructor(
    private readonly byKey: ReadonlyMap<string, Requirement>,
    /** The same with the providers' aliases kept apart. Absent if there are none. */
    private readonly written?: Requirements,
  ) {}

  static of(selectors: readonly NodeSelectorRequirement[] | undefined): Requirements {
    const standard = Requirements.NONE.and(selectors?.map(requirementOf) ?? []);
    if (!selectors?.some(({ key }) => isProviderAlias(key))) return standard;
    const written = selectors.map((it) => ({
      ...requirementOf(it),
      ...(isProviderAlias(it.key) && { key: it.key }),
    }));
    return new Requirements(standard.byKey, Requirements.NONE.and(written));
  }

  static ofLabels(labels: Labels | undefined): Requirements {
    const entries = Object.entries(labels ?? {});
    return Requirements.of(entries.map(([key, value]) => ({ key, operator: 'In', values: [value] })));
  }

  /** A term with no expressions matches no node. */
  static ofTerm({ matchExpressions, matchFields }: NodeSelectorTerm): Requirements {
    const selectors = [...(matchExpressions ?? []), ...(matchFields ?? [])];
    return Requirements.of(selectors.length > 0 ? selectors : [{ key: NODE_NAME_FIELD, operator: 'In' }]);
  }

  get size(): number {
    return this.byKey.size;
  }

  get(key: string): Requirement | undefined {
    return this.byKey.get(key);
  }

  [Symbol.iterator](): Iterator<Requirement> {
    return this.byKey.values();
  }

  and(more: Iterable<Requirement>): Requirements {
    const theirs = more instanceof Requirements ? more.written : undefined;
    if (!this.written && !theirs) return new Requirements(intersectByKey(new Map(this.byKey), more));
    const added = [...more];
    return new Requirements(
      intersectByKey(new Map(this.byKey), added),
      (this.written ?? this).and(theirs ?? added),
    );
  }

  /** What these ask of one provider's nodes, which have only that provider's aliases. */
  on(nodes: OfProvider): Requirements {
    const { written } = this;
    if (!written) return this;
    return getOrAdd((this.byProvider ??= new Map<string | undefined, Requirements>()), nodes.provider, () =>
      Requirements.NONE.and([...written].map((it) => ({ ...it, key: canonicalLabelOn(nodes, it.key) }))),
    );
  }

  /** The result no longer tells aliases apart, so `on` comes first. */
  filter(keep: (requirement: Requirement) => boolean): Requirements {
    const kept = new Map<string, Requirement>();
    for (const requirement of this.byKey.values())
      if (keep(requirement)) kept.set(requirement.key, requirement);
    return new Requirements(kept);
  }

  allows(key: string, value: string | undefined): boolean {
    const requirement = this.byKey.get(key);
    return requirement === undefined || allows(requirement, value);
  }

  /** The first requirement that a node with exactly these labels fails. */
  unmetBy(labels: Labels | undefined, nodeName?: string): Requirement | undefined {
    // A new node counts as having its provider's aliases, since a CSI driver adds them only once it runs.
    const { byKey } = this.written ? this.on(providerWith((key) => own(labels, key))) : this;
    for (const requirement of byKey.values()) {
      const value = requirement.key === NODE_NAME_FIELD ? nodeName : labelValue(labels, requirement.key);
      if (!allows(requirement, value)) return requirement;
    }
    return undefined;
  }

  /** The first requirement that no node could meet. */
  contradiction(): Requirement | undefined {
    return [...this].find((requirement) => !isSatisfiable(requirement));
  }

  toSelectors(): NodeSelectorRequirement[] {
    return [...this].sort((a, b) => (a.key < b.key ? -1 : 1)).flatMap(toSelectors);
  }
}

const ALIASES_OF = new Map<string, string[]>();
for (const [alias, key] of LABEL_ALIASES) ALIASES_OF.set(key, [...(ALIASES_OF.get(key) ?? []), alias]);

/** A node's value for a standard label, under that name or one of its aliases. */
export function labelValue(labels: Labels | undefined, key: string): string | undefined {
  const value = own(labels, key);
  if (value !== undefined) return value;
  const alias = ALIASES_OF.get(key)?.find((name) => own(labels, name) !== undefined);
  return alias && own(labels, alias);
}

/**
 * The ways in which a node can meet a pod's node selector and required affinity. Any one is enough. For a pod
 * that is past a limit on these, there is one way, which every node that suits the pod meets, and maybe others.
 */
export function nodeAlternatives(spec: PodSpec): Requirements[] {
  const nodeSelector = spec.nodeSelector ?? NO_LABELS;
  const terms = requiredTermsOf(spec);
  if (nodeSelector === NO_LABELS && terms === NO_TERMS) return [Requirements.NONE];
  const known = remembered.get(terms)?.get(nodeSelector);
  if (known) return [...known];
  const alternatives = isPlacementTooLarge(spec)
    ? [outlineOf(nodeSelector, terms)]
    : alternativesOf(nodeSelector, terms);
  // Rules ask once for each pool, but remembering costs more than a few expressions do.
  if (sizeOf(nodeSelector, terms) > FEW)
    remembered.set(terms, (remembered.get(terms) ?? new WeakMap()).set(nodeSelector, [...alternatives]));
  return alternatives;
}

/** Whether the pod names the nodes that it may run on. */
export function isPinned(spec: PodSpec): boolean {
  const namesNodes = (wanted: Requirements): boolean =>
    [LABEL.hostname, NODE_NAME_FIELD].some((key) => wanted.get(key)?.complement === false);
  return nodeAlternatives(spec).every(namesNodes);
}

/**
 * The ways in which a node can reach a volume, by its node affinity and by its zone and region labels. As in
 * kube-scheduler, those labels do not bind a node that has neither.
 */
export function volumeAlternatives({ metadata, spec }: PersistentVolume): Requirements[] {
  const terms = alternativesOf(NO_LABELS, spec.nodeAffinity?.required?.nodeSelectorTerms ?? []);
  const labelled = Object.entries(metadata.labels ?? {}).flatMap(([key, text]): NodeSelectorRequirement[] => {
    // A volume in several zones lists them with two underscores between. A list with a gap is ignored.
    const values = text.split('__').map((value) => value.trim());
    return VOLUME_LABELS.test(key) && !values.includes('') ? [{ key, operator: 'In', values }] : [];
  });
  if (labelled.length === 0) return terms;
  const unlabelled = [LABEL.zone, LABEL.region].map((key) => ({ key, operator: 'DoesNotExist' }) as const);
  return [labelled, unlabelled]
    .flatMap((selectors) => terms.map((term) => term.and(Requirements.of(selectors))))
    .filter((each, index) => index === 0 || !each.contradiction());
}

const VOLUME_LABELS = /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/;
const FEW = 32;
const NO_LABELS: Labels = {};
const NO_TERMS: readonly NodeSelectorTerm[] = [];
const remembered = new WeakMap<object, WeakMap<Labels, Requirements[]>>();

export function requiredTermsOf({ affinity }: PodSpec): readonly NodeSelectorTerm[] {
  return (
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? NO_TERMS
  );
}

function sizeOf(nodeSelector: Labels, terms: readonly NodeSelectorTerm[]): number {
  let size = Object.keys(nodeSelector).length;
  for (const { matchExpressions, matchFields } of terms) {
    size += 1 + (matchFields?.length ?? 0);
    for (const { values } of matchExpressions ?? []) size += 1 + (values?.length ?? 0);
  }
  return size;
}

function alternativesOf(nodeSelector: Labels, terms: readonly NodeSelectorTerm[]): Requirements[] {
  const selected = Requirements.ofLabels(nodeSelector);
  return terms.length > 0 ? terms.map((term) => selected.and(Requirements.ofTerm(term))) : [selected];
}

/** As much as the limits allow of what all the terms have in common. Labels that policy can gate come first. */
function outlineOf(nodeSelector: Labels, terms: readonly NodeSelectorTerm[]): Requirements {
  const selected = Object.entries(nodeSelector).map(([key, value]): NodeSelectorRequirement => ({
    key,
    operator: 'In',
    values: [value],
  }));
  const all = [...selected, ...sharedExpressions(terms)];
  const isGateable = ({ key }: NodeSelectorRequirement): boolean =>
    key === LABEL.nodePool || isCloudLabel(canonicalLabel(key));
  const kept: NodeSelectorRequirement[] = [];
  let room: number = LIMITS.nodeValues.most;
  for (const expression of [...all.filter(isGateable), ...all.filter((it) => !isGateable(it))]) {
    const size = expression.values?.length ?? 0;
    if (size > room) continue;
    room -= size;
    if (kept.push(expression) === LIMITS.nodeExpressions.most) break;
  }
  return Requirements.of(kept);
}

function sharedExpressions([first, ...others]: readonly NodeSelectorTerm[]): NodeSelectorRequirement[] {
  const textOf = ({ key, operator, values }: NodeSelectorRequirement): string =>
    `${key} ${operator} ${values?.join()}`;
  let shared = first?.matchExpressions ?? [];
  let texts: Set<string> | undefined;
  for (const { matchExpressions } of others) {
    if (shared.length === 0) break;
    const before = texts ?? new Set(shared.map(textOf));
    shared = (matchExpressions ?? []).filter((expression) => before.has(textOf(expression)));
    texts = new Set(shared.map(textOf));
  }
  return shared;
}
