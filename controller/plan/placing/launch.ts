import type { Pod } from '../../../policies/model/kubernetes.js';
import { isCloudLabel } from '../../../policies/model/labels.js';
import { keyOf } from '../../../policies/model/objects.js';
import { someValue } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { amountOf, type Resources } from '../../../policies/model/resources.js';
import { count, formatDollars, listSome } from '../../../policies/model/wording.js';
import { claimFor, planAnnotations } from '../claims.js';
import type { PodClass } from '../cluster/pod-class.js';
import type { Launch } from '../provision-plan.js';
import type { Widened } from './widen.js';

export interface Cargo {
  pods: Pod[];
  classes: Map<PodClass, number>;
  /** What the pods ask of the labels that they may choose. */
  open?: Requirements;
}

export function launchOf(widened: Widened, { pods, classes, open }: Cargo, purpose?: string): Launch {
  const { shape, offering } = widened;
  const { pool, nodeClass, name } = shape.pool;
  const names = pods.map(keyOf);
  const requested = requestsOf([...classes, ...shape.daemons.map((daemon) => [daemon, 1] as const)]);
  const reason = reasonFor(
    widened,
    requested,
    purpose ?? `For ${count(names.length, 'pod')}: ${listSome(names)}.`,
  );
  const chosen = open?.filter(
    ({ key }) => isCloudLabel(key) || shape.pool.requirements.get(key) !== undefined,
  );
  // A label that the catalog does not know is taken to be as the pods ask.
  const assumed = [...(chosen ?? Requirements.NONE)].filter(
    ({ key, allowsAbsent }) => isCloudLabel(key) && !allowsAbsent,
  );
  const claim = claimFor(pool, nodeClass, {
    requirements: widened.requirements.and(chosen ?? []),
    requests: requested,
    labels: Object.fromEntries(assumed.map((requirement) => [requirement.key, someValue(requirement) ?? ''])),
    annotations: planAnnotations(reason, names),
  });
  return {
    nodePool: name,
    claim,
    instanceType: shape.type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.price,
    pods: names,
    requested,
    allocatable: shape.type.allocatable,
    reason,
  };
}

function requestsOf(classes: readonly (readonly [PodClass, number])[]): Resources {
  const total = new Map<string, number>();
  for (const [{ requests }, pods] of classes) {
    for (const name in requests) total.set(name, (total.get(name) ?? 0) + amountOf(requests, name) * pods);
  }
  return Object.fromEntries(total);
}

export function percentUsed(requested: Resources, allocatable: Resources, name: string): number {
  return Math.round((100 * amountOf(requested, name)) / (amountOf(allocatable, name) || 1));
}

function reasonFor({ shape, offering, options }: Widened, requested: Resources, purpose: string): string {
  const { name, allocatable } = shape.type;
  const used = (resource: string): string => `${percentUsed(requested, allocatable, resource)}%`;
  const others = options.filter(({ type }) => type !== shape.type);
  const priced = others.map((other, index) =>
    index < 3 ? `${other.type.name} (${formatDollars(other.price)})` : '',
  );
  return [
    purpose,
    `Chose ${offering.capacityType} ${name} of pool ${shape.pool.name} at ${formatDollars(offering.price)} an hour,`,
    `with ${used('cpu')} of its CPU and ${used('memory')} of its memory requested.`,
    others.length > 0 ? `Also allowed: ${listSome(priced)}.` : 'No other type fits the pods and the limits.',
  ].join(' ');
}
