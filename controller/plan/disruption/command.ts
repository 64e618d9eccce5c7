// What a disruption pass decides. Pods are named by `keyOf`, and money is in dollars an hour.
import type { DisruptionReason } from '../../../policies/model/karpenter.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import type { EvictionBlocker } from '../state/eviction.js';

export interface DisruptionPlan {
  removals: ForcefulRemoval[];
  commands: Command[];
  /** Every other initialized node of a pool, with why it stays. */
  blocked: BlockedNode[];
  savingPerHour: number;
}

export interface NodeRef {
  nodeClaim: string;
  node: string;
  nodePool: string;
}

/** A voluntary disruption: launch the replacements, then drain the nodes. Output for users calls it a move. */
export interface Command {
  reason: DisruptionReason;
  nodes: NodeRef[];
  launches: PlannedNodeClaim[];
  /** The pods that will be evicted. */
  pods: string[];
  /** The single replicas among them, whose replacements start first. */
  surge: string[];
  savingPerHour: number;
  message: string;
}

/** A node that is drained at once, whatever the budgets. */
export interface ForcefulRemoval extends NodeRef {
  reason: 'Expired' | 'Unhealthy' | 'Interrupted';
  message: string;
}

export interface Blocker {
  code:
    | EvictionBlocker['code']
    | 'AdmissionRefused'
    | 'SingleReplica'
    | 'UnmanagedPod'
    | 'NoReplacement'
    | 'LimitReached'
    | 'PolicyGate'
    | 'PodPreference'
    | 'NodeBudget'
    | 'QuietHours'
    | 'HourlyRate'
    | 'MinNodeAge'
    | 'MinSaving'
    | 'Settled'
    | 'NotBalanced'
    | 'ConsolidateAfter'
    | 'ConsolidationOff'
    | 'PodsArriving'
    | 'MoveFailed'
    | 'RepairCutOff'
    | 'NotConsidered'
    | 'NoSaving';
  message: string;
}

export interface BlockedNode extends NodeRef, Blocker {
  /** Why the node is due to go, if it is: it drifted, expired or is unhealthy. */
  due?: string;
  /** What removing it would save, were it not blocked. */
  costPerHour: number;
}
