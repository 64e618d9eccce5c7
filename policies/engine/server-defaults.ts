import type { NodeClass, NodePool } from '../model/karpenter.js';
import type { KubeObject, Pod } from '../model/kubernetes.js';
import { isRecord, valueAt } from '../model/objects.js';
import { providerOfClass } from '../providers/index.js';
import type { Facts } from './facts.js';
import { isKind, NODE_POOL, POD } from './kinds.js';
import { withPodDefaults } from './pod-defaults.js';

/** An object from a file, as the API server would hand it to a webhook. */
export function withServerDefaults<Kind extends KubeObject>(object: Kind, facts: Facts): Kind {
  const defaulted = isRecord(valueAt(object, 'spec')) ? applyDefaults(object, facts) : object;
  return defaulted as Kind;
}

function applyDefaults(object: KubeObject, facts: Facts): KubeObject {
  if (isKind(object, POD)) return withPodDefaults(object as Pod, facts).pod;
  if (isKind(object, NODE_POOL)) return withPoolDefaults(object as NodePool);
  return providerOfClass(object)?.nodeClass.withDefaults(object as NodeClass) ?? object;
}

function withPoolDefaults(pool: NodePool): NodePool {
  const { template, disruption } = pool.spec;
  return {
    ...pool,
    spec: {
      ...pool.spec,
      template: { ...template, spec: { expireAfter: '720h', ...template?.spec } },
      disruption: {
        consolidateAfter: '0s',
        consolidationPolicy: 'WhenEmptyOrUnderutilized',
        ...disruption,
        budgets: (disruption?.budgets ?? [{ nodes: undefined }]).map((budget) => ({
          ...budget,
          nodes: budget.nodes ?? '10%',
        })),
      },
    },
  };
}
