import { catalogOf } from '../engine/reach.js';
import { defineRule, type Violation } from '../engine/rule.js';
import { integer, object } from '../engine/schema.js';
import type { Option } from '../model/catalog/catalog.js';
import { hasAccelerator, parseTypeName } from '../model/catalog/instance-labels.js';
import type { Catalog } from '../model/catalog/types.js';
import type { CapacityType, NodePool } from '../model/karpenter.js';
import type { NodeSelectorRequirement } from '../model/kubernetes.js';
import { INSTANCE_LABELS, LABEL } from '../model/labels.js';
import { poolRequirements } from '../model/pools.js';
import { Requirements } from '../model/requirements.js';
import { count, listSome } from '../model/wording.js';
import {
  brief,
  CAPACITY_TYPES,
  capacityTypeList,
  limitedTo,
  listedValues,
  poolOptions,
  possibleOptions,
  REQUIREMENTS_PATH,
  shortLabel,
  typeNames,
  unknownProvider,
  unknownTypes,
  unseenTypes,
  without,
} from './pool-offer.js';

const schema = object(
  'A pool needs enough instance types, families and zones, or one shortage at EC2 leaves it with nothing to launch. It counts what the catalog really offers under the requirements and template labels.',
  {
    optional: {
      capacityTypes: capacityTypeList(
        'Only pools that can launch one of these are judged, and only these offerings count. All if omitted.',
      ),
      minInstanceTypes: integer('The fewest instance types.', { default: 1 }),
      minFamilies: integer('The fewest instance families, such as `m6i`.', { default: 1 }),
      minZones: integer('The fewest zones.', { default: 1 }),
    },
  },
);

interface Params {
  capacityTypes: readonly CapacityType[];
  minInstanceTypes: number;
  minFamilies: number;
  minZones: number;
}

/** One way in which a pool can be too narrow. */
interface Measure {
  nouns: [singular: string, plural: string];
  found: string[];
  needed: number;
  /** How many more there could be among types that the catalog does not know. */
  mostUnseen: number;
  fix(): string | undefined;
}

export const nodePoolDiversity = defineRule({
  schema,
  needs: ['EC2NodeClass'],

  prepare({ capacityTypes, minInstanceTypes = 1, minFamilies = 1, minZones = 1 }): Params {
    const judged = capacityTypes?.length ? capacityTypes : CAPACITY_TYPES;
    return { capacityTypes: judged, minInstanceTypes, minFamilies, minZones };
  },

  checkNodePool(pool, params, { facts }): Violation[] {
    const requirements = limitedTo(poolRequirements(pool), LABEL.capacityType, params.capacityTypes);
    if (listedValues(requirements, LABEL.capacityType)?.length === 0) return [];
    const catalog = catalogOf(pool, facts);
    return catalog
      ? checkInCatalog(pool, requirements, catalog, params)
      : checkListsOnly(pool, requirements, params);
  },

  poolBounds: (_pool, diversity) => ({ diversity }),
});

function checkInCatalog(
  pool: NodePool,
  requirements: Requirements,
  catalog: Catalog,
  params: Params,
): Violation[] {
  const options = possibleOptions(catalog, requirements);
  const unseen = unseenTypes(catalog, requirements);
  // Its types are not sold in this way, as Macs are not sold as spot.
  if (options.length === 0 && !unseen && poolOptions(pool, catalog).length > 0) return [];

  const measures = measuresOf(options, requirements, catalog, params);
  const short = measures.filter(({ found, needed }) => found.length < needed);
  const certain = short.filter(({ found, needed, mostUnseen }) => found.length + mostUnseen < needed);
  if (certain.length > 0) return certain.map((measure) => shortfall(pool, measure));
  if (unseen && short.length > 0) return [unknownTypes(unseen)];
  return uncountedLabels(requirements, catalog);
}

function measuresOf(
  options: readonly Option[],
  requirements: Requirements,
  catalog: Catalog,
  params: Params,
): Measure[] {
  const unseen = unseenTypes(catalog, requirements);
  const bought = params.capacityTypes.length === 1 ? `${params.capacityTypes.join()} ` : '';
  const zones = zonesOf(options, requirements);
  const openZones = catalog.zones.filter((zone) => requirements.allows(LABEL.zone, zone));
  const widen = (): string | undefined => suggestWider(options, requirements, catalog, params);
  const hasEnoughTypes = options.length + (unseen?.mostTypes ?? 0) >= params.minInstanceTypes;
  return [
    {
      nouns: [`${bought}instance type`, `${bought}instance types`],
      found: typeNames(options),
      needed: params.minInstanceTypes,
      mostUnseen: unseen?.mostTypes ?? 0,
      fix: widen,
    },
    {
      nouns: ['instance family', 'instance families'],
      found: familiesOf(options),
      needed: params.minFamilies,
      mostUnseen: unseen?.mostFamilies ?? 0,
      fix: () => (hasEnoughTypes ? widen() : undefined),
    },
    {
      nouns: ['zone', 'zones'],
      found: zones,
      needed: params.minZones,
      mostUnseen: unseen ? Math.max(0, openZones.length - zones.length) : 0,
      fix: () => suggestZones(requirements, catalog, params),
    },
  ];
}

function familiesOf(options: readonly Option[]): string[] {
  return [...new Set(options.map(({ type }) => parseTypeName(type.name).family))];
}

