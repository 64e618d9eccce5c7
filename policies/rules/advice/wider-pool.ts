// How to give a pool more instance types, while it keeps those that it has and gets no other accelerator.
import type { RuleContext } from '../../engine/rule.js';
import type { TypeOfferings } from '../../model/catalog/catalog.js';
import type { Catalog, InstanceType } from '../../model/catalog/types.js';
import type { CapacityType, NodePool } from '../../model/karpenter.js';
import type { NodeSelectorRequirement } from '../../model/kubernetes.js';
import { LABEL } from '../../model/labels.js';
import { nameOf } from '../../model/objects.js';
import { poolRequirements } from '../../model/pools.js';
import { count, listSome, quote } from '../../model/wording.js';
import type { ProviderModel } from '../../model/provider.js';
import { providerOfMarket } from '../../providers/index.js';
import {
  acceleratorsOf,
  ceilingPrice,
  familiesOf,
  limitedTo,
  namingLabels,
  poolOptions,
  possibleOptions,
  typeNames,
  unseenTypes,
} from '../pool-offer.js';
import { ruleBrokenBy } from './other-rules.js';
import { describeEdit, edited, type RequirementEdit, spell } from './pool-edit.js';
import { narrowingWarning } from './stranding.js';

export interface Diversity {
  capacityTypes: readonly CapacityType[];
  minInstanceTypes: number;
  minFamilies: number;
}

interface Widening {
  pool: NodePool;
  catalog: Catalog;
  needed: Diversity;
  /** What the pool allows today, however it is bought. */
  present: readonly TypeOfferings[];
}

// A new type with an accelerator must cost less than this many times the pool's dearest.
const PRICE_FACTOR = 2;

/** The first change that really is enough, with what it would allow. */
export function suggestWider(
  pool: NodePool,
  catalog: Catalog,
  needed: Diversity,
  context: RuleContext,
): string {
  if (unseenTypes(catalog, poolRequirements(pool)))
    return 'List more instance types and families like its own.';
  const present = poolOptions(pool, catalog);
  if (present.length === 0) return 'Correct its requirements first: no instance type meets them all.';
  const widening = { pool, catalog, needed, present };
  let obstacle: string | undefined;
  for (const edit of edits(widening)) {
    const changed = edited(pool, edit);
    const counted = countedOptions(changed, widening);
    if (!isEnough(counted, needed) || !onlyAddsPeers(changed, widening)) continue;
    const broken = ruleBrokenBy(pool, changed, context);
    if (broken === undefined)
      return `${describeEdit(pool, edit)}: that allows ${counted.length}.${architectureNote(changed, widening)}`;
    obstacle = `Allowing enough would break rule ${quote(broken)}.`;
  }
  return `${obstacle ?? shortage(widening)} ${waysOut(widening, context)}`;
}

function countedOptions(pool: NodePool, { catalog, needed }: Widening): readonly TypeOfferings[] {
  return possibleOptions(
    catalog,
    limitedTo(poolRequirements(pool), LABEL.capacityType, needed.capacityTypes),
  );
}

function isEnough(options: readonly TypeOfferings[], { minInstanceTypes, minFamilies }: Diversity): boolean {
  return options.length >= minInstanceTypes && familiesOf(options).length >= minFamilies;
}

function valuesOf(options: readonly Pick<TypeOfferings, 'type'>[], key: string): string[] {
  return [...new Set(options.flatMap(({ type }) => type.labels[key] ?? []))].sort();
}

/** The labels by which the pool picks instance types. Its architecture and system are not up for change. */
function narrowingLabels({ pool, catalog }: Widening): string[] {
  const { ofInstance } = providerOfMarket(catalog).labels;
  return [...poolRequirements(pool)]
    .map(({ key }) => key)
    .filter((key) => key === LABEL.instanceType || ofInstance.includes(key));
}

/** From the usual to the last resort. */
function* edits(widening: Widening): Generator<RequirementEdit> {
  const narrowing = narrowingLabels(widening);
  const provider = providerOfMarket(widening.catalog);
  const naming = [...namingLabels(provider), provider.labels.generation];
  const hasAccelerators = widening.present.some(({ type }) => type.accelerator);
  if (!hasAccelerators)
    yield { remove: naming, add: usualRequirements(providerOfMarket(widening.catalog), widening.present) };
  for (const key of narrowing) yield { remove: [key] };
  if (!hasAccelerators)
    yield { remove: narrowing, add: usualRequirements(providerOfMarket(widening.catalog), widening.present) };
  for (const remove of [naming, narrowing]) {
    const values = typeNames(nearestPeers(remove, widening)).sort();
    yield { remove, add: [{ key: LABEL.instanceType, operator: 'In', values }] };
  }
}

/** General-purpose types of recent generations, and the pool's own. */
export function usualRequirements(
  { labels, generalPurpose }: ProviderModel,
  present: readonly Pick<TypeOfferings, 'type'>[],
): NodeSelectorRequirement[] {
  const categories = [
    ...new Set([...generalPurpose.categories, ...valuesOf(present, labels.category)]),
  ].sort();
  const oldest = Math.min(generalPurpose.generation, ...valuesOf(present, labels.generation).map(Number));
  return [
    { key: labels.category, operator: 'In', values: categories },
    { key: labels.generation, operator: 'Gt', values: [String(Math.max(0, oldest - 1))] },
  ];
}

