import { LABEL } from '../../policies/model/labels.js';
import { isStaticPool } from '../../policies/model/pools.js';
import { labelValue, Requirements } from '../../policies/model/requirements.js';
import type { PackingContext } from './binpacking/choose.js';
import type { Item } from './binpacking/item.js';
import { Load } from './binpacking/load.js';
import { type Bin, binOf } from './binpacking/options.js';
import { Profiles } from './binpacking/profiles.js';
import { bump, lowest } from './collections.js';
import type { PlannedNodeClaim } from './provision-plan.js';
import { designOf, launchOf } from './scheduling/launch.js';
import { widen } from './scheduling/widen.js';
import type { Cluster } from './state/cluster.js';
import type { StateNode } from './state/state-node.js';
import { isBeingDeleted } from './read-cluster.js';
import { NodePoolLimits } from './supply/allowance.js';
import type { NodeClaimTemplate } from './supply/node-claim-template.js';
import type { Shape } from './supply/shape.js';
import { Meter } from './work.js';

const SPARE_SLOT: Omit<Item, 'scope'> = {
  lots: [],
  size: { cpu: 1, memory: 1, pods: 1, extras: [] },
  priority: 0,
  rules: [],
  marks: new Map(),
  wantsCompany: false,
  count: 1,
};

/** The nodes that static pools lack, as far as their limits allow. */
export function staticLaunches(cluster: Cluster, mostForPool = Infinity): PlannedNodeClaim[] {
  return cluster.snapshot.nodePools.filter(isStaticPool).flatMap((pool) => {
    const members = cluster.nodes.filter((host) => host.pool === pool && !isBeingDeleted(host));
    const missing = Math.min(mostForPool, (pool.spec.replicas ?? 0) - members.length);
    const usable = missing > 0 ? cluster.supply.pools.get(pool) : undefined;
    return typeof usable === 'object' ? emptyNodes(cluster, usable, missing, { beside: members }) : [];
  });
}

interface Siting {
  /** New nodes go to the zones that have the fewest of these. */
  beside?: readonly StateNode[];
  /** Its pods may have volumes in its zone, so that zone comes before price. */
  replacing?: StateNode;
}

const zoneOf = ({ labels }: StateNode): string => labelValue(labels, LABEL.zone) ?? '';

/** Each is the cheapest that holds the pool's DaemonSets and has a slot to spare. */
export function emptyNodes(
  { supply }: Cluster,
  pool: NodeClaimTemplate,
  wanted: number,
  { beside = [], replacing }: Siting,
): PlannedNodeClaim[] {
  const ledger = new NodePoolLimits();
  const context: PackingContext = {
    ledger,
    meter: new Meter(),
    zones: supply.zones,
    floors: [],
    profiles: new Profiles(),
  };
  const scopeIn = (zone: string): Item['scope'] =>
    supply.scopeOf(Requirements.of([{ key: LABEL.zone, operator: 'In', values: [zone] }]), [pool]);
  const shapes = supply.scopeOf(Requirements.NONE, [pool]).shapes.list;
  const counts = new Map<string, number>();
  for (const host of beside) bump(counts, zoneOf(host), 1);
  const emptiestZone = ({ offerings }: Shape): string | undefined =>
    lowest(offerings, ({ zone }) => counts.get(zone) ?? 0)?.zone;
  const nextBinIn = (zoneFor: (shape: Shape) => string | undefined): Bin | undefined => {
    for (const shape of shapes) {
      const zone = ledger.exceededBy(shape) ? undefined : zoneFor(shape);
      if (zone === undefined) continue;
      const load = Load.of(shape, [[{ ...SPARE_SLOT, scope: scopeIn(zone) }, 1]]);
      const bin = load && binOf(load, load, [], ledger);
      if (!bin) continue;
      bump(counts, zone, 1);
      return bin;
    }
    return undefined;
  };
  const nextBin = (): Bin | undefined =>
    (replacing && nextBinIn(() => zoneOf(replacing))) ?? nextBinIn(emptiestZone);
  const bins: Bin[] = [];
  for (let bin; bins.length < wanted && (bin = nextBin());) {
    ledger.book(ledger.chargeFor(bin.options));
    bins.push(bin);
  }
  const purpose = `One of the ${pool.pool.spec.replicas} replicas of a static pool.`;
  return bins.map((bin) => launchOf(designOf(widen(bin, context), { contents: new Map() }), [], purpose));
}
