import { ANNOTATION } from '../../../policies/model/labels.js';
import { isDeleting, timestamp } from '../../../policies/model/objects.js';
import { inParallel } from '../../operator/running.js';
import { disruptWork } from '../../plan/disrupt.js';
import type { MoveRecord, Outcome } from '../../plan/disruption/ledger.js';
import type { DisruptionPlan, Removal } from '../../plan/disruption/types.js';
import type { Snapshot } from '../../plan/state/snapshot.js';
import { advance, disruptClaim, type Ending, type Progress } from './advance.js';
import { Journal } from './journal.js';
import { recordPeakLoads } from './peak-loads.js';
import type { Stage } from './stage.js';
import { startMoves, WIDTH } from './start.js';
import { sweep } from './sweep.js';

/** Planning takes at most about a fifth of the time, however large the cluster. */
const REST_PER_WORK = 4;
/** While there is nothing to do it takes far less, but a change still waits no more than a few polls. */
const IDLE_REST_PER_WORK = 30;
const MOST_IDLE_POLLS = 6;

/** Decides, and carries out. It holds nothing that a new leader would miss. */
export class Disrupter {
  readonly journal: Journal;
  private readonly progress = new WeakMap<MoveRecord, Progress>();
  /** Nodes that the last plan would consolidate. They go only if the next one agrees. */
  private proposed: ReadonlySet<string> | undefined;
  private nextPlanAt = 0;

  constructor(
    private readonly stage: Stage,
    private readonly repairs: boolean,
  ) {
    this.journal = new Journal(stage);
  }

  get isPlanDue(): boolean {
    return this.stage.now() >= this.nextPlanAt;
  }

  /** Takes each move in flight a step further, or ends it. */
  async advance(): Promise<void> {
    const { stage, journal } = this;
    const { moves } = await journal.read();
    if (moves.length === 0) return;
    const snapshot = stage.snapshot();
    const ended = new Map<MoveRecord, Ending>();
    try {
      await inParallel(moves, WIDTH, async (move) => {
        const progress = this.progress.get(move) ?? {};
        this.progress.set(move, progress);
        const ending = await advance(stage, snapshot, move, progress);
        if (ending) ended.set(move, ending);
      });
    } finally {
      if (ended.size > 0) await this.end(ended);
    }
  }

  async sweep(): Promise<void> {
    const ledger = await this.journal.read();
    await sweep(this.stage, ledger);
    await recordPeakLoads(this.stage, ledger);
  }

  /** Changes nothing in the cluster. */
  async plan(only?: ReadonlySet<string>): Promise<{ snapshot: Snapshot; plan: DisruptionPlan }> {
    const { stage } = this;
    const { disruptionPoll, repairAfter } = stage.timings;
    this.nextPlanAt = stage.now() + disruptionPoll;
    const ledger = await this.journal.read();
    const snapshot = stage.snapshot();
    const options = {
      ledger,
      only,
      deployments: stage.deployments(),
      repairAfter: this.repairs ? repairAfter : undefined,
    };
    const plan = await stage.run(disruptWork(snapshot, undefined, options));
    const work = stage.now() - snapshot.now;
    const isIdle = !only && ledger.moves.length + plan.moves.length + plan.removals.length === 0;
    const idleRest = isIdle ? Math.min(work * IDLE_REST_PER_WORK, disruptionPoll * MOST_IDLE_POLLS) : 0;
    this.nextPlanAt = stage.now() + Math.max(disruptionPoll, work * REST_PER_WORK, idleRest);
    if (!only) stage.onPlan(plan, work / 1000);
    return { snapshot, plan };
  }

  async decide(): Promise<void> {
    const { stage, proposed } = this;
    this.proposed = undefined;
    const { snapshot, plan } = await this.plan(proposed);
    const waiting = proposed ? [] : plan.moves.filter(({ reason }) => reason !== 'Drifted');
    if (waiting.length > 0) {
      this.proposed = new Set(waiting.flatMap(({ nodes }) => nodes.map(({ nodeClaim }) => nodeClaim)));
      this.nextPlanAt = stage.now() + stage.timings.consolidationWait;
    }
    const starting = plan.moves.filter((move) => !waiting.includes(move));
    try {
      await this.remove(plan.removals);
    } finally {
      if (starting.length > 0) await startMoves(stage, this.journal, snapshot, starting);
    }
  }

  private async remove(removals: readonly Removal[]): Promise<void> {
    const { stage } = this;
    const atOnce = { [ANNOTATION.urgent]: 'true', [ANNOTATION.terminationTimestamp]: timestamp(stage.now()) };
    const done: Outcome[] = [];
    try {
      await inParallel(removals, WIDTH, async (removal) => {
        const claim = stage.claim(removal.nodeClaim);
        if (!claim || isDeleting(claim)) return;
        await disruptClaim(stage, claim, removal.reason, removal.reason === 'Unhealthy' ? atOnce : {});
        stage.tell(removal, 'normal', 'DisruptionTerminating', `${removal.reason}: ${removal.message}`);
        done.push({ ...removal, at: stage.now() });
      });
    } finally {
      if (done.length > 0) await this.journal.end([], done);
    }
  }

  private async end(ended: ReadonlyMap<MoveRecord, Ending>): Promise<void> {
    const { stage } = this;
    const at = stage.now();
    const outcomes: Outcome[] = [];
    for (const [move, { undone, failed }] of ended) {
      const { nodes, reason, message } = move;
      if (failed) stage.onFailure(move);
      for (const ref of nodes) {
        const claim = stage.claim(ref.nodeClaim);
        if (undone === undefined || !claim || isDeleting(claim)) {
          outcomes.push({ ...ref, at, reason, message });
          stage.tell(ref, 'normal', 'DisruptionTerminating', `${reason}: ${message}`);
        } else {
          if (failed) outcomes.push({ ...ref, at, reason, message: undone, failed });
          stage.tell(ref, failed ? 'warning' : 'normal', 'DisruptionUndone', `The node stays: ${undone}`);
        }
      }
    }
    await this.journal.end([...ended.keys()], outcomes);
    if ([...ended.values()].some(({ undone }) => undone)) await this.sweep();
  }
}
