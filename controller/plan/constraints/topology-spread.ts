import type { Pod, TopologySpreadConstraint } from '../../../policies/model/kubernetes.js';
import { canonicalLabel, LABEL } from '../../../policies/model/labels.js';
import { isDeleting } from '../../../policies/model/objects.js';
import { labelValue, nodeAlternatives } from '../../../policies/model/requirements.js';
import { selects } from '../../../policies/model/selector.js';
import { blockingTaint } from '../../../policies/model/taints.js';
import type { Cluster } from '../state/cluster.js';
import type { NodeFacts, TopologyGroup } from '../state/topology-group.js';
import type { Constraint, CountNeed } from './constraint.js';
import { describeSelector, selectorOf } from './pod-affinity.js';

export const topologySpread: Constraint = {
  // A pod that is being deleted no longer counts, so it cannot share a group with one that does.
  reads: (pod) =>
    isDeleting(pod) ? [pod.spec.topologySpreadConstraints, true] : pod.spec.topologySpreadConstraints,
  needs: ({ pod }, cluster) =>
    (pod.spec.topologySpreadConstraints ?? []).map((constraint): CountNeed => {
      const { maxSkew, topologyKey, minDomains = 1, whenUnsatisfiable, labelSelector } = constraint;
      const topology = topologyOf(constraint, pod, cluster);
      // There can always be one more node, with no pods on it.
      const domains = topology.isPerNode
        ? undefined
        : cluster.domainsOf(topology.key, (node) => topology.covers(node));
      const atLeast = minDomains > 1 ? ` in at least ${minDomains} domains` : '';
      return {
        kind: 'count',
        text: `spread of ${describeSelector(labelSelector)} by ${topologyKey}${atLeast} with maxSkew ${maxSkew}`,
        remedy: `Let a pool launch in the emptiest ${topologyKey}, raise maxSkew, or use ScheduleAnyway.`,
        // A spread over nodes is given up before one over zones.
        soft:
          whenUnsatisfiable === 'ScheduleAnyway' ? { kind: 'spread', weight: domains ? 1 : 0 } : undefined,
        topology,
        domains,
        ceiling: () => maxSkew + (domains && domains.size >= minDomains ? emptiest(topology, domains) : 0),
      };
    }),
};

function emptiest({ counts }: TopologyGroup, domains: ReadonlySet<string>): number {
  let least = Infinity;
  for (const domain of domains) least = Math.min(least, counts.get(domain) ?? 0);
  return least;
}

/** Counts as kube-scheduler does: on nodes that have every spread key and that the pod's affinity allows. */
function topologyOf(constraint: TopologySpreadConstraint, pod: Pod, cluster: Cluster): TopologyGroup {
  const { spec, metadata } = pod;
  const selector = selectorOf(constraint, pod);
  const keys = (spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === constraint.whenUnsatisfiable)
    .map(({ topologyKey }) => canonicalLabel(topologyKey))
    .filter((key) => key !== LABEL.hostname);
  const affinity =
    constraint.nodeAffinityPolicy === 'Ignore' ? undefined : [spec.nodeSelector, spec.affinity?.nodeAffinity];
  const tolerations = constraint.nodeTaintsPolicy === 'Honor' ? (spec.tolerations ?? []) : undefined;
  const id = [
    constraint.whenUnsatisfiable,
    constraint.topologyKey,
    metadata.namespace,
    selector,
    keys,
    affinity,
    tolerations,
  ];
  return cluster.topologies.get(id, () => {
    const alternatives = affinity && nodeAlternatives(spec);
    const covers = ({ labels, taints, node }: NodeFacts): boolean =>
      keys.every((key) => labelValue(labels, key) !== undefined) &&
      (alternatives?.some((requirements) => !requirements.unmetBy(labels, node?.metadata.name)) ?? true) &&
      !(tolerations && blockingTaint(taints, tolerations));
    const includes = (other: Pod): boolean =>
      other.metadata.namespace === metadata.namespace &&
      !isDeleting(other) &&
      selects(selector, other.metadata.labels);
    const key = constraint.topologyKey;
    return {
      key,
      members: { selector, includes },
      covers: key === LABEL.hostname ? undefined : covers,
    };
  });
}
