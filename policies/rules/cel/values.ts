// JSON as cel-js needs it. It throws on an object with a key `constructor`, and takes every number for a double.

export function toCel(value: unknown): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  return Array.isArray(value) ? value.map(toCel) : new Fields(value as Record<string, unknown>);
}

/** Converts a field when it is first read, so that the bulk of a large object costs only a rule that reads it. */
class Fields extends Map<string, unknown> {
  private json: Record<string, unknown> | undefined;
  private count: number | undefined;

  constructor(json: Record<string, unknown>) {
    super();
    this.json = json;
  }

  override get(key: string): unknown {
    const { json } = this;
    if (!json || super.has(key)) return super.get(key);
    const written = typeof key === 'string' && Object.hasOwn(json, key) ? json[key] : undefined;
    if (typeof written !== 'object') return toCel(written);
    if (written !== null) super.set(key, toCel(written));
    return super.get(key);
  }

  override has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  override get size(): number {
    const { json } = this;
    if (!json) return super.size;
    if (this.count === undefined) {
      this.count = 0;
      for (const key in json) if (json[key] != null) this.count++;
    }
    return this.count;
  }

  override keys(): MapIterator<string> {
    this.convertAll();
    return super.keys();
  }

  override values(): MapIterator<unknown> {
    this.convertAll();
    return super.values();
  }

  override entries(): MapIterator<[string, unknown]> {
    this.convertAll();
    return super.entries();
  }

  override [Symbol.iterator](): MapIterator<[string, unknown]> {
    return this.entries();
  }

  /** In the order in which they are written, whichever were read before. */
  private convertAll(): void {
    if (!this.json) return;
    const fields = Object.keys(this.json).map((key) => [key, this.get(key)] as const);
    this.json = undefined;
    super.clear();
    for (const [key, value] of fields) if (value !== undefined) super.set(key, value);
  }
}

// cel-js tells a map by its constructor.
Fields.prototype.constructor = Map;
