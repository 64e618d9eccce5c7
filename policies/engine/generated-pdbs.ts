// The PodDisruptionBudgets that `requirePDB.generate` makes. None ever puts a pod under a second one.
import { generatedPdbName, scaledCount } from '../model/pdbs.js';
import type { IntOrPercent, KubeObject, PodDisruptionBudget } from '../model/kubernetes.js';
import { controllerOf, nameOf } from '../model/objects.js';
import { LabelIndex, selectorKeys } from '../model/selector.js';
import { type Facts, UNKNOWN, type Unknown, type WorkloadFact } from './facts.js';
import { clashOf, pdbsIn, selectorForPdb, workloadsIn } from './lookups.js';
import { lacksScale } from './pod-sets.js';
import { binds, type World } from './policy-set.js';
import { replicasOf } from './replicas.js';
import { targetOf } from './targets.js';

const MANAGED_BY_BANISTER = { 'app.kubernetes.io/managed-by': 'banister' };

const SCALABLE_OWNERS: ReadonlySet<string> = new Set(['ReplicaSet', 'StatefulSet', 'ReplicationController']);

/** Whether a generated PDB selects a workload that is under a team's PDB, or that it would block. */
export function mustYield({ metadata: { namespace }, spec }: PodDisruptionBudget, facts: Facts): boolean {
  const pdbs = pdbsIn(namespace, facts);
  const workloads = pdbs === UNKNOWN ? UNKNOWN : workloadsIn(namespace, pdbs.written, facts);
  if (pdbs === UNKNOWN || workloads === UNKNOWN || !spec?.selector) return false;
  return clashOf(pdbs.written)(workloads.under(spec.selector)) !== '';
}

/**
 * The PDBs that a namespace should have from Banister. Its `livePods` may have labels that no template shows,
 * and owners that are not among the facts.
 */
export function pdbsToGenerate(
  namespace: string,
  world: World,
  livePods: readonly KubeObject[] = [],
): PodDisruptionBudget[] | Unknown {
  const { facts } = world;
  if (!world.policies.in(namespace, facts).some(({ definition, params }) => definition.generates?.(params)))
    return [];
  const pdbs = pdbsIn(namespace, facts);
  const workloads = pdbs === UNKNOWN ? UNKNOWN : workloadsIn(namespace, pdbs.written, facts);
  if (pdbs === UNKNOWN || workloads === UNKNOWN) return UNKNOWN;

  const pods = new LabelIndex(livePods, ({ metadata }) => metadata.labels);
  const wouldBlock = (pod: KubeObject): boolean =>
    !SCALABLE_OWNERS.has(controllerOf(pod)?.kind ?? 'ReplicaSet') ||
    pdbs.written.over(pod.metadata.labels ?? {}).count > 0;
  const taken = new Set<object>(livePods.filter(wouldBlock));
  const services = new Set(workloads.sets.flatMap((set) => (!lacksScale(set) && set.fact) || []));
  const breadth = ({ spec }: WorkloadFact): number => selectorKeys(spec.selector ?? {}).length;
  // A broad selector goes first: its PDB also covers a canary whose selector has one label more.
  return [...services]
    .sort((a, b) => breadth(a) - breadth(b))
    .flatMap((service) => {
      const maxUnavailable = maxUnavailableFor(service, world);
      if (maxUnavailable === undefined || !service.spec.selector) return [];
      const selector = selectorForPdb(service.spec.selector, workloads);
      const selected = workloads.under(selector);
      const covered = [...selected.sets, ...pods.selectedBy(selector)];
      if (clashOf(pdbs.written)(selected) || covered.some((it) => taken.has(it))) return [];
      for (const it of covered) taken.add(it);
      // Nobody asked for this PDB, so it must not let a crashing service hold a drain.
      return [pdbFor(service, { selector, maxUnavailable, unhealthyPodEvictionPolicy: 'AlwaysAllow' })];
    });
}

function maxUnavailableFor(service: WorkloadFact, { policies, facts, now }: World): IntOrPercent | undefined {
  const target = targetOf({ operation: 'CREATE', object: service }, service.spec.template.metadata?.labels);
  const { most } = replicasOf(service, service.spec.replicas, facts);
  for (const rule of policies.judging(service, facts)) {
    const wanted = rule.mode === 'Enforce' ? rule.definition.generates?.(rule.params) : undefined;
    if (!wanted || most < wanted.minReplicas || binds(rule, target, facts, now) !== true) continue;
    return (scaledCount(wanted.maxUnavailable, most) ?? 0) < most
      ? wanted.maxUnavailable
      : Math.max(1, most - 1);
  }
  return undefined;
}

function pdbFor(service: WorkloadFact, spec: PodDisruptionBudget['spec']): PodDisruptionBudget {
  const {
    apiVersion = '',
    kind = '',
    metadata: { namespace, uid = '' },
  } = service;
  const owner = { apiVersion, kind, name: nameOf(service), uid, controller: true };
  const metadata = {
    name: generatedPdbName(owner),
    namespace,
    labels: MANAGED_BY_BANISTER,
    ownerReferences: [owner],
  };
  return { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec };
}
