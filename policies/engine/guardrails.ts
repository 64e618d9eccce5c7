// What the controller asks of the policy. Only enforced rules bind it.
import type { CapacityType, DisruptionReason, NodePool } from '../model/karpenter.js';
import type { Pod } from '../model/kubernetes.js';
import type { Requirements } from '../model/requirements.js';
import type { TaintPattern } from '../model/taints.js';
import type { Finding } from './rule.js';

/** Capacity that a pod could reach, but may not use. */
export interface Gate {
  /** A node with one of these taints is gated. */
  taints?: readonly TaintPattern[];
  /** A node that fails these is gated. */
  allowed?: Requirements;
}

export interface PoolBounds {
  /** Dollars an hour, for one node. */
  maxNodePrice?: number;
  /** Dollars an hour, for the pool. */
  maxPoolCost?: number;
  /** Dollars an hour, for all the pools that the same rule matches. */
  maxTotalCost?: number;
  diversity?: {
    capacityTypes: readonly CapacityType[];
    minInstanceTypes: number;
    minFamilies: number;
    minZones: number;
  };
}

/** Limits on voluntary disruption, beyond the pool's own budgets. */
export interface Pace {
  /** Dollars an hour. */
  minSaving?: number;
  minSavingPercent?: number;
  /** Milliseconds. */
  minNodeAge?: number;
  maxPerHour?: number;
  singleReplicas?: 'Leave' | 'Surge' | 'Evict';
  /** Describes the quiet hours that hold at this time for this reason, if any do. */
  quietAt?(now: number, reason: DisruptionReason): string | undefined;
}

/** `rule` is `policy/rule`, for reports. */
export type FromRule<Value> = Value & { rule: string };

export interface Guardrails {
  /** A pod as admission would leave it: with the API server's defaults and the policy's mutations. */
  admitted(pod: Pod): Pod;
  /** Why admission would refuse this pod's replacement. Kubernetes' own controllers are never refused. */
  refusals(pod: Pod): Finding[];
  gates(pod: Pod): FromRule<Gate>[];
  poolBounds(pool: NodePool): FromRule<PoolBounds>[];
  pace(pool: NodePool): FromRule<Pace>[];
  /** The rules that a pool breaks, in any mode. They earn an event, and never stop it scaling. */
  poolFindings(pool: NodePool): Finding[];
}

export const NO_GUARDRAILS: Guardrails = {
  admitted: (pod) => pod,
  refusals: () => [],
  gates: () => [],
  poolBounds: () => [],
  pace: () => [],
  poolFindings: () => [],
};
