import type { Pod, PodController } from '../../../policies/model/kubernetes.js';
import { controllerOf, isDeleting, keyOf } from '../../../policies/model/objects.js';
import { isDaemonPod, podFromTemplate } from '../../../policies/model/pods.js';
import { daemonPodTolerates } from '../../../policies/model/pool-daemons.js';
import { nodeAlternatives, type Requirements } from '../../../policies/model/requirements.js';
import type { Cluster } from './cluster.js';
import { type Host, meets } from './host.js';
import type { PodClass } from './pod-class.js';

/** The pod that a DaemonSet gives each node, at the size that admission will leave it. */
export interface Daemon {
  /** The DaemonSet's `keyOf`. */
  key: string;
  podClass: PodClass;
  /** It runs on a node that meets any of these. */
  alternatives: Requirements[];
}

export function daemonsOf(cluster: Cluster): Daemon[] {
  const describe = (daemonSet: PodController): Daemon => {
    const owner = { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: daemonSet.metadata };
    const pod = cluster.snapshot.guardrails.admitted(podFromTemplate(daemonSet.spec.template, owner));
    return {
      key: keyOf(daemonSet),
      podClass: cluster.classOf(pod),
      alternatives: nodeAlternatives(pod.spec),
    };
  };
  return cluster.snapshot.daemonSets.filter((daemonSet) => !isDeleting(daemonSet)).map(describe);
}

function daemonSetKey(pod: Pod): string {
  return keyOf({ metadata: { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name } });
}

/** The daemons that belong on a host and are not bound to it yet. */
export function missingDaemons(daemons: readonly Daemon[], host: Host): Daemon[] {
  const present = new Set(host.pods.filter(isDaemonPod).map(daemonSetKey));
  return daemons.filter(
    (daemon) =>
      !present.has(daemon.key) &&
      daemonPodTolerates(daemon.podClass.pod.spec, host.taints) &&
      daemon.alternatives.some((requirements) => meets(host, requirements)),
  );
}
