// The little of each object that the controller reads. Pods and nodes are most of its memory.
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

const POD_ANNOTATIONS =
  /^(karpenter\.sh\/|banister\.dev\/|kubernetes\.io\/config\.mirror$|controller\.kubernetes\.io\/pod-deletion-cost$)/;
const POD_CONDITIONS = new Set(['PodScheduled', 'Ready', 'DisruptionTarget']);
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const sharedParts = new BoundedCache<unknown>(20_000);

/** The replicas of a workload are equal in most parts, and hold one copy of each between them. */
function shared<Part>(part: Part): Part {
  return part === undefined ? part : (sharedParts.get(JSON.stringify(part), () => part) as Part);
}

export function trimPod(pod: Pod): Pod {
  const { metadata, spec, status } = pod;
  // A policy may judge the replacement of any other pod, and a CEL rule can read every field.
  const isJudged = !isOwnedByKubernetes(pod);
  const conditions = status?.conditions?.filter(({ type }) => POD_CONDITIONS.has(type));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      uid: metadata.uid,
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      deletionGracePeriodSeconds: metadata.deletionGracePeriodSeconds,
      labels: shared(metadata.labels),
      annotations: shared(annotationsOf(metadata, (key) => isJudged || POD_ANNOTATIONS.test(key))),
      ownerReferences: shared(metadata.ownerReferences),
    },
    spec: isJudged ? withSharedParts(spec) : onNode(schedulingFields(spec), spec.nodeName),
    status: {
      phase: status?.phase,
      startTime: status?.startTime,
      nominatedNodeName: status?.nominatedNodeName,
      conditions: conditions?.map(trimCondition),
    },
  };
}

function onNode(spec: PodSpec, nodeName: string | undefined): PodSpec {
  return nodeName === undefined ? shared(spec) : { ...shared(spec), nodeName };
}

function withSharedParts(spec: PodSpec): PodSpec {
  const { tolerations, affinity } = spec;
  return { ...spec, ...shared({ tolerations, affinity }) };
}

function schedulingFields(spec: PodSpec): PodSpec {
  const volumes = spec.volumes?.filter(isClaimed);
  return {
    containers: spec.containers.map(trimContainer),
    initContainers: spec.initContainers?.map(trimContainer),
    resources: spec.resources,
    overhead: spec.overhead,
    nodeName: undefined,
    nodeSelector: spec.nodeSelector,
    affinity: spec.affinity,
    tolerations: spec.tolerations,
    topologySpreadConstraints: spec.topologySpreadConstraints,
    volumes: volumes?.length ? volumes : undefined,
    resourceClaims: spec.resourceClaims,
    schedulingGates: spec.schedulingGates,
    schedulerName: spec.schedulerName,
    runtimeClassName: spec.runtimeClassName,
    priority: spec.priority,
    priorityClassName: spec.priorityClassName,
    hostNetwork: spec.hostNetwork,
    terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
  };
}

function isClaimed(volume: Volume): boolean {
  return volume.persistentVolumeClaim !== undefined || volume.ephemeral !== undefined;
}

function trimContainer({ name, image, resources, restartPolicy, ports }: Container): Container {
  const hostPorts = ports?.filter(({ hostPort }) => hostPort);
  return { name, image, resources, restartPolicy, ports: hostPorts?.length ? hostPorts : undefined };
}

function trimCondition({ type, status, reason, lastTransitionTime }: Condition): Condition {
  return { type, status, reason, lastTransitionTime };
}

export function trimNode(node: Node): Node {
  const { capacity, allocatable, conditions } = node.status ?? {};
  return {
    ...trimObject(node),
    status: {
      capacity: shared(capacity),
      allocatable: shared(allocatable),
      conditions: conditions?.map(trimCondition),
    },
  };
}

export function trimDeployment(deployment: PodController): PodController {
  const template = { metadata: deployment.spec.template.metadata, spec: { containers: [] } };
  return { ...trimObject(deployment), spec: { ...deployment.spec, template } };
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
