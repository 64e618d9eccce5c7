// Clusters of 2,000 nodes and 50,000 pods, whose objects have all that an API server and a kubelet add.
import { apiVersionOf, RESOURCES } from '../../../kube/resources.js';
import { getOrAdd } from '../../../policies/model/collections.js';
import { isRecord } from '../../../policies/model/objects.js';
import { preset } from '../../support/admission.js';
import { nodeClass, nodePool, policy } from '../../support/builders.js';
import type { Json } from '../../support/cluster.js';
import * as plain from '../controller/large-cluster.js';
import { metadata, NODES, PENDING, PODS, times, WORKLOADS } from '../controller/large-cluster.js';
import type { Collection } from '../paging-server.js';

const NAMESPACES = 200;
const REVISIONS = 4;
const OPERATOR_PODS = 20_000;
const LARGE_DEPLOYMENTS = 130;

/** One key for each field, as in `fieldsV1`. */
function fieldsOf(value: Json): Json {
  const entries = Array.isArray(value)
    ? value.flatMap((item) =>
        item.name || item.type ? [[`k:{"name":"${item.name ?? item.type}"}`, item]] : [],
      )
    : Object.entries(isRecord(value) ? value : {}).map(([key, inner]) => [`f:${key}`, inner]);
  const fields: Json = entries.length > 0 ? { '.': {} } : {};
  for (const [key, inner] of entries) fields[key] = fieldsOf(inner);
  return fields;
}

const managedFields = new Map<string, Json>();

/** Objects of one kind that have as many variables share them, or making them would take most of the run. */
function addManagedFields(object: Json): Json {
  const { kind, metadata, spec, status } = object;
  const { labels, annotations, ownerReferences, creationTimestamp: time } = metadata;
  const shape = `${kind} ${(spec?.template?.spec ?? spec)?.containers?.[0].env.length}`;
  metadata.managedFields = getOrAdd(managedFields, shape, () =>
    [{ metadata: { labels, annotations, ownerReferences }, spec }, { status }].map((part, at) => {
      return {
        manager: `manager-${at}`,
        operation: 'Update',
        time,
        fieldsType: 'FieldsV1',
        fieldsV1: fieldsOf(part),
      };
    }),
  );
  return object;
}

