// Which workload a pod belongs to, and whose it is.
import type { KubeObject, Pod } from '../../policies/model/kubernetes.js';
import { nameOf, own } from '../../policies/model/objects.js';
import { setIdOf } from '../../simulation/workloads.js';
import { ownerOf, titleOf } from '../plan/pods.js';

export { splitId } from '../diff/result.js';

const CLUSTER_TEAM = '(cluster)';

export interface Owners {
  teamOf: (object: KubeObject) => string;
  workloadIdOf: (pod: Pod) => string;
}

/** As `setIdOf`, but the pods of a CronJob's many Jobs are one workload. */
export function workloadIdsIn(objects: readonly KubeObject[]): (pod: Pod) => string {
  const cronJobs = new Map(
    objects
      .filter((object) => object.kind === 'Job' && ownerOf(object).startsWith('CronJob '))
      .map((job) => [titleOf(job), ownerOf(job)]),
  );
  return (pod) => cronJobs.get(setIdOf(pod)) ?? setIdOf(pod);
}

/** The label's value on the object, else on its namespace, else the namespace's name. */
export function teamsIn(namespaces: readonly KubeObject[], label: string): (object: KubeObject) => string {
  const byNamespace = new Map(namespaces.map((it) => [nameOf(it), own(it.metadata.labels, label)]));
  return ({ metadata: { labels, namespace } }) =>
    own(labels, label) || (namespace ? byNamespace.get(namespace) || namespace : CLUSTER_TEAM);
}
