import type { NodePool } from '../model/karpenter.js';
import type { KubeObject, Pod, PodTemplate } from '../model/kubernetes.js';
import { type Excess, pdbExcesses, podExcesses, poolExcesses } from '../model/limits.js';
import { isRecord, nameOf, valueAt } from '../model/objects.js';
import { podFromTemplate } from '../model/pods.js';
import { type Facts, UNKNOWN, type WorkloadFact } from './facts.js';
import { POD_DISRUPTION_BUDGET, isKind, NODE_POOL, ROLLOUT, type WorkloadKind } from './kinds.js';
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
  /** What a rule threw in mutating a template's pod, which is then judged as it is written. */
  mutationError?: unknown;
  /** Set for an object that is past a limit on size. Nothing else is worked out for it, unless `whole` is asked. */
  oversize?: { excesses: Excess[]; podPath: string; whole: () => Subject };
}

export interface NewAndOld {
  subject: Subject;
  /** The old side of an UPDATE, worked out only when something asks. */
  old?: () => Subject;
}

/** `podUnknowns` is for a Pod whose defaults Banister applied, and not the API server. */
export function subjectOf(request: Request, world: World, podUnknowns: Workload['unknowns'] = {}): Subject {
  const kind = world.policies.workloadKindOf(request.object);
  const template = kind?.templatePath ? valueAt(request.object, kind.templatePath) : request.object;
  // A custom kind may have no template of its own, and a malformed object is the API server's to refuse.
  if (!kind || !isRecord(valueAt(template, 'spec'))) {
    return limited({ request, target: targetOf(request), podChanges: [] }, otherExcesses(request.object));
  }
  if (!kind.templatePath) {
    const workload = podWorkload(request, podUnknowns);
    return limited(
      { request, target: targetOf(request), workload, podChanges: [] },
      podExcesses(workload.pod),
    );
  }
  try {
    return limitedTemplateSubject(request, kind, template as PodTemplate, world);
  } catch (error) {
    return { request, target: targetOf(request), podChanges: [], unreadable: error };
  }
}

/** The pods of a Rollout with a `workloadRef`. Only their labels and their number are known. */
export function borrowedWorkload(object: KubeObject, facts: Facts): Workload | undefined {
  const rollout = object as WorkloadFact;
  const ref = isKind(object, ROLLOUT) ? rollout.spec?.workloadRef : undefined;
  if (ref?.kind !== 'Deployment') return undefined;
  const { namespace = '' } = object.metadata;
  const deployments = facts.list('Deployment', namespace);
  const lender = deployments === UNKNOWN ? undefined : deployments.find((it) => nameOf(it) === ref.name);
  if (!lender) return undefined;
  const range = replicasOf(lender, lender.spec.replicas, facts, rollout);
  return {
    object,
    kind: ref.kind,
    name: nameOf(lender),
    namespace,
    pod: podFromTemplate({ ...lender.spec.template, spec: { containers: [] } }, lender),
    podPath: 'spec.template.',
    replicas: range.replicas,
    range,
    replicasPath: 'spec.replicas',
    isNodeAgent: false,
    unknowns: {},
  };
}

function otherExcesses(object: KubeObject): Excess[] {
  if (isKind(object, POD_DISRUPTION_BUDGET)) return pdbExcesses(object);
  return isKind(object, NODE_POOL) && isRecord(valueAt(object, 'spec'))
    ? poolExcesses(object as NodePool)
    : [];
}

function limited(subject: Subject, excesses: Excess[]): Subject {
  if (excesses.length === 0) return subject;
  const { request, target, workload } = subject;
  const oversize = { excesses, podPath: workload?.podPath ?? '', whole: () => subject };
  return { request, target, podChanges: [], oversize };
}

/** The template is measured as it is written, and then as its pods will be, since those must be planned. */
function limitedTemplateSubject(
  request: Request,
  kind: WorkloadKind,
  template: PodTemplate,
  world: World,
): Subject {
  const excesses = podExcesses(template);
  if (excesses.length === 0) {
    const subject = templateSubject(
      request,
      kind,
      template,
      world,
      targetOf(request, template.metadata?.labels),
    );
    return limited(subject, podExcesses(subject.workload.pod));
  }
  // Merging a great many labels is dear, and only a selector reads them.
  let merged: Target | undefined;
  const target = {
    ...targetOf(request),
    get labels(): Target['labels'] {
      return (merged ??= targetOf(request, template.metadata?.labels)).labels;
    },
  };
  let subject: Subject | undefined;
  const whole = (): Subject => (subject ??= templateSubject(request, kind, template, world, target));
  const oversize = { excesses, podPath: `${kind.templatePath}.`, whole };
  return { request, target, podChanges: [], oversize };
}

function templateSubject(
  request: Request,
  kind: WorkloadKind,
  template: PodTemplate,
  world: World,
  target: Target,
): Subject & { workload: Workload } {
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
    target,
    workload,
    podChanges: mutated.changes,
    mutationError: mutated.error,
  };
}
