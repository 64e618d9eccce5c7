import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isCloudLabel } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { keyOf } from '../../../policies/model/objects.js';
import { someValue } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { amountOf, formatResources, type Resources } from '../../../policies/model/resources.js';
import { count, formatDollars, listSome } from '../../../policies/model/wording.js';
import type { Load } from '../binpacking/load.js';
import { nodeClaimFor, planAnnotations } from '../node-claims.js';
import { bump } from '../collections.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import type { Size } from '../state/room.js';
import type { Shape } from '../supply/shape.js';
import type { Menu } from './menu.js';

/** A launch, but for the names of its pods. */
export type Design = Omit<PlannedNodeClaim, 'pods'>;

export function designOf(menu: Menu, { contents, open }: Pick<Load, 'contents' | 'open'>): Design {
  const { shape, offering } = menu;
  const requested = requestsOf(contents, shape);
  const claim = open ? claimOf(menu, open) : plainClaimOf(menu);
  return {
    nodePool: shape.pool.name,
    nodeClaim: { ...claim, spec: { ...claim.spec, resources: { requests: formatResources(requested) } } },
    instanceType: shape.type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.price,
    requested,
    allocatable: shape.type.allocatable,
    reason: reasonFor(menu, requested),
  };
}

const plainClaimOf = memoize((menu: Menu) => claimOf(menu, Requirements.NONE));

/** `open` is what the pods ask of the labels that they may choose. */
function claimOf(menu: Menu, open: Requirements): NodeClaim {
  const { pool, nodeClass, requirements } = menu.shape.pool;
  const chosen = [...open].filter(({ key }) => isCloudLabel(key) || requirements.get(key));
  // A label that the catalog does not know is taken to be as the pods ask.
  const assumed = chosen.filter(({ key, allowsAbsent }) => isCloudLabel(key) && !allowsAbsent);
  return nodeClaimFor(pool, nodeClass, {
    requirements: menu.requirements.and(chosen),
    labels: Object.fromEntries(assumed.map((requirement) => [requirement.key, someValue(requirement) ?? ''])),
  });
}

export function launchOf(design: Design, pods: readonly Pod[], purpose?: string): PlannedNodeClaim {
  const { nodeClaim: claim } = design;
  const names = pods.map(keyOf);
  const reason = `${purpose ?? `For ${count(names.length, 'pod')}: ${listSome(names)}.`} ${design.reason}`;
  // A spread that adds fields is three times as slow, and this runs for every node.
  const annotations = Object.assign({}, claim.metadata.annotations, planAnnotations(reason, names));
  const metadata = Object.assign({}, claim.metadata, { annotations });
  return Object.assign({}, design, {
    nodeClaim: Object.assign({}, claim, { metadata }),
    pods: names,
    reason,
  });
}

const once = (daemon: { size: Size }): [{ size: Size }, number] => [daemon, 1];

function requestsOf(contents: Load['contents'], { daemons }: Shape): Resources {
  const total = { cpu: 0, memory: 0, pods: 0 };
  const extras = new Map<string, number>();
  for (const [{ size }, pods] of [...contents, ...daemons.map(once)]) {
    total.cpu += size.cpu * pods;
    total.memory += size.memory * pods;
    total.pods += size.pods * pods;
    for (const [name, amount] of size.extras) bump(extras, name, amount * pods);
  }
  return Object.fromEntries([...Object.entries(total), ...extras].filter(([, amount]) => amount > 0));
}

export function percentUsed(requested: Resources, allocatable: Resources, name: string): number {
  return Math.round((100 * amountOf(requested, name)) / (amountOf(allocatable, name) || 1));
}

function reasonFor(menu: Menu, requested: Resources): string {
  const { shape, offering } = menu;
  const { name, allocatable } = shape.type;
  const used = (resource: string): string => `${percentUsed(requested, allocatable, resource)}%`;
  return [
    `Chose ${offering.capacityType} ${name} of pool ${shape.pool.name} at ${formatDollars(offering.price)} an hour,`,
    `with ${used('cpu')} of its CPU and ${used('memory')} of its memory requested.`,
    fallbacksOf(menu),
  ].join(' ');
}

const fallbacksOf = memoize(({ shape, options }: Menu): string => {
  const others = options.filter(({ type }) => type !== shape.type);
  const priced = others.map((other, index) =>
    index < 3 ? `${other.type.name} (${formatDollars(other.price)})` : '',
  );
  return others.length > 0
    ? `Also allowed: ${listSome(priced)}.`
    : 'No other type fits the pods and the limits.';
});
