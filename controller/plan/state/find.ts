import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { keyOf } from '../../../policies/model/objects.js';

const indexByKey = memoize(
  (objects: readonly KubeObject[]) => new Map(objects.map((object) => [keyOf(object), object])),
);

/** Finds an object in one of a snapshot's lists, by its `keyOf`. */
export function find<Kind extends KubeObject>(objects: readonly Kind[], key: string): Kind | undefined {
  return indexByKey(objects).get(key) as Kind | undefined;
}
