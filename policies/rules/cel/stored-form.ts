// An expression can read any field, so a file or a template must look to it as the stored object would.
import { isKind, WORKLOAD_KINDS } from '../../engine/kinds.js';
import { NAMESPACE_NAME_LABEL } from '../../engine/match.js';
import { draftOf } from '../../model/draft.js';
import type { KubeObject } from '../../model/kubernetes.js';
import { memoize } from '../../model/memo.js';
import { groupOf, isRecord, own, valueAt } from '../../model/objects.js';
import { formatQuantity, parseQuantity } from '../../model/quantity.js';

type Fields = Record<string, unknown>;

const ROLLING = { type: 'RollingUpdate' };

/** By group and kind. */
const SPEC_DEFAULTS: Record<string, Fields> = {
  '/Pod': { enableServiceLinks: true, serviceAccountName: 'default' },
  '/ReplicationController': { replicas: 1 },
  '/Service': { type: 'ClusterIP', sessionAffinity: 'None' },
  'apps/DaemonSet': { revisionHistoryLimit: 10, updateStrategy: ROLLING },
  'apps/Deployment': {
    replicas: 1,
    revisionHistoryLimit: 10,
    progressDeadlineSeconds: 600,
    strategy: ROLLING,
  },
  'apps/ReplicaSet': { replicas: 1 },
  'apps/StatefulSet': {
    replicas: 1,
    revisionHistoryLimit: 10,
    podManagementPolicy: 'OrderedReady',
    updateStrategy: ROLLING,
  },
  'autoscaling/HorizontalPodAutoscaler': { minReplicas: 1 },
  'batch/CronJob': {
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  },
  'batch/Job': { parallelism: 1, backoffLimit: 6, completionMode: 'NonIndexed', suspend: false },
};

const POD_DEFAULTS = {
  dnsPolicy: 'ClusterFirst',
  restartPolicy: 'Always',
  schedulerName: 'default-scheduler',
  securityContext: {},
  terminationGracePeriodSeconds: 30,
};

const CONTAINER_DEFAULTS = {
  resources: {},
  terminationMessagePath: '/dev/termination-log',
  terminationMessagePolicy: 'File',
};

/** The API server does not store these when they are false or an empty map, nor any list that is empty. */
const DROPPED_WHEN_BLANK = new Set([
  ...['hostNetwork', 'hostPID', 'hostIPC', 'stdin', 'tty'],
  ...['labels', 'annotations', 'nodeSelector', 'requests', 'limits'],
]);

/** Adds the API server's common defaults and drops what it drops. An object with a UID has been through it. */
export const storedForm = memoize((written: KubeObject): KubeObject => {
  if (written.metadata.uid) return written;
  const object = draftOf(written);
  if (isKind(object, { group: '', kind: 'Namespace' }))
    object.metadata.labels = {
      ...object.metadata.labels,
      [NAMESPACE_NAME_LABEL]: object.metadata.name ?? '',
    };
  settle(object.metadata);

  const templatePath = WORKLOAD_KINDS.find((kind) => isKind(object, kind))?.templatePath;
  if (templatePath !== undefined) settleTemplate(templatePath ? valueAt(object, templatePath) : object);
  const defaults = own(SPEC_DEFAULTS, `${groupOf(object)}/${object.kind}`);
  if (defaults) settlePorts(settle(valueAt(object, 'spec'), defaults));
  return object;
});

function settle(fields: unknown, defaults: Fields = {}): Fields {
  if (!isRecord(fields)) return {};
  for (const [name, value] of Object.entries(fields)) {
    const isBlank =
      DROPPED_WHEN_BLANK.has(name) &&
      (value === false || (isRecord(value) && Object.keys(value).length === 0));
    if (isBlank || (Array.isArray(value) && value.length === 0)) fields[name] = undefined;
  }
  for (const [name, value] of Object.entries(defaults)) {
    const given = fields[name];
    fields[name] = isRecord(value) && isRecord(given) ? { ...value, ...given } : (given ?? value);
  }
  return fields;
}

function itemsOf(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

function settlePorts(fields: Fields): void {
  if (!Array.isArray(fields.ports)) return;
  fields.ports = fields.ports.map((port: unknown) =>
    isRecord(port) ? settle({ ...port }, { protocol: 'TCP' }) : port,
  );
}

function settleTemplate(template: unknown): void {
  settle(valueAt(template, 'metadata'));
  const spec = settle(valueAt(template, 'spec'), POD_DEFAULTS);
  settleResources(spec.resources);
  for (const container of [...itemsOf(spec.containers), ...itemsOf(spec.initContainers)]) {
    settle(container, { ...CONTAINER_DEFAULTS, imagePullPolicy: pullPolicyFor(String(container.image)) });
    settlePorts(container);
    settleResources(container.resources);
  }
}

function pullPolicyFor(image: string): string {
  const [reference = '', digest] = image.split('@');
  const tag = /:([^:/]+)$/.exec(reference)?.[1] ?? (digest ? undefined : 'latest');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

function settleResources(resources: unknown): void {
  const { requests, limits } = settle(resources);
  for (const amounts of itemsOf([requests, limits])) {
    for (const [name, amount] of Object.entries(amounts)) amounts[name] = canonical(String(amount));
  }
}

/** `0.5` is stored as `500m`, and `1024Mi` as `1Gi`. */
function canonical(text: string): string {
  const quantity = /[kMGTPE]$|e/.test(text) ? undefined : parseQuantity(text);
  return quantity === undefined ? text : formatQuantity(quantity, text.endsWith('i'));
}
