import type { Pod, PodController } from '../../../policies/model/kubernetes.js';
import { controllerOf, isDeleting, keyOf } from '../../../policies/model/objects.js';
import { isDaemonPod, podFromTemplate } from '../../../policies/model/pods.js';
import { daemonPodTolerates } from '../../../policies/model/pool-daemons.js';
import { nodeAlternatives, type Requirements } from '../../../policies/model/requirements.js';
import type { Cluster } from './cluster.js';
import { type StateNode, meets } from './state-node.js';
import type { PodGroup } from './pod-group.js';

/** The pod that a DaemonSet gives each node, at the size that admission will leave it. */
export interface Daemon {
  /** The DaemonSet's `keyOf`. */
  key: string;
  podClass: PodGroup;
  /** It runs on a node that meets any of these. */
  alternatives: Requirements[];
}

export function daemonsOf(cluster: Cluster): Daemon[] {
  const describe = (daemonSet: PodController): Daemon => {
    const owner = { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: daemonSet.metadata };
    const pod = cluster.snapshot.guardrails.admitted(podFromTemplate(daemonSet.spec.template, owner));
    return {
      key: keyOf(daemonSet),
      podClass: cluster.groupOf(pod),
      alternatives: nodeAlternatives(pod.spec),
    };
  };
  return cluster.snapshot.daemonSets.filter((daemonSet) => !isDeleting(daemonSet)).map(describe);
}

function daemonSetKey(pod: Pod): string {
  return keyOf({ metadata: { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name } });
}

/** The daemons that belong on a host and are not bound to it yet. */
export function missingDaemons(daemons: readonly Daemon[], host: StateNode): Daemon[] {
  const present = new Set(host.pods.filter(isDaemonPod).map(daemonSetKey));
  return daemons.filter(
    (daemon) =>
      !present.has(daemon.key) &&
      daemonPodTolerates(daemon.podClass.pod.spec, host.taints) &&
      daemon.alternatives.some((requirements) => meets(host, requirements)),
  );
}
