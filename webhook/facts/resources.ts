import { namespacedResource, type Resource, RESOURCES } from '../../kube/resources.js';
import { FACT_SOURCES } from '../../policies/engine/fact-kinds.js';
import { type FactKind, NODE_CLASS_FACTS } from '../../policies/engine/facts.js';

export function resourceOfFact(kind: FactKind): Resource {
  const { apiVersion, plural, namespaced } = FACT_SOURCES[kind];
  return { ...namespacedResource(apiVersion, kind, plural), namespaced };
}

/** The resources that Banister knows without asking a cluster, each provider's node class among them. */
export const KNOWN_RESOURCES: readonly Resource[] = [
  ...Object.values(RESOURCES),
  ...NODE_CLASS_FACTS.map(resourceOfFact),
];
