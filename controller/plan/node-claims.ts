import type { NodeClaim, NodeClass, NodePool } from '../../policies/model/karpenter.js';
import type { Labels, NodeSelectorRequirement } from '../../policies/model/kubernetes.js';
import { classLabelOf, DEFAULT_LABEL_VALUES } from '../../policies/model/labels.js';
import { memoize } from '../../policies/model/memo.js';
import { nameOf } from '../../policies/model/objects.js';
import { askedOf, isCloudLabelIn, poolRequirements } from '../../policies/model/pools.js';
import { someValue } from '../../policies/model/requirement.js';
import { Requirements } from '../../policies/model/requirements.js';
import { hashAnnotations } from './hashes.js';

export const PLAN_ANNOTATION = {
  /** Why the node was made, in a few sentences. */
  reason: 'banister.dev/reason',
  /** The pods that it was made for, as `namespace/name` with commas between. A long list is cut. */
  pods: 'banister.dev/planned-pods',
  /** The zone to try first. The NodeClaim allows others, for when that one has no capacity. */
  zone: 'banister.dev/preferred-zone',
} as const;

const MAX_REASON_LENGTH = 1000;
const MAX_PODS_LENGTH = 32_000;

/** A NodeClaim of a pool, ready to be created. `requirements` narrow the pool's own. */
export function nodeClaimFor(
  pool: NodePool,
  nodeClass: NodeClass | undefined,
  requirements = Requirements.NONE,
  labels: Labels = {},
): NodeClaim {
  const { metadata, spec } = pool.spec.template;
  const { name = '', uid } = pool.metadata;
  const narrowed = poolRequirements(pool).and(requirements);
  const custom = customLabels(narrowed);
  // Older CRDs of Karpenter refuse these keys in a requirement. A label says as much.
  const defaults = [...DEFAULT_LABEL_VALUES].filter(
    ([key]) => requirements.get(key) && !poolRequirements(pool).get(key),
  );
  const onlyLabels = new Set([classLabelOf(spec.nodeClassRef), ...defaults.map(([key]) => key)]);
  const required = narrowed
    .and(askedOf(pool, Requirements.ofLabels(custom)))
    .filter(({ key }) => !onlyLabels.has(key));
  const asked = defaults.filter(([key]) => !requirements.allows(key, undefined));
  const owner = { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', name, blockOwnerDeletion: true };
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: {
      generateName: `${nameOf(pool)}-`,
      labels: { ...metadata?.labels, ...custom, ...labels, ...Object.fromEntries(asked) },
      annotations: { ...metadata?.annotations, ...hashAnnotations(pool, nodeClass) },
      ...(uid && { ownerReferences: [{ ...owner, uid }] }),
    },
    spec: { ...spec, requirements: required.toSelectors().map(withinMinValues) },
  };
}

/** The API server refuses a list shorter than its `minValues`, as when pods pin a NodeClaim to one zone. */
function withinMinValues(selector: NodeSelectorRequirement): NodeSelectorRequirement {
  const { minValues = 0, ...rest } = selector;
  return rest.operator === 'In' && (rest.values?.length ?? 0) < minValues ? rest : selector;
}

/** A value for each label that a node must have, and that its instance does not give it. */
export function customLabels(requirements: Requirements): Labels {
  const required = [...requirements].filter(
    ({ key, allowsAbsent }) => !isCloudLabelIn(requirements, key) && !allowsAbsent,
  );
  return Object.fromEntries(required.map((requirement) => [requirement.key, someValue(requirement) ?? '']));
}

export function planAnnotations(reason: string, pods: readonly string[]): Record<string, string> {
  const list = pods.join(',');
  const cut = list.length > MAX_PODS_LENGTH ? list.slice(0, list.lastIndexOf(',', MAX_PODS_LENGTH)) : list;
  return {
    [PLAN_ANNOTATION.reason]: reason.slice(0, MAX_REASON_LENGTH),
    ...(cut && { [PLAN_ANNOTATION.pods]: cut }),
  };
}

export function preferredZoneOf(nodeClaim: NodeClaim): string | undefined {
  return nodeClaim.metadata.annotations?.[PLAN_ANNOTATION.zone];
}

export function plannedPods(nodeClaim: NodeClaim): string[] {
  return nodeClaim.metadata.annotations?.[PLAN_ANNOTATION.pods]?.split(',') ?? [];
}

const plannedSet = memoize((nodeClaim: NodeClaim) => new Set(plannedPods(nodeClaim)));

export function isMadeFor(nodeClaim: NodeClaim, pod: string): boolean {
  return plannedSet(nodeClaim).has(pod);
}
