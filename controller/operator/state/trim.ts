// Drops what the controller never reads. Pods and nodes are most of its memory.
// The compiler holds this file to the types in `policies/model/kubernetes.ts`, so that a field which a unit
// test can read is never missing in a live cluster.
import { createHash } from 'node:crypto';
import { isOwnedByKubernetes } from '../../../policies/engine/requesters.js';
import type { PodTemplateObject } from '../../../policies/model/capacity-buffers.js';
import { readsUnder, type ReadTree, treeOf, WHOLE, withReads } from '../../../policies/model/field-reads.js';
import type {
  Condition,
  Container,
  KubeObject,
  Node,
  ObjectMeta,
  Pod,
  PodController,
  PodSpec,
  PodTemplate,
  Volume,
} from '../../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../../policies/model/labels.js';
import { BoundedCache } from '../../../policies/model/memo.js';
import { controllerOf } from '../../../policies/model/objects.js';
import { ownGeneration, sizeWhileResized } from '../../../policies/model/pod-resize.js';
import { ownTolerations } from '../../../policies/model/taints.js';
import { MAY_PROTECT } from '../../../policies/rules/dead-annotations.js';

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
  'dnsConfig',
  'hostAliases',
  'imagePullSecrets',
  'ephemeralContainers',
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
  'workingDir',
  'terminationMessagePath',
  'terminationMessagePolicy',
);
const UNREAD_VOLUME_SOURCES = unread<Volume>()('projected', 'configMap', 'secret', 'downwardAPI', 'emptyDir');

/** Every running pod has these, and its `Ready` condition sums them up. */
const STEPS_TO_READY = new Set(['PodReadyToStartContainers', 'Initialized', 'ContainersReady']);
/** Other projects' annotations, such as a network plugin's, are large and differ from pod to pod. */
const OWN_ANNOTATION = /(^|\.)(karpenter\.sh|banister\.dev)\//;
const KUBERNETES_ANNOTATION = /(^|\.)(kubernetes\.io|k8s\.io)\//;
const NAMED_ANNOTATIONS: ReadonlySet<string> = new Set(Object.values(ANNOTATION));
/** Those of Kubernetes that are read hold a flag, a number or a name. */
const LONGEST_KUBERNETES_VALUE = 512;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const EVERY_FIELD = treeOf([[WHOLE]]);
const LONGEST_PLAIN_KEY = 128;
const sharedTexts = new BoundedCache<string>(20_000);
/** A workload has about ten. Each is held weakly, so that it goes with the last pod that has it. */
const sharedParts = new BoundedCache<{ copy?: WeakRef<object> }>(100_000);

/** The replicas of a workload are equal in most parts, and hold one copy of each between them. */
function shared<Part extends object | string | undefined | null>(
  part: Part,
  firstCopy: () => Part = () => part,
): Part {
  if (!part) return part;
  if (typeof part === 'string') return sharedTexts.get(part, (text) => text) as Part;
  const text = JSON.stringify(part);
  // As its own key, a part that no other pod has would be held twice.
  const key = text.length > LONGEST_PLAIN_KEY ? createHash('sha256').update(text).digest('base64') : text;
  const slot = sharedParts.get(key, () => ({}));
  const known = slot.copy?.deref();
  if (known) return known as Part;
  const copy = firstCopy();
  slot.copy = new WeakRef(copy as object);
  return copy;
}

/** Replicas that differ in a part still share the others. */
function sharedSpec({ volumes, ...spec }: PodSpec, nodeName: string | undefined): PodSpec {
  const byParts = (): PodSpec =>
    Object.fromEntries(
      Object.entries(spec).map(([name, part]) => [name, typeof part === 'object' ? shared(part) : part]),
    ) as unknown as PodSpec;
  // Most claims are one pod's own, and would only push the shared parts out of the cache.
  const hasPvc = volumes?.some((volume) => volume.persistentVolumeClaim);
  return {
    ...shared(spec, byParts),
    volumes: hasPvc ? volumes : shared(volumes),
    nodeName: shared(nodeName),
  };
}

function without<T extends object>(object: T, names: ReadonlySet<string>): T {
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.has(name))) as T;
}

/** For when the policies are not known yet. */
export function trimPod(pod: Pod): Pod {
  return trimPodFor(EVERY_FIELD, pod);
}

/** Also keeps what a policy's rules read of the spec and the annotations, if they may judge the pod's replacement. */
export function trimPodFor(ruleReads: ReadTree, pod: Pod): Pod {
  const { metadata, status } = pod;
  const { nodeName } = pod.spec;
  const spec = {
    ...pod.spec,
    nodeName: undefined,
    ...(nodeName && { tolerations: ownTolerations(pod.spec) }),
  };
  const isJudged = !isOwnedByKubernetes(pod);
  const reads = isJudged ? ruleReads : undefined;
  const annotations = withReads(
    annotationsOf(metadata, (key, value) => isKnown(key, value) || (isJudged && MAY_PROTECT.test(key))),
    metadata.annotations,
    readsUnder(readsUnder(reads, 'metadata'), 'annotations'),
  );
  const specReads = readsUnder(reads, 'spec');
  // A rule sees every volume, in its place.
  const base = { ...trimPodSpec(spec), ...(readsUnder(specReads, 'volumes') && { volumes: spec.volumes }) };
  const keptSpec = withReads(base, spec, specReads) ?? base;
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
      generation: nodeName ? ownGeneration(pod) : metadata.generation,
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      deletionGracePeriodSeconds: metadata.deletionGracePeriodSeconds,
      labels: shared(metadata.labels),
      annotations: shared(annotations),
      finalizers: shared(metadata.finalizers),
      ownerReferences: shared(metadata.ownerReferences),
      // No write to a pod is locked by its version, and no cache keeps `managedFields`.
    } satisfies Complete<Omit<ObjectMeta, 'resourceVersion' | 'managedFields'>>,
    spec: sharedSpec(keptSpec, nodeName),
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
  return {
    ...trimNamespaced(workload),
    spec: { ...workload.spec, template: trimTemplate(workload.spec.template) },
  };
}

export function trimPodTemplate(object: PodTemplateObject): PodTemplateObject {
  return { ...trimNamespaced(object), template: object.template && trimTemplate(object.template) };
}

function trimTemplate({ metadata, spec }: PodTemplate): PodTemplate {
  return { metadata: metadata && trimNamespaced({ metadata }).metadata, spec: trimPodSpec(spec) };
}

/** Any team can store 256 KB of annotations on each of its objects. */
export function trimNamespaced<T extends KubeObject>(object: T): T {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: annotationsOf(object.metadata, isKnown) },
  };
}

function isKnown(key: string, value: string): boolean {
  if (NAMED_ANNOTATIONS.has(key) || OWN_ANNOTATION.test(key)) return true;
  return KUBERNETES_ANNOTATION.test(key) && value.length <= LONGEST_KUBERNETES_VALUE;
}

export function trimObject<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, annotations: annotationsOf(object.metadata) } };
}

function annotationsOf(
  { annotations = {} }: ObjectMeta,
  keep: (key: string, value: string) => boolean = () => true,
): ObjectMeta['annotations'] {
  const kept = Object.entries(annotations).filter(([key, value]) => key !== LAST_APPLIED && keep(key, value));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
