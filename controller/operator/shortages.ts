// What a launch that found no capacity says about the next ones.
import { offeringKey, optionsFor } from '../../policies/model/catalog/catalog.js';
import type { Catalog } from '../../policies/model/catalog/types.js';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import { LABEL } from '../../policies/model/labels.js';
import { memoize } from '../../policies/model/memo.js';
import { conditionOf, isDeleting } from '../../policies/model/objects.js';
import { poolRequirements } from '../../policies/model/pools.js';
import { Requirements } from '../../policies/model/requirements.js';
import { amountOf } from '../../policies/model/resources.js';
import type { PlannedNodeClaim } from '../plan/provision-plan.js';
import type { Context } from './context.js';
import { poolNameOf } from './node-claims.js';

/** A launch that is refused this many instance types has met a shortage of more than those. */
const BROAD = 20;
/** The second period of `unavailable` in every so many has no guesses, so that a wrong one starves no pod. */
const PERIODS_PER_SWEEP = 5;

const GUESSED = ['spot', 'on-demand'];

/** By capacity type: when its broad shortage was first and last met. */
const spellsIn = memoize<Context, Map<string, { since: number; at: number }>>(() => new Map());

function capacityTypesOf({ spec }: NodeClaim): string[] {
  return [...(Requirements.of(spec.requirements).get(LABEL.capacityType)?.values ?? [])];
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
  const { unavailable, shortages } = context.state;
  const missed = exhausted.length > 0 ? GUESSED.filter((capacityType) => capacityType !== bought) : [];
  const guessed = missed.flatMap((it) => largerSizes(context, nodeClaim, catalog, new Set(exhausted), it));
  for (const key of [...exhausted, ...guessed]) unavailable.add(key);
  if (bought) return void shortages.delete(poolNameOf(nodeClaim));
  const capacityTypes = capacityTypesOf(nodeClaim);
  const message = `its launches have found no ${capacityTypes.join(' or ') || 'free'} capacity`;
  shortages.set(poolNameOf(nodeClaim), { message, at: context.now(), capacityTypes });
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

/** A pool that was just refused a capacity type asks for it with one NodeClaim at a time, until one launches. */
export function worthTrying(context: Context, launches: readonly PlannedNodeClaim[]): PlannedNodeClaim[] {
  const { shortages, nodeClaimsOfPool } = context.state;
  const isAsking = (it: NodeClaim): boolean => !isDeleting(it) && !conditionOf(it, 'Launched');
  const asking = new Set<string>();
  return launches.filter(({ nodePool, capacityType }) => {
    const { at, capacityTypes } = shortages.get(nodePool) ?? {};
    if (!isRecent(context, at) || !capacityTypes?.includes(capacityType)) return true;
    const isFirst = !asking.has(nodePool) && !nodeClaimsOfPool(nodePool).some(isAsking);
    asking.add(nodePool);
    return isFirst;
  });
}
