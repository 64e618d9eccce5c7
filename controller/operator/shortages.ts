// What a launch that found no capacity says about the next ones.
import { offeringKey, optionsFor } from '../../policies/model/catalog/catalog.js';
import type { Catalog } from '../../policies/model/catalog/types.js';
import { getOrAdd } from '../../policies/model/collections.js';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import { LABEL } from '../../policies/model/labels.js';
import { memoize } from '../../policies/model/memo.js';
import { conditionOf, isDeleting, nameOf } from '../../policies/model/objects.js';
import { poolRequirements } from '../../policies/model/pools.js';
import { allows } from '../../policies/model/requirement.js';
import { Requirements } from '../../policies/model/requirements.js';
import { amountOf } from '../../policies/model/resources.js';
import type { PlannedNodeClaim } from '../plan/provision-plan.js';
import { askerOf } from '../plan/provision.js';
import type { Context } from './context.js';
import { poolNameOf } from './node-claims.js';

/** A launch that is refused this many instance types has met a shortage of more than those. */
const BROAD = 20;
/** The second period of `unavailable` in every so many has no guesses, so that what a pod's few tries miss is found. */
const PERIODS_PER_SWEEP = 5;
/** A workload tries guessed offerings until it has been refused this often in a period, and at least once. */
const TRIES = 4;

const GUESSED = ['spot', 'on-demand'];

/** By capacity type: when its broad shortage was first and last met. */
const spellsIn = memoize<Context, Map<string, { since: number; at: number }>>(() => new Map());

/** By `askerOf`: how often it was refused in the period that began at `since`. */
const refusalsIn = memoize<Context, Map<string, { since: number; count: number }>>(() => new Map());

const requirementsOf = memoize(({ spec }: NodeClaim) => Requirements.of(spec.requirements));

function listed(nodeClaim: NodeClaim, key: string): string[] {
  return [...(requirementsOf(nodeClaim).get(key)?.values ?? [])];
}

/** A launch is tried again once its offerings are no longer avoided. If none is, nothing waits for them. */
export function isRecent({ timings, now }: Context, at = -Infinity): boolean {
  return now() - at < 2 * timings.unavailable;
}

/** Takes in a launch's outcome. `bought` is the capacity type that it got, if it got any. */
export function learnFromLaunch(
  context: Context,
  nodeClaim: NodeClaim,
  catalog: Catalog,
  exhausted: readonly string[],
  bought?: string,
): void {
  const { unavailable, guessed, shortages } = context.state;
  if (!bought) countRefusal(context, nodeClaim, exhausted);
  const missed = exhausted.length > 0 ? GUESSED.filter((capacityType) => capacityType !== bought) : [];
  const larger = missed.flatMap((it) => largerSizes(context, nodeClaim, catalog, new Set(exhausted), it));
  for (const key of exhausted) unavailable.add(key);
  for (const key of larger) guessed.add(key);
  if (bought) return void shortages.delete(poolNameOf(nodeClaim));
  const capacityTypes = listed(nodeClaim, LABEL.capacityType);
  const message = `its launches have found no ${capacityTypes.join(' or ') || 'free'} capacity`;
  const last = shortages.get(poolNameOf(nodeClaim));
  const earlier = isRecent(context, last?.at) ? last?.types : undefined;
  const types = new Set([...(earlier ?? []), ...listed(nodeClaim, LABEL.instanceType)]);
  shortages.set(poolNameOf(nodeClaim), { message, at: context.now(), capacityTypes, types });
}

/** Ends the tries on guessed offerings of the NodeClaim's workloads, or they would go through the whole catalog. */
function countRefusal(context: Context, nodeClaim: NodeClaim, exhausted: readonly string[]): void {
  const { state, timings } = context;
  const [refusals, now] = [refusalsIn(context), context.now()];
  for (const [asker, { since }] of refusals) if (now - since >= timings.unavailable) refusals.delete(asker);
  const news = exhausted.filter((key) => !state.unavailable.has(key));
  const wasGuessed = news.length > 0 && news.every((key) => state.guessed.has(key));
  const pods = state.nominations.podsFor(nameOf(nodeClaim)).flatMap((pod) => state.podAt(pod) ?? []);
  for (const asker of new Set(pods.map(askerOf))) {
    const { since = now, count = 0 } = refusals.get(asker) ?? {};
    refusals.set(asker, { since, count: count + 1 });
    if (wasGuessed && count + 1 >= TRIES) state.triedInVain.add(asker);
  }
}