const digest = (seed: number) => seed.toString(16).padStart(64, 'c0ffee');
const probe = (path: string) => ({
  httpGet: { path, port: 8080, scheme: 'HTTP' },
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
});
const TOKEN_SOURCES = [
  { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
  { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
  { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
];

/** An application and a sidecar. */
function pod(index: number): Json {
  const { metadata, spec, status } = plain.pod(index);
  const { app } = metadata.labels;
  // A pending pod is too large for the room that is left, so that nodes are launched.
  if (!spec.nodeName) spec.containers[0].resources.requests.cpu = '4';
  const sidecar = {
    name: 'proxy',
    image: 'example.com/proxy:1',
    resources: { requests: { cpu: '10m', memory: '32Mi' } },
  };
  const containers = [spec.containers[0], sidecar].map((container, at) => ({
    ...container,
    ports: [{ name: `http-${at}`, containerPort: 8080 + at, protocol: 'TCP' }],
    livenessProbe: probe('/healthz'),
    readinessProbe: probe('/readyz'),
    securityContext: { allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    imagePullPolicy: 'IfNotPresent',
  }));
  const containerStatuses = containers.map(({ name, image, resources, volumeMounts }) => ({
    name,
    image,
    resources,
    volumeMounts,
    ready: true,
    started: true,
    restartCount: 0,
    lastState: {},
    allocatedResources: resources.requests,
    state: { running: { startedAt: status.startTime } },
    imageID: `${image}@sha256:${digest(index % WORKLOADS)}`,
    containerID: `containerd://${digest(index)}`,
  }));
  const ip = `10.1.${index >> 8}.${index % 256}`;
  const running = { hostIP: ip, hostIPs: [{ ip }], podIP: ip, podIPs: [{ ip }], containerStatuses };
  return {
    metadata: {
      ...metadata,
      generateName: `${app}-5d8f7-`,
      labels: { ...metadata.labels, 'app.kubernetes.io/name': app, 'app.kubernetes.io/version': '1.2.3' },
      annotations: { 'checksum/config': digest(index % WORKLOADS), 'cni.projectcalico.org/podIP': ip },
    },
    spec: {
      ...spec,
      containers,
      volumes: [{ ...spec.volumes[0], projected: { defaultMode: 420, sources: TOKEN_SOURCES } }],
      restartPolicy: 'Always',
      dnsPolicy: 'ClusterFirst',
      schedulerName: 'default-scheduler',
      priority: 0,
      serviceAccountName: app,
      serviceAccount: app,
      terminationGracePeriodSeconds: 30,
    },
    status: { ...status, qosClass: 'Burstable', ...(spec.nodeName && running) },
  };
}

/** 34 KB with its `managedFields`. No two have the same settings or arguments. */
function operatorPod(index: number): Json {
  const made = pod(index);
  const [owner] = made.metadata.ownerReferences;
  const text = (length: number) => `${index}-`.padEnd(length, 'setting=value;');
  made.metadata.ownerReferences = [{ ...owner, apiVersion: 'example.com/v1', kind: 'Database' }];
  made.metadata.annotations['example.com/spec'] = text(4400);
  const value = text(140);
  made.spec.hostname = made.metadata.name;
  made.spec.containers[0].args = times(10, () => text(400));
  made.spec.containers[0].env = times(70, (at) => ({ name: `SETTING_${at}`, value }));
  return made;
}

function operatorPodWithPvc(index: number): Json {
  const made = operatorPod(index);
  made.spec.volumes.push({ name: 'data', persistentVolumeClaim: { claimName: `data-${index}` } });
  return made;
}

function workload(index: number, name: string, replicas: number, more: object = {}): Json {
  const { metadata: ofPod, spec } = pod(index);
  const { namespace, labels, annotations } = ofPod;
  const template = { metadata: { labels, annotations }, spec: { ...spec, nodeName: undefined } };
  return {
    metadata: metadata(name, { namespace, labels, ...more }),
    spec: { replicas, selector: { matchLabels: { app: labels.app } }, template },
    status: { observedGeneration: 1, replicas, readyReplicas: replicas, availableReplicas: replicas },
  };
}

function deployment(index: number): Json {
  const made = workload(index, `app-${index}`, PODS / WORKLOADS);
  made.metadata.annotations = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(made.spec),
  };
  return made;
}

/** 1 MB, in annotations, arguments and variables. */
function largeDeployment(index: number): Json {
  const made = workload(0, `large-${index}`, 0);
  const text = (length: number) => `${index}-`.padEnd(length, 'x');
  made.metadata.annotations = { note: text(200_000) };
  made.spec.template.metadata = { labels: { app: `large-${index}` }, annotations: { note: text(200_000) } };
  made.spec.selector = { matchLabels: made.spec.template.metadata.labels };
  made.spec.template.spec.containers[0].args = [text(200_000)];
  made.spec.template.spec.containers[0].env = times(1000, (at) => ({ name: `V${at}`, value: text(320) }));
  return made;
}

function replicaSet(index: number): Json {
  const [app, revision] = [index % WORKLOADS, Math.floor(index / WORKLOADS)];
  const owner = { apiVersion: 'apps/v1', kind: 'Deployment', name: `app-${app}`, uid: 'u', controller: true };
  const replicas = revision === 0 ? PODS / WORKLOADS : 0;
  return workload(app, `app-${app}-5d8f${7 + revision}`, replicas, { ownerReferences: [owner] });
}

function pdb(index: number): Json {
  const { metadata: ofWorkload, spec } = workload(index, `app-${index}`, PODS / WORKLOADS);
  const healthy = {
    currentHealthy: spec.replicas,
    desiredHealthy: spec.replicas - 1,
    expectedPods: spec.replicas,
  };
  return {
    metadata: ofWorkload,
    spec: { selector: spec.selector, maxUnavailable: 1 },
    status: { observedGeneration: 1, disruptionsAllowed: 1, ...healthy },
  };
}

function node(index: number): Json {
  const made = plain.node(index);
  const [ready] = made.status.conditions;
  const pressures = ['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) => {
    return {
      ...ready,
      type,
      status: 'False',
      reason: `KubeletHasNo${type}`,
      message: `kubelet has no ${type}`,
    };
  });
  made.status.conditions.push(...pressures);
  return made;
}

function few(...objects: Json[]): Collection {
  return {
    size: objects.length,
    at: (at) => ({ ...objects[at], metadata: metadata(objects[at].metadata.name) }),
  };
}

function cluster(changes: Record<string, Collection> = {}): Map<string, Collection> {
  const collections: Record<string, Collection> = {
    pods: { size: PODS + PENDING, at: pod },
    nodes: { size: NODES, at: node },
    nodeclaims: { size: NODES, at: plain.claim },
    deployments: { size: WORKLOADS, at: deployment },
    replicasets: { size: WORKLOADS * REVISIONS, at: replicaSet },
    poddisruptionbudgets: { size: WORKLOADS, at: pdb },
    namespaces: { size: NAMESPACES, at: (index) => ({ metadata: metadata(`team-${index}`) }) },
    nodepools: few(nodePool('default', { spec: { disruption: { consolidateAfter: '0s' } } })),
    ec2nodeclasses: few(nodeClass()),
    guardrailpolicies: few(preset('production')),
    ...changes,
  };
  return new Map(
    Object.entries(collections).map(([plural, collection]) => {
      const resource = Object.values(RESOURCES).find((it) => it.plural === plural);
      const type = resource && { apiVersion: apiVersionOf(resource), kind: resource.kind };
      const at = (index: number) => addManagedFields(Object.assign(collection.at(index), type));
      return [plural, { size: collection.size, at }];
    }),
  );
}

const NO_DEBUG = "object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'DEBUG'))";

function withOperator(make: (index: number) => Json): Record<string, Collection> {
  const own = policy('own', [{ name: 'no-debug', cel: { kinds: ['Pod'], expression: NO_DEBUG } }]);
  return {
    pods: { size: PODS + PENDING, at: (index) => (index < OPERATOR_PODS ? make(index) : pod(index)) },
    guardrailpolicies: few(preset('production'), own),
  };
}

/** By plural, for each case. */
export const CASES: Record<string, Map<string, Collection>> = {
  ordinary: cluster(),
  'large-deployments': cluster({
    deployments: {
      size: LARGE_DEPLOYMENTS + WORKLOADS,
      at: (index) =>
        index < LARGE_DEPLOYMENTS ? largeDeployment(index) : deployment(index - LARGE_DEPLOYMENTS),
    },
  }),
  'operator-pods': cluster(withOperator(operatorPod)),
  'volume-claims': cluster({
    ...withOperator(operatorPodWithPvc),
    persistentvolumeclaims: {
      size: OPERATOR_PODS,
      at: (index) => ({
        metadata: metadata(`data-${index}`, { namespace: `team-${(index % WORKLOADS) % NAMESPACES}` }),
        spec: {
          accessModes: ['ReadWriteOnce'],
          storageClassName: 'gp3',
          resources: { requests: { storage: '8Gi' } },
        },
      }),
    },
  }),
};
