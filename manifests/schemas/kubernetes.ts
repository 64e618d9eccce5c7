/** Schemas of Kubernetes' own small types. */
import { anyText, choice, type JsonSchema, list, map, object } from '../../policies/engine/schema.js';

const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const NAME = '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]';
const DECIMAL = '[+-]?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)';

export const QUALIFIED_NAME = `^(${DNS_LABEL}(\\.${DNS_LABEL})*/)?${NAME}$`;
export const LABEL_VALUE = `^(${NAME})?$`;
export const OBJECT_NAME = `^${DNS_LABEL}(\\.${DNS_LABEL})*$`;
export const ATOMIC_LIST: JsonSchema = { 'x-kubernetes-list-type': 'atomic' };

export const int32 = (more?: JsonSchema): JsonSchema => ({ type: 'integer', format: 'int32', ...more });
export const int64 = (more?: JsonSchema): JsonSchema => ({ type: 'integer', format: 'int64', ...more });
export const DATE_TIME = anyText({ format: 'date-time' });

/** CEL rules that the API server enforces, as `message: rule`. */
export function validations(byMessage: Record<string, string>): JsonSchema {
  const rules = Object.entries(byMessage).map(([message, rule]) => ({ rule, message }));
  return { 'x-kubernetes-validations': rules };
}

const OTHER_METADATA = `generateName namespace annotations uid resourceVersion generation selfLink creationTimestamp
  deletionTimestamp deletionGracePeriodSeconds finalizers ownerReferences managedFields`;

/** No CRD spells this out, since the API server checks it for every kind. `check` has to do so itself. */
export const OBJECT_META = object({
  optional: {
    name: anyText({ maxLength: 253, pattern: OBJECT_NAME }),
    labels: map(anyText({ maxLength: 63, pattern: LABEL_VALUE })),
    ...Object.fromEntries(OTHER_METADATA.split(/\s+/).map((field) => [field, {}])),
  },
});

const quantity: JsonSchema = {
  anyOf: [{ type: 'integer' }, { type: 'string' }],
  pattern: `^${DECIMAL}([KMGTPE]i|[numkMGTPE]|[eE]${DECIMAL})?$`,
  'x-kubernetes-int-or-string': true,
};

export const resourceList = (description: string): JsonSchema => map(description, quantity);

export function taintList(description: string): JsonSchema {
  const taint = object({
    required: {
      key: anyText({ pattern: QUALIFIED_NAME }),
      effect: choice(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    },
    optional: { value: anyText({ pattern: QUALIFIED_NAME }), timeAdded: DATE_TIME },
  });
  return list(description, taint, ATOMIC_LIST);
}

/** Status conditions. With `reasons: 'optional'`, a condition may lack its reason and message. */
export function conditions(reasons: 'required' | 'optional' = 'required'): JsonSchema {
  const reason = '[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?';
  const strict = reasons === 'required';
  const explanation = {
    reason: anyText({ maxLength: 1024, pattern: strict ? `^${reason}$` : `^(${reason})?$` }),
    message: anyText({ maxLength: 32768 }),
  };
  const condition = object({
    required: {
      type: anyText({ maxLength: 316, pattern: QUALIFIED_NAME }),
      status: choice(['True', 'False', 'Unknown']),
      lastTransitionTime: DATE_TIME,
      ...(strict && explanation),
    },
    optional: { observedGeneration: int64({ minimum: 0 }), ...(!strict && explanation) },
  });
  return list(condition, { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });
}
