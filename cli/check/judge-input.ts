import { FactIndex } from '../../policies/engine/fact-index.js';
import { review } from '../../policies/engine/judge.js';
import { isKind, NODE_POOL, WORKLOAD_KINDS } from '../../policies/engine/kinds.js';
import { mutate } from '../../policies/engine/mutate.js';
import { PolicySet, type PolicySetOptions, type World } from '../../policies/engine/policy-set.js';
import { createdByKubernetes, isOwnedByKubernetes } from '../../policies/engine/requesters.js';
import type { Finding } from '../../policies/engine/rule.js';
import { withServerDefaults } from '../../policies/engine/server-defaults.js';
import type { KubeObject, PodTemplate } from '../../policies/model/kubernetes.js';
import { controllerOf, nameOf, valueAt } from '../../policies/model/objects.js';
import { podFromTemplate } from '../../policies/model/pods.js';
import type { Input, InputObject, InputProblem } from '../input/index.js';
import { isFamiliarGroup, knownType } from '../input/kinds.js';
import { schemaProblems } from '../input/objects.js';
import { withoutRepeats } from '../input/problem.js';
import { customWorkloadSchemas } from '../input/schemas.js';
import { isBanisterObject, type PolicyInput } from '../policy-input.js';
import type { Judged, Mutation, Report } from './report.js';

export interface JudgeOptions extends PolicySetOptions {
  /** Objects that are known, but not judged. The input's own replace those of the same name. */
  facts?: Input;
  now?: number;
  /** What the API server itself would refuse in an object. */
  schemaFindings?: (object: InputObject) => Finding[];
}

/** Judges each object of the input, with all the others as its facts. */
export function judgeInput(input: Input, given: PolicyInput, options: JudgeOptions = {}): Report {
  const { facts = { objects: [], problems: [] }, now = Date.now() } = options;
  const policies = PolicySet.of(given.policies, given.exceptions, options);
  const world = worldOf([...facts.objects, ...input.objects], policies, now);
  const problems = [...given.problems, ...facts.problems, ...input.problems];

  const speaking = withoutOffspring(input.objects);
  const results: Judged[] = [];
  let unjudged = 0;
  for (const each of speaking) {
    const refusals = options.schemaFindings?.(each) ?? [];
    if (refusals.length === 0 && policies.judging(each.object, world.facts).length === 0) {
      if (!isBanisterObject(each)) unjudged++;
      continue;
    }
    const faults = customKindProblems(each, policies);
    problems.push(...faults);
    if (faults.length === 0) results.push(withRefusals(judgeObject(each, world), refusals));
  }
  return {
    policies: given.policies.map(nameOf),
    results,
    unjudged,
    problems: withoutRepeats(problems),
  };
}

function withRefusals(judged: Judged, refusals: Finding[]): Judged {
  return refusals.length === 0
    ? judged
    : { ...judged, allowed: false, findings: [...refusals, ...judged.findings] };
}

/** In a dump, a workload speaks for what Kubernetes made from it, which the webhook never denies. */
function withoutOffspring(objects: InputObject[]): InputObject[] {
  const uids = new Set(objects.flatMap(({ object }) => object.metadata.uid ?? []));
  return objects.filter(({ object }) => {
    const isBuiltIn = WORKLOAD_KINDS.some((kind) => isKind(object, kind));
    return !(isBuiltIn && isOwnedByKubernetes(object) && uids.has(controllerOf(object)?.uid ?? ''));
  });
}

function worldOf(known: InputObject[], policies: PolicySet, now: number): World {
  const objects = known.map(({ object }) => object);
  const world = { policies, facts: FactIndex.of(objects), now };
  // A cluster would hold each pool with its defaults and mutations.
  for (const pool of objects.filter((object) => isKind(object, NODE_POOL))) {
    const object = withServerDefaults(pool, world.facts);
    world.facts.put('NodePool', mutate({ operation: 'CREATE', object }, world).object);
  }
  return world;
}

/** The reader knows nothing of custom kinds. Only a policy says that one has a pod template, and where. */
export function customKindProblems({ object, source }: InputObject, policies: PolicySet): InputProblem[] {
  if (isFamiliarGroup(object.apiVersion) || knownType(object.apiVersion, object.kind)) return [];
  const { templatePath, replicasPath } = policies.workloadKindOf(object) ?? {};
  return customWorkloadSchemas(templatePath, replicasPath).flatMap((schema) =>
    schemaProblems(source, schema),
  );
}

function judgeObject(input: InputObject, world: World): Judged {
  const { before, after, changes, ...verdict } = review(input.object, world);
  if (changes.length > 0) return { ...input, ...verdict, mutation: { before, after, changes } };
  if (verdict.notices.length > 0) return { ...input, ...verdict, mutation: podMutation(input.object, world) };
  return { ...input, ...verdict };
}

/** A template is never changed itself: its pods are. */
function podMutation(workload: KubeObject, world: World): Mutation {
  const template = valueAt(workload, world.policies.workloadKindOf(workload)?.templatePath ?? '');
  const before = withServerDefaults(podFromTemplate(template as PodTemplate, workload), world.facts);
  const { object: after, changes } = mutate(createdByKubernetes(before), world);
  return { before, after, changes };
}
