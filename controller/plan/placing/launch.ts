import type { Pod } from '../../../policies/model/kubernetes.js';
import { isCloudLabel } from '../../../policies/model/labels.js';
import { keyOf } from '../../../policies/model/objects.js';
import { someValue } from '../../../policies/model/requirement.js';
import { amountOf, type Resources } from '../../../policies/model/resources.js';
import { count, formatDollars, listSome } from '../../../policies/model/wording.js';
import { claimFor, planAnnotations } from '../claims.js';
import type { Size } from '../cluster/room.js';
import { bump } from '../collections.js';
import type { Load } from '../packing/load.js';
import type { Launch } from '../provision-plan.js';
import type { Widened } from './widen.js';

/** A launch, but for the names of its pods. */
export type Design = Omit<Launch, 'pods'>;

export function designOf(widened: Widened, { contents, open }: Pick<Load, 'contents' | 'open'>): Design {
  const { shape, offering } = widened;
  const { pool, nodeClass, name, requirements } = shape.pool;
  const requested = requestsOf([...contents, ...shape.daemons.map((daemon) => [daemon, 1] as const)]);
  const chosen = [...(open ?? [])].filter(({ key }) => isCloudLabel(key) || requirements.get(key));
  // A label that the catalog does not know is taken to be as the pods ask.
  const assumed = chosen.filter(({ key, allowsAbsent }) => isCloudLabel(key) && !allowsAbsent);
  const claim = claimFor(pool, nodeClass, {
    requirements: widened.requirements.and(chosen),
    requests: requested,
    labels: Object.fromEntries(assumed.map((requirement) => [requirement.key, someValue(requirement) ?? ''])),
  });
  return {
    nodePool: name,
    claim,
    instanceType: shape.type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.price,
    requested,
    allocatable: shape.type.allocatable,
    reason: reasonFor(widened, requested),
  };
}

export function launchOf(design: Design, pods: readonly Pod[], purpose?: string): Launch {
  const { claim } = design;
  const names = pods.map(keyOf);
  const reason = `${purpose ?? `For ${count(names.length, 'pod')}: ${listSome(names)}.`} ${design.reason}`;
  const annotations = { ...claim.metadata.annotations, ...planAnnotations(reason, names) };
  return {
    ...design,
    claim: { ...claim, metadata: { ...claim.metadata, annotations } },
    pods: names,
    reason,
  };
}

function requestsOf(groups: readonly (readonly [{ size: Size }, number])[]): Resources {
  const total = new Map<string, number>();
  for (const [{ size }, pods] of groups) {
    bump(total, 'cpu', size.cpu * pods);
    bump(total, 'memory', size.memory * pods);
    bump(total, 'pods', size.pods * pods);
    for (const [name, amount] of size.extras) bump(total, name, amount * pods);
  }
  return Object.fromEntries(total);
}

export function percentUsed(requested: Resources, allocatable: Resources, name: string): number {
  return Math.round((100 * amountOf(requested, name)) / (amountOf(allocatable, name) || 1));
}

function reasonFor({ shape, offering, options }: Widened, requested: Resources): string {
  const { name, allocatable } = shape.type;
  const used = (resource: string): string => `${percentUsed(requested, allocatable, resource)}%`;
  const others = options.filter(({ type }) => type !== shape.type);
  const priced = others.map((other, index) =>
    index < 3 ? `${other.type.name} (${formatDollars(other.price)})` : '',
  );
  return [
    `Chose ${offering.capacityType} ${name} of pool ${shape.pool.name} at ${formatDollars(offering.price)} an hour,`,
    `with ${used('cpu')} of its CPU and ${used('memory')} of its memory requested.`,
    others.length > 0 ? `Also allowed: ${listSome(priced)}.` : 'No other type fits the pods and the limits.',
  ].join(' ');
}
