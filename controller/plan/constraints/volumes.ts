import type {
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  Volume,
} from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { isDeleting, keyOf, nameOf, own } from '../../../policies/model/objects.js';
import { isFinished } from '../../../policies/model/pods.js';
import { Requirements, volumeAlternatives } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { PROVIDERS } from '../../../policies/providers/index.js';
import { bump, unique } from '../../../policies/model/collections.js';
import type { Cluster } from '../state/cluster.js';
import { find, type Snapshot } from '../state/snapshot.js';
import type { NodeFacts, TopologyGroup } from '../state/topology-group.js';
import type { Constraint, CountNeed, Need } from './constraint.js';

const CLOUD_DRIVERS = PROVIDERS.map((provider) => provider.volumes);
const NO_PROVISIONER = 'kubernetes.io/no-provisioner';
const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

/** Where one of a pod's volumes can be attached, and by which driver. */
interface Mount {
  driver?: string;
  need?: Need;
}

/** Zones of bound volumes and storage classes, and each node's limit on attachments. */
export const volumeBinding: Constraint = {
  reads: (pod) => pod.spec.volumes && pvcNamesOf(pod),
  register({ pod, weights }, cluster) {
    for (const { driver } of mountsOf(pod, cluster.snapshot)) {
      if (driver) bump(weights, attachments(cluster, driver), 1);
    }
  },
  needs({ pod }, cluster) {
    const mounts = mountsOf(pod, cluster.snapshot);
    const limits = unique(mounts.flatMap(({ driver }) => driver ?? [])).map((driver): CountNeed => ({
      kind: 'count',
      text: `a node's limit on attached ${driver} volumes`,
      remedy: 'Mount fewer volumes.',
      topology: attachments(cluster, driver),
      ceiling: (node) => attachmentLimit(driver, node, cluster.snapshot),
    }));
    return [...mounts.flatMap(({ need }) => need ?? []), ...limits];
  },
};

function attachments(cluster: Cluster, driver: string): TopologyGroup {
  return cluster.topologies.get(['volumes', driver], () => ({ key: LABEL.hostname }));
}

/** Until a node's driver reports its limit, the limit is the usual one for its instance type. */
function attachmentLimit(driver: string, { node, type, options }: NodeFacts, { csiNodes }: Snapshot): number {
  const drivers = node && find(csiNodes, nameOf(node))?.spec?.drivers;
  const reported = drivers?.find(({ name }) => name === driver);
  if (reported) return reported.allocatable?.count ?? Infinity;
  const types = type ? [type] : (options ?? []).map((option) => option.type);
  if (types.length === 0) return CLOUD_DRIVERS.find(({ name }) => name === driver)?.usualLimit ?? Infinity;
  return Math.min(...types.map(({ volumeLimits }) => own(volumeLimits, driver) ?? Infinity));
}

