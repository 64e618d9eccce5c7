// What the controller asks of the policy. Only enforced rules bind it.
import type { NodePool } from '../model/karpenter.js';
import type { Pod } from '../model/kubernetes.js';
import type { Finding, Gate, Pace, PoolBounds } from './rule.js';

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
