import { type FieldRead, WHOLE } from '../model/field-reads.js';
import { namesPods } from './coverage.js';
import type { CompiledRule } from './rule.js';

/** What these rules read of a pod, besides the fields of the type `Pod`. Equal reads give an equal list. */
export function podReadsOf(rules: readonly CompiledRule[]): FieldRead[] {
  const reads = rules.flatMap(({ definition, params }) =>
    namesPods(definition.kinds?.(params) ?? []) ? (definition.objectReads?.(params) ?? [[WHOLE]]) : [],
  );
  const distinct = new Set(reads.map((read) => JSON.stringify(read)));
  return [...distinct].sort().map((text) => JSON.parse(text) as FieldRead);
}
