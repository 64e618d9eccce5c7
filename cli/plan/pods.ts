// Turns workloads into the pods that their controllers would make.
import type { Guardrails } from '../../policies/engine/guardrails.js';
import type { WorkloadKind } from '../../policies/engine/kinds.js';
import { ownReplicas } from '../../policies/engine/replicas.js';
import type { World } from '../../policies/engine/policy-set.js';
import { groupBy } from '../../policies/model/collections.js';
import { isPinnedForFloor } from '../../policies/model/floor.js';
import type { KubeObject, Labels, Pod, PodController, PodTemplate } from '../../policies/model/kubernetes.js';
import {
  conditionOf,
  controllerOf,
  hasCondition,
  keyOf,
  nameOf,
  valueAt,
} from '../../policies/model/objects.js';
import {
  isDaemonPod,
  isFinished,
  isMirrorPod,
  podFromTemplate,
  TEMPLATE_HASH_LABEL,
  workloadOf,
} from '../../policies/model/pods.js';
import { ROLLOUT_HASH_LABEL, rolloutOf } from '../../policies/model/replica-census.js';
import { listSome } from '../../policies/model/wording.js';
import { referredBy, scaledDownByRollouts } from './rollouts.js';

const MAX_PODS = 500_000;
const JOB_LABELS = ['job-name', 'batch.kubernetes.io/job-name'];
const CONTROLLER_LABELS = new Map([
  ['Job', JOB_LABELS],
  ['CronJob', JOB_LABELS],
  ['Deployment', [TEMPLATE_HASH_LABEL]],
  ['Rollout', [ROLLOUT_HASH_LABEL]],
  ['StatefulSet', ['controller-revision-hash']],
]);
const SYSTEM_PRIORITIES = [
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
] as const;

/** An object that was read from a cluster, and so is admitted already. */
export function isStored({ metadata }: KubeObject): boolean {
  return metadata.uid !== undefined;
}

