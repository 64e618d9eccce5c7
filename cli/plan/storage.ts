// Manifests rarely hold every volume claim and storage class that their pods use. This assumes the rest.
import { pvcNameOf, storageClassOf } from '../../controller/plan/constraints/volumes.js';
import type { Snapshot } from '../../controller/plan/state/snapshot.js';
import { isKind } from '../../policies/engine/kinds.js';
import type {
  KubeObject,
  PersistentVolumeClaim,
  PodController,
  StorageClass,
} from '../../policies/model/kubernetes.js';
import { keyOf, nameOf } from '../../policies/model/objects.js';
import { DEFAULT_PROVIDER, providerOfPool } from '../../policies/providers/index.js';
import { isStored } from './pods.js';

const ASSUMED_CLASS = '(assumed)';

/** A PVC that is not from a cluster gets its volume when its pod gets a node: from the cloud, unless its class is given. */
export function assumedStorage(
  snapshot: Snapshot,
  objects: readonly KubeObject[],
): Pick<Snapshot, 'pvcs' | 'storageClasses'> {
  const pvcs = new Map([...impliedPvcs(snapshot, objects), ...snapshot.pvcs].map((pvc) => [keyOf(pvc), pvc]));
  const classes = new Map(
    snapshot.storageClasses.map((storageClass) => [nameOf(storageClass), storageClass]),
  );
  const [provider = DEFAULT_PROVIDER] = snapshot.nodePools.flatMap((pool) => providerOfPool(pool) ?? []);
  const volumes = new Set(snapshot.volumes.map(nameOf));
  const reserved = new Map(
    snapshot.volumes.map((volume) => [keyOf({ metadata: volume.spec.claimRef ?? {} }), nameOf(volume)]),
  );
  const completed = [...pvcs.values()].map((pvc) => {
    if (isStored(pvc) || volumes.has(pvc.spec.volumeName ?? '')) return pvc;
    const volumeName = reserved.get(keyOf(pvc));
    if (volumeName) return { ...pvc, spec: { ...pvc.spec, volumeName } };
    const storageClass: StorageClass = storageClassOf(pvc.spec, snapshot) ?? {
      metadata: { name: ASSUMED_CLASS },
      provisioner: provider.volumes.name,
    };
    classes.set(nameOf(storageClass), { ...storageClass, volumeBindingMode: 'WaitForFirstConsumer' });
    return {
      ...pvc,
      spec: { accessModes: pvc.spec.accessModes, storageClassName: nameOf(storageClass) },
    };
  });
  return { pvcs: completed, storageClasses: [...classes.values()] };
}

function impliedPvcs({ pods }: Snapshot, objects: readonly KubeObject[]): PersistentVolumeClaim[] {
  const statefulSets = objects.filter((object) =>
    isKind(object, { group: 'apps', kind: 'StatefulSet' }),
  ) as PodController[];
  const templates = new Map(statefulSets.map((set) => [keyOf(set), set.spec.volumeClaimTemplates]));
  return pods
    .filter((pod) => !isStored(pod))
    .flatMap((pod) =>
      (pod.spec.volumes ?? []).flatMap((volume) => {
        const { namespace, ownerReferences } = pod.metadata;
        const name = pvcNameOf(volume, pod);
        const ofOwner = templates.get(`${namespace}/${ownerReferences?.[0]?.name}`);
        const template =
          volume.ephemeral?.volumeClaimTemplate ?? ofOwner?.find((each) => nameOf(each) === volume.name);
        return name === undefined ? [] : [{ metadata: { name, namespace }, spec: template?.spec ?? {} }];
      }),
    );
}
