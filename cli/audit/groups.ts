import type { Finding } from '../../policies/engine/rule.js';
import { controllerOf, groupOf } from '../../policies/model/objects.js';
import { isDenial } from '../check/report.js';
import type { Sighting } from './survey.js';

export type Group = [first: Sighting, ...rest: Sighting[]];

/** In the order of their keys, so that two runs can be compared. */
export function groupBy(sightings: Sighting[], keyOf: (sighting: Sighting) => string): Group[] {
  const groups = new Map<string, Group>();
  for (const sighting of sightings) {
    const key = keyOf(sighting);
    const group = groups.get(key);
    if (group) group.push(sighting);
    else groups.set(key, [sighting]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

export const byRule = ({ finding }: Sighting): string => `${finding.policy}/${finding.rule}`;
export const byNamespace = ({ object }: Sighting): string => object.metadata.namespace ?? '';

export function countObjects(sightings: Sighting[]): number {
  return new Set(sightings.map(({ object }) => object)).size;
}

export function refusals(sightings: Sighting[]): Sighting[] {
  return sightings.filter(({ finding }) => isDenial(finding));
}

/** A controller other than Kubernetes' own, known by the kind that owns what it makes. */
export interface Operator {
  group: string;
  ownerKind: string;
  objects: number;
  namespaces: string[];
  rules: Finding['rule'][];
}

/** Nobody sees an operator being refused: its pods simply do not come back. */
export function refusedOperators(findings: Sighting[]): Operator[] {
  const ownerOf = ({ object }: Sighting): { group: string; ownerKind: string } => {
    const owner = controllerOf(object);
    return { group: owner ? groupOf(owner) : '', ownerKind: owner?.kind ?? '' };
  };
  const distinct = (values: string[]): string[] => [...new Set(values)].filter(Boolean).sort();
  const owned = refusals(findings).filter(({ object }) => controllerOf(object));
  return groupBy(owned, (sighting) => JSON.stringify(ownerOf(sighting))).map((group) => ({
    ...ownerOf(group[0]),
    objects: countObjects(group),
    namespaces: distinct(group.map(byNamespace)),
    rules: distinct(group.map(({ finding }) => finding.rule)),
  }));
}