/**
 * A family's sizes share hosts, so a zone with no room for one has none for a larger. The pool's far larger types of
 * any family go with them, or the next plan would leap to one of those.
 */
function largerSizes(
  context: Context,
  nodeClaim: NodeClaim,
  catalog: Catalog,
  exhausted: ReadonlySet<string>,
  capacityType: string,
): string[] {
  const offers = catalog.types.flatMap(({ name, family, capacity, offerings }) =>
    offerings
      .filter((offering) => offering.capacityType === capacityType)
      .map((it) => ({
        name,
        family,
        zone: it.zone,
        key: offeringKey(name, it),
        cpu: amountOf(capacity, 'cpu'),
      })),
  );
  const refused = offers.filter(({ key }) => exhausted.has(key)).sort((a, b) => b.cpu - a.cpu);
  const isBroad = new Set(refused.map(({ name }) => name)).size >= BROAD;
  if (!mayGuess(context, capacityType, isBroad)) return [];
  const smallest = new Map(refused.map(({ family, zone, cpu }) => [`${family} ${zone}`, cpu]));
  const zones = new Set(refused.map(({ zone }) => zone));
  const pool = isBroad ? context.state.nodePools.get(poolNameOf(nodeClaim)) : undefined;
  const ofPool = new Set(pool && optionsFor(catalog, poolRequirements(pool)).map(({ type }) => type.name));
  return offers
    .filter(
      ({ name, family, zone, cpu }) =>
        cpu >= (smallest.get(`${family} ${zone}`) ?? Infinity) ||
        (ofPool.has(name) && zones.has(zone) && cpu > 2 * (refused[0]?.cpu ?? Infinity)),
    )
    .map(({ key }) => key);
}

function mayGuess(context: Context, capacityType: string, isBroad: boolean): boolean {
  const [spell, at] = [spellsIn(context).get(capacityType), context.now()];
  const isOn = spell !== undefined && isRecent(context, spell.at);
  const since = isOn ? spell.since : at;
  if (isBroad) spellsIn(context).set(capacityType, { since, at });
  return (
    (isBroad || isOn) && Math.floor((at - since) / context.timings.unavailable) % PERIODS_PER_SWEEP !== 1
  );
}

/** Whether some offering suits both. The first is a planned one, which lists what it allows. */
function overlaps(planned: NodeClaim, other: NodeClaim): boolean {
  return [LABEL.zone, LABEL.capacityType, LABEL.instanceType].every((key) => {
    const requirement = requirementsOf(other).get(key);
    return !requirement || listed(planned, key).some((value) => allows(requirement, value));
  });
}

/** Of the launches that a pool's shortage puts in doubt, those that ask for the same offerings go one at a time. */
export function worthTrying(context: Context, launches: readonly PlannedNodeClaim[]): PlannedNodeClaim[] {
  const { shortages, nodeClaimsOfPool } = context.state;
  const isAsking = (it: NodeClaim): boolean => !isDeleting(it) && !conditionOf(it, 'Launched');
  const asking = new Map<string, NodeClaim[]>();
  return launches.filter(({ nodePool, capacityType, nodeClaim }) => {
    const { at, capacityTypes, types } = shortages.get(nodePool) ?? {};
    if (!isRecent(context, at) || !types || !capacityTypes?.includes(capacityType)) return true;
    if (types.size < BROAD && !listed(nodeClaim, LABEL.instanceType).some((it) => types.has(it))) return true;
    const tries = getOrAdd(asking, nodePool, () => nodeClaimsOfPool(nodePool).filter(isAsking));
    if (tries.some((other) => overlaps(nodeClaim, other))) return false;
    tries.push(nodeClaim);
    return true;
  });
}
