import type {
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  Volume,
} from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { keyOf, nameOf } from '../../../policies/model/objects.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { bump, unique } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import { find } from '../state/find.js';
import type { Snapshot } from '../state/snapshot.js';
import type { NodeFacts, Tally } from '../state/tally.js';
import type { Constraint, CountNeed, Need } from './constraint.js';

export const EBS_DRIVER = 'ebs.csi.aws.com';
const IN_TREE_EBS = 'kubernetes.io/aws-ebs';
const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';

/** Where one of a pod's volumes can be attached, and by which driver. */
interface Mount {
  driver?: string;
  need?: Need;
}

/** Zones of bound volumes and storage classes, and each node's limit on attachments. */
export const volumes: Constraint = {
  reads: (pod) => pod.spec.volumes?.flatMap((volume) => pvcNameOf(volume, pod) ?? []),
  mark({ pod, weights }, cluster) {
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
      tally: attachments(cluster, driver),
      ceiling: (node) => attachmentLimit(driver, node, cluster.snapshot),
    }));
    return [...mounts.flatMap(({ need }) => need ?? []), ...limits];
  },
};

function attachments(cluster: Cluster, driver: string): Tally {
  return cluster.tallies.get(['volumes', driver], () => ({ key: LABEL.hostname }));
}

/** Until a node's driver reports its limit, EBS gets a usual one for the hypervisor. */
function attachmentLimit(driver: string, { node, labels }: NodeFacts, { csiNodes }: Snapshot): number {
  const drivers = node && find(csiNodes, nameOf(node))?.spec?.drivers;
  const reported = drivers?.find(({ name }) => name === driver);
  if (reported) return reported.allocatable?.count ?? Infinity;
  if (driver !== EBS_DRIVER) return Infinity;
  return labels[LABEL.hypervisor] === 'xen' ? 39 : 25;
}

export function pvcNameOf(volume: Volume, pod: Pod): string | undefined {
  return volume.ephemeral ? `${nameOf(pod)}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
}

function mountsOf(pod: Pod, snapshot: Snapshot): Mount[] {
  const byClaim = new Map(pod.spec.volumes?.map((volume) => [pvcNameOf(volume, pod), volume]));
  return [...byClaim].flatMap(([name, volume]) => {
    if (name === undefined) return [];
    const claim = find(snapshot.pvcs, keyOf({ metadata: { name, namespace: pod.metadata.namespace } }));
    const spec = claim?.spec ?? volume.ephemeral?.volumeClaimTemplate?.spec;
    return [mountOf(`volume claim ${quote(name)}`, spec, snapshot)];
  });
}

function mountOf(
  subject: string,
  spec: PersistentVolumeClaim['spec'] | undefined,
  snapshot: Snapshot,
): Mount {
  const waiting = (why: string): Mount => ({
    need: { kind: 'obstacle', code: 'VolumeNotReady', text: `${subject} ${why}` },
  });
  if (!spec) return waiting('does not exist');
  if (spec.volumeName) {
    const volume = find(snapshot.volumes, spec.volumeName);
    return volume
      ? boundMount(subject, volume)
      : waiting(`names volume ${quote(spec.volumeName)}, which does not exist`);
  }
  const storageClass = storageClassOf(spec, snapshot);
  if (!storageClass) return waiting('is not bound, and has no storage class that exists');
  if (storageClass.volumeBindingMode !== 'WaitForFirstConsumer') return waiting('is not bound yet');
  return newMount(subject, storageClass);
}

export function storageClassOf(
  { storageClassName }: PersistentVolumeClaim['spec'],
  { storageClasses }: Snapshot,
): StorageClass | undefined {
  if (storageClassName !== undefined) return find(storageClasses, storageClassName);
  return storageClasses.find(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS] === 'true');
}

export function isEbsClass(storageClass: StorageClass | undefined): boolean {
  return storageClass?.provisioner === EBS_DRIVER || storageClass?.provisioner === IN_TREE_EBS;
}

function boundMount(text: string, { spec }: PersistentVolume): Mount {
  const anyOf = spec.nodeAffinity?.required?.nodeSelectorTerms.map((term) => Requirements.ofTerm(term));
  return {
    driver: spec.awsElasticBlockStore ? EBS_DRIVER : spec.csi?.driver,
    need: anyOf?.length ? { kind: 'labels', text, anyOf } : undefined,
  };
}

function newMount(subject: string, { provisioner, allowedTopologies, metadata }: StorageClass): Mount {
  const anyOf = allowedTopologies?.map(({ matchLabelExpressions }) =>
    Requirements.of(matchLabelExpressions?.map(({ key, values }) => ({ key, operator: 'In', values }))),
  );
  const text = `storage class ${quote(metadata.name ?? '')} of ${subject}`;
  return {
    driver: provisioner === IN_TREE_EBS ? EBS_DRIVER : provisioner,
    need: anyOf?.length ? { kind: 'labels', text, anyOf } : undefined,
  };
}
