import type { Container, Pod, PodSpec, PodTemplate } from './kubernetes.js';
import { ANNOTATION } from './labels.js';
import { controllerOf, own } from './objects.js';
import {
  accumulate,
  amountOf,
  maxResources,
  parseAmount,
  parseResources,
  type Resources,
} from './resources.js';

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === 'Always';
}

/** What the scheduler reserves for a pod whose defaults are already applied, with its one pod slot. */
export function podSize(spec: PodSpec): Resources {
  const size: Record<string, number> = containersSize(spec);
  if (spec.resources?.requests) Object.assign(size, parseResources(spec.resources.requests));
  size.pods = 1;
  return accumulate(size, spec.overhead);
}

/** The larger of the running containers with all sidecars, and each init container with those before it. */
export function containersSize(spec: PodSpec): Resources {
  const running: Record<string, number> = {};
  let initPeak: Record<string, number> | undefined;
  for (const container of spec.initContainers ?? []) {
    const requests = container.resources?.requests;
    initPeak ??= {};
    // A resource that it does not request peaks at another time, or in `running`.
    for (const name in requests) {
      const atOnce = amountOf(running, name) + parseAmount(name, requests[name]);
      initPeak[name] = Math.max(amountOf(initPeak, name), atOnce);
    }
    if (isSidecar(container)) accumulate(running, requests);
  }
  for (const container of spec.containers) accumulate(running, container.resources?.requests);
  return initPeak ? maxResources(running, initPeak) : running;
}

export interface ContainerField {
  container: Container;
  /** From the pod's root, such as `spec.initContainers[0]`. */
  path: string;
}

/** Containers, init containers and sidecars. Ephemeral containers cannot have resources. */
export function containersOf(spec: PodSpec): ContainerField[] {
  const fields = spec.containers.map((container, index) => ({
    container,
    path: `spec.containers[${index}]`,
  }));
  spec.initContainers?.forEach((container, index) => {
    fields.push({ container, path: `spec.initContainers[${index}]` });
  });
  return fields;
}

/** A resource that a device plugin or an operator provides, such as `nvidia.com/gpu`. */
export function isExtendedResource(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/') && !name.startsWith('requests.');
}

/** The extended resources that any container or init container requests, even at zero, in order of name. */
export function extendedResourcesOf({ containers, initContainers = [] }: PodSpec): string[] {
  const names = new Set<string>();
  for (const { resources } of [...containers, ...initContainers]) {
    for (const name in resources?.requests) if (isExtendedResource(name)) names.add(name);
  }
  return [...names].sort();
}

export function isDaemonPod(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'DaemonSet';
}

/** A static pod's stand-in in the API. Only its kubelet can stop it. */
export function isMirrorPod(pod: Pod): boolean {
  return pod.metadata.annotations?.[ANNOTATION.mirrorPod] !== undefined || controllerOf(pod)?.kind === 'Node';
}

export const TEMPLATE_HASH_LABEL = 'pod-template-hash';

/** The Deployment behind a ReplicaSet's pod, whose name is the ReplicaSet's less the template hash. */
export function deploymentNameOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  const suffix = `-${own(pod.metadata.labels, TEMPLATE_HASH_LABEL)}`;
  const isOfDeployment = owner?.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return isOfDeployment ? owner.name.slice(0, -suffix.length) : undefined;
}

/** As `Kind namespace/name`. The pods of Jobs and DaemonSets, static pods and bare pods are no replicas. */
export function workloadOf(pod: Pod): string | undefined {
  const owner = controllerOf(pod);
  if (!owner || owner.kind === 'Job' || isDaemonPod(pod) || isMirrorPod(pod)) return undefined;
  const deployment = deploymentNameOf(pod);
  return `${deployment ? 'Deployment' : owner.kind} ${pod.metadata.namespace}/${deployment ?? owner.name}`;
}

/** Whether one controller made both. */
export function isSibling(pod: Pod, other: Pod): boolean {
  const owner = controllerOf(pod);
  return owner !== undefined && owner.uid === controllerOf(other)?.uid;
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

export function isCritical(spec: PodSpec): boolean {
  return (
    spec.priorityClassName === 'system-cluster-critical' || spec.priorityClassName === 'system-node-critical'
  );
}

/** The pod that an owner would make from its template, before any defaults. */
export function podFromTemplate(
  template: PodTemplate,
  owner: Pick<Pod, 'apiVersion' | 'kind' | 'metadata'>,
): Pod {
  const { apiVersion = '', kind = '' } = owner;
  const { name = '', namespace, uid = '' } = owner.metadata;
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  const metadata = { ...template.metadata, name, namespace, ownerReferences };
  // Only a stored pod has a UID, whatever the template says.
  if (metadata.uid !== undefined) delete metadata.uid;
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec };
}
