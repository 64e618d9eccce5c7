// The string, list and set functions of Kubernetes' CEL that cel-js lacks.
import type { Environment } from '@marcbachmann/cel-js';

type Scalar = string | bigint | number | boolean;

/** `payForText` is told the length of a text before it is built. */
export function addExtensions(environment: Environment, payForText: (length: number) => void): void {
  const replace = (text: string, old: string, fresh: string, most = -1n): string => {
    const parts = old === '' ? ['', ...text, ''] : text.split(old);
    payForText(parts.length * fresh.length);
    const changed = most < 0n ? parts.length : Number(most) + 1;
    return [parts.slice(0, changed).join(fresh), ...parts.slice(changed)].join(old);
  };
  environment
    .registerFunction('string.replace(string, string): string', replace)
    .registerFunction('string.replace(string, string, int): string', replace)
    .registerFunction('string.charAt(int): string', charAt)
    .registerFunction('list.indexOf(dyn): int', (list: unknown[], item: Scalar) =>
      BigInt(scalars(list).indexOf(item)),
    )
    .registerFunction('list.lastIndexOf(dyn): int', (list: unknown[], item: Scalar) =>
      BigInt(scalars(list).lastIndexOf(item)),
    )
    .registerFunction('list.sum(): dyn', sum)
    .registerFunction('list.min(): dyn', (list: unknown[]) => extreme(list, (a, b) => a < b))
    .registerFunction('list.max(): dyn', (list: unknown[]) => extreme(list, (a, b) => a > b))
    .registerFunction('list.isSorted(): bool', (list: unknown[]) =>
      scalars(list).every((item, index, all) => item >= (all[index - 1] ?? item)),
    );
  addSets(environment);
}

function charAt(text: string, index: bigint): string {
  const characters = [...text];
  if (index < 0n || index > characters.length) throw new Error(`index ${index} is out of range`);
  return characters[Number(index)] ?? '';
}

function scalars(list: Iterable<unknown>): Scalar[] {
  const items = [...list];
  if (items.some((item) => typeof item === 'object'))
    throw new Error('the list may hold only texts, numbers and booleans');
  return items as Scalar[];
}

function sum(list: unknown[]): bigint | number {
  if (list.every((item) => typeof item === 'bigint')) return list.reduce((a, b) => a + b, 0n);
  if (list.every((item) => typeof item === 'number')) return list.reduce((a, b) => a + b, 0);
  throw new Error('sum needs a list of ints or of doubles');
}

function extreme(list: unknown[], beats: (a: Scalar, b: Scalar) => boolean): Scalar {
  if (list.length === 0) throw new Error('the list is empty');
  return scalars(list).reduce((best, item) => (beats(item, best) ? item : best));
}

function addSets(environment: Environment): void {
  // cel-js has no namespaces, so `sets` is a constant with methods.
  class Sets {
    readonly name = 'sets';
  }
  const memberOf = (list: unknown[]): ((item: Scalar) => boolean) => {
    const members = new Set(scalars(list));
    return (item) => members.has(item);
  };
  const contains = (all: unknown[], some: unknown[]): boolean => scalars(some).every(memberOf(all));
  const relations = {
    contains,
    equivalent: (a: unknown[], b: unknown[]) => contains(a, b) && contains(b, a),
    intersects: (a: unknown[], b: unknown[]) => scalars(b).some(memberOf(a)),
  };
  environment.registerType('Sets', Sets).registerConstant('sets', 'Sets', new Sets());
  for (const [name, holds] of Object.entries(relations)) {
    environment.registerFunction(`Sets.${name}(list, list): bool`, (_: Sets, a: unknown[], b: unknown[]) =>
      holds(a, b),
    );
  }
}
