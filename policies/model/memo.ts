/** Remembers a result for as long as its argument lives. Cached objects are replaced, never changed. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const results = new WeakMap<Key, Value>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) results.set(key, (result = compute(key)));
    return result;
  };
}

/** Like `memoize`, but it starts over after `most` results, so its memory does not grow with its keys. */
export function memoizeRecent<Key extends object, Value>(
  compute: (key: Key) => Value,
  most: number,
): (key: Key) => Value {
  let results = new WeakMap<Key, Value>();
  let made = 0;
  return (key) => {
    let result = results.get(key);
    if (result !== undefined) return result;
    if (++made % most === 0) results = new WeakMap();
    results.set(key, (result = compute(key)));
    return result;
  };
}

/** V8 hashes a longer text by its length alone, so such keys would be compared one by one. */
const LONGEST_HASHED = 16_383;
const MOST_LONG_KEYS = 8;
const CHARACTERS_PER_ENTRY = 2048;

/** A cache for keys that users choose. It starts over when full, by count or by size, so its memory is bounded. */
export class BoundedCache<Value> {
  private readonly entries = new Map<string, Value>();
  private characters = 0;
  private long?: Map<string, Value>;

  constructor(private readonly capacity: number) {}

  get(key: string, compute: (key: string) => Value): Value {
    if (key.length > LONGEST_HASHED) return this.getLong(key, compute);
    let value = this.entries.get(key);
    if (value === undefined) {
      if (this.entries.size >= this.capacity || this.characters > this.capacity * CHARACTERS_PER_ENTRY) {
        this.entries.clear();
        this.characters = 0;
      }
      this.entries.set(key, (value = compute(key)));
      this.characters += key.length;
    }
    return value;
  }

  private getLong(key: string, compute: (key: string) => Value): Value {
    const long = (this.long ??= new Map<string, Value>());
    let value = long.get(key);
    if (value === undefined) {
      if (long.size >= MOST_LONG_KEYS) long.clear();
      long.set(key, (value = compute(key)));
    }
    return value;
  }
}
