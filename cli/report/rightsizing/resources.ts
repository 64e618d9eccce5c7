// The requests and limits of CPU and memory, in millicores and bytes.
import type { Container, PodSpec } from '../../../policies/model/kubernetes.js';
import { own } from '../../../policies/model/objects.js';
import { containersOf, isSidecar } from '../../../policies/model/pods.js';
import { parseAmount } from '../../../policies/model/resources.js';

export type Resource = 'cpu' | 'memory';
export const RESOURCES: readonly Resource[] = ['cpu', 'memory'];

/** A limit with no request is the request. */
export function requestOf({ resources }: Container, resource: Resource): number | undefined {
  const written = own(resources?.requests, resource) ?? own(resources?.limits, resource);
  return written == null ? undefined : parseAmount(resource, written);
}

export function limitOf({ resources }: Container, resource: Resource): number | undefined {
  return parseAmount(resource, own(resources?.limits, resource)) || undefined;
}

/** Other init containers end before they can be measured. */
export function longRunning({ containers, initContainers = [] }: PodSpec): Container[] {
  return [...containers, ...initContainers.filter(isSidecar)];
}

export function hasPodResources({ resources }: PodSpec): boolean {
  return RESOURCES.some((it) => (own(resources?.requests, it) ?? own(resources?.limits, it)) != null);
}

export function isGuaranteed(spec: PodSpec): boolean {
  return containersOf(spec).every(({ container }) =>
    RESOURCES.every((it) => limitOf(container, it) && limitOf(container, it) === requestOf(container, it)),
  );
}
