import { setImmediate as nextTurn } from 'node:timers/promises';
import { isForbidden, isNotFound, RESOURCES, type KubeClient, type Resource } from '../../kube/index.js';
import { audit } from '../../policies/engine/judge.js';
import type { World } from '../../policies/engine/policy-set.js';
import { isOwnedByKubernetes } from '../../policies/engine/requesters.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import type { Tally } from './tally.js';

// The audit shares its thread with admissions, so it works in short slices and holds one page at a time.
const PAGE_SIZE = 100;
const SLICE_MS = 5;
const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** Judges every stored object of a resource. What Kubernetes made is left out: its workload speaks for it. */
export async function scan(
  client: KubeClient,
  resource: Resource,
  world: World,
  tally: Tally,
): Promise<void> {
  const selection = {
    pageSize: PAGE_SIZE,
    fieldSelector: resource === RESOURCES.pods ? UNFINISHED : undefined,
  };
  try {
    for await (const { items } of client.pages<KubeObject>(resource, selection)) {
      let sliceEnd = 0;
      for (const object of items) {
        if (performance.now() > sliceEnd)
          sliceEnd = await nextTurn().then(() => performance.now() + SLICE_MS);
        if (!isOwnedByKubernetes(object)) tally.add(object, audit(object, world));
      }
    }
  } catch (error) {
    if (isForbidden(error)) tally.unreadable.add(resource.kind);
    else if (!isNotFound(error)) throw error;
  }
}
