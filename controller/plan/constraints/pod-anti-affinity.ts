import type { Pod, PodAffinityTerm } from '../../../policies/model/kubernetes.js';
import { LIMITS } from '../../../policies/model/limits.js';
import type { Cluster } from '../state/cluster.js';
import type { Tally } from '../state/tally.js';
import type { Constraint, CountNeed } from './constraint.js';
import { describeSelector, selectionOf, tallyOfPods } from './pod-terms.js';

function requiredTerms(pod: Pod): PodAffinityTerm[] {
  return pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

function avoided(term: PodAffinityTerm, pod: Pod, cluster: Cluster): Tally {
  return tallyOfPods(cluster, term.topologyKey, [selectionOf(term, pod)]);
}

/** It holds in both directions: a pod also stays away from the pods whose required terms select it. */
export const podAntiAffinity: Constraint = {
  reads: ({ spec }) => spec.affinity?.podAntiAffinity,
  mark({ pod, weights }, cluster) {
    // Each term burdens every pod that it selects, so those past the limit are left to kube-scheduler.
    for (const term of requiredTerms(pod).slice(0, LIMITS.podAntiAffinity.most)) {
      const { topologyKey: key } = term;
      const owners = cluster.tallies.get(['avoiding', key, selectionOf(term, pod)], () => ({ key }));
      avoided(term, pod, cluster).repelledBy = owners;
      weights.set(owners, 1);
    }
  },
  needs({ pod, weights }, cluster) {
    const awayFrom = (tally: Tally, text: string): CountNeed => ({
      kind: 'count',
      text,
      remedy: `Allow more values of ${tally.key}, or make the anti-affinity preferred.`,
      tally,
      ceiling: () => weights.get(tally) ?? 0,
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
      ...[...weights.keys()].flatMap(({ repelledBy, key }) =>
        repelledBy ? [awayFrom(repelledBy, `another pod's anti-affinity to it by ${key}`)] : [],
      ),
      ...preferred.map(({ weight, podAffinityTerm }): CountNeed => ({
        ...ownNeed(podAffinityTerm),
        soft: { kind: 'pod anti-affinity', weight },
      })),
    ];
  },
};
