import type { NodeClass, NodePool } from './karpenter.js';
import {
  classLabelOf,
  DEFAULT_LABEL_VALUES,
  isCloudLabel,
  isLabelOf,
  LABEL,
  type OfProvider,
  providerWith,
} from './labels.js';
import { LIMITS } from './limits.js';
import { memoize } from './memo.js';
import { conditionOf, nameOf } from './objects.js';
import type { ProviderModel } from './provider.js';
import { allows, intersect, isSatisfiable, type Requirement } from './requirement.js';
import { NODE_NAME_FIELD, Requirements } from './requirements.js';

export function isStaticPool(pool: NodePool): boolean {
  return pool.spec.replicas != null;
}

/** A pool or a class with no status yet, as in a file, is taken to be ready. */
export function isUnready(object: NodePool | NodeClass): boolean {
  return conditionOf(object, 'Ready')?.status === 'False';
}

/** All that holds for a pool's nodes. A template label narrows the pool as a requirement does. */
export const poolRequirements = memoize((pool: NodePool): Requirements => {
  const { metadata, spec } = pool.spec.template;
  const labels = {
    ...metadata?.labels,
    [LABEL.nodePool]: nameOf(pool),
    [classLabelOf(spec.nodeClassRef)]: spec.nodeClassRef.name,
  };
  const all = Requirements.of(spec.requirements).and(Requirements.ofLabels(labels));
  return all.on(providerIn(all));
});

/** The provider of a pool with these requirements. */
export function providerIn(offered: Requirements): OfProvider {
  return providerWith((key) => offered.get(key));
}

/** What some requirements ask of this pool's nodes. */
export function askedOf(pool: NodePool, wanted: Requirements): Requirements {
  return wanted.on(providerIn(poolRequirements(pool)));
}

/** Whether the nodes of a pool with these requirements get the label from their instance. */
export function isCloudLabelIn(offered: Requirements, key: string): boolean {
  return isCloudLabel(key) && isLabelOf(providerIn(offered), key);
}

// Every node gets these once it has joined.
const JOINED_LABELS: ReadonlySet<string> = new Set([LABEL.registered, LABEL.initialized]);
const NAME_KEYS: ReadonlySet<string> = new Set([LABEL.hostname, NODE_NAME_FIELD]);

/**
 * The first of a pod's requirements that no new node of a pool can meet, whatever the catalog offers.
 * A custom label that the pool does not define satisfies only NotIn and DoesNotExist.
 */
export function conflictWithPool(offered: Requirements, wanted: Requirements): Requirement | undefined {
  return [...wanted.on(providerIn(offered))].find((requirement) => {
    const { key } = requirement;
    const fromPool = offered.get(key);
    if (fromPool) return !isSatisfiable(intersect(fromPool, requirement));
    if (isCloudLabelIn(offered, key)) return !isSatisfiable(requirement);
    // A node that does not exist yet has a name, but not one that a pod can list.
    if (NAME_KEYS.has(key)) return !requirement.complement;
    return !allows(requirement, JOINED_LABELS.has(key) ? 'true' : undefined);
  });
}

/** The first label on which requirements rule out the default value, which only a pool may do. */
export function poolOptIn(requirements: Requirements): [key: string, usual: string] | undefined {
  return [...DEFAULT_LABEL_VALUES].find(([key, usual]) => !requirements.allows(key, usual));
}

/** Whether a pod rules out a default value that its pool does not. Only a pool can ask for dedicated instances. */
export function lacksOptIn(offered: Requirements, wanted: Requirements): boolean {
  const optIn = poolOptIn(wanted);
  return optIn !== undefined && offered.allows(...optIn);
}

/**
 * The zones that a pool asks for by name, up to a limit, since each foreign one adds an offering to every type.
 * A pool that names only a region is taken to have three.
 */
export function zonesNamedBy(pool: NodePool, { naming }: ProviderModel): string[] {
  const listed = (key: string): string[] => {
    const requirement = poolRequirements(pool).get(key);
    return requirement && !requirement.complement ? [...requirement.values] : [];
  };
  const zones = listed(LABEL.zone);
  const named = zones.some((zone) => zone !== naming.noZone)
    ? zones
    : [...zones, ...listed(LABEL.region).flatMap((region) => naming.zonesIn(region).slice(0, 3))];
  return named.slice(0, LIMITS.poolZones.most);
}
