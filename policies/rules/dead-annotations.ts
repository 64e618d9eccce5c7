// Annotations and labels that their owners believe to stop disruption, and that nothing reads.
import { distance } from 'fastest-levenshtein';
import type { FieldEdit, Mend } from '../engine/mend.js';
import type { Violation } from '../engine/rule.js';
import { ANNOTATION } from '../model/labels.js';
import { fieldPath, isRecord, valueAt } from '../model/objects.js';
import { quote } from '../model/wording.js';

const NAME = 'donotdisrupt';
const RETIRED_NAMES = ['donotevict', 'donotconsolidate'];
const AUTOSCALER_DOMAIN = 'cluster-autoscaler.kubernetes.io/';
const OF_AUTOSCALER = new Map([
  [`${AUTOSCALER_DOMAIN}safe-to-evict`, 'false'],
  [`${AUTOSCALER_DOMAIN}scale-down-disabled`, 'true'],
]);
const MOST_SLIPS = 2;
const MOST_FINDINGS = 10;

export interface AnnotationPaths {
  /** The path of the metadata whose annotations count. */
  live: string;
  /** The paths of metadata that never reaches a pod or a node. */
  outer: string[];
  /** What the annotation protects. */
  subject: 'pod' | 'node';
}

export interface Remedy {
  fix: string;
  /** The value that the real annotation should have. Absent where it may not be set. */
  value?: string;
}

/**
 * These findings only warn, since such an annotation harms only its owner. `remedy` says what to do with one, given the value that it has.
 * Call it only where the real annotation is absent, since charts often carry an old one beside it.
 */
export function deadAnnotations(
  object: unknown,
  { live, outer, subject }: AnnotationPaths,
  remedy: (value: string) => Remedy,
): Violation[] {
  const found: Violation[] = [];
  for (const place of [live, ...outer]) {
    const metadata = valueAt(object, place);
    for (const field of ['annotations', 'labels']) {
      const entries = isRecord(metadata) ? metadata[field] : undefined;
      if (!isRecord(entries)) continue;
      for (const key in entries) {
        if (!MAY_PROTECT.test(key) || found.length >= MOST_FINDINGS) continue;
        const value = String(entries[key]);
        const cause =
          key === ANNOTATION.doNotDisrupt
            ? misplacement(value, field, subject)
            : wrongKey(key, value.toLowerCase());
        if (!cause) continue;
        const path = fieldPath(`${place}.${field}`, key);
        const { fix, value: wanted } = remedy(value);
        // A selector may read a label, and a cluster may still run Cluster Autoscaler.
        const isKept = field === 'labels' || OF_AUTOSCALER.has(key);
        const mend = mendOf(path, place === live, isKept, live, wanted);
        found.push({ path, treat: 'warn', message: `protects nothing: ${cause}`, fix, mend });
      }
    }
  }
  return found;
}

function mendOf(
  path: string,
  isInPlace: boolean,
  isKept: boolean,
  live: string,
  value?: string,
): Mend | undefined {
  const edits: FieldEdit[] = [];
  if (value !== undefined && isInPlace && !isKept) {
    edits.push({ op: 'set', path, value }, { op: 'rename', path, to: ANNOTATION.doNotDisrupt });
  } else {
    if (!isKept) edits.push({ op: 'remove', path });
    if (value !== undefined)
      edits.push({ op: 'set', path: fieldPath(`${live}.annotations`, ANNOTATION.doNotDisrupt), value });
  }
  return edits.length > 0 ? { type: 'annotation', edits } : undefined;
}

// Every admission passes here, and few keys come near these.
export const MAY_PROTECT = /karp|do.?no?t|rupt|^cluster-autoscaler\./i;

function misplacement(value: string, field: string, subject: string): string | undefined {
  if (value === 'false') return undefined;
  return field === 'labels'
    ? 'Karpenter reads it as an annotation, not as a label'
    : `it does not reach the ${subject}s from here`;
}

function wrongKey(key: string, value: string): string | undefined {
  if (OF_AUTOSCALER.get(key) === value) return 'only Cluster Autoscaler reads it, and Karpenter does not';
  const cut = key.lastIndexOf('/');
  const domain = key.slice(0, Math.max(0, cut)).toLowerCase();
  const name = key
    .slice(cut + 1)
    .toLowerCase()
    .replace(/[^a-z]/g, '');
  // Another tool may have an annotation of the same name in its own domain.
  const isKarpenters = domain === '' || domain.includes('karpenter') || isNear(domain, 'karpenter.sh');
  if (value === 'false' || !isKarpenters) return undefined;
  if (domain !== '' && RETIRED_NAMES.some((retired) => isNear(name, retired)))
    return 'Karpenter v1 no longer reads do-not-evict or do-not-consolidate';
  const isSlip = isNear(name, NAME) || name.startsWith(NAME) || name === `karpentersh${NAME}`;
  return isSlip ? `Karpenter reads only ${quote(ANNOTATION.doNotDisrupt)}` : undefined;
}

function isNear(written: string, known: string): boolean {
  return Math.abs(written.length - known.length) <= MOST_SLIPS && distance(written, known) <= MOST_SLIPS;
}
