// Chooses what a NodeClaim gets.
import { offeringKey, optionsFor } from '../../../policies/model/catalog/catalog.js';
import { offeringLabels } from '../../../policies/model/catalog/instance-labels.js';
import type { Catalog, InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { nameOf } from '../../../policies/model/objects.js';
import type { InstanceDetails } from '../../../policies/model/provider.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { fitsIn, formatResources, parseResources } from '../../../policies/model/resources.js';
import { UNREGISTERED_TAINT } from '../../../policies/model/taints.js';
import { listSome } from '../../../policies/model/wording.js';
import { type LaunchRequest, NoCapacityError } from '../cloud.js';
import type { Faults } from './faults.js';
import { type Machine, PROVIDER_PREFIX } from './machines.js';

export interface Choice {
  type: InstanceType;
  offering: Offering;
  key: string;
}

const CAPACITY_ORDER: CapacityType[] = ['reserved', 'spot', 'on-demand'];

/** The cheapest offering with capacity, of the first capacity type that has one. */
export function choose(
  { claim, unavailable }: LaunchRequest,
  catalog: Catalog,
  faults: Faults,
): { choice: Choice; exhausted: string[] } {
  const requests = parseResources(claim.spec.resources?.requests);
  const rank = ({ offering }: Choice): number => CAPACITY_ORDER.indexOf(offering.capacityType);
  const choices = optionsFor(catalog, Requirements.of(claim.spec.requirements))
    .filter(({ type }) => fitsIn(requests, type.allocatable))
    .flatMap(({ type, offerings }) =>
      offerings.map((offering) => ({ type, offering, key: offeringKey(type.name, offering) })),
    )
    .filter(({ key }) => !unavailable.has(key))
    .sort((a, b) => rank(a) - rank(b) || a.offering.price - b.offering.price);
  const choice = choices.find(({ key }) => faults.hasCapacity(key));
  const exhausted = choices.slice(0, choice && choices.indexOf(choice)).map(({ key }) => key);
  if (choice) return { choice, exhausted };
  const why = exhausted.length > 0 ? `no capacity for ${listSome(exhausted)}` : 'no offering meets the claim';
  throw new NoCapacityError(why, exhausted);
}

export function machineFor(
  id: string,
  { claim }: LaunchRequest,
  { type, offering }: Choice,
  details: InstanceDetails,
  faults: Faults,
): Machine {
  const { zone, capacityType } = offering;
  const nodePool = claim.metadata.labels?.[LABEL.nodePool] ?? '';
  const launchedAt = Date.now();
  const joinDelay = faults.joinDelay(nodePool);
  const startupTaints = faults.clearStartupTaints ? [] : (claim.spec.startupTaints ?? []);
  return {
    instance: {
      providerId: `${PROVIDER_PREFIX}${zone}/${id}`,
      instanceType: type.name,
      zone,
      capacityType,
      state: 'running',
      launchedAt,
      nodePool,
      nodeClaim: nameOf(claim),
      ...details,
    },
    joinsAt: joinDelay === null ? null : launchedAt + joinDelay,
    labels: {
      ...claim.metadata.labels,
      ...type.labels,
      ...offeringLabels(offering),
      // Or registration would put the startup taints back, on a node with user data of its own.
      ...(faults.clearStartupTaints && { [LABEL.doNotSyncTaints]: 'true' }),
    },
    taints: [...(claim.spec.taints ?? []), ...startupTaints, UNREGISTERED_TAINT],
    capacity: formatResources(type.capacity),
    allocatable: formatResources(type.allocatable),
  };
}
