/** Keys that are forgotten a while after they were last added. */
export class ExpiringSet {
  private readonly expiries = new Map<string, number>();

  constructor(
    private readonly lifetimeMs: number,
    private readonly now: () => number,
  ) {}

  add(...keys: string[]): void {
    this.prune();
    for (const key of keys) {
      // Adding it anew keeps the keys in the order in which they expire.
      this.expiries.delete(key);
      this.expiries.set(key, this.now() + this.lifetimeMs);
    }
  }

  has(key: string): boolean {
    return this.now() < (this.expiries.get(key) ?? 0);
  }

  current(): Set<string> {
    this.prune();
    return new Set(this.expiries.keys());
  }

  private prune(): void {
    for (const key of this.expiries.keys()) {
      if (this.has(key)) return;
      this.expiries.delete(key);
    }
  }
}
