// The kinds that rules judge, and where each keeps its pod template.
import type { KubeObject } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { groupOf, own } from '../model/objects.js';
import { PROVIDERS } from '../providers/index.js';
import type { KindRef } from './rule.js';

export interface WorkloadKind extends Required<KindRef> {
  /** Empty for a Pod. */
  templatePath: string;
  /** Only for replicated services. */
  replicasPath?: string;
}

const REPLICATED = { templatePath: 'spec.template', replicasPath: 'spec.replicas' };

export const POD = { group: '', kind: 'Pod' };
export const NODE_POOL = { group: 'karpenter.sh', kind: 'NodePool' };
export const NODE_CLASSES = PROVIDERS.map(({ nodeClass: { group, kind } }) => ({ group, kind }));
export const POD_DISRUPTION_BUDGET = { group: 'policy', kind: 'PodDisruptionBudget' };
export const ROLLOUT = { group: 'argoproj.io', kind: 'Rollout' };

export const WORKLOAD_KINDS: readonly WorkloadKind[] = [
  { ...POD, templatePath: '' },
  { group: 'apps', kind: 'Deployment', ...REPLICATED },
  { group: 'apps', kind: 'StatefulSet', ...REPLICATED },
  { group: 'apps', kind: 'ReplicaSet', ...REPLICATED },
  { group: '', kind: 'ReplicationController', ...REPLICATED },
  { group: 'apps', kind: 'DaemonSet', templatePath: 'spec.template' },
  { group: 'batch', kind: 'Job', templatePath: 'spec.template' },
  { group: 'batch', kind: 'CronJob', templatePath: 'spec.jobTemplate.spec.template' },
  { ...ROLLOUT, ...REPLICATED },
];

export function isKind(object: Pick<KubeObject, 'apiVersion' | 'kind'>, { kind, group }: KindRef): boolean {
  return object.kind === kind && (group === undefined || group === groupOf(object));
}

const HOOK_PHASES = {
  'helm.sh/hook': /^((pre|post)-(install|upgrade|rollback|delete)|test(-success)?)$/i,
  'argocd.argoproj.io/hook': /^(PreSync|Sync|PostSync|SyncFail|PreDelete|PostDelete)$/,
};

/** A Job that Helm or Argo CD runs as a step of a release. */
export const isHookJob = memoize((object: KubeObject): boolean => {
  if (!isKind(object, { group: 'batch', kind: 'Job' })) return false;
  return Object.entries(HOOK_PHASES).some(([annotation, phase]) =>
    own(object.metadata.annotations, annotation)
      ?.split(',')
      .some((written) => phase.test(written.trim())),
  );
});
