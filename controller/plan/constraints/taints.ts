import type { Taint } from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { blockingTaint, isTolerated, ownTolerations } from '../../../policies/model/taints.js';
import type { Cluster } from '../state/cluster.js';
import type { Constraint, Need } from './constraint.js';

const isSoft = (taint: Taint): boolean => taint.effect === 'PreferNoSchedule';

const hasSoftTaints = memoize(
  ({ nodes, snapshot }: Cluster): boolean =>
    snapshot.nodePools.some((pool) => pool.spec.template.spec.taints?.some(isSoft)) ||
    nodes.some((node) => node.taints.some(isSoft)),
);

export const taintToleration: Constraint = {
  reads: ({ spec }) => ownTolerations(spec),
  needs({ pod }, cluster) {
    const { tolerations } = pod.spec;
    const required: Need = {
      kind: 'taints',
      text: 'the pod does not tolerate',
      remedy: 'Add a toleration for it.',
      refused: (present) => blockingTaint(present, tolerations),
    };
    if (!hasSoftTaints(cluster)) return [required];
    const preferred: Need = {
      kind: 'taints',
      text: 'avoiding PreferNoSchedule taints',
      soft: { kind: 'taint' },
      refused: (present) => present?.find((taint) => isSoft(taint) && !isTolerated(taint, tolerations)),
    };
    return [required, preferred];
  },
};