/** A share of a GPU is not the same to a pod as the whole of one, and neither is one with less memory. */
function modelOf(type: InstanceType): string {
  const { accelerator } = type;
  if (!accelerator) return '';
  if (acceleratorsOf(type).length === 0) return `a share of ${accelerator.name}`;
  return `${accelerator.name} ${accelerator.memoryMiB}`;
}

/** Tells whether a type can stand in for one that the pool has. */
function peerTest({ present }: Widening): (type: InstanceType) => boolean {
  const dearest = new Map<string, number>();
  for (const { type } of present)
    dearest.set(modelOf(type), Math.max(ceilingPrice(type), dearest.get(modelOf(type)) ?? 0));
  return (type) => {
    const price = dearest.get(modelOf(type));
    return price !== undefined && (!type.accelerator || ceilingPrice(type) < PRICE_FACTOR * price);
  };
}

/** A pool that loses no type strands no pod, and the cheapest node for a pod costs no more than before. */
function onlyAddsPeers(changed: NodePool, widening: Widening): boolean {
  const wider = poolOptions(changed, widening.catalog);
  const names = new Set(typeNames(wider));
  const isPeer = peerTest(widening);
  return (
    widening.present.every(({ type }) => names.has(type.name)) && wider.every(({ type }) => isPeer(type))
  );
}

/** The pool's own types, and as many of their peers as it needs, the nearest in price first. */
function nearestPeers(remove: readonly string[], widening: Widening): TypeOfferings[] {
  const { pool, present, needed } = widening;
  const names = new Set(typeNames(present));
  const architectures = valuesOf(present, LABEL.arch);
  const price = Math.max(...present.map(({ type }) => ceilingPrice(type)));
  const isPeer = peerTest(widening);
  const gap = ({ type }: TypeOfferings): number => Math.abs(Math.log(ceilingPrice(type) / price));
  const open = countedOptions(edited(pool, { remove }), widening);
  const peers = open
    .filter(({ type }) => !names.has(type.name) && isPeer(type) && architectures.includes(type.spec.arch))
    .sort((a, b) => gap(a) - gap(b));

  const counted = open.filter(({ type }) => names.has(type.name));
  const families = new Set(familiesOf(counted));
  const added: TypeOfferings[] = [];
  for (const peer of peers) {
    const { family } = peer.type;
    const lacksFamily = families.size < needed.minFamilies && !families.has(family);
    if (!lacksFamily && counted.length + added.length >= needed.minInstanceTypes) continue;
    added.push(peer);
    families.add(family);
  }
  return [...present, ...added];
}

/** An image for one architecture crashes on the other, and few pods say which they need. */
function architectureNote(changed: NodePool, widening: Widening): string {
  const had = valuesOf(widening.present, LABEL.arch);
  const gained = valuesOf(poolOptions(changed, widening.catalog), LABEL.arch).find((it) => !had.includes(it));
  if (!gained) return '';
  const pin: NodeSelectorRequirement = { key: LABEL.arch, operator: 'In', values: had };
  const left = countedOptions(edited(changed, { add: [pin] }), widening);
  return isEnough(left, widening.needed)
    ? ` Some are ${gained}: if its pods' images do not run there, also add ${spell(pin)}, which leaves ${left.length}.`
    : ` Some are ${gained}, so its pods' images must run there.`;
}

function shortage(widening: Widening): string {
  const peers = nearestPeers(narrowingLabels(widening), widening);
  const models = [...new Set(peers.flatMap(({ type }) => type.accelerator?.name ?? []))];
  const alike =
    models.length > 0
      ? `have the same accelerator (${listSome(models)}) and cost under twice its dearest`
      : 'have the same architecture';
  const families = count(familiesOf(peers).length, 'family', 'families');
  return `In its zones, too few types ${alike}: ${peers.length}, in ${families}.`;
}

/** A pool that has only spot would pay several times as much on demand, so that is not advised. */
function waysOut({ pool, needed }: Widening, context: RuleContext): string {
  const exception = `Exempt the pool from this rule with a GuardrailException that has match: {kinds: ["NodePool"], names: [${quote(nameOf(pool))}]}.`;
  const edit: RequirementEdit = {
    remove: [LABEL.capacityType],
    add: [{ key: LABEL.capacityType, operator: 'In', values: ['on-demand'] }],
  };
  const changed = edited(pool, edit);
  const canDropSpot =
    needed.capacityTypes.join() === 'spot' &&
    poolRequirements(pool).allows(LABEL.capacityType, 'on-demand') &&
    !poolRequirements(pool).get(LABEL.capacityType)?.values.has('reserved') &&
    ruleBrokenBy(pool, changed, context) === undefined;
  if (!canDropSpot) return exception;
  const warning = narrowingWarning(pool, changed, 'spot', context);
  return `${exception} Or give up spot and its discount. ${describeEdit(pool, edit)}. ${warning}`;
}
