import type { Labels, NodeSelectorRequirement, NodeSelectorTerm, PodSpec } from './kubernetes.js';
import { LABEL_ALIASES } from './labels.js';
import { own } from './objects.js';
import {
  allows,
  intersect,
  isSatisfiable,
  type Requirement,
  requirementOf,
  toSelectors,
} from './requirement.js';

/** Stands for the node's name, which `matchFields` selects on. No label can have this key in practice. */
export const NODE_NAME_FIELD = 'metadata.name';

/** Requirements that must all hold, one for each label. Immutable. */
export class Requirements implements Iterable<Requirement> {
  static readonly NONE = new Requirements(new Map());

  private constructor(private readonly byKey: ReadonlyMap<string, Requirement>) {}

  static of(selectors: readonly NodeSelectorRequirement[] | undefined): Requirements {
    return Requirements.NONE.and(selectors?.map(requirementOf) ?? []);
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
    const byKey = new Map(this.byKey);
    for (const requirement of more) {
      const present = byKey.get(requirement.key);
      byKey.set(requirement.key, present ? intersect(present, requirement) : requirement);
    }
    return new Requirements(byKey);
  }

  filter(keep: (requirement: Requirement) => boolean): Requirements {
    return new Requirements(new Map([...this.byKey].filter(([, requirement]) => keep(requirement))));
  }

  allows(key: string, value: string | undefined): boolean {
    const requirement = this.byKey.get(key);
    return requirement === undefined || allows(requirement, value);
  }

  /** The first requirement that a node with exactly these labels fails. */
  unmetBy(labels: Labels | undefined, nodeName?: string): Requirement | undefined {
    for (const requirement of this.byKey.values()) {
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

/** The ways in which a node can meet a pod's node selector and required affinity. Any one is enough. */
export function nodeAlternatives(spec: PodSpec): Requirements[] {
  const selected = spec.nodeSelector ? Requirements.ofLabels(spec.nodeSelector) : Requirements.NONE;
  const terms =
    spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return terms?.length ? terms.map((term) => selected.and(Requirements.ofTerm(term))) : [selected];
}
