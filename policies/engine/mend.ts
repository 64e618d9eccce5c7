// A rule's answer to a violation as data, for `check --fix`. A rule gives one only where there is no choice to make.
import type { LabelSelector } from '../model/kubernetes.js';
import { fieldPath } from '../model/objects.js';

/**
 * Each path is from the object's root, and names the field as it was before any edit. `outdates` is a comment
 * that an earlier mend may have left on the line, and that goes with the old value.
 */
export type FieldEdit = { path: string } & (
  | { op: 'set'; value: unknown; comment?: string; outdates?: string }
  | { op: 'append'; value: unknown }
  | { op: 'rename'; to: string }
  | { op: 'remove' }
);

export interface MissingRequest {
  /** The path of the container. */
  container: string;
  resource: string;
  amount: string;
  /** The policy has no default, so the amount is only somewhere to start. */
  isStartingValue: boolean;
}

export type Mend =
  | { type: 'key' | 'annotation' | 'unlock' | 'spread'; edits: FieldEdit[] }
  | ({ type: 'request' } & MissingRequest)
  /** `covers` has the title of each workload that the new PDB would select. */
  | { type: 'budget'; selector: LabelSelector; covers: readonly string[] };

export function renaming(parent: string, key: string, to: string | undefined): Mend | undefined {
  if (to === undefined) return undefined;
  return { type: 'key', edits: [{ op: 'rename', path: fieldPath(parent, key), to }] };
}
