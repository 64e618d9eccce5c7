// Simulated instances are kept as ConfigMaps, one each, so that they outlive the controller.
import { createHash } from 'node:crypto';
import type { Selection } from '../../../kube/index.js';
import type { Labels, ResourceList, Taint } from '../../../policies/model/kubernetes.js';
import { type Instance, instanceIdOf } from '../cloud.js';
import type { ConfigMap } from './faults.js';

const CLUSTER_LABEL = 'simulator.banister.dev/cluster';
// The key carries the format's version.
const KEY = 'instance.v1.json';

export const PROVIDER_PREFIX = 'simulated:///';

/** An instance, and what its kubelet registers. */
export interface SimulatedInstance {
  instance: Instance;
  /** Milliseconds since the epoch, or `null` if it never joins. */
  joinsAt: number | null;
  labels: Labels;
  taints: Taint[];
  capacity: ResourceList;
  allocatable: ResourceList;
}

/** An ID such as `i-0a1b...`, that is always the same for the same seed. */
export function simulatedId(prefix: string, seed: unknown): string {
  return `${prefix}-${createHash('sha256')
    .update(JSON.stringify([seed]))
    .digest('hex')
    .slice(0, 17)}`;
}

/** Names an instance's ConfigMap, and its Node. */
export function simulatedName(providerId: string): string {
  return `simulated-${instanceIdOf(providerId)}`;
}

export interface SimulatedCluster {
  namespace: string;
  clusterName: string;
}

/** A cluster's name need not be a valid label value. */
function clusterLabel({ clusterName }: SimulatedCluster): string {
  return simulatedId('cluster', clusterName);
}

export function instancesIn(cluster: SimulatedCluster): Selection {
  return { namespace: cluster.namespace, labelSelector: `${CLUSTER_LABEL}=${clusterLabel(cluster)}` };
}

export function toConfigMap(simulated: SimulatedInstance, cluster: SimulatedCluster): ConfigMap {
  const name = simulatedName(simulated.instance.providerId);
  return {
    metadata: { name, namespace: cluster.namespace, labels: { [CLUSTER_LABEL]: clusterLabel(cluster) } },
    data: { [KEY]: JSON.stringify(simulated) },
  };
}

export function isInCluster({ metadata }: ConfigMap, cluster: SimulatedCluster): boolean {
  return metadata.labels?.[CLUSTER_LABEL] === clusterLabel(cluster);
}

export function fromConfigMap({ metadata, data }: ConfigMap): SimulatedInstance {
  try {
    const simulated = JSON.parse(data?.[KEY] ?? '') as SimulatedInstance;
    if (simulatedName(simulated.instance.providerId) === metadata.name) return simulated;
  } catch {
    // Reported below.
  }
  throw new Error(`ConfigMap ${metadata.name}: ${KEY} is damaged. Delete it to terminate the instance.`);
}
