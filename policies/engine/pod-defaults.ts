// What the API server does to a new pod before any webhook sees it. It does none of it to a template.
import type {
  Container,
  LimitRange,
  Pod,
  PodSpec,
  ResourceList,
  ResourceRequirements,
  RuntimeClass,
  Toleration,
} from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { containersSize, extendedResourcesOf, isDaemonPod } from '../model/pods.js';
import { formatResources } from '../model/resources.js';
import { AUTOMATIC_TOLERATIONS } from '../model/taints.js';
import { type Facts, UNKNOWN } from './facts.js';
import type { Workload } from './rule.js';

/** What a namespace's LimitRanges give a container. The first range to name a resource wins. */
const containerDefaults = memoize((ranges: readonly LimitRange[]): Required<ResourceRequirements> => {
  let requests: ResourceList = {};
  let limits: ResourceList = {};
  for (const item of ranges.flatMap((range) => range.spec?.limits ?? [])) {
    if (item.type !== 'Container') continue;
    limits = { ...item.max, ...item.default, ...limits };
    requests = { ...item.min, ...item.max, ...item.default, ...item.defaultRequest, ...requests };
  }
  return { requests, limits };
});

const NO_RANGES: readonly LimitRange[] = [];

export function withPodDefaults(pod: Pod, facts: Facts): Pick<Workload, 'pod' | 'unknowns'> {
  const ranges = facts.list('LimitRange', pod.metadata.namespace ?? '');
  const className = pod.spec.runtimeClassName;
  const runtimeClass = className ? facts.get('RuntimeClass', className) : undefined;

  let spec = withContainerDefaults(pod.spec, containerDefaults(NO_RANGES));
  spec = withPodLevelRequests(spec);
  if (ranges !== UNKNOWN && ranges.length > 0) spec = withContainerDefaults(spec, containerDefaults(ranges));
  if (runtimeClass && runtimeClass !== UNKNOWN) spec = withRuntimeClass(spec, runtimeClass);
  spec = withAutomaticTolerations(spec, isDaemonPod(pod));
  // A stored pod shows whether its cluster adds these.
  if (pod.metadata.uid === undefined) spec = withExtendedResourceTolerations(spec);

  return { pod: { ...pod, spec }, unknowns: unknownDefaults(pod, facts) };
}

/** The facts that `withPodDefaults` has to do without. */
export function unknownDefaults({ metadata, spec }: Pod, facts: Facts): Workload['unknowns'] {
  const className = spec?.runtimeClassName;
  return {
    limitRanges: facts.list('LimitRange', metadata.namespace) === UNKNOWN,
    runtimeClass: className && facts.get('RuntimeClass', className) === UNKNOWN ? className : undefined,
  };
}

function withContainerDefaults(spec: PodSpec, defaults: Required<ResourceRequirements>): PodSpec {
  const complete = (container: Container): Container => {
    const written = container.resources;
    const requests = { ...defaults.requests, ...written?.limits, ...written?.requests };
    const limits = { ...defaults.limits, ...written?.limits };
    const resources = {
      ...written,
      ...(hasAny(requests) && { requests }),
      ...(hasAny(limits) && { limits }),
    };
    return { ...container, resources };
  };
  return {
    ...spec,
    containers: (spec.containers ?? []).map(complete),
    ...(spec.initContainers && { initContainers: spec.initContainers.map(complete) }),
  };
}

function hasAny(resources: ResourceList | undefined): boolean {
  return Object.keys(resources ?? {}).length > 0;
}

/** With pod-level limits, a missing pod-level request is the containers' total, or else the limit. */
function withPodLevelRequests(spec: PodSpec): PodSpec {
  if (!hasAny(spec.resources?.limits)) return spec;
  const total = Object.entries(formatResources(containersSize(spec)));
  const fromContainers = Object.fromEntries(total.filter(([name]) => name === 'cpu' || name === 'memory'));
  const requests = { ...spec.resources?.limits, ...fromContainers, ...spec.resources?.requests };
  return { ...spec, resources: { ...spec.resources, requests } };
}

function withRuntimeClass(spec: PodSpec, { overhead, scheduling }: RuntimeClass): PodSpec {
  return {
    ...spec,
    ...(overhead?.podFixed && { overhead: overhead.podFixed }),
    ...(scheduling?.nodeSelector && { nodeSelector: { ...spec.nodeSelector, ...scheduling.nodeSelector } }),
    ...(scheduling?.tolerations && { tolerations: [...(spec.tolerations ?? []), ...scheduling.tolerations] }),
  };
}

/** EKS runs the ExtendedResourceToleration plugin: a pod tolerates the taints named after the devices that it requests. */
function withExtendedResourceTolerations(spec: PodSpec): PodSpec {
  const requested = extendedResourcesOf(spec);
  if (requested.length === 0) return spec;
  const written = spec.tolerations ?? [];
  const present = new Set(
    written
      .filter(({ operator, effect }) => operator === 'Exists' && effect === 'NoSchedule')
      .map(({ key }) => key),
  );
  const added = requested
    .filter((key) => !present.has(key))
    .map((key): Toleration => ({ key, operator: 'Exists', effect: 'NoSchedule' }));
  return { ...spec, tolerations: [...written, ...added] };
}

function withAutomaticTolerations(spec: PodSpec, isDaemon: boolean): PodSpec {
  const added = isDaemon
    ? AUTOMATIC_TOLERATIONS.slice(0, spec.hostNetwork ? undefined : -1)
    : AUTOMATIC_TOLERATIONS.slice(0, 2).map((toleration) => ({ ...toleration, tolerationSeconds: 300 }));
  const written = spec.tolerations ?? [];
  const missing = added.filter(({ key, effect }) =>
    written.every((other) => (other.key && other.key !== key) || (other.effect && other.effect !== effect)),
  );
  return { ...spec, tolerations: [...written, ...missing] };
}
