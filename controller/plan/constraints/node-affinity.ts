import { formatRequirement } from '../../../policies/model/requirement.js';
import { nodeAlternatives, Requirements } from '../../../policies/model/requirements.js';
import type { Constraint, LabelNeed } from './constraint.js';

export const nodeAffinity: Constraint = {
  reads: ({ spec }) =>
    spec.affinity?.nodeAffinity ? [spec.nodeSelector, spec.affinity.nodeAffinity] : spec.nodeSelector,
  needs({ pod }) {
    const preferences =
      pod.spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
    const preferred = preferences.map(({ weight, preference }): LabelNeed => {
      const requirements = Requirements.ofTerm(preference);
      return {
        kind: 'labels',
        text: `preferred node affinity ${[...requirements].map(formatRequirement).join(', ')}`,
        soft: { kind: 'node affinity', weight },
        anyOf: [requirements],
      };
    });
    return [{ kind: 'labels', text: 'the pod', anyOf: nodeAlternatives(pod.spec) }, ...preferred];
  },
};
