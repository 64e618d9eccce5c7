import type { NodeClaim, NodeClass, NodePool } from './karpenter.js';
import { isCloudLabel, LABEL } from './labels.js';
import { memoize } from './memo.js';
import { nameOf } from './objects.js';
import { allows, intersect, isSatisfiable, type Requirement } from './requirement.js';
import { NODE_NAME_FIELD, Requirements } from './requirements.js';

/** Whether the pool's nodes are EC2 instances that the catalog describes, and not another provider's. */
export function isEc2Pool(pool: NodePool): boolean {
  return namesEc2Class(pool.spec.template);
}

/** False for a claim, or a pool's template, of another provider. */
export function namesEc2Class({ spec }: { spec: Pick<NodeClaim['spec'], 'nodeClassRef'> }): boolean {
  const { group, kind } = spec.nodeClassRef;
  return group === 'karpenter.k8s.aws' && kind === 'EC2NodeClass';
}

export function isStaticPool(pool: NodePool): boolean {
  return pool.spec.replicas != null;
}

/** All that holds for a pool's nodes. A template label narrows the pool as a requirement does. */
export const poolRequirements = memoize((pool: NodePool): Requirements => {
  const { metadata, spec } = pool.spec.template;
  const labels = {
    ...metadata?.labels,
    [LABEL.nodePool]: nameOf(pool),
    ...(isEc2Pool(pool) && { [LABEL.nodeClass]: spec.nodeClassRef.name }),
  };
  return Requirements.of(spec.requirements).and(Requirements.ofLabels(labels));
});

// Every node gets these once it has joined.
const JOINED_LABELS: ReadonlySet<string> = new Set([LABEL.registered, LABEL.initialized]);
const NAME_KEYS: ReadonlySet<string> = new Set([LABEL.hostname, NODE_NAME_FIELD]);

/**
 * The first of a pod's requirements that no new node of a pool can meet, whatever the catalog offers.
 * A custom label that the pool does not define satisfies only NotIn and DoesNotExist.
 */
export function conflictWithPool(offered: Requirements, wanted: Requirements): Requirement | undefined {
  return [...wanted].find((requirement) => {
    const { key } = requirement;
    const fromPool = offered.get(key);
    if (fromPool) return !isSatisfiable(intersect(fromPool, requirement));
    if (isCloudLabel(key)) return !isSatisfiable(requirement);
    // A node that does not exist yet has a name, but not one that a pod can list.
    if (NAME_KEYS.has(key)) return !requirement.complement;
    return !allows(requirement, JOINED_LABELS.has(key) ? 'true' : undefined);
  });
}

const FAMILY_OF_ALIAS = new Map([
  ['al2', 'AL2'],
  ['al2023', 'AL2023'],
  ['bottlerocket', 'Bottlerocket'],
  ['windows2019', 'Windows2019'],
  ['windows2022', 'Windows2022'],
  ['windows2025', 'Windows2025'],
]);

/** The family that the class names or that its alias implies. With no class, AL2023 is assumed. */
export function amiFamilyOf(nodeClass: NodeClass | undefined): string {
  if (!nodeClass) return 'AL2023';
  const alias = nodeClass.spec.amiSelectorTerms?.find((term) => term.alias)?.alias;
  return nodeClass.spec.amiFamily ?? FAMILY_OF_ALIAS.get(alias?.split('@')[0] ?? '') ?? 'Custom';
}
