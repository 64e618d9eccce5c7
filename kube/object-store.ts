import type { ObjectName } from './objects.js';

export type ChangeHandler<T> = (current: T | undefined, previous: T | undefined, name: ObjectName) => void;

/** Objects by namespace and name. They are shared: never change one that you read from here. */
export class ObjectStore<T> {
  private readonly namespaces = new Map<string, Map<string, T>>();
  private readonly handlers = new Set<ChangeHandler<T>>();
  private changes = 0;
  private count = 0;

  /** Grows with every change, so that a result computed from the store can be kept until it does. */
  get revision(): number {
    return this.changes;
  }

  get size(): number {
    return this.count;
  }

  get(name: string, namespace = ''): T | undefined {
    return this.namespaces.get(namespace)?.get(name);
  }

  list(namespace?: string): T[] {
    if (namespace !== undefined) return [...(this.namespaces.get(namespace)?.values() ?? [])];
    return [...this.namespaces.values()].flatMap((objects) => [...objects.values()]);
  }

  /** `current` is `undefined` for a deletion, and `previous` for an addition. Returns a way to unsubscribe. */
  onChange(handler: ChangeHandler<T>): () => void {
    this.handlers.add(handler);
    return () => void this.handlers.delete(handler);
  }

  /** Keeps a look-up by some key, such as pods by node. */
  index(keyOf: (object: T) => string | undefined): (key: string) => T[] {
    const groups = new Map<string, Set<T>>();
    const update = (current: T | undefined, previous: T | undefined): void => {
      const oldKey = previous === undefined ? undefined : keyOf(previous);
      const oldGroup = oldKey === undefined ? undefined : groups.get(oldKey);
      if (oldGroup?.delete(previous as T) && oldGroup.size === 0) groups.delete(oldKey as string);
      const newKey = current === undefined ? undefined : keyOf(current);
      if (newKey !== undefined) groups.set(newKey, (groups.get(newKey) ?? new Set<T>()).add(current as T));
    };
    for (const object of this.list()) update(object, undefined);
    this.onChange(update);
    return (key) => [...(groups.get(key) ?? [])];
  }

  protected names(): ObjectName[] {
    return [...this.namespaces].flatMap(([namespace, objects]) =>
      [...objects.keys()].map((name) => ({ namespace: namespace || undefined, name })),
    );
  }

  /** Stores an object, or removes it if `current` is `undefined`. */
  protected put(target: ObjectName, current: T | undefined, onError: (error: unknown) => void): void {
    const { namespace = '', name = '' } = target;
    const objects = this.namespaces.get(namespace) ?? new Map<string, T>();
    const previous = objects.get(name);
    if (current === undefined && previous === undefined) return;
    this.count += Number(current !== undefined) - Number(previous !== undefined);
    if (current === undefined) objects.delete(name);
    else objects.set(name, current);
    if (objects.size > 0) this.namespaces.set(namespace, objects);
    else this.namespaces.delete(namespace);
    this.changes++;
    for (const handler of this.handlers) {
      try {
        handler(current, previous, { namespace: target.namespace, name });
      } catch (error) {
        onError(error);
      }
    }
  }
}
