// Keeps refused evictions rare. One that the caches expect to pass is sent at once, and the rest take turns.
import { ApiError, type EvictionResult, messageOf } from '../../../kube/index.js';
import { SECOND } from '../../../policies/model/duration.js';
import type { Pod, PodDisruptionBudget } from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { keyOf, nameOf } from '../../../policies/model/objects.js';
import { selects } from '../../../policies/model/selector.js';
import type { Context } from '../../operator/context.js';
import { evictionBlocker } from '../../plan/state/eviction.js';
import { Turns } from './turns.js';

const LONGEST_BACKOFF = 8 * SECOND;

export function pdbsOf({ state }: Context, { metadata }: Pod): PodDisruptionBudget[] {
  return state.pdbs.list(metadata.namespace).filter(({ spec }) => selects(spec?.selector, metadata.labels));
}

export function describeHold(pod: Pod, [pdb]: PodDisruptionBudget[]): string {
  return `pod ${keyOf(pod)} is held by PodDisruptionBudget ${pdb ? nameOf(pdb) : 'or an admission policy'}`;
}

/** What it learns of a cached pod or PDB holds until that object changes. */
class EvictionPace {
  private readonly spent = new WeakMap<PodDisruptionBudget, number>();
  /** By the PDB's key. Its status may not show these yet. */
  private readonly underWay = new Map<string, number>();
  /** The refusals that the caches did not foresee. One that is put down to a PDB ends when that changes. */
  private readonly refused = new WeakMap<Pod, { message: string; by?: PodDisruptionBudget }>();
  /** The tries that got no verdict. They say nothing of a PDB, so they wait behind no pod that one holds. */
  private readonly failed = new WeakMap<Pod, { message: string; backoff: number; retryAt: number }>();
  private readonly turns: Turns;
  private readonly retries: Turns;

  constructor(private readonly context: Context) {
    this.turns = new Turns(context);
    this.retries = new Turns(context);
  }

  /** Why the API server is likely to refuse. */
  doubt(pod: Pod, pdbs = pdbsOf(this.context, pod)): string | undefined {
    const left = pdbs.map((pdb) => lessBy(pdb, Math.max(this.spentOf(pdb), this.underWayOf(pdb))));
    const blocker = evictionBlocker(pod, left, this.context.now());
    if (blocker) return blocker.code === 'PodDisruptionBudget' ? describeHold(pod, pdbs) : blocker.message;
    const { message, by } = this.refused.get(pod) ?? {};
    return !by || by === pdbs[0] ? message : undefined;
  }

  /** Gives the API server's answer, or else the doubt. */
  async evict(pod: Pod, isEmergency: boolean): Promise<EvictionResult | { doubt: string }> {
    const pdbs = pdbsOf(this.context, pod);
    const doubt = this.doubt(pod, pdbs);
    (doubt ? this.retries : this.turns).leave(pod);
    if (!doubt) return this.sendOrRetry(pod, pdbs, isEmergency);
    // The cache may be stale, so every pod is still tried now and then.
    if (!this.turns.take(pod, isEmergency)) return { doubt };
    const result = await this.context.writer.evict(pod).catch(() => 'blocked' as const);
    if (result === 'blocked') return { doubt };
    this.turns.leave(pod);
    this.turns.handOn();
    return result;
  }

  /** Whether the pod must wait for a turn. */
  takesTurns(pod: Pod): boolean {
    return this.failed.has(pod) || this.doubt(pod) !== undefined;
  }

  private async sendOrRetry(
    pod: Pod,
    pdbs: PodDisruptionBudget[],
    isEmergency: boolean,
  ): Promise<EvictionResult | { doubt: string }> {
    const failure = this.failed.get(pod);
    if (!failure) return this.send(pod, pdbs);
    if (this.context.now() < failure.retryAt) return { doubt: failure.message };
    if (!this.retries.take(pod, isEmergency)) return { doubt: failure.message };
    const result = await this.send(pod, pdbs);
    this.failed.delete(pod);
    this.retries.leave(pod);
    if (result !== 'blocked') this.retries.handOn();
    return result;
  }

  private async send(pod: Pod, pdbs: PodDisruptionBudget[]): Promise<EvictionResult> {
    const charged = pdbs.find((pdb) => evictionBlocker(pod, [lessBy(pdb, Infinity)], this.context.now()));
    if (charged) {
      this.spent.set(charged, this.spentOf(charged) + 1);
      this.underWay.set(keyOf(charged), this.underWayOf(charged) + 1);
    }
    try {
      const result = await this.context.writer.evict(pod);
      if (result === 'blocked') this.refused.set(pod, { message: describeHold(pod, pdbs), by: pdbs[0] });
      if (result === 'blocked' && charged) this.spent.set(charged, Infinity);
      return result;
    } catch (error) {
      const message = `pod ${keyOf(pod)} cannot be evicted: ${messageOf(error)}`;
      if (isRefusal(error)) this.refused.set(pod, { message });
      else this.backOff(pod, message);
      if (charged) this.spent.set(charged, this.spentOf(charged) - 1);
      throw error;
    } finally {
      if (charged) this.underWay.set(keyOf(charged), this.underWayOf(charged) - 1);
      if (charged && this.underWayOf(charged) === 0) this.underWay.delete(keyOf(charged));
    }
  }

  private backOff(pod: Pod, message: string): void {
    const last = this.failed.get(pod)?.backoff;
    const backoff = last ? Math.min(2 * last, LONGEST_BACKOFF) : SECOND;
    this.failed.set(pod, { message, backoff, retryAt: this.context.now() + backoff });
  }

  private readonly spentOf = (pdb: PodDisruptionBudget): number => this.spent.get(pdb) ?? 0;
  private readonly underWayOf = (pdb: PodDisruptionBudget): number => this.underWay.get(keyOf(pdb)) ?? 0;
}

/** Whether the same request would fail again. Two PDBs give a 500, and a webhook may deny with any code. */
function isRefusal(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  if (/more than one PodDisruptionBudget|denied the request/i.test(error.message)) return true;
  return error.code < 500 && ![408, 429].includes(error.code);
}

/** A PDB whose status is behind its spec allows nothing. */
function lessBy(pdb: PodDisruptionBudget, used: number): PodDisruptionBudget {
  const { disruptionsAllowed = 0, observedGeneration = Infinity } = pdb.status ?? {};
  const isBehind = observedGeneration < (pdb.metadata.generation ?? 0);
  return { ...pdb, status: { ...pdb.status, disruptionsAllowed: isBehind ? 0 : disruptionsAllowed - used } };
}

/** One for all of a term's drains and surges. */
export const evictionPaceOf = memoize((context: Context) => new EvictionPace(context));