/** The embedded catalog has no zone IDs, but a list of them still caps the number of zones. */
function zonesOf(options: readonly Option[], requirements: Requirements): string[] {
  const zones = new Set(options.flatMap(({ offerings }) => offerings.map(({ zone }) => zone)));
  const ids = listedValues(requirements, LABEL.zoneId);
  return ids && ids.length < zones.size ? ids : [...zones].sort();
}

function shortfall(pool: NodePool, measure: Measure): Violation {
  const { nouns, found, needed, mostUnseen } = measure;
  const amount = count(found.length + mostUnseen, ...nouns);
  const allowed =
    mostUnseen > 0 ? `at most ${amount}` : amount + (found.length > 0 ? ` (${listSome(found)})` : '');
  const fix = measure.fix();
  return {
    path: REQUIREMENTS_PATH,
    key: nouns[0],
    magnitude: needed - found.length - mostUnseen,
    message: `allows ${allowed}, needs ${needed}`,
    fix: fix && fix + labelNote(pool),
  };
}

function labelNote(pool: NodePool): string {
  const keys = [...Requirements.ofLabels(pool.spec.template.metadata?.labels)].map(({ key }) => key);
  const narrowing = keys.filter((key) => INSTANCE_LABELS.has(key) || key === LABEL.zone);
  return narrowing.length > 0 ? ` The template label ${listSome(narrowing)} narrows the pool too.` : '';
}

/** Labels that the catalog has no values for rule out types that the count still holds. */
function uncountedLabels(requirements: Requirements, catalog: Catalog): Violation[] {
  const uncounted = [LABEL.clockSpeed, LABEL.encryptionInTransit].filter(
    (key) => catalog.unknownLabels.has(key) && requirements.get(key),
  );
  if (uncounted.length === 0) return [];
  const message = `the embedded catalog does not know which types meet ${uncounted.map(shortLabel).join(' and ')}`;
  return [{ path: REQUIREMENTS_PATH, message, unknown: true }];
}

/** With no catalog, a list that is too short is still too short. */
function checkListsOnly(pool: NodePool, requirements: Requirements, params: Params): Violation[] {
  const lists: [string, string, number][] = [
    [LABEL.instanceType, 'instance type', Math.max(params.minInstanceTypes, params.minFamilies)],
    [LABEL.zone, 'zone', params.minZones],
  ];
  const violations = lists.flatMap(([key, noun, needed]) => {
    const found = listedValues(requirements, key);
    if (!found || found.length >= needed) return [];
    const fix = (): string => `List more values for ${key}, or remove that requirement.`;
    return [shortfall(pool, { nouns: [noun, `${noun}s`], found, needed, mostUnseen: 0, fix })];
  });
  return violations.length > 0 ? violations : [unknownProvider(pool)];
}

const NAMING_LABELS = [LABEL.instanceType, LABEL.family, LABEL.category, LABEL.generation];
const GENERAL_PURPOSE: NodeSelectorRequirement[] = [
  { key: LABEL.category, operator: 'In', values: ['c', 'm', 'r'] },
  { key: LABEL.generation, operator: 'Gt', values: ['5'] },
];
const WITH_GPUS: NodeSelectorRequirement[] = [{ key: LABEL.category, operator: 'In', values: ['g', 'p'] }];

/** The first change that really is enough, with what it would allow. */
function suggestWider(
  options: readonly Option[],
  requirements: Requirements,
  catalog: Catalog,
  params: Params,
): string | undefined {
  const isForGpus = options.length > 0 && options.every(({ type }) => hasAccelerator(type.spec));
  const usual = Requirements.of(isForGpus ? WITH_GPUS : GENERAL_PURPOSE);
  const useUsual = `Use ${[...usual].map(brief).join(' and ')} instead`;
  const narrowing = [...requirements]
    .map(({ key }) => key)
    .filter((key) => INSTANCE_LABELS.has(key) && key.includes('instance-'));
  const others = narrowing.filter((key) => !NAMING_LABELS.some((naming) => naming === key));
  const changes: [string, Requirements][] = [
    [useUsual, without(requirements, ...NAMING_LABELS).and(usual)],
    ...narrowing.map((key): [string, Requirements] => [
      `Remove the requirement on ${shortLabel(key)}`,
      without(requirements, key),
    ]),
    [
      `${useUsual}, without ${others.map(shortLabel).join(', ')}`,
      without(requirements, ...narrowing).and(usual),
    ],
  ];
  for (const [advice, changed] of changes) {
    const wider = possibleOptions(catalog, changed);
    if (wider.length >= params.minInstanceTypes && familiesOf(wider).length >= params.minFamilies)
      return `${advice}: that allows ${wider.length}.`;
  }
  return 'Loosen its requirements.';
}

function suggestZones(requirements: Requirements, catalog: Catalog, params: Params): string | undefined {
  const key = [LABEL.zone, LABEL.zoneId].find((label) => requirements.get(label));
  const open = without(requirements, LABEL.zone, LABEL.zoneId);
  const zones = zonesOf(possibleOptions(catalog, open), open);
  if (key && zones.length >= params.minZones)
    return `Remove the requirement on ${key}: that allows ${count(zones.length, 'zone')}.`;
  if (key && zones.length > 0) return `List more zones for ${key}.`;
  if (catalog.zones.length < params.minZones) return 'Give its EC2NodeClass subnets in more zones.';
  return zones.length > 0 ? 'Allow instance types that more zones offer.' : undefined;
}
