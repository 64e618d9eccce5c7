// Requirements that leave too few instance types, or none.
import type { Violation } from '../../engine/rule.js';
import { decides, offeringLabels, type TypeOfferings } from '../../model/catalog/catalog.js';
import type { Catalog } from '../../model/catalog/types.js';
import { canonicalLabelOn, OFFERING_LABELS } from '../../model/labels.js';
import { requirementOf } from '../../model/requirement.js';
import { Requirements } from '../../model/requirements.js';
import { count } from '../../model/wording.js';
import {
  brief,
  listedValues,
  possibleOptions,
  REQUIREMENTS_PATH,
  unknownLabels,
  unknownTypes,
  unseenTypes,
} from '../pool-offer.js';
import type { WrittenRequirement } from './labels.js';

/** `explained` are the faults already found in single entries, which need no second finding. */
export function launchFaults(
  entries: WrittenRequirement[],
  catalog: Catalog | undefined,
  explained: Violation[],
): Violation[] {
  const requirements = Requirements.of(entries).on(catalog ?? {});
  if (!isImpossible(entries, catalog))
    return [
      ...entries.flatMap((entry) => minValuesFaults(entry, requirements, catalog)),
      ...(catalog ? unknownLabels(catalog, requirements) : []),
    ];

  const conflict = smallestConflict(entries, catalog);
  const [first] = conflict;
  const isExplained = explained.some(({ path }) => path === first?.path);
  if (isExplained && conflict.length === 1) return [];
  const unseen = catalog && unseenTypes(catalog, requirements);
  if (unseen) return [unknownTypes(unseen)];
  const fault = { path: first?.path ?? REQUIREMENTS_PATH, key: 'launches nothing' };
  if (!first) return [{ ...fault, message: "no instance type suits its node class's images and subnets" }];
  const terms = conflict.map(
    (entry) => brief(requirementOf(entry)) + (isLabel(entry) ? ' (a template label)' : ''),
  );
  const subject = Requirements.of(conflict).contradiction() ? 'no node can meet' : 'no instance type matches';
  const fix = conflict.length > 1 ? 'Loosen or remove one of them.' : 'Loosen or remove it.';
  return [{ ...fault, message: `${subject} ${terms.join(' together with ')}`, fix }];
}

function isLabel({ path }: WrittenRequirement): boolean {
  return !path.startsWith(REQUIREMENTS_PATH);
}

function isImpossible(entries: WrittenRequirement[], catalog: Catalog | undefined): boolean {
  const requirements = Requirements.of(entries).on(catalog ?? {});
  if (requirements.contradiction()) return true;
  return catalog !== undefined && possibleOptions(catalog, requirements).length === 0;
}

/** Entries that are impossible together, and possible without any one of them. */
export function smallestConflict(
  entries: WrittenRequirement[],
  catalog: Catalog | undefined,
): WrittenRequirement[] {
  let conflict = entries;
  for (const entry of entries) {
    const rest = conflict.filter((other) => other !== entry);
    if (isImpossible(rest, catalog)) conflict = rest;
  }
  return conflict;
}

function minValuesFaults(
  entry: WrittenRequirement,
  requirements: Requirements,
  catalog: Catalog | undefined,
): Violation[] {
  const { minValues = 0 } = entry;
  if (minValues === 0) return [];
  const key = canonicalLabelOn(catalog ?? {}, entry.key);
  const isCounted = catalog && decides(catalog, key);
  const listed = listedValues(requirements, key)?.length ?? Infinity;
  const found = isCounted ? distinctValues(possibleOptions(catalog, requirements), key) : listed;
  if (found >= minValues) return [];
  const path = `${entry.path}.minValues`;
  const unseen = isCounted && unseenTypes(catalog, requirements);
  if (unseen && Math.min(listed, found + unseen.mostTypes) >= minValues) return [unknownTypes(unseen, path)];
  return [
    {
      path,
      key: `minValues ${key}`,
      magnitude: minValues - found,
      message: `is ${minValues}, but the pool allows ${count(found, 'value')} of ${key}, so it launches nothing`,
      fix: found > 0 ? `Lower it to ${found}, or allow more.` : 'Remove it.',
    },
  ];
}

function distinctValues(options: readonly TypeOfferings[], key: string): number {
  const labelled = options.flatMap(({ type, offerings }) =>
    OFFERING_LABELS.has(key) ? offerings.map(offeringLabels) : [type.labels],
  );
  return new Set(labelled.flatMap((labels) => labels[key] ?? [])).size;
}
