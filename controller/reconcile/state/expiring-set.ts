/** Keys that are forgotten a while after they were last added. */
export class ExpiringSet {
  private readonly expiries = new Map<string, number>();

  constructor(
    private readonly lifetimeMs: number,
    private readonly now: () => number,
  ) {}

  add(...keys: string[]): void {
    for (const key of keys) this.expiries.set(key, this.now() + this.lifetimeMs);
  }

  has(key: string): boolean {
    return this.now() < (this.expiries.get(key) ?? 0);
  }

  current(): Set<string> {
    for (const key of this.expiries.keys()) if (!this.has(key)) this.expiries.delete(key);
    return new Set(this.expiries.keys());
  }
}
