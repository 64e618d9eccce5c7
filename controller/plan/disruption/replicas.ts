// How a workload's only replica is kept running.
import { workloadSelector } from '../../../policies/engine/fact-kinds.js';
import type { Pace } from '../../../policies/engine/rule.js';
import type { Pod, PodController } from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { controllerOf, hasCondition, keyOf, nameOf } from '../../../policies/model/objects.js';
import { deploymentNameOf, TEMPLATE_HASH_LABEL, workloadOf } from '../../../policies/model/pods.js';
import { SelectorIndex } from '../../../policies/model/selector.js';
import { DISRUPTED_TAINT, isTolerated } from '../../../policies/model/taints.js';
import { groupBy } from '../../../policies/model/collections.js';
import { evictionBlockerIn, isActive } from '../state/eviction.js';
import { find, type Snapshot } from '../state/snapshot.js';
import type { Candidate } from './candidates.js';
import type { Blocker } from './command.js';
import type { DisruptionPass } from './pass.js';

/** Why removing the node would take a workload down for a while, or lose a bare pod for good. */
export function singleReplicaBlocker(
  pass: DisruptionPass,
  candidate: Candidate,
  isDrift: boolean,
): Blocker | undefined {
  const setting = singleReplicasSetting(pass, candidate);
  // A node must be patched some day, so drift evicts a pod that cannot surge, unless policy says to leave it.
  if (setting === 'Evict' || (isDrift && setting === 'Surge')) return undefined;
  const bare = candidate.pods.find((pod) => !controllerOf(pod));
  if (bare) return { code: 'UnmanagedPod', message: `pod ${keyOf(bare)} has no controller to make it again` };
  for (const pod of singleReplicasOn(pass, candidate)) {
    const why = setting === 'Leave' ? 'policy says to leave it' : whyNoSurge(pass, pod);
    if (why)
      return { code: 'SingleReplica', message: `${workloadOf(pod)} has one Ready replica, and ${why}` };
  }
  return undefined;
}

/** The keys of the single replicas whose replacements start before the node is drained. */
export function podsToSurge(pass: DisruptionPass, candidate: Candidate): string[] {
  if (singleReplicasSetting(pass, candidate) === 'Evict') return [];
  return singleReplicasOn(pass, candidate)
    .filter((pod) => {
      // A surge ends in an eviction. The second pod can satisfy a PDB, but lifts no other blocker.
      const blocker = evictionBlockerIn(pass.snapshot)(pod);
      return (!blocker || blocker.code === 'PodDisruptionBudget') && !whyNoSurge(pass, pod);
    })
    .map(keyOf);
}

/** Where rules disagree, the most careful one wins. */
function singleReplicasSetting({ snapshot }: DisruptionPass, { pool }: Candidate): Pace['singleReplicas'] {
  const asked = snapshot.guardrails.pace(pool).map((pace) => pace.singleReplicas);
  return (['Leave', 'Surge', 'Evict'] as const).find((each) => asked.includes(each)) ?? 'Surge';
}

/** A pod that is not Ready is down already, so only Ready ones count. */
const singleReplicasIn = memoize(({ pods }: Snapshot): Set<Pod> => {
  const serving = pods.filter((pod) => isActive(pod) && hasCondition(pod, 'Ready'));
  const workloads = [...groupBy(serving, workloadOf)];
  return new Set(
    workloads.flatMap(([workload, replicas]) => (workload && replicas.length === 1 ? replicas : [])),
  );
});

function singleReplicasOn({ snapshot }: DisruptionPass, { pods }: Candidate): Pod[] {
  return pods.filter((pod) => singleReplicasIn(snapshot).has(pod));
}

const deploymentsIn = memoize(({ workloads }: Snapshot) =>
  workloads.filter(({ kind }) => kind === 'Deployment'),
);

/** By namespace: the controllers that adopt a pod with no owner, if they select it. */
const adoptersIn = memoize(({ workloads, daemonSets }: Snapshot) => {
  const adopters = [...workloads.filter(({ kind }) => kind !== 'Deployment'), ...daemonSets];
  const byNamespace = [...groupBy(adopters, ({ metadata }) => metadata.namespace)];
  return new Map(byNamespace.map(([name, all]) => [name, new SelectorIndex(all, workloadSelector)]));
});

/** Who would take the pod once its ReplicaSet releases it, and then delete it as one too many. */
function adopterOf(snapshot: Snapshot, pod: Pod): PodController | undefined {
  const { namespace, labels = {} } = pod.metadata;
  const released = Object.fromEntries(Object.entries(labels).filter(([key]) => key !== TEMPLATE_HASH_LABEL));
  // A StatefulSet takes only pods that are named as its own are.
  const parent = /^(.*)-\d+$/.exec(nameOf(pod))?.[1];
  const selecting = adoptersIn(snapshot).get(namespace)?.selecting(released);
  return selecting?.find((each) => each.kind !== 'StatefulSet' || nameOf(each) === parent);
}

function whyNoSurge({ snapshot }: DisruptionPass, pod: Pod): string | undefined {
  const deployment = find(
    deploymentsIn(snapshot),
    `${pod.metadata.namespace}/${deploymentNameOf(pod) ?? ''}`,
  );
  if (!deployment) return 'only a Deployment can start a second pod first';
  const { type, rollingUpdate } = deployment.spec.strategy ?? {};
  if (type === 'Recreate' || /^0+%?$/.test(String(rollingUpdate?.maxSurge)))
    return 'its strategy allows no second pod';
  if (isTolerated(DISRUPTED_TAINT, pod.spec.tolerations)) return 'a second pod might land on the same node';
  const adopter = adopterOf(snapshot, pod);
  if (adopter) return `${adopter.kind} ${keyOf(adopter)} selects its pod, and would adopt it during a surge`;
  const hasPvc = pod.spec.volumes?.some((volume) => volume.persistentVolumeClaim);
  return hasPvc ? 'a second pod might not get its volume' : undefined;
}
