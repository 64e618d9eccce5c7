// Drops what the controller never reads. Pods and nodes are most of its memory.
// The compiler holds this file to the types in `policies/model/kubernetes.ts`, so that a field which a unit
// test can read is never missing in a live cluster.
import { isOwnedByKubernetes } from '../../../policies/engine/requesters.js';
import type {
  Condition,
  Container,
  KubeObject,
  Node,
  ObjectMeta,
  Pod,
  PodController,
  PodSpec,
  Volume,
} from '../../../policies/model/kubernetes.js';
import { BoundedCache } from '../../../policies/model/memo.js';
import { controllerOf } from '../../../policies/model/objects.js';
import { ownGeneration, sizeWhileResized } from '../../../policies/model/pod-resize.js';
import { ownTolerations } from '../../../policies/model/taints.js';

/** An object of this type has to list every field of `T`, the optional ones too. */
type Complete<T> = NonNullable<T> & Record<keyof NonNullable<T>, unknown>;

/** Names fields to drop. Naming one that `T` has does not compile. */
function unread<T>(): <Name extends string>(...names: Exclude<Name, keyof T>[]) => ReadonlySet<string> {
  return (...names) => new Set(names);
}

// Replicas share one spec, so it keeps every field but these, which have no bearing on scheduling.
const UNREAD_IN_SPEC = unread<PodSpec>()(
  'hostname',
  'securityContext',
  'dnsPolicy',
  'enableServiceLinks',
  'serviceAccount',
);
const UNREAD_IN_CONTAINER = unread<Container>()(
  'env',
  'envFrom',
  'command',
  'args',
  'volumeMounts',
  'securityContext',
  'livenessProbe',
  'readinessProbe',
  'startupProbe',
  'lifecycle',
);
const UNREAD_VOLUME_SOURCES = unread<Volume>()('projected', 'configMap', 'secret', 'downwardAPI', 'emptyDir');

/** Every running pod has these, and its `Ready` condition sums them up. */
const STEPS_TO_READY = new Set(['PodReadyToStartContainers', 'Initialized', 'ContainersReady']);
/** Other projects' annotations, such as a network plugin's, are large and differ from pod to pod. */
const KNOWN_ANNOTATION = /(^|\.)(kubernetes\.io|k8s\.io|karpenter\.sh|banister\.dev)\/|^vpaUpdates$/;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const sharedParts = new BoundedCache<unknown>(20_000);

/** The replicas of a workload are equal in most parts, and hold one copy of each between them. */
function shared<Part>(part: Part): Part {
  return part === undefined ? part : (sharedParts.get(JSON.stringify(part), () => part) as Part);
}

function without<T extends object>(object: T, names: ReadonlySet<string>): T {
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.has(name))) as T;
}

export function trimPod(pod: Pod): Pod {
  const { metadata, status } = pod;
  const spec = pod.spec.nodeName ? { ...pod.spec, tolerations: ownTolerations(pod.spec) } : pod.spec;
  // A policy may judge the replacement of any other pod, and a CEL rule can read every field.
  const isJudged = !isOwnedByKubernetes(pod);
  const { tolerations, affinity } = spec;
  const { containerStatuses, initContainerStatuses, allocatedResources, resources } = status ?? {};
  const sizes = { containerStatuses, initContainerStatuses, allocatedResources, resources };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: metadata.name,
      generateName: shared(metadata.generateName),
      namespace: shared(metadata.namespace),
      uid: metadata.uid,
      generation: spec === pod.spec ? metadata.generation : ownGeneration(pod),
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      deletionGracePeriodSeconds: metadata.deletionGracePeriodSeconds,
      labels: shared(metadata.labels),
      annotations: shared(annotationsOf(metadata, (key) => isJudged || KNOWN_ANNOTATION.test(key))),
      finalizers: shared(metadata.finalizers),
      ownerReferences: shared(metadata.ownerReferences),
      // No write to a pod is locked by its version, and no cache keeps `managedFields`.
    } satisfies Complete<Omit<ObjectMeta, 'resourceVersion' | 'managedFields'>>,
    spec: isJudged
      ? { ...spec, ...shared({ tolerations, affinity }) }
      : { ...shared(trimPodSpec({ ...spec, nodeName: undefined })), nodeName: shared(spec.nodeName) },
    status: {
      phase: status?.phase,
      startTime: status?.startTime,
      nominatedNodeName: status?.nominatedNodeName,
      conditions: status?.conditions?.filter(({ type }) => !STEPS_TO_READY.has(type)).map(trimCondition),
      ...(sizeWhileResized(pod) && sizes),
    } satisfies Complete<Omit<NonNullable<Pod['status']>, keyof typeof sizes>>,
  };
}

function trimPodSpec(spec: PodSpec): PodSpec {
  const trimContainer = (container: Container): Container => without(container, UNREAD_IN_CONTAINER);
  const isRead = (volume: Volume): boolean =>
    !Object.keys(volume).some((key) => UNREAD_VOLUME_SOURCES.has(key));
  const volumes = spec.volumes?.filter(isRead);
  return {
    ...without(spec, UNREAD_IN_SPEC),
    containers: spec.containers.map(trimContainer),
    initContainers: spec.initContainers?.map(trimContainer),
    volumes: volumes?.length ? volumes : undefined,
  };
}

function trimCondition(condition: Condition): Complete<Condition> {
  const { type, status, reason, message, lastTransitionTime, observedGeneration } = condition;
  return { type, status, reason, message, lastTransitionTime, observedGeneration };
}

export function trimNode(node: Node): Node {
  const { capacity, allocatable, conditions } = node.status ?? {};
  const status: Complete<Node['status']> = {
    capacity: shared(capacity),
    allocatable: shared(allocatable),
    conditions: conditions?.map(trimCondition),
  };
  return { ...trimObject(node), status };
}

/** A Deployment speaks for its ReplicaSets. */
export function trimWorkload(workload: PodController): PodController | undefined {
  if (workload.kind === 'ReplicaSet' && controllerOf(workload)?.kind === 'Deployment') return undefined;
  const { template } = workload.spec;
  const spec = { ...workload.spec, template: { ...template, spec: trimPodSpec(template.spec) } };
  return { ...trimObject(workload), spec };
}

export function trimObject<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, annotations: annotationsOf(object.metadata) } };
}

function annotationsOf(
  { annotations = {} }: ObjectMeta,
  keep: (key: string) => boolean = () => true,
): ObjectMeta['annotations'] {
  const kept = Object.entries(annotations).filter(([key]) => key !== LAST_APPLIED && keep(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