/** A dump that was written by hand may leave out a running pod's status. */
export function asRunning(pod: Pod): Pod {
  const { conditions, phase } = pod.status ?? {};
  if (!pod.spec.nodeName || conditions || phase === 'Pending' || isFinished(pod)) return pod;
  return {
    ...pod,
    status: { ...pod.status, phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export const titleOf = (object: KubeObject): string => `${object.kind} ${keyOf(object)}`;

export function ownerOf(object: KubeObject): string {
  const owner = controllerOf(object);
  return owner ? `${owner.kind} ${object.metadata.namespace}/${owner.name}` : '';
}

/** An object that makes pods, and how many it wants. */
export interface Workload {
  object: KubeObject;
  kind: WorkloadKind;
  count: number;
}

/** Without DaemonSets, and without what another workload of the input has made. */
export function workloadsIn(objects: readonly KubeObject[], world: World): Workload[] {
  const titles = new Set(objects.map(titleOf));
  const scaledDown = scaledDownByRollouts(objects);
  return objects.flatMap((object) => {
    const kind = world.policies.workloadKindOf(object);
    const isExpanded = kind?.templatePath && object.kind !== 'DaemonSet' && !titles.has(ownerOf(object));
    // A cluster may hold a Rollout whose Deployment is gone, and it makes no pods.
    const isDangling = !titles.has(referredBy(object) ?? titleOf(object));
    return isExpanded && !(isStored(object) && isDangling)
      ? [{ object, kind, count: scaledDown.has(titleOf(object)) ? 0 : replicasOf(object, kind, world) }]
      : [];
  });
}

function assertPlannable(workloads: readonly Workload[]): void {
  const total = workloads.reduce((pods, { count }) => pods + count, 0);
  if (total > MAX_PODS)
    throw new Error(`the workloads have ${total} replicas, and a plan takes at most ${MAX_PODS}`);
}

/** Gives a workload's replicas as admission would leave them, marked as waiting for a node. */
export function podMaker(
  objects: readonly KubeObject[],
  guardrails: Guardrails,
): (workload: Workload) => Pod[] {
  const priorities = prioritiesIn(objects);
  const hasNodes = objects.some(isNode);
  return ({ object, kind, count }) => {
    const made = withControllerLabels(podFromTemplate(templateOf(object, kind, objects), object), object);
    const podAt = guardrails.replicas(
      asWaiting(withPriority(guardrails.admitted(made), priorities), hasNodes),
    );
    return Array.from({ length: count }, (_, index) =>
      replicaOf(podAt(index), object as PodController, index),
    );
  };
}

const isNode = ({ apiVersion, kind }: KubeObject): boolean => apiVersion === 'v1' && kind === 'Node';

/** The input's own pods and its workloads' replicas. All that have no node are marked as waiting for one. */
export function podsOf(objects: readonly KubeObject[], world: World, guardrails: Guardrails): Pod[] {
  const given = objects.filter(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Pod') as Pod[];
  const hasStoredPods = given.some(isStored);
  // In a dump, a workload's pods speak for it. A workload from a file replaces the pods that it has now.
  const workloads = workloadsIn(objects, world).filter(({ object }) => !(isStored(object) && hasStoredPods));
  assertPlannable(workloads);

  const replaced = new Set(workloads.map(({ object }) => titleOf(object)));
  const hasNodes = objects.some(isNode);
  const kept = given.filter((pod) => !replaced.has(rolloutOf(pod) ?? workloadOf(pod) ?? ownerOf(pod)));
  const priorities = prioritiesIn(objects);
  const admitted = (pod: Pod): Pod => withPriority(guardrails.admitted(pod), priorities);
  return withDistinctNames([
    ...kept.map((pod) => asWaiting(isStored(pod) || isDaemonPod(pod) ? pod : admitted(pod), hasNodes)),
    ...workloads.flatMap(podMaker(objects, guardrails)),
  ]);
}

export function describePins(pods: readonly Pod[]): string[] {
  const shares = [...groupBy(pods, workloadOf)].flatMap(([workload, replicas]) => {
    const pins = replicas.filter(isPinnedForFloor).length;
    return pins > 0 ? [`${pins} of ${replicas.length} pods of ${workload}`] : [];
  });
  return shares.length > 0 ? [`Pinned to on-demand by onDemandFloor: ${listSome(shares)}.`] : [];
}

/** An Argo Rollout may have no template of its own, and name the workload that has it. */
function templateOf(
  workload: KubeObject,
  { templatePath }: WorkloadKind,
  objects: readonly KubeObject[],
): PodTemplate {
  const title = referredBy(workload);
  let template = valueAt(workload, templatePath) as PodTemplate | undefined;
  if (title !== undefined && !template?.spec?.containers?.length) {
    const source = objects.find((object) => titleOf(object) === title);
    if (!source)
      throw new Error(`${titleOf(workload)}: spec.workloadRef names ${title}, which is not in the input`);
    template = valueAt(source, 'spec.template') as PodTemplate | undefined;
  }
  if (!Array.isArray(template?.spec?.containers))
    throw new Error(`${titleOf(workload)}: ${templatePath} has no containers`);
  return template;
}

function withLabels(pod: Pod, added: Labels): Pod {
  return { ...pod, metadata: { ...pod.metadata, labels: { ...added, ...pod.metadata.labels } } };
}

/** Selectors and `matchLabelKeys` rely on these. The workload's name stands in for a hash. */
function withControllerLabels(pod: Pod, { kind = '' }: KubeObject): Pod {
  return withLabels(
    pod,
    Object.fromEntries(CONTROLLER_LABELS.get(kind)?.map((key) => [key, nameOf(pod)]) ?? []),
  );
}

/** By the name of the class, and under the empty name, that of the default class. */
function prioritiesIn(objects: readonly KubeObject[]): Map<string, number> {
  const priorities = new Map<string, number>(SYSTEM_PRIORITIES);
  for (const object of objects.filter(({ kind }) => kind === 'PriorityClass')) {
    const value = valueAt(object, 'value');
    if (typeof value !== 'number') continue;
    priorities.set(nameOf(object), value);
    if (valueAt(object, 'globalDefault') === true) priorities.set('', value);
  }
  return priorities;
}

function withPriority(pod: Pod, priorities: ReadonlyMap<string, number>): Pod {
  const priority = pod.spec.priority ?? priorities.get(pod.spec.priorityClassName ?? '');
  return priority === undefined ? pod : { ...pod, spec: { ...pod.spec, priority } };
}

/** A CronJob counts as one of its Jobs. */
function replicasOf(workload: KubeObject, { kind, replicasPath }: WorkloadKind, { facts }: World): number {
  if (replicasPath)
    return Math.max(0, ownReplicas(workload, valueAt(workload, replicasPath), facts).replicas);
  const hasEnded =
    kind === 'Job' && ['Complete', 'Failed'].some((type) => hasCondition(workload as Pod, type));
  if (hasEnded || valueAt(workload, 'spec.suspend') === true) return 0;
  const job = valueAt(workload, kind === 'CronJob' ? 'spec.jobTemplate.spec' : 'spec') as
    PodController['spec'] | undefined;
  return Math.max(0, Math.min(job?.parallelism ?? 1, job?.completions ?? Infinity));
}

/** With no nodes in the input, bound pods are planned afresh too. */
function asWaiting(pod: Pod, hasNodes: boolean): Pod {
  const isHeld = isStored(pod) && pod.spec.schedulingGates?.length;
  if ((pod.spec.nodeName && hasNodes) || isHeld || isFinished(pod) || isMirrorPod(pod)) return pod;
  const { message } = conditionOf(pod, 'PodScheduled') ?? {};
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message } as const];
  return {
    ...pod,
    spec: { ...pod.spec, nodeName: undefined },
    status: { ...pod.status, phase: 'Pending', conditions },
  };
}

function replicaOf(pod: Pod, workload: PodController, index: number): Pod {
  const start = valueAt(workload, 'spec.ordinals.start');
  const ordinal = index + (typeof start === 'number' ? start : 0);
  const name = `${nameOf(workload)}-${ordinal}`;
  const claimed = (workload.spec.volumeClaimTemplates ?? []).map((template) => ({
    name: nameOf(template),
    persistentVolumeClaim: { claimName: `${nameOf(template)}-${name}` },
  }));
  const others = pod.spec.volumes?.filter((volume) => !claimed.some((own) => own.name === volume.name)) ?? [];
  const spec = claimed.length > 0 ? { ...pod.spec, volumes: [...claimed, ...others] } : pod.spec;
  const replica = { ...pod, metadata: { ...pod.metadata, name }, spec };
  if (workload.kind !== 'StatefulSet') return replica;
  return withLabels(replica, {
    'statefulset.kubernetes.io/pod-name': name,
    'apps.kubernetes.io/pod-index': `${ordinal}`,
  });
}

/** A Deployment and a Job may share a name, and their pods must not. */
function withDistinctNames(pods: Pod[]): Pod[] {
  const copies = new Map<string, number>();
  return pods.map((pod) => {
    const copy = (copies.get(keyOf(pod)) ?? 0) + 1;
    copies.set(keyOf(pod), copy);
    return copy === 1 ? pod : { ...pod, metadata: { ...pod.metadata, name: `${nameOf(pod)}~${copy}` } };
  });
}
