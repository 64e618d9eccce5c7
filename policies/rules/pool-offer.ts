// What a pool really allows, and where the catalog cannot say.
import type { Violation } from '../engine/rule.js';
import { choice, list, type Schema } from '../engine/schema.js';
import { optionsFor, type TypeOfferings, undecidedLabels } from '../model/catalog/catalog.js';
import type { Catalog, InstanceType } from '../model/catalog/types.js';
import type { CapacityType, NodePool } from '../model/karpenter.js';
import { isCloudLabel, LABEL } from '../model/labels.js';
import { BoundedCache, memoize } from '../model/memo.js';
import { poolRequirements } from '../model/pools.js';
import type { ProviderModel } from '../model/provider.js';
import { formatRequirement, type Requirement } from '../model/requirement.js';
import { Requirements } from '../model/requirements.js';
import { amountOf } from '../model/resources.js';
import { listSome, quote } from '../model/wording.js';
import { providerOfMarket } from '../providers/index.js';

export const REQUIREMENTS_PATH = 'spec.template.spec.requirements';
export const CAPACITY_TYPES: readonly CapacityType[] = ['spot', 'on-demand', 'reserved'];

export function capacityTypeList(description: string, fallback?: CapacityType[]): Schema<CapacityType[]> {
  return list(description, choice('A capacity type.', CAPACITY_TYPES), { default: fallback });
}

/** The values of an `In`. Any other requirement allows values without end. */
export function listedValues(requirements: Requirements, key: string): string[] | undefined {
  const requirement = requirements.get(key);
  return requirement && !requirement.complement ? [...requirement.values] : undefined;
}

export function without(requirements: Requirements, ...keys: string[]): Requirements {
  return requirements.filter(({ key }) => !keys.includes(key));
}

export function limitedTo(requirements: Requirements, key: string, values: readonly string[]): Requirements {
  return requirements.and(Requirements.of([{ key, operator: 'In', values: [...values] }]));
}

const recentOptions = memoize<Catalog, BoundedCache<TypeOfferings[]>>(() => new BoundedCache(32));

/** Reservations come and go, so `reserved` counts as whatever is sold on demand. */
export function possibleOptions(catalog: Catalog, requirements: Requirements): readonly TypeOfferings[] {
  const relevant = requirements.on(catalog).filter(({ key }) => isCloudLabel(key));
  return recentOptions(catalog).get(JSON.stringify(relevant.toSelectors()), () => {
    if (!relevant.allows(LABEL.capacityType, 'reserved')) return optionsFor(catalog, relevant);
    const sold = relevant.allows(LABEL.capacityType, 'spot') ? ['spot', 'on-demand'] : ['on-demand'];
    const rest = without(
      relevant,
      LABEL.capacityType,
      LABEL.reservationId,
      LABEL.reservationType,
      LABEL.reservationInterruptible,
    );
    return optionsFor(catalog, limitedTo(rest, LABEL.capacityType, sold));
  });
}

export function poolOptions(pool: NodePool, catalog: Catalog): readonly TypeOfferings[] {
  return possibleOptions(catalog, poolRequirements(pool));
}

/** The most that an hour can cost. A spot price can rise to the on-demand price. */
export function ceilingPrice({ offerings }: InstanceType): number {
  return Math.max(...offerings.map(({ price }) => price));
}

/** Whether the pool is meant for these of its options: it has no others, or names them by one of these labels. */
export function asksFor(
  pool: NodePool,
  special: readonly TypeOfferings[],
  all: readonly TypeOfferings[],
  keys: string[],
): boolean {
  if (special.length === 0) return false;
  return special.length === all.length || keys.some((key) => listedValues(poolRequirements(pool), key));
}

/** The labels by which a pool names the types that it wants. */
export function namingLabels({ labels }: ProviderModel): string[] {
  return [LABEL.instanceType, labels.family, labels.category];
}

export function typeNames(options: readonly TypeOfferings[]): string[] {
  return options.map(({ type }) => type.name);
}

export function familiesOf(options: readonly TypeOfferings[]): string[] {
  return [...new Set(options.map(({ type }) => type.family))];
}

/** The resources by which pods ask for the type's accelerators. A type with a share of a GPU has none. */
export function acceleratorsOf({ capacity }: InstanceType): string[] {
  return Object.keys(capacity).filter((name) => isAcceleratorResource(name) && amountOf(capacity, name) > 0);
}

export function isAcceleratorResource(name: string): boolean {
  return /\/(gpu|gaudi|neuron|neuroncore)$/.test(name);
}

/** Instance types that requirements ask for, and that may have come out since the catalog was made. */
export interface Unseen {
  /** Ends "the catalog does not know ...". */
  what: string;
  mostTypes: number;
  mostFamilies: number;
}

