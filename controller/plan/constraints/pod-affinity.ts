// Pod affinity and anti-affinity, and which pods their terms select.
import type { LabelSelector, Pod, PodAffinityTerm } from '../../../policies/model/kubernetes.js';
import { LIMITS } from '../../../policies/model/limits.js';
import { own } from '../../../policies/model/objects.js';
import { labelPairs, selects } from '../../../policies/model/selector.js';
import type { Cluster } from '../state/cluster.js';
import { find } from '../state/snapshot.js';
import type { TopologyGroup } from '../state/topology-group.js';
import type { Constraint, CountNeed } from './constraint.js';

export const podAffinity: Constraint = {
  reads: ({ spec }) => spec.affinity?.podAffinity,
  needs({ pod }, cluster) {
    const affinity = pod.spec.affinity?.podAffinity;
    if (!affinity) return [];
    const near = (term: PodAffinityTerm, matched: PodAffinityTerm[]): CountNeed => ({
      kind: 'count',
      text: `affinity to ${describeSelector(term.labelSelector)} by ${term.topologyKey}`,
      remedy: 'Run a matching pod with room beside it, or make the affinity preferred.',
      topology: topologyOfPods(
        cluster,
        term.topologyKey,
        matched.map((each) => selectionOf(each, pod)),
      ),
      ceiling: () => Infinity,
      isAffinity: true,
    });
    const required = affinity.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    const preferred = affinity.preferredDuringSchedulingIgnoredDuringExecution ?? [];
    return [
      // kube-scheduler counts only the pods that match every required term.
      ...required.map((term) => near(term, required)),
      ...preferred.map(({ weight, podAffinityTerm }): CountNeed => ({
        ...near(podAffinityTerm, [podAffinityTerm]),
        soft: { kind: 'pod affinity', weight },
      })),
    ];
  },
};

function requiredTerms(pod: Pod): PodAffinityTerm[] {
  return pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

function avoided(term: PodAffinityTerm, pod: Pod, cluster: Cluster): TopologyGroup {
  return topologyOfPods(cluster, term.topologyKey, [selectionOf(term, pod)]);
}

/** It holds in both directions: a pod also stays away from the pods whose required terms select it. */
export const podAntiAffinity: Constraint = {
  reads: ({ spec }) => spec.affinity?.podAntiAffinity,
  register({ pod, weights }, cluster) {
    // Each term burdens every pod that it selects, so those past the limit are left to kube-scheduler.
    for (const term of requiredTerms(pod).slice(0, LIMITS.podAntiAffinity.most)) {
      const { topologyKey: key } = term;
      const owners = cluster.topologies.get(['avoiding', key, selectionOf(term, pod)], () => ({ key }));
      avoided(term, pod, cluster).inverse = owners;
      weights.set(owners, 1);
    }
  },
  needs({ pod, weights }, cluster) {
    const awayFrom = (topology: TopologyGroup, text: string): CountNeed => ({
      kind: 'count',
      text,
      remedy: `Allow more values of ${topology.key}, or make the anti-affinity preferred.`,
      topology,
      ceiling: () => weights.get(topology) ?? 0,
      allowsNoDomain: true,
    });
    const ownNeed = (term: PodAffinityTerm): CountNeed =>
      awayFrom(
        avoided(term, pod, cluster),
        `anti-affinity to ${describeSelector(term.labelSelector)} by ${term.topologyKey}`,
      );
    const preferred =
      pod.spec.affinity?.podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
    return [
      ...requiredTerms(pod).map(ownNeed),
      ...[...weights.keys()].flatMap(({ inverse, key }) =>
        inverse ? [awayFrom(inverse, `another pod's anti-affinity to it by ${key}`)] : [],
      ),
      ...preferred.map(({ weight, podAffinityTerm }): CountNeed => ({
        ...ownNeed(podAffinityTerm),
        soft: { kind: 'pod anti-affinity', weight },
      })),
    ];
  },
};

interface PodSelection {
  selector?: LabelSelector;
  namespaces: string[];
  namespaceSelector?: LabelSelector;
}

type Keyed = Pick<PodAffinityTerm, 'labelSelector' | 'matchLabelKeys' | 'mismatchLabelKeys'>;

/** A term's selector, with the pod's own values for its label keys. */
export function selectorOf(
  { labelSelector, matchLabelKeys, mismatchLabelKeys }: Keyed,
  pod: Pod,
): LabelSelector | undefined {
  if (!labelSelector || (!matchLabelKeys && !mismatchLabelKeys)) return labelSelector;
  const expressions = (
    operator: string,
    keys: string[] = [],
  ): NonNullable<LabelSelector['matchExpressions']> =>
    keys.flatMap((key) => {
      const value = own(pod.metadata.labels, key);
      return value === undefined ? [] : [{ key, operator, values: [value] }];
    });
  const added = [...expressions('In', matchLabelKeys), ...expressions('NotIn', mismatchLabelKeys)];
  return { ...labelSelector, matchExpressions: [...(labelSelector.matchExpressions ?? []), ...added] };
}

function selectionOf(term: PodAffinityTerm, pod: Pod): PodSelection {
  const { namespaces = [], namespaceSelector } = term;
  const isLocal = namespaces.length === 0 && !namespaceSelector;
  return {
    selector: selectorOf(term, pod),
    namespaces: isLocal ? [pod.metadata.namespace ?? ''] : namespaces,
    namespaceSelector,
  };
}

function isSelected(
  { selector, namespaces, namespaceSelector }: PodSelection,
  pod: Pod,
  cluster: Cluster,
): boolean {
  const { namespace = '', labels } = pod.metadata;
  if (!selects(selector, labels)) return false;
  if (namespaces.includes(namespace)) return true;
  const namespaceLabels = find(cluster.snapshot.namespaces, namespace)?.metadata.labels;
  return selects(namespaceSelector, { ...namespaceLabels, 'kubernetes.io/metadata.name': namespace });
}

/** Counts, in each domain of `key`, the pods that are in all of the selections. */
function topologyOfPods(cluster: Cluster, key: string, selections: PodSelection[]): TopologyGroup {
  return cluster.topologies.get(['pods', key, selections], () => ({
    key,
    members: {
      selector: selections[0]?.selector,
      includes: (pod) => selections.every((selection) => isSelected(selection, pod, cluster)),
    },
  }));
}

export function describeSelector(selector: LabelSelector | undefined): string {
  if (!selector) return 'no pods';
  const expressions = (selector.matchExpressions ?? []).map(
    ({ key, operator, values }) => `${key} ${operator}${values ? ` [${values.join(', ')}]` : ''}`,
  );
  const terms = [...labelPairs(selector.matchLabels), ...expressions];
  return terms.length > 0 ? `pods with ${terms.join(', ')}` : 'all pods';
}
