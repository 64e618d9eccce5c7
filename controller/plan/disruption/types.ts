import type { DisruptionReason, NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import type { Node, Pod, PodController } from '../../../policies/model/kubernetes.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import type { StateNode } from '../state/state-node.js';
import type { Ledger } from './ledger.js';

export interface DisruptOptions {
  /** Their strategy says whether a single replica may have a second pod for a while. */
  deployments?: readonly PodController[];
  ledger?: Ledger;
  /** Turns repair on: how long a node may be unhealthy, in milliseconds. */
  repairAfter?: number;
  /** Consolidates only these NodeClaims, to check an earlier decision again. */
  only?: ReadonlySet<string>;
}

/** Nodes are named by their NodeClaim, and pods by `keyOf`. Money is in dollars an hour. */
export interface DisruptionPlan {
  /** Forceful: they start at once, whatever the budgets. */
  removals: Removal[];
  moves: Move[];
  /** Every other initialized node of a pool, with why it stays. */
  blocked: Blocked[];
  savingPerHour: number;
}

export interface NodeRef {
  nodeClaim: string;
  node: string;
  nodePool: string;
}

export type ForcefulReason = 'Expired' | 'Unhealthy' | 'Interrupted';

export interface Removal extends NodeRef {
  reason: ForcefulReason;
  message: string;
}

export interface Move {
  reason: DisruptionReason;
  nodes: NodeRef[];
  launches: PlannedNodeClaim[];
  /** The pods that will be evicted. */
  pods: string[];
  /** Single replicas among them, whose replacements start first. */
  surge: string[];
  savingPerHour: number;
  message: string;
}

export type BlockerCode =
  | 'DoNotDisrupt'
  | 'PodDisruptionBudget'
  | 'SeveralBudgets'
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

export interface Blocker {
  code: BlockerCode;
  message: string;
}

export interface Blocked extends NodeRef, Blocker {
  /** Why the node is due to go, if it is: it drifted, expired or is unhealthy. */
  due?: string;
  /** What removing it would save, were it not blocked. */
  costPerHour: number;
}

/** A node of a pool that this controller runs. */
export interface Candidate {
  host: StateNode;
  claim: NodeClaim;
  node: Node;
  pool: NodePool;
  ref: NodeRef;
  /** The pods that would need another node. */
  pods: Pod[];
  /** Zero where the catalog does not know it. */
  price: number;
}
