import type { Pod, PodTemplate } from '../model/kubernetes.js';
import { isRecord, nameOf, valueAt } from '../model/objects.js';
import { podFromTemplate } from '../model/pods.js';
import type { WorkloadKind } from './kinds.js';
import type { Target } from './match.js';
import { type Change, mutate } from './mutate.js';
import { withPodDefaults } from './pod-defaults.js';
import type { World } from './policy-set.js';
import { replicasOf } from './replicas.js';
import { createdByKubernetes, isOfRollout } from './requesters.js';
import type { Request, Workload } from './rule.js';
import { podWorkload, targetOf } from './targets.js';

/** A request's object, with all that is worked out about it once for every rule. */
export interface Subject {
  request: Request;
  target: Target;
  workload?: Workload;
  /** What mutation will do to a template's pods. */
  podChanges: Change[];
  /** What went wrong in reading a template. No rule can judge it then. */
  unreadable?: unknown;
}

/** `podUnknowns` is for a Pod whose defaults Banister applied, and not the API server. */
export function subjectOf(request: Request, world: World, podUnknowns: Workload['unknowns'] = {}): Subject {
  const kind = world.policies.workloadKindOf(request.object);
  const template = kind?.templatePath ? valueAt(request.object, kind.templatePath) : request.object;
  // A custom kind may have no template of its own, and a malformed object is the API server's to refuse.
  if (!kind || !isRecord(valueAt(template, 'spec')))
    return { request, target: targetOf(request), podChanges: [] };
  if (!kind.templatePath) {
    return {
      request,
      target: targetOf(request),
      workload: podWorkload(request, podUnknowns),
      podChanges: [],
    };
  }
  try {
    return templateSubject(request, kind, template as PodTemplate, world);
  } catch (error) {
    return { request, target: targetOf(request), podChanges: [], unreadable: error };
  }
}

function templateSubject(request: Request, kind: WorkloadKind, template: PodTemplate, world: World): Subject {
  const { object } = request;
  const { pod, unknowns } = withPodDefaults(podFromTemplate(template, object), world.facts);
  const mutated = mutate(createdByKubernetes(pod), world);
  // A Rollout speaks for the size of its ReplicaSets, each of which has only some of its pods.
  const replicasPath = isOfRollout(request) ? undefined : kind.replicasPath;
  const size = replicasPath ? replicasOf(object, valueAt(object, replicasPath), world.facts) : undefined;
  const workload = {
    object,
    kind: kind.kind,
    name: nameOf(object),
    namespace: object.metadata.namespace ?? '',
    pod: mutated.object as Pod,
    podPath: `${kind.templatePath}.`,
    replicas: size?.replicas,
    range: size,
    replicasPath,
    isNodeAgent: kind.kind === 'DaemonSet',
    unknowns,
  };
  return {
    request,
    target: targetOf(request, template.metadata?.labels),
    workload,
    podChanges: mutated.changes,
  };
}
