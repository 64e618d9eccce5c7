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
export interface Machine {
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

/** Names a machine's ConfigMap, and its Node. */
export function machineName(providerId: string): string {
  return `simulated-${instanceIdOf(providerId)}`;
}

export interface Home {
  namespace: string;
  clusterName: string;
}

/** A cluster's name need not be a valid label value. */
function clusterLabel({ clusterName }: Home): string {
  return simulatedId('cluster', clusterName);
}

export function machinesOf(home: Home): Selection {
  return { namespace: home.namespace, labelSelector: `${CLUSTER_LABEL}=${clusterLabel(home)}` };
}

export function toConfigMap(machine: Machine, home: Home): ConfigMap {
  const name = machineName(machine.instance.providerId);
  return {
    metadata: { name, namespace: home.namespace, labels: { [CLUSTER_LABEL]: clusterLabel(home) } },
    data: { [KEY]: JSON.stringify(machine) },
  };
}

export function isAtHome({ metadata }: ConfigMap, home: Home): boolean {
  return metadata.labels?.[CLUSTER_LABEL] === clusterLabel(home);
}

export function fromConfigMap({ metadata, data }: ConfigMap): Machine {
  try {
    const machine = JSON.parse(data?.[KEY] ?? '') as Machine;
    if (machineName(machine.instance.providerId) === metadata.name) return machine;
  } catch {
    // Reported below.
  }
  throw new Error(`ConfigMap ${metadata.name}: ${KEY} is damaged. Delete it to terminate the instance.`);
}
