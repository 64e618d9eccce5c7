// A schema's `x-kubernetes-validations`.
import type { JsonSchema } from '../../../policies/engine/schema.js';
import { BoundedCache } from '../../../policies/model/memo.js';
import { isRecord } from '../../../policies/model/objects.js';
import { STEP_LIMIT } from '../../../policies/rules/cel/meter.js';
import { compileCel, type Program } from '../../../policies/rules/cel/program.js';
import type { SchemaFault } from '../../input/schema-faults.js';

const programs = new BoundedCache<Program<boolean>>(256);

/**
 * A rule that cannot be evaluated is broken, as on the API server. That says nothing new of a value that
 * `hasOtherFaults`, such as a missing field that the rule reads.
 */
export function brokenValidations(
  value: unknown,
  schema: JsonSchema,
  hasOtherFaults: boolean,
): SchemaFault[] {
  return (schema['x-kubernetes-validations'] ?? []).flatMap(({ rule, message }) => {
    const isBrokenBy = (self: unknown): boolean => !(holds(rule, self) ?? hasOtherFaults);
    // A rule that reads `oldSelf` judges only updates.
    if (rule.includes('oldSelf') || !isBrokenBy(value)) return [];
    const culprits = rule.startsWith('self.all(') ? itemsAlone(value).filter(([, it]) => isBrokenBy(it)) : [];
    return culprits.length > 0
      ? culprits.map(([step]) => ({ steps: [step], cause: message }))
      : [{ steps: [], cause: message }];
  });
}

// A dump repeats the same keys in thousands of NodeClaims.
const resultsForText = new BoundedCache<{ holds: boolean | undefined }>(4096);

function holds(rule: string, self: unknown): boolean | undefined {
  if (typeof self !== 'string') return evaluate(rule, self);
  return resultsForText.get(`${rule}\n${self}`, () => ({ holds: evaluate(rule, self) })).holds;
}

function evaluate(rule: string, self: unknown): boolean | undefined {
  // Policies have no variable `self`, so a list of one item binds it.
  const program = programs.get(rule, () => compileCel(`[object.self].all(self, ${rule})`, 'bool'));
  try {
    return program.evaluate(() => ({ self }));
  } catch (error) {
    // The API server allows far more steps, so running out is no proof of a fault.
    return (error as Error).message.includes(`${STEP_LIMIT} steps`) ? true : undefined;
  }
}

/** Each item of a list or entry of a mapping, as if it were the only one. */
function itemsAlone(value: unknown): [step: string | number, alone: unknown][] {
  if (Array.isArray(value)) return value.map((item: unknown, index) => [index, [item]]);
  return isRecord(value) ? Object.entries(value).map(([key, item]) => [key, { [key]: item }]) : [];
}
