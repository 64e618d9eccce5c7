import { COMMAND_LOG_NAME } from '../../controller/plan/disruption/command-log.js';
import { isForbidden, type Resource, RESOURCES } from '../../kube/index.js';
import { MARKET_CONFIG_MAP } from '../../policies/model/catalog/market-config-map.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { PROVIDERS } from '../../policies/providers/index.js';
import { listClusterObjects, withReadOnlyClient } from '../input/cluster.js';
import type { PlanOptions } from '../policy-options.js';

const ESSENTIAL = [RESOURCES.pods, RESOURCES.nodes, RESOURCES.nodePools, RESOURCES.nodeClaims];
const OTHERS = [
  ...PROVIDERS.map(({ nodeClass }) => ({ ...nodeClass, namespaced: false })),
  RESOURCES.nodeOverlays,
  RESOURCES.namespaces,
  RESOURCES.daemonSets,
  RESOURCES.deployments,
  RESOURCES.statefulSets,
  RESOURCES.replicaSets,
  RESOURCES.replicationControllers,
  RESOURCES.capacityBuffers,
  RESOURCES.podTemplates,
  RESOURCES.podDisruptionBudgets,
  RESOURCES.horizontalPodAutoscalers,
  RESOURCES.scaledObjects,
  RESOURCES.rollouts,
  RESOURCES.limitRanges,
  RESOURCES.runtimeClasses,
  RESOURCES.persistentVolumeClaims,
  RESOURCES.persistentVolumes,
  RESOURCES.storageClasses,
  RESOURCES.csiNodes,
  RESOURCES.guardrailPolicies,
  RESOURCES.guardrailExceptions,
];

export const PLAN_RESOURCES: readonly Resource[] = [...ESSENTIAL, ...OTHERS];

export interface LiveCluster {
  objects: KubeObject[];
  /** What to say of the parts that could not be read. */
  notes: string[];
  /** The kinds whose objects were not listed. */
  unread: string[];
}

/** All that a plan reads of a cluster. */
export function readLiveCluster(
  options: Omit<PlanOptions, 'output'>,
  more: Resource[] = [],
): Promise<LiveCluster> {
  return withReadOnlyClient(options, async (client) => {
    const { objects, forbidden, absent } = await listClusterObjects(client, [...PLAN_RESOURCES, ...more]);
    const missing = ESSENTIAL.filter(({ kind }) => forbidden.includes(kind)).map(({ plural }) => plural);
    if (missing.length > 0)
      throw new Error(`a plan needs permission to list ${missing.join(', ')} in the whole cluster`);
    for (const name of [MARKET_CONFIG_MAP, COMMAND_LOG_NAME]) {
      const configMap = await client
        .get<Required<KubeObject>>(RESOURCES.configMaps, { name, namespace: options.banisterNamespace })
        .catch((error: unknown) => {
          if (!isForbidden(error)) throw error;
          forbidden.push(`the ${name} ConfigMap`);
          return undefined;
        });
      if (configMap) objects.push(configMap);
    }
    const notes =
      forbidden.length > 0 ? [`Planned without what you may not read: ${forbidden.join(', ')}.`] : [];
    return { objects, notes, unread: [...forbidden, ...absent] };
  });
}
