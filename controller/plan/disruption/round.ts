import { keyOf, nameOf } from '../../../policies/model/objects.js';
import { providerOfPool } from '../../../policies/providers/index.js';
import { sum } from '../collections.js';
import { placeWaiting } from '../provision.js';
import type { ProvisionPlan } from '../provision-plan.js';
import type { Cluster } from '../state/cluster.js';
import type { Snapshot } from '../state/snapshot.js';
import type { StateNode } from '../state/state-node.js';
import { needsNewHome } from '../state/waiting.js';
import { Meter, type Work } from '../work.js';
import { Allowance } from './allowance.js';
import { Failures } from './failures.js';
import { EMPTY_LEDGER, type Ledger } from './ledger.js';
import { PodBlockers } from './pod-blockers.js';
import type { Blocked, Blocker, Candidate, DisruptionPlan, DisruptOptions, Move, Removal } from './types.js';

/** One decision in the making. Every candidate ends up in a removal, in a move, or blocked. */
export class Round {
  readonly meter = new Meter();
  readonly ledger: Ledger;
  readonly allowance: Allowance;
  readonly podBlockers: PodBlockers;
  readonly candidates: readonly Candidate[];
  /** Nodes that have joined and are not initialized. They go only by force. */
  private readonly starting: readonly Candidate[];
  readonly failures: Failures;
  /** Hosts that some pod is counting on. */
  readonly awaited: Set<string>;
  /** Drifted nodes that cannot be replaced now. They may still be consolidated. */
  readonly held = new Map<Candidate, { blocker: Blocker; due: string }>();

  private readonly undecided: Set<Candidate>;
  private readonly removals: Removal[] = [];
  private readonly moves: Move[] = [];
  private readonly blocked: Blocked[] = [];

  constructor(
    readonly snapshot: Snapshot,
    readonly cluster: Cluster,
    readonly options: DisruptOptions,
    /** How many more pods may be tried somewhere else. */
    public steps: number,
  ) {
    this.ledger = options.ledger ?? EMPTY_LEDGER;
    this.allowance = new Allowance(snapshot, cluster.nodes, this.ledger);
    this.podBlockers = new PodBlockers(snapshot, options.deployments);
    this.failures = new Failures(this.ledger.history, snapshot.now);
    this.awaited = new Set(snapshot.nominations.values());
    const moving = new Set(this.ledger.moves.flatMap(({ nodes }) => nodes.map(({ nodeClaim }) => nodeClaim)));
    const joined = cluster.nodes.filter(({ name }) => !moving.has(name)).flatMap(candidateOf);
    this.candidates = joined.filter(({ host }) => host.isInitialized);
    this.starting = joined.filter(({ host }) => !host.isInitialized);
    this.undecided = new Set(this.candidates);
  }

  get open(): Candidate[] {
    return [...this.undecided];
  }

  /** The nodes that expiry and repair may still take. */
  get forceable(): Candidate[] {
    return [...this.undecided, ...this.starting.filter(({ host }) => !host.isGone)];
  }

  isOpen(candidate: Candidate): boolean {
    return this.undecided.has(candidate);
  }

  isAwaited({ ref }: Candidate): boolean {
    return this.awaited.has(ref.nodeClaim) || this.awaited.has(ref.node);
  }

  /** Undecided, and no pod is counting on it. */
  isFree(candidate: Candidate): boolean {
    return this.isOpen(candidate) && !this.isAwaited(candidate);
  }

  expect({ placements }: ProvisionPlan): void {
    for (const { target } of placements) this.awaited.add(target);
  }

  /** Pods that are pending or already on the move have the first call on free room. */
  *reserveForWaiting(): Work<void> {
    const load = ({ podGroups: classes }: StateNode): number => sum(classes.values(), (pods) => pods);
    const before = new Map(this.candidates.map(({ host }) => [host, load(host)]));
    yield* placeWaiting(this.cluster, this.meter);
    for (const [host, pods] of before) if (load(host) > pods) this.awaited.add(host.name);
  }

  launchesIn(pool: string): number {
    return sum(this.moves, ({ launches }) => launches.filter(({ nodePool }) => nodePool === pool).length);
  }

  remove(candidate: Candidate, reason: Removal['reason'], message: string): void {
    this.undecided.delete(candidate);
    this.allowance.lose(candidate);
    this.cluster.remove(candidate.host);
    this.removals.push({ ...candidate.ref, reason, message });
  }

  move(candidates: readonly Candidate[], move: Omit<Move, 'nodes' | 'pods'>): void {
    for (const candidate of candidates) this.undecided.delete(candidate);
    this.allowance.take(candidates);
    const pods = candidates.flatMap((candidate) => candidate.pods.map(keyOf));
    this.moves.push({ ...move, nodes: candidates.map(({ ref }) => ref), pods });
  }

  hold(candidate: Candidate, blocker: Blocker, due: string): void {
    this.held.set(candidate, { blocker, due });
  }

  block(
    candidate: Candidate,
    blocker: Blocker,
    more: Partial<Pick<Blocked, 'due' | 'costPerHour'>> = {},
  ): void {
    this.undecided.delete(candidate);
    this.blocked.push({ ...candidate.ref, ...blocker, costPerHour: 0, ...more });
  }

  result(): DisruptionPlan {
    const { removals, moves, blocked } = this;
    return { removals, moves, blocked, savingPerHour: sum(moves, (move) => move.savingPerHour) };
  }
}

function candidateOf(host: StateNode): Candidate[] {
  const { nodeClaim: claim, node, pool } = host;
  if (!claim || !node || !pool || !providerOfPool(pool) || host.isGone) return [];
  const ref = { nodeClaim: nameOf(claim), node: nameOf(node), nodePool: nameOf(pool) };
  return [
    { host, claim, node, pool, ref, pods: host.pods.filter(needsNewHome), price: host.pricePerHour ?? 0 },
  ];
}
