// Stands in for what a dump leaves out, where a plan would otherwise promise too much or nothing.
import { pvcNameOf } from '../../../controller/plan/constraints/volumes.js';
import { find, type Snapshot } from '../../../controller/plan/state/snapshot.js';
import { groupBy } from '../../../policies/model/collections.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Container, Node, Pod, PodController, Volume } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { requiring } from '../../../policies/model/node-affinity.js';
import { controllerOf, nameOf } from '../../../policies/model/objects.js';
import { isDaemonPod, podSize } from '../../../policies/model/pods.js';
import { labelValue } from '../../../policies/model/requirements.js';
import { amountOf } from '../../../policies/model/resources.js';
import { count } from '../../../policies/model/wording.js';
import { asSized } from './changes.js';

const DISK = 'ephemeral-storage';

export function withGapsFilled(snapshot: Snapshot): { snapshot: Snapshot; notes: string[] } {
  const implied = impliedDaemonSets(snapshot);
  const pods = snapshot.pods.map((pod) => heldByUnknownVolumes(pod, snapshot));
  const held = pods.filter((pod, index) => pod !== snapshot.pods[index]).length;
  const sized = snapshot.nodeClasses.length === 0 ? pods.map(withNoDisk) : pods;
  const notes = [
    sized.some((pod, index) => pod !== pods[index]) &&
      `The input has no node class. New nodes are taken to get a disk as large as their pods' ${DISK} needs.`,
    implied.length > 0 &&
      `The input lacks ${count(implied.length, 'DaemonSet')} whose pods it has. New nodes get those pods wherever their node selectors and tolerations allow.`,
    held > 0 &&
      `The input lacks the volumes of ${count(held, 'pod')}. Each is taken to stay in its zone, and to be free to leave its node.`,
  ];
  return {
    snapshot: {
      ...snapshot,
      ...withNodeClaims(snapshot),
      pods: sized,
      daemonSets: [...snapshot.daemonSets, ...implied],
    },
    notes: notes.filter((note) => note !== false),
  };
}

/** A pool's limits count only nodes that have a NodeClaim. */
function withNodeClaims({ nodes, nodeClaims, nodePools }: Snapshot): Pick<Snapshot, 'nodes' | 'nodeClaims'> {
  const claimed = new Set(nodeClaims.flatMap(({ status }) => status?.providerID ?? []));
  const implied: NodeClaim[] = [];
  const paired = nodes.map((node): Node => {
    const { name, labels } = node.metadata;
    const pool = find(nodePools, labelValue(labels, LABEL.nodePool) ?? '');
    const providerID = node.spec?.providerID ?? nameOf(node);
    if (!pool || claimed.has(providerID)) return node;
    implied.push({
      metadata: { name, labels },
      spec: { nodeClassRef: pool.spec.template.spec.nodeClassRef, requirements: [] },
      status: { providerID, conditions: [{ type: 'Initialized', status: 'True' }] },
    });
    return { ...node, spec: { ...node.spec, providerID } };
  });
  return { nodes: paired, nodeClaims: [...nodeClaims, ...implied] };
}

function withNoDisk(pod: Pod): Pod {
  if (amountOf(podSize(pod.spec), DISK) === 0) return pod;
  const diskless = ({ resources, ...container }: Container): Container => ({
    ...container,
    resources: { ...resources, requests: { ...resources?.requests, [DISK]: '0' } },
  });
  const { containers, initContainers } = pod.spec;
  const spec = {
    ...pod.spec,
    containers: containers.map(diskless),
    initContainers: initContainers?.map(diskless),
  };
  return asSized(pod, spec);
}

function impliedDaemonSets({ pods, daemonSets }: Snapshot): PodController[] {
  const byOwner = groupBy(
    pods.filter(isDaemonPod),
    (pod) => `${pod.metadata.namespace}/${controllerOf(pod)?.name}`,
  );
  return [...byOwner]
    .filter(([key]) => !find(daemonSets, key))
    .map(([, [pod]]) => {
      const { namespace, labels } = pod.metadata;
      // The DaemonSet controller has replaced the pod's node affinity with the name of its node.
      const spec = { ...pod.spec, nodeName: undefined, affinity: undefined };
      return {
        apiVersion: 'apps/v1',
        kind: 'DaemonSet',
        metadata: { namespace, name: controllerOf(pod)?.name },
        spec: { template: { metadata: { labels }, spec } },
      };
    });
}

function heldByUnknownVolumes(pod: Pod, { pvcs, volumes, nodes }: Snapshot): Pod {
  const isUnknown = (volume: Volume): boolean => {
    const name = pvcNameOf(volume, pod);
    if (name === undefined) return false;
    return !find(volumes, find(pvcs, `${pod.metadata.namespace}/${name}`)?.spec.volumeName ?? '');
  };
  if (!pod.spec.nodeName || !pod.spec.volumes?.some(isUnknown)) return pod;
  const spec = { ...pod.spec, volumes: pod.spec.volumes.filter((volume) => !isUnknown(volume)) };
  const zone = labelValue(find(nodes, pod.spec.nodeName)?.metadata.labels, LABEL.zone);
  return {
    ...pod,
    spec: zone ? requiring(spec, [{ key: LABEL.zone, operator: 'In', values: [zone] }]) : spec,
  };
}
