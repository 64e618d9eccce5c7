import type { IntOrPercent, OwnerReference, PodDisruptionBudget } from './kubernetes.js';
import { controllerOf } from './objects.js';

/** A count, or a percentage of `total` rounded up, as both PDBs and node budgets take it. */
export function scaledCount(value: IntOrPercent, total: number): number | undefined {
  const match = /^(\d+)(%?)$/.exec(String(value));
  if (!match) return undefined;
  return match[2] ? Math.ceil((Number(match[1]) * total) / 100) : Number(match[1]);
}

/** How many of a PDB's pods may be evicted now. A PDB with neither field never allows one. */
export function allowedDisruptions(pdb: PodDisruptionBudget, expected: number, healthy = expected): number {
  const { minAvailable, maxUnavailable } = pdb.spec ?? {};
  let mustStay = Infinity;
  if (maxUnavailable != null) mustStay = Math.max(0, expected - (scaledCount(maxUnavailable, expected) ?? 0));
  else if (minAvailable != null) mustStay = scaledCount(minAvailable, expected) ?? Infinity;
  return Math.max(0, healthy - mustStay);
}

/** Whether the PDB allows no disruption, however many pods it selects. */
export function blocksAtAnySize(pdb: PodDisruptionBudget): boolean {
  return allowedDisruptions(pdb, 2 ** 32) === 0;
}

/** Whether it lets all of so many pods go at once. */
export function protectsNothing(pdb: PodDisruptionBudget, pods: number): boolean {
  return allowedDisruptions(pdb, pods) >= pods;
}

/** Whether Kubernetes must ask the pods' owners for their scale in order to compute it. */
export function needsScale({ spec }: PodDisruptionBudget): boolean {
  return spec?.maxUnavailable != null || typeof spec?.minAvailable === 'string';
}

export function settingOf({ spec }: PodDisruptionBudget): { field: string; text: string } {
  if (spec?.maxUnavailable != null)
    return { field: 'spec.maxUnavailable', text: `maxUnavailable: ${spec.maxUnavailable}` };
  if (spec?.minAvailable != null)
    return { field: 'spec.minAvailable', text: `minAvailable: ${spec.minAvailable}` };
  return { field: 'spec', text: 'neither minAvailable nor maxUnavailable' };
}

const MAX_NAME_LENGTH = 253;

/** The name differs from one that a team would choose, since Helm does not take over an object that it did not make. */
export function generatedPdbName({ kind, name, uid }: OwnerReference): string {
  const suffix = `-${kind.toLowerCase()}-banister`;
  if (name.length + suffix.length <= MAX_NAME_LENGTH) return name + suffix;
  return `${name.slice(0, MAX_NAME_LENGTH - suffix.length - uid.length)}${uid}${suffix}`;
}

export function isGeneratedPdb(pdb: PodDisruptionBudget): boolean {
  const owner = controllerOf(pdb);
  return owner !== undefined && pdb.metadata.name === generatedPdbName(owner);
}
