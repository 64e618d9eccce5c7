import type { NodeClass } from '../../../../policies/model/karpenter.js';
import type { Labels, Taint } from '../../../../policies/model/kubernetes.js';

/** What one launch template tells its nodes. */
export interface NodeSettings {
  labels: Labels;
  taints: Taint[];
  maxPods: number;
}

export interface Bootstrap extends NodeSettings {
  spec: NodeClass['spec'];
  cluster: { name: string; endpoint: string; certificateAuthority: string };
}
