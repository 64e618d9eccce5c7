// One try a second, shared by the pods that ask for it at each step of their drains.
import { MINUTE, SECOND } from '../../../policies/model/duration.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isDeleting, keyOf } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';

const TURN_GAP = SECOND;
/** A turn is kept this long for a pod that has stopped asking. */
const PATIENCE = 15 * SECOND;
const MEMORY = 10 * MINUTE;
/** Then the others get a turn, since an emergency may be held for long. */
const EMERGENCIES_IN_A_ROW = 4;

interface Waiter {
  triedAt: number;
  askedAt: number;
  isEmergency: boolean;
  /** False from its turn until it asks again, so that no turn is kept for a pod that backs off. */
  isWaiting: boolean;
}

export class Turns {
  private readonly waiters = new Map<string, Waiter>();
  private nextAt = -Infinity;
  private isHandedOn = false;
  private emergencies = 0;

  constructor(private readonly context: Context) {}

  /** Emergencies go first, and then the pod that was tried longest ago. */
  take(pod: Pod, isEmergency: boolean): boolean {
    const now = this.context.now();
    const { triedAt = -Infinity, askedAt = now } = this.waiters.get(keyOf(pod)) ?? {};
    const waiter = { triedAt, askedAt: now, isEmergency, isWaiting: true };
    this.waiters.set(keyOf(pod), waiter);
    // Where this drain's steps are far apart, so are the others'.
    const since = now - Math.max(PATIENCE, 2 * (now - askedAt));
    if (now < this.nextAt || (!this.isHandedOn && this.isBehind(waiter, since))) return false;
    for (const [key, other] of this.waiters) if (now - other.askedAt > MEMORY) this.waiters.delete(key);
    [waiter.triedAt, waiter.isWaiting] = [now, false];
    this.emergencies = isEmergency ? this.emergencies + 1 : 0;
    [this.nextAt, this.isHandedOn] = [now + TURN_GAP, false];
    return true;
  }

  /** After a try that succeeded, whoever asks next may go at once. */
  handOn(): void {
    [this.nextAt, this.isHandedOn] = [this.context.now(), true];
  }

  leave(pod: Pod): void {
    this.waiters.delete(keyOf(pod));
  }

  private isBehind(waiter: Waiter, since: number): boolean {
    const favoursEmergencies = this.emergencies < EMERGENCIES_IN_A_ROW;
    for (const [key, { isEmergency, isWaiting, triedAt, askedAt }] of this.waiters) {
      const isAhead =
        isEmergency === waiter.isEmergency ? triedAt < waiter.triedAt : isEmergency === favoursEmergencies;
      const pod = isAhead && isWaiting && askedAt >= since ? this.context.state.podAt(key) : undefined;
      if (pod && !isDeleting(pod)) return true;
    }
    return false;
  }
}