const offlineContents = memoize((provider: ProviderModel) => {
  const names = provider.offlineMarket().types.map(({ spec }) => provider.naming.parse(spec.name));
  return {
    lowerCaseNames: new Set(provider.offlineMarket().types.map(({ spec }) => spec.name.toLowerCase())),
    families: new Set(names.map(({ family }) => family)),
    newestGeneration: Math.max(...names.map(({ generation }) => Number(generation))),
  };
});

/** Whether this could be the name of a family that is newer than the embedded catalog. */
export function isUnseenFamily(provider: ProviderModel, family: string): boolean {
  return provider.naming.isFamily(family) && !offlineContents(provider).families.has(family);
}

export function isUnseenType(provider: ProviderModel, name: string): boolean {
  const { isType, parse, mayBeUnlisted } = provider.naming;
  if (!isType(name)) return false;
  const isUnlisted =
    mayBeUnlisted?.(name) && !offlineContents(provider).lowerCaseNames.has(name.toLowerCase());
  return isUnlisted === true || isUnseenFamily(provider, parse(name).family);
}

/** A live catalog is the whole truth. In the embedded one, only an unknown size of a known family is ruled out. */
export function unseenTypes(catalog: Catalog, requirements: Requirements): Unseen | undefined {
  if (catalog.source === 'live' || requirements.contradiction()) return undefined;
  const provider = providerOfMarket(catalog);
  const { labels, naming } = provider;
  const suits = (name: string): boolean => suitsName(provider, requirements, name);
  const named = listedValues(requirements, LABEL.instanceType);
  const families = listedValues(requirements, labels.family);
  if (named) {
    const types = named.filter((name) => isUnseenType(provider, name) && suits(name));
    const unseen = unseenFamilies([...new Set(types.map((name) => naming.parse(name).family))], types.length);
    const hasNewFamily = types.some((name) => isUnseenFamily(provider, naming.parse(name).family));
    return unseen && !hasNewFamily ? { ...unseen, what: listSome(types) } : unseen;
  }
  if (families) {
    const unseen = families.filter((name) => isUnseenFamily(provider, name) && suits(name));
    const sizes = (labels.size ? listedValues(requirements, labels.size)?.length : undefined) ?? Infinity;
    return unseenFamilies(unseen, unseen.length * sizes);
  }
  const generation = requirements.get(labels.generation);
  const isUnseen = (asked: number): boolean => asked > offlineContents(provider).newestGeneration;
  if (!generation || ![generation.min ?? 0, ...listedNumbers(generation)].some(isUnseen)) return undefined;
  const what = `generations as new as ${brief(generation)}`;
  return { what, mostTypes: Infinity, mostFamilies: Infinity };
}

function listedNumbers({ complement, values }: Requirement): number[] {
  return complement ? [] : [...values].map(Number);
}

function unseenFamilies(families: string[], mostTypes: number): Unseen | undefined {
  if (families.length === 0) return undefined;
  const what = `the ${families.length === 1 ? 'family' : 'families'} ${listSome(families)}`;
  return { what, mostTypes, mostFamilies: families.length };
}

/** Judges the labels that follow from the name of a type or a family. */
function suitsName({ labels, naming }: ProviderModel, requirements: Requirements, name: string): boolean {
  const { category, generation, family, size } = naming.parse(name);
  return (
    requirements.allows(labels.category, category) &&
    requirements.allows(labels.generation, generation) &&
    requirements.allows(labels.family, family) &&
    (labels.size
      ? size === '' || requirements.allows(labels.size, size)
      : !/^\d+$/.test(size) || requirements.allows(labels.cpu, size))
  );
}

/** A requirement inside a sentence. A long list is cut, but never the key, since users paste it. */
export function brief(requirement: Requirement): string {
  if (requirement.complement || requirement.values.size <= 5) return formatRequirement(requirement);
  return `${requirement.key} In [${listSome([...requirement.values], 5)}]`;
}

export function unknownTypes(unseen: Unseen, path = REQUIREMENTS_PATH): Violation {
  return { path, message: `the embedded catalog does not know ${unseen.what}`, unknown: true };
}

/** Labels that the catalog has no values for rule out types that a count still holds. */
export function unknownLabels(catalog: Catalog, requirements: Requirements): Violation[] {
  const undecided = undecidedLabels(catalog, requirements);
  if (undecided.length === 0) return [];
  const message = `the embedded catalog does not know which types meet ${undecided.join(' and ')}`;
  return [{ path: REQUIREMENTS_PATH, message, unknown: true }];
}

/** A finding in dollars says where its prices are from. */
export function withPriceBasis(fault: Violation, { priceBasis }: Catalog): Violation {
  return priceBasis && fault.fix ? { ...fault, fix: `${fault.fix} This goes by ${priceBasis}.` } : fault;
}

export function unknownProvider(pool: NodePool): Violation {
  const { group, kind } = pool.spec.template.spec.nodeClassRef;
  const message = `there is no catalog of instance types for ${quote(`${kind}.${group}`)}`;
  return { path: 'spec.template.spec.nodeClassRef', message, unknown: true };
}
