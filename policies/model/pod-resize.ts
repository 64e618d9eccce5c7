// The sizes of a pod whose requests are not its template's: what it holds now, and what its replacement will ask.
import type { Container, ContainerStatus, Pod, PodSpec, ResourceList } from './kubernetes.js';
import { ANNOTATION } from './labels.js';
import { conditionOf, own } from './objects.js';
import { podSize } from './pods.js';
import {
  amountOf,
  fitsIn,
  formatResources,
  maxResources,
  parseResources,
  type Resources,
} from './resources.js';
import { isReservedTaint } from './taints.js';

function largestOf(...lists: (ResourceList | undefined)[]): Resources {
  return lists.map(parseResources).reduce(maxResources, {});
}

function isSameSize(left: Resources, right: Resources): boolean {
  return fitsIn(left, right) && fitsIn(right, left);
}

function isSameText(left: ResourceList = {}, right: ResourceList = {}): boolean {
  const names = Object.keys(left);
  return names.length === Object.keys(right).length && names.every((name) => left[name] === right[name]);
}

function requestsByName({ containers, initContainers = [] }: PodSpec): Map<string, ResourceList | undefined> {
  return new Map(
    [...containers, ...initContainers].map(({ name, resources }) => [name, resources?.requests]),
  );
}

function withRequests(spec: PodSpec, requestsOf: (container: Container) => Resources | undefined): PodSpec {
  const resized = (container: Container): Container => {
    const requests = requestsOf(container);
    return requests ? { ...container, resources: { requests: formatResources(requests) } } : container;
  };
  return {
    ...spec,
    containers: spec.containers.map(resized),
    initContainers: spec.initContainers?.map(resized),
  };
}

/** The pod with another total size. It is the same object if that is its size already. */
export function withSize(pod: Pod, size: Resources): Pod {
  const present = podSize(pod.spec);
  if (isSameSize(present, size)) return pod;
  const none = Object.fromEntries(Object.keys(present).map((name) => [name, 0]));
  // Pod-level requests stand for those of all the containers.
  const resources = { requests: formatResources({ ...none, ...size }) };
  return { ...pod, spec: { ...pod.spec, resources, overhead: undefined } };
}

function isInfeasible(pod: Pod): boolean {
  return conditionOf(pod, 'PodResizePending')?.reason === 'Infeasible';
}

function statusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
}

/** As in kube-scheduler, each container holds the most of what it asks, was granted and runs with. */
function heldSpec(pod: Pod): PodSpec {
  const statuses = new Map(statusesOf(pod).map((status) => [status.name, status]));
  const held = (
    asked: ResourceList | undefined,
    status: Partial<ContainerStatus> | undefined,
  ): Resources | undefined =>
    (status?.resources ?? status?.allocatedResources) &&
    // The kubelet will never grant an infeasible resize.
    largestOf(isInfeasible(pod) ? undefined : asked, status?.allocatedResources, status?.resources?.requests);
  const spec = withRequests(pod.spec, ({ name, resources }) => held(resources?.requests, statuses.get(name)));
  const asked = spec.resources?.requests;
  const forPod = asked && held(asked, pod.status);
  if (!forPod) return spec;
  const requests = Object.fromEntries(Object.keys(asked).map((name) => [name, amountOf(forPod, name)]));
  return { ...spec, resources: { requests: formatResources(requests) } };
}

/** Nearly every pod's status repeats its spec word for word, and comparing texts costs little. */
function isAsAsked(pod: Pod): boolean {
  const statuses = statusesOf(pod);
  if (pod.spec.resources?.requests) return statuses.length === 0 && !pod.status?.resources;
  const asked = statuses.length > 0 ? requestsByName(pod.spec) : undefined;
  return statuses.every(({ name, allocatedResources, resources }) =>
    [allocatedResources, resources?.requests].every((list) => !list || isSameText(list, asked?.get(name))),
  );
}

/** What a pod holds on its node, if a resize makes that differ from its spec. */
export function sizeWhileResized(pod: Pod): Resources | undefined {
  if (isAsAsked(pod)) return undefined;
  const held = podSize(heldSpec(pod));
  return isSameSize(held, podSize(pod.spec)) ? undefined : held;
}

/**
 * The pod that takes an evicted pod's place, or the same object if nothing differs. `template` is its controller's,
 * as admission leaves it. A container that the template lacks was injected, and will be again.
 */
export function replacementOf(pod: Pod, template: PodSpec | undefined): Pod {
  const isResized = sizeWhileResized(pod) !== undefined;
  const spec = isResized && isInfeasible(pod) ? heldSpec(pod) : pod.spec;
  // The Vertical Pod Autoscaler will size the next pod as it sized this one.
  const isAutoscaled = own(pod.metadata.annotations, ANNOTATION.vpaUpdates) !== undefined;
  const next = template && !isAutoscaled ? fromTemplate(spec, template, pod) : spec;
  const fresh = isResized ? { ...pod, status: undefined } : pod;
  return next === pod.spec ? fresh : withSize(fresh, podSize(next));
}

/** Each change to a pod's spec raises its generation. This leaves out those that let it onto a reserved node. */
export function ownGeneration({ metadata: { generation = 1 }, spec }: Pod): number {
  return generation - (spec.tolerations?.filter(isReservedTaint).length ?? 0);
}

function fromTemplate(spec: PodSpec, template: PodSpec, pod: Pod): PodSpec {
  const [asked, written] = [requestsByName(spec), requestsByName(template)];
  const isSame = [...written].every(([name, list]) => asked.has(name) && isSameText(list, asked.get(name)));
  if (isSame && isSameText(spec.resources?.requests, template.resources?.requests)) return spec;
  // If a pod that was never changed asks for more than its template, a webhook raised it, and will again.
  const next = (present: ResourceList | undefined, original: ResourceList | undefined): Resources =>
    largestOf(ownGeneration(pod) > 1 ? { ...present, ...original } : present, original);
  const resized = withRequests(spec, ({ name }) => next(asked.get(name), written.get(name)));
  const added = (containers: Container[] = []): Container[] =>
    containers.filter(({ name }) => !asked.has(name));
  return {
    ...resized,
    containers: [...resized.containers, ...added(template.containers)],
    initContainers: [...(resized.initContainers ?? []), ...added(template.initContainers)],
    resources: { requests: formatResources(next(spec.resources?.requests, template.resources?.requests)) },
  };
}
