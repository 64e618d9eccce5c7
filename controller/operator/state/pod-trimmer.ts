import { isDeepStrictEqual } from 'node:util';
import { objectKey, type WatchCache } from '../../../kube/index.js';
import { isOwnedByKubernetes } from '../../../policies/engine/requesters.js';
import { type FieldRead, treeOf } from '../../../policies/model/field-reads.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import type { PolicyState } from './policy-state.js';
import { trimPodFor } from './trim.js';

/** Trims pods to what the policies in force read, and has them listed again when that changes. */
export class PodTrimmer {
  private reads: FieldRead[] = [];
  private tree = treeOf([]);
  /** The pods that were trimmed for earlier policies. */
  private readonly outdated = new Set<string>();

  trim(pod: Pod): Pod {
    return trimPodFor(this.tree, pod);
  }

  follow(policy: PolicyState, pods: WatchCache<Pod>): void {
    pods.onChange((_pod, _previous, name) => this.outdated.delete(objectKey(name)));
    policy.policies.onChange(() => {
      const reads = policy.podReads();
      if (isDeepStrictEqual(reads, this.reads)) return;
      this.reads = reads;
      this.tree = treeOf(reads);
      this.outdated.clear();
      const judged = pods.list().filter((pod) => !isOwnedByKubernetes(pod));
      if (reads.length > 0) for (const { metadata } of judged) this.outdated.add(objectKey(metadata));
      if (judged.length > 0) pods.refresh();
    });
  }

  /** The answers stay as they are now, like the pods of a snapshot. */
  outdatedNow(): (pod: Pod) => boolean {
    const keys = new Set(this.outdated);
    return ({ metadata }) => keys.size > 0 && keys.has(objectKey(metadata));
  }
}
