// The PodDisruptionBudgets that `requirePDB.generate` makes. None ever puts a pod under a second one.
import { generatedPdbName } from '../model/budgets.js';
import type { IntOrPercent, Labels, PodDisruptionBudget } from '../model/kubernetes.js';
import { nameOf } from '../model/objects.js';
import { LabelIndex, selectorKeys } from '../model/selector.js';
import { UNKNOWN, type Unknown, type WorkloadFact } from './facts.js';
import { clashOf, pdbsIn, selectorForPdb, workloadsIn } from './lookups.js';
import { lacksScale } from './pod-sets.js';
import { binds, type World } from './policy-set.js';
import { replicasOf } from './replicas.js';
import { targetOf } from './targets.js';

export const MANAGED_BY_BANISTER = { 'app.kubernetes.io/managed-by': 'banister' };

/**
 * The PDBs that a namespace should have from Banister. `livePods` are the labels of its pods, since a team's PDB
 * may select a label that no template shows.
 */
export function pdbsToGenerate(
  namespace: string,
  world: World,
  livePods: readonly Labels[] = [],
): PodDisruptionBudget[] | Unknown {
  const { facts } = world;
  if (!world.policies.in(namespace, facts).some(({ definition, params }) => definition.generates?.(params)))
    return [];
  const pdbs = pdbsIn(namespace, facts);
  const workloads = pdbs === UNKNOWN ? UNKNOWN : workloadsIn(namespace, pdbs.written, facts);
  if (pdbs === UNKNOWN || workloads === UNKNOWN) return UNKNOWN;

  const pods = new LabelIndex(livePods, (labels) => labels);
  const taken = new Set<object>(livePods.filter((labels) => pdbs.written.over(labels).count > 0));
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
      return [pdbFor(service, { selector, maxUnavailable })];
    });
}

function maxUnavailableFor(service: WorkloadFact, { policies, facts, now }: World): IntOrPercent | undefined {
  const target = targetOf({ operation: 'CREATE', object: service }, service.spec.template.metadata?.labels);
  const { most } = replicasOf(service, service.spec.replicas, facts);
  for (const rule of policies.judging(service, facts)) {
    const wanted = rule.mode === 'Enforce' ? rule.definition.generates?.(rule.params) : undefined;
    if (wanted && most >= wanted.minReplicas && binds(rule, target, facts, now) === true)
      return wanted.maxUnavailable;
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
