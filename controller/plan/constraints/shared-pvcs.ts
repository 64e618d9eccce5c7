import type { Pod } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { isFinished } from '../../../policies/model/pods.js';
import { quote } from '../../../policies/model/wording.js';
import { bump, unique } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import { find } from '../state/snapshot.js';
import type { Constraint, CountNeed } from './constraint.js';
import { isZonalStorageClass, storageClassOf } from './volumes.js';

/** What pods that mount one PVC ask of each other. */
export const sharedPvcs: Constraint = {
  // The `volumeBinding` constraint reads the PVCs' names already.
  reads: () => undefined,
  register({ pod, weights }, cluster) {
    for (const { topology } of needsOf(pod, cluster)) weights.set(topology, 1);
  },
  needs: ({ pod }, cluster) => needsOf(pod, cluster),
};

function pvcKeysOf({ metadata, spec }: Pod): string[] {
  const names = spec.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []) ?? [];
  return unique(names).map((name) => `${metadata.namespace}/${name}`);
}

const usersOfPvcs = memoize((pods: readonly Pod[]) => {
  const users = new Map<string, number>();
  for (const pod of pods) {
    if (pod.spec.volumes && !isFinished(pod)) for (const key of pvcKeysOf(pod)) bump(users, key, 1);
  }
  return users;
});

function needsOf(pod: Pod, { snapshot, topologies }: Cluster): CountNeed[] {
  if (!pod.spec.volumes) return [];
  return pvcKeysOf(pod).flatMap((key): CountNeed[] => {
    const spec = find(snapshot.pvcs, key)?.spec;
    if (!spec) return [];
    const isExclusive = spec.accessModes?.includes('ReadWriteOncePod');
    const awaitsZone = !spec.volumeName && isZonalStorageClass(storageClassOf(spec, snapshot));
    if (!(isExclusive || awaitsZone) || (usersOfPvcs(snapshot.pods).get(key) ?? 0) < 2) return [];
    // Every node that can be launched has the same OS, so that label counts over the whole cluster.
    const topology = topologies.get(['pvc', key], () => ({ key: isExclusive ? LABEL.os : LABEL.zone }));
    const rule = isExclusive
      ? {
          text: `the one pod that ReadWriteOncePod allows on volume claim ${quote(key)}`,
          ceiling: () => 1,
        }
      : {
          text: `one zone for the pods that share volume claim ${quote(key)}`,
          ceiling: () => Infinity,
          isAffinity: true,
        };
    return [{ kind: 'count', topology, remedy: 'Give each pod a claim of its own.', ...rule }];
  });
}
