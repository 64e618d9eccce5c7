// Which pods an affinity term or a spread constraint speaks of.
import type { LabelSelector, Pod, PodAffinityTerm } from '../../../policies/model/kubernetes.js';
import { own } from '../../../policies/model/objects.js';
import { labelPairs, selects } from '../../../policies/model/selector.js';
import type { Cluster } from '../state/cluster.js';
import { find } from '../state/find.js';
import type { Tally } from '../state/tally.js';

export interface PodSelection {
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

export function selectionOf(term: PodAffinityTerm, pod: Pod): PodSelection {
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
export function tallyOfPods(cluster: Cluster, key: string, selections: PodSelection[]): Tally {
  return cluster.tallies.get(['pods', key, selections], () => ({
    key,
    members: {
      hint: selections[0]?.selector,
      includes: ({ pod }) => selections.every((selection) => isSelected(selection, pod, cluster)),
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
