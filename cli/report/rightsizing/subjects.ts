// The containers to size, by namespace, as the cluster has them now.
import { append, getOrAdd } from '../../../policies/model/collections.js';
import type { Container, KubeObject, Pod, PodSpec, PodTemplate } from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { controllerOf, createdAt, nameOf, own, valueAt } from '../../../policies/model/objects.js';
import { isMirrorPod } from '../../../policies/model/pods.js';
import { workloadIdsIn } from '../workloads.js';
import type { Maker } from './pod-names.js';
import { longRunning, requestOf } from './resources.js';

export interface Subject {
  /** Of the newest pod that has it. */
  container: Container;
  pods: number;
  /** In bytes. Pods differ during a rollout. */
  largestMemoryRequest: number;
  wasOomKilled: boolean;
}

export interface SubjectWorkload {
  id: string;
  /** Of its newest pod. */
  spec: PodSpec;
  isSizedByVpa: boolean;
  containers: Map<string, Subject>;
}

export interface SubjectNamespace {
  name: string;
  workloads: SubjectWorkload[];
  /** The workload of each present pod. */
  pods: Map<string, string>;
  /** Also those with no pod now, so that their past pods go to no other workload. */
  makers: Maker[];
}

const MAKER_KINDS = new Set(['Deployment', 'Rollout', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob']);

export function subjectsIn(pods: readonly Pod[], objects: readonly KubeObject[]): SubjectNamespace[] {
  const namespaces = new Map<string, SubjectNamespace>();
  const namespaceOf = ({ metadata: { namespace: name = 'default' } }: KubeObject): SubjectNamespace =>
    getOrAdd(namespaces, name, () => ({ name, workloads: [], pods: new Map(), makers: [] }));

  const idOf = workloadIdsIn(objects);
  const podsById = new Map<string, Pod[]>();
  for (const pod of pods) {
    namespaceOf(pod).pods.set(nameOf(pod), idOf(pod));
    // A static pod's requests are in a file on its node.
    if (!isMirrorPod(pod)) append(podsById, idOf(pod), pod);
  }
  for (const [id, replicas] of podsById) {
    replicas.sort((a, b) => (createdAt(b) || 0) - (createdAt(a) || 0));
    const newest = replicas[0] as Pod;
    const { workloads, makers } = namespaceOf(newest);
    workloads.push(workloadOf(id, newest.spec, replicas));
    const [kind = '', name = ''] = id.split(/ [^/]*\//);
    if (controllerOf(newest)) makers.push({ kind, name, id });
  }

  for (const object of objects) {
    const { kind = '' } = object;
    if (!MAKER_KINDS.has(kind)) continue;
    const namespace = namespaceOf(object);
    const owner = controllerOf(object);
    const isRun = kind === 'Job' && owner?.kind === 'CronJob';
    const id = `${isRun ? owner.kind : kind} ${namespace.name}/${isRun ? owner.name : nameOf(object)}`;
    namespace.makers.push({ kind, name: nameOf(object), id });
    // A CronJob has no pod for most of the day.
    const template = valueAt(object, 'spec.jobTemplate.spec.template') as Partial<PodTemplate> | undefined;
    if (template?.spec?.containers && !podsById.has(id))
      namespace.workloads.push(workloadOf(id, template.spec, []));
  }
  return [...namespaces.values()].filter(({ workloads }) => workloads.length > 0);
}

function workloadOf(id: string, spec: PodSpec, pods: Pod[]): SubjectWorkload {
  const containers = new Map<string, Subject>(
    longRunning(spec).map((container) => [
      container.name,
      { container, pods: 0, largestMemoryRequest: requestOf(container, 'memory') ?? 0, wasOomKilled: false },
    ]),
  );
  for (const pod of pods) {
    for (const container of longRunning(pod.spec)) {
      const subject = containers.get(container.name);
      if (!subject) continue;
      subject.pods++;
      subject.largestMemoryRequest = Math.max(
        subject.largestMemoryRequest,
        requestOf(container, 'memory') ?? 0,
      );
      subject.wasOomKilled ||= wasOomKilled(pod, container.name);
    }
  }
  const isSizedByVpa = pods.some(
    ({ metadata }) => own(metadata.annotations, ANNOTATION.vpaUpdates) !== undefined,
  );
  return { id, spec, isSizedByVpa, containers };
}

function wasOomKilled({ status }: Pod, container: string): boolean {
  return [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])].some(
    (it) =>
      it.name === container &&
      ['state', 'lastState'].some((state) => valueAt(it, `${state}.terminated.reason`) === 'OOMKilled'),
  );
}
