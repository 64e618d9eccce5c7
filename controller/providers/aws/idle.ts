import type { Timing } from './context.js';

/** Tells which named things nobody has wanted for a while. One that is new to this process starts as wanted. */
export class IdleTracker {
  private readonly lastWanted = new Map<string, number>();

  constructor(private readonly timing: Timing) {}

  want(name: string): void {
    this.lastWanted.set(name, this.timing.now());
  }

  isIdle(name: string): boolean {
    if (!this.lastWanted.has(name)) this.want(name);
    return this.timing.now() - (this.lastWanted.get(name) ?? 0) > this.timing.idleMs;
  }

  forget(name: string): void {
    this.lastWanted.delete(name);
  }
}
