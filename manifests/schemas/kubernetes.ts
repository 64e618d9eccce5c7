/** Schemas of Kubernetes' own small types. */
import { choice, int64, list, map, object, type Schema, text, timestamp } from './openapi.js';

const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const NAME = '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]';
const DECIMAL = '[+-]?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)';

export const QUALIFIED_NAME = `^(${DNS_LABEL}(\\.${DNS_LABEL})*/)?${NAME}$`;
export const LABEL_VALUE = `^(${NAME})?$`;
export const OBJECT_NAME = `^${DNS_LABEL}(\\.${DNS_LABEL})*$`;
export const ATOMIC_LIST: Schema = { 'x-kubernetes-list-type': 'atomic' };

const OTHER_METADATA = `generateName namespace annotations uid resourceVersion generation selfLink creationTimestamp
  deletionTimestamp deletionGracePeriodSeconds finalizers ownerReferences managedFields`;

/** No CRD spells this out, since the API server checks it for every kind. `check` has to do so itself. */
export const OBJECT_META = object({
  name: text({ maxLength: 253, pattern: OBJECT_NAME }),
  labels: map(text({ maxLength: 63, pattern: LABEL_VALUE })),
  ...Object.fromEntries(OTHER_METADATA.split(/\s+/).map((field) => [field, {}])),
});

const quantity: Schema = {
  anyOf: [{ type: 'integer' }, { type: 'string' }],
  pattern: `^${DECIMAL}([KMGTPE]i|[numkMGTPE]|[eE]${DECIMAL})?$`,
  'x-kubernetes-int-or-string': true,
};

export const resourceList = (description: string): Schema => map(quantity, { description });

export function taints(description: string): Schema {
  const taint = object(
    {
      key: text({ pattern: QUALIFIED_NAME }),
      value: text({ pattern: QUALIFIED_NAME }),
      effect: choice(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
      timeAdded: timestamp(),
    },
    { required: ['key', 'effect'] },
  );
  return list(taint, { description, ...ATOMIC_LIST });
}

/** Status conditions. With `reasons: 'optional'`, a condition may lack its reason and message. */
export function conditions(reasons: 'required' | 'optional' = 'required'): Schema {
  const reason = '[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?';
  const strict = reasons === 'required';
  const condition = object(
    {
      type: text({ maxLength: 316, pattern: QUALIFIED_NAME }),
      status: choice(['True', 'False', 'Unknown']),
      reason: text({ maxLength: 1024, pattern: strict ? `^${reason}$` : `^(${reason})?$` }),
      message: text({ maxLength: 32768 }),
      lastTransitionTime: timestamp(),
      observedGeneration: int64({ minimum: 0 }),
    },
    { required: ['type', 'status', 'lastTransitionTime', ...(strict ? ['reason', 'message'] : [])] },
  );
  return list(condition, { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });
}
