// Finds what the API server would refuse in a NodePool, a NodeClaim or an EC2NodeClass.
import { BoundedCache, memoize } from '../../../policies/model/memo.js';
import { isRecord, own } from '../../../policies/model/objects.js';
import { didYouMean } from '../../../policies/model/wording.js';
import { type Manifest, MAX_PROBLEMS_PER_OBJECT } from '../../input/objects.js';
import type { Steps } from '../../input/problem.js';
import { typeFault, valueFault } from './keywords.js';
import { type Crd, type CrdSchema, KARPENTER_CRDS } from './schemas.js';
import { unknownFieldHint } from './unknown-fields.js';
import { brokenRules } from './validations.js';

export interface Fault {
  steps: Steps;
  cause: string;
  /** A sentence. */
  hint?: string;
}

/** None for an object of any other kind. */
export function crdFaults(object: Manifest): Fault[] {
  const crd = KARPENTER_CRDS.find((it) => it.kind === object.kind && it.apiVersion === object.apiVersion);
  return crd ? faultsOf(object, crd.schema, [], crd).slice(0, MAX_PROBLEMS_PER_OBJECT) : [];
}

// A dump repeats the same keys and operators in thousands of NodeClaims.
const faultsOfText = memoize<CrdSchema, BoundedCache<Fault[]>>(() => new BoundedCache(1024));

function faultsOf(value: unknown, schema: CrdSchema, steps: Steps, crd: Crd): Fault[] {
  if (typeof value !== 'string') return findFaults(value, schema, steps, crd);
  return faultsOfText(schema)
    .get(value, () => findFaults(value, schema, steps, crd))
    .map((fault) => ({ ...fault, steps }));
}

function findFaults(value: unknown, schema: CrdSchema, steps: Steps, crd: Crd): Fault[] {
  const wrongType = typeFault(value, schema);
  if (wrongType) return [{ steps, cause: wrongType }];
  const cause = valueFault(value, schema);
  const hint = cause && typeof value === 'string' ? didYouMean(value, schema.enum ?? []) : undefined;
  const faults = [...(cause ? [{ steps, cause, hint }] : []), ...faultsInside(value, schema, steps, crd)];
  const broken = brokenRules(value, schema, faults.length > 0);
  return [...faults, ...broken.map((rule) => ({ steps: [...steps, ...rule.steps], cause: rule.message }))];
}

function faultsInside(value: unknown, schema: CrdSchema, steps: Steps, crd: Crd): Fault[] {
  const { items, properties, additionalProperties, required = [] } = schema;
  if (Array.isArray(value))
    return items ? value.flatMap((item, index) => faultsOf(item, items, [...steps, index], crd)) : [];
  if (!isRecord(value) || !(properties ?? additionalProperties)) return [];

  const written = Object.entries(value).flatMap(([field, inner]): Fault[] => {
    const innerSchema = own(properties, field) ?? additionalProperties;
    if (innerSchema) return faultsOf(inner, innerSchema, [...steps, field], crd);
    const hint = unknownFieldHint(field, steps, Object.keys(properties ?? {}), crd);
    return [{ steps: [...steps, field], cause: 'unknown field', hint }];
  });
  const missing = required.filter(
    (field) => value[field] === undefined && properties?.[field]?.default === undefined,
  );
  return [
    ...written,
    ...missing.map((field) => ({ steps: [...steps, field], cause: 'missing, and the CRD requires it' })),
  ];
}
