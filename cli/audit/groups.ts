import type { Finding } from '../../policies/engine/rule.js';
import { controllerOf, groupOf } from '../../policies/model/objects.js';
import { isDenial } from '../check/report.js';
import type { AuditFinding } from './audit-cluster.js';

export type FindingGroup = [first: AuditFinding, ...rest: AuditFinding[]];

/** In the order of their keys, so that two runs can be compared. */
export function groupFindings(
  findings: AuditFinding[],
  keyOf: (each: AuditFinding) => string,
): FindingGroup[] {
  const groups = new Map<string, FindingGroup>();
  for (const each of findings) {
    const key = keyOf(each);
    const group = groups.get(key);
    if (group) group.push(each);
    else groups.set(key, [each]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

export const byRule = ({ finding }: AuditFinding): string => `${finding.policy}/${finding.rule}`;
export const byNamespace = ({ object }: AuditFinding): string => object.metadata.namespace ?? '';

export function countObjects(findings: AuditFinding[]): number {
  return new Set(findings.map(({ object }) => object)).size;
}

export function refusals(findings: AuditFinding[]): AuditFinding[] {
  return findings.filter(({ finding }) => isDenial(finding));
}

/** A controller other than Kubernetes' own, known by the kind that owns what it makes. */
export interface RefusedOperator {
  group: string;
  ownerKind: string;
  objects: number;
  namespaces: string[];
  rules: Finding['rule'][];
}

/** Nobody sees an operator being refused: its pods simply do not come back. */
export function refusedOperators(findings: AuditFinding[]): RefusedOperator[] {
  const ownerOf = ({ object }: AuditFinding): { group: string; ownerKind: string } => {
    const owner = controllerOf(object);
    return { group: owner ? groupOf(owner) : '', ownerKind: owner?.kind ?? '' };
  };
  const distinct = (values: string[]): string[] => [...new Set(values)].filter(Boolean).sort();
  const owned = refusals(findings).filter(({ object }) => controllerOf(object));
  return groupFindings(owned, (each) => JSON.stringify(ownerOf(each))).map((group) => ({
    ...ownerOf(group[0]),
    objects: countObjects(group),
    namespaces: distinct(group.map(byNamespace)),
    rules: distinct(group.map(({ finding }) => finding.rule)),
  }));
}
