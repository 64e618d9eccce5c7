/** Remembers a result for as long as its argument lives. Cached objects are replaced, never changed. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const results = new WeakMap<Key, Value>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) results.set(key, (result = compute(key)));
    return result;
  };
}

/** A cache for keys that users choose. It starts over when full, so its memory is bounded. */
export class BoundedCache<Value> {
  private readonly entries = new Map<string, Value>();

  constructor(private readonly capacity: number) {}

  get(key: string, compute: (key: string) => Value): Value {
    let value = this.entries.get(key);
    if (value === undefined) {
      if (this.entries.size >= this.capacity) this.entries.clear();
      this.entries.set(key, (value = compute(key)));
    }
    return value;
  }
}
