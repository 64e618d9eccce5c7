// A cluster of node groups, with no Karpenter: 25 pods to a node, of which two are its agents.
import type { Json } from '../support/cluster.js';
import { metadata, node, pod, times } from './controller/large-cluster.js';
import type { Collection } from './paging-server.js';

const REPLICAS = [1, 1, 2, 2, 3, 3, 4, 6, 10, 20, 63];
const AGENTS = ['log-agent', 'network-agent'];
const ZONE = 'topology.kubernetes.io/zone';
const zoneOf = (nodeIndex: number) => `us-east-1${'abc'[nodeIndex % 3]}`;
const collection = <T>(items: T[], make: (item: T) => Json): Collection => ({
  size: items.length,
  at: (index) => make(items[index]!),
});

function groupNode(index: number): Json {
  const made = node(index);
  const labels = Object.entries(made.metadata.labels).filter(([key]) => !key.startsWith('karpenter.'));
  made.metadata.labels = {
    ...Object.fromEntries(labels),
    'eks.amazonaws.com/nodegroup': `group-${index % 6}`,
    'eks.amazonaws.com/capacityType': index % 6 === 5 ? 'SPOT' : 'ON_DEMAND',
  };
  return made;
}

/** A quarter of the workloads spread over zones, an eighth keep to one pod a node, and a tenth have volumes. */
function placementOf(workload: number): Json {
  const labelSelector = { matchLabels: { app: `app-${workload}` } };
  const spread = { topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector };
  const apart = [{ topologyKey: 'kubernetes.io/hostname', labelSelector }];
  if (workload % 4 === 1) return { topologySpreadConstraints: [spread] };
  if (workload % 8 !== 2) return {};
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } } };
}

const isStateful = (workload: number) => workload % 20 === 4 || workload % 20 === 7;

/** By plural. The numbers of namespaces and workloads grow with the nodes. */
export function nodeGroupCluster(nodes: number): Map<string, Collection> {
  const namespaceOf = (workload: number) => `team-${workload % (nodes / 10)}`;
  const replicasOf = (workload: number) => REPLICAS[workload % REPLICAS.length]!;
  const replicas: { workload: number; ordinal: number; at: number }[] = [];
  const workloads: number[] = [];
  for (let workload = 0; replicas.length < 23 * nodes; workload++) {
    workloads.push(workload);
    for (let ordinal = 0; ordinal < replicasOf(workload); ordinal++)
      replicas.push({ workload, ordinal, at: replicas.length });
  }
  const stateful = replicas.filter(({ workload }) => isStateful(workload));
  const claimOf = ({ workload, ordinal }) => `data-app-${workload}-${ordinal}`;

  const replica = ({ workload, ordinal, at }): Json => {
    const made = pod(at % 50_000, workload);
    made.metadata.namespace = namespaceOf(workload);
    Object.assign(made.spec, placementOf(workload), { nodeName: `node-${at % nodes}` });
    if (workload % 200 === 0) made.metadata.annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
    if (!isStateful(workload)) return made;
    made.metadata.name = `app-${workload}-${ordinal}`;
    Object.assign(made.metadata.ownerReferences[0], { kind: 'StatefulSet', name: `app-${workload}` });
    made.spec.volumes.push({
      name: 'data',
      persistentVolumeClaim: { claimName: claimOf({ workload, ordinal }) },
    });
    return made;
  };
  const agent = (name: string, index: number): Json => {
    const made = pod(index, 0);
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name, uid: name, controller: true }];
    made.spec.containers[0].resources.requests = { cpu: '100m', memory: '128Mi' };
    made.spec.nodeName = `node-${index}`;
    const more = { namespace: 'kube-system', labels: { app: name }, ownerReferences };
    return { ...made, metadata: metadata(`${name}-${index}`, more) };
  };
  const ownerOf = (name: string, { metadata: { namespace, labels }, spec }: Json, more = {}): Json => ({
    metadata: metadata(name, { namespace, uid: name }),
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels }, spec: { ...spec, nodeName: undefined, volumes: undefined } },
      ...more,
    },
  });
  const controller = (workload: number) =>
    ownerOf(`app-${workload}`, replica({ workload, ordinal: 0, at: 0 }), { replicas: replicasOf(workload) });
  const pdb = (workload: number): Json => {
    const [expectedPods, disruptionsAllowed] = [replicasOf(workload), workload % 150 === 0 ? 0 : 1];
    const desiredHealthy = expectedPods - disruptionsAllowed;
    return {
      metadata: metadata(`app-${workload}`, { namespace: namespaceOf(workload) }),
      spec: { maxUnavailable: disruptionsAllowed, selector: { matchLabels: { app: `app-${workload}` } } },
      status: { expectedPods, currentHealthy: expectedPods, desiredHealthy, disruptionsAllowed },
    };
  };
  const volume = ({ at }): Json => {
    const matchExpressions = [{ key: ZONE, operator: 'In', values: [zoneOf(at % nodes)] }];
    const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
    return { metadata: metadata(`pv-${at}`), spec: { csi: { driver: 'ebs.csi.aws.com' }, nodeAffinity } };
  };
  const pvc = (each): Json => ({
    metadata: metadata(claimOf(each), { namespace: namespaceOf(each.workload) }),
    spec: { volumeName: `pv-${each.at}` },
  });
  const pods = {
    size: replicas.length + AGENTS.length * nodes,
    at: (index: number) => {
      const past = index - replicas.length;
      return past < 0 ? replica(replicas[index]!) : agent(AGENTS[past % 2]!, Math.floor(past / 2));
    },
  };
  return new Map([
    ['nodes', { size: nodes, at: groupNode }],
    ['pods', pods],
    ['namespaces', collection(times(nodes / 10, namespaceOf), (name) => ({ metadata: metadata(name) }))],
    [
      'deployments',
      collection(
        workloads.filter((it) => !isStateful(it)),
        controller,
      ),
    ],
    ['statefulsets', collection(workloads.filter(isStateful), controller)],
    ['daemonsets', collection(AGENTS, (name) => ownerOf(name, agent(name, 0)))],
    [
      'poddisruptionbudgets',
      collection(
        workloads.filter((it) => it % 3 === 0),
        pdb,
      ),
    ],
    ['persistentvolumes', collection(stateful, volume)],
    ['persistentvolumeclaims', collection(stateful, pvc)],
  ]);
}
