import type { PodAffinityTerm } from '../../../policies/model/kubernetes.js';
import type { Constraint, CountNeed } from './constraint.js';
import { describeSelector, selectionOf, tallyOfPods } from './pod-terms.js';

export const podAffinity: Constraint = {
  reads: ({ spec }) => spec.affinity?.podAffinity,
  needs({ pod }, cluster) {
    const affinity = pod.spec.affinity?.podAffinity;
    if (!affinity) return [];
    const near = (term: PodAffinityTerm, matched: PodAffinityTerm[]): CountNeed => ({
      kind: 'count',
      text: `affinity to ${describeSelector(term.labelSelector)} by ${term.topologyKey}`,
      remedy: 'Run a matching pod with room beside it, or make the affinity preferred.',
      tally: tallyOfPods(
        cluster,
        term.topologyKey,
        matched.map((each) => selectionOf(each, pod)),
      ),
      ceiling: () => Infinity,
      wantsCompany: true,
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
