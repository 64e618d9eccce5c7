import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node, Pod, PodController } from '../../../policies/model/kubernetes.js';
import type { Context } from '../../operator/context.js';
import type { Ledger, MoveRecord } from '../../plan/disruption/ledger.js';
import type { DisruptionPlan, Move, NodeRef } from '../../plan/disruption/types.js';
import type { PlannedNodeClaim } from '../../plan/provision-plan.js';
import type { Snapshot } from '../../plan/state/snapshot.js';
import type { Work } from '../../plan/work.js';

/** A change to labels or annotations, in which `null` removes one. */
export type Changes = Record<string, string | null>;

/** All that moves do to a cluster. It is a real one, or in simulations one in memory. Reads see earlier writes. */
export interface Stage extends Pick<Context, 'now' | 'timings' | 'exclusively'> {
  snapshot(): Snapshot;
  deployments(): readonly PodController[];
  claim(name: string): NodeClaim | undefined;
  nodeOf(claim: NodeClaim): Node | undefined;
  podsOn(nodeName: string): Pod[];
  /** Past any cache. */
  fetchPodsOn(nodeName: string): Promise<Pod[]>;
  run<Result>(work: Work<Result>): Promise<Result>;

  readLedger(): Promise<Ledger>;
  writeLedger(ledger: Ledger): Promise<void>;
  setTainted(node: Node, isTainted: boolean): Promise<void>;
  createClaim(launch: PlannedNodeClaim, reason: string): Promise<void>;
  annotateClaim(claim: NodeClaim, annotations: Changes): Promise<void>;
  deleteClaim(claim: NodeClaim, reason: string): Promise<void>;
  relabelPod(pod: Pod, changes: { labels: Changes; annotations: Changes }): Promise<void>;
  /** False while a budget refuses. */
  evict(pod: Pod): Promise<boolean>;

  tell(node: NodeRef, type: 'normal' | 'warning', reason: string, message: string): void;
  onPlan(plan: DisruptionPlan, seconds: number): void;
  onStart(move: Move): void;
  onFailure(move: MoveRecord): void;
}