export function pvcNameOf(volume: Volume, pod: Pod): string | undefined {
  return volume.ephemeral ? `${nameOf(pod)}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
}

export function pvcNamesOf(pod: Pod): string[] {
  return pod.spec.volumes?.flatMap((volume) => pvcNameOf(volume, pod) ?? []) ?? [];
}

/** The node for which one of the pod's volumes is being made. kube-scheduler tries no other meanwhile. */
export function selectedNodeOf(pod: Pod, { pvcs }: Snapshot): string | undefined {
  const claims = pvcNamesOf(pod).flatMap((name) => find(pvcs, `${pod.metadata.namespace}/${name}`) ?? []);
  const unbound = claims.filter((pvc) => !pvc.spec.volumeName && !isDeleting(pvc));
  return unbound.flatMap(({ metadata }) => metadata.annotations?.[SELECTED_NODE] ?? [])[0];
}

function mountsOf(pod: Pod, snapshot: Snapshot): Mount[] {
  const byPvc = new Map(pod.spec.volumes?.map((volume) => [pvcNameOf(volume, pod), volume]));
  return [...byPvc].flatMap(([name, volume]) => {
    if (name === undefined) return [];
    const pvc = find(snapshot.pvcs, keyOf({ metadata: { ...pod.metadata, name } }));
    const subject = `volume claim ${quote(name)}`;
    const template = volume.ephemeral?.volumeClaimTemplate?.spec;
    const mount = mountOf(subject, pvc?.spec ?? template, snapshot);
    if (template && pod.spec.nodeName && !template.volumeName) {
      // The replacement of a bound pod gets a new ephemeral volume, unless its class makes none.
      const storageClass = storageClassOf(template, snapshot);
      if (storageClass && storageClass.provisioner !== NO_PROVISIONER)
        return [{ ...mount, need: newMount(subject, storageClass).need }];
    }
    return [pvc && isDeleting(pvc) ? { ...mount, ...notReady(subject, 'is being deleted') } : mount];
  });
}

function notReady(subject: string, why: string): Mount {
  return { need: { kind: 'unmeetable', code: 'VolumeNotReady', text: `${subject} ${why}` } };
}

function mountOf(
  subject: string,
  spec: PersistentVolumeClaim['spec'] | undefined,
  snapshot: Snapshot,
): Mount {
  if (!spec) return notReady(subject, 'does not exist');
  if (spec.volumeName) {
    const volume = find(snapshot.volumes, spec.volumeName);
    return volume
      ? boundMount(subject, volume)
      : notReady(subject, `names volume ${quote(spec.volumeName)}, which does not exist`);
  }
  const storageClass = storageClassOf(spec, snapshot);
  if (!storageClass) return notReady(subject, 'is not bound, and has no storage class that exists');
  if (storageClass.volumeBindingMode !== 'WaitForFirstConsumer') return notReady(subject, 'is not bound yet');
  return newMount(subject, storageClass);
}

export function storageClassOf(
  { storageClassName }: PersistentVolumeClaim['spec'],
  { storageClasses }: Snapshot,
): StorageClass | undefined {
  if (storageClassName !== undefined) return find(storageClasses, storageClassName);
  return storageClasses.find(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS] === 'true');
}

function driverOf(provisioner: string): string {
  return CLOUD_DRIVERS.find(({ inTree }) => inTree.provisioner === provisioner)?.name ?? provisioner;
}

/** Whether each of its volumes is known to be in one zone. */
function isZonalStorageClass(storageClass: StorageClass | undefined): boolean {
  const driver = storageClass && driverOf(storageClass.provisioner);
  return CLOUD_DRIVERS.some(({ name }) => name === driver);
}

function boundMount(text: string, volume: PersistentVolume): Mount {
  const { spec } = volume;
  return {
    driver: CLOUD_DRIVERS.find(({ inTree }) => inTree.field in spec)?.name ?? spec.csi?.driver,
    need: { kind: 'labels', text, anyOf: volumeAlternatives(volume) },
  };
}

function newMount(subject: string, { provisioner, allowedTopologies, metadata }: StorageClass): Mount {
  const anyOf = allowedTopologies?.map(({ matchLabelExpressions }) =>
    Requirements.of(matchLabelExpressions?.map(({ key, values }) => ({ key, operator: 'In', values }))),
  );
  const text = `storage class ${quote(metadata.name ?? '')} of ${subject}`;
  return {
    driver: driverOf(provisioner),
    need: anyOf?.length ? { kind: 'labels', text, anyOf } : undefined,
  };
}

/** What pods that mount one PVC ask of each other. */
export const sharedPvcs: Constraint = {
  // The `volumeBinding` constraint reads the PVCs' names already.
  reads: () => undefined,
  register({ pod, weights }, cluster) {
    for (const { topology } of sharingNeedsOf(pod, cluster)) weights.set(topology, 1);
  },
  needs: ({ pod }, cluster) => sharingNeedsOf(pod, cluster),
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

function sharingNeedsOf(pod: Pod, { snapshot, topologies }: Cluster): CountNeed[] {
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
