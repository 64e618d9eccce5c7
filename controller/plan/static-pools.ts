import { isStaticPool } from '../../policies/model/pools.js';
import { Requirements } from '../../policies/model/requirements.js';
import type { Cluster } from './cluster/cluster.js';
import { isBeingDeleted } from './cluster/read.js';
import type { PackingContext } from './packing/choose.js';
import type { Item } from './packing/item.js';
import { Load } from './packing/load.js';
import { type Bin, binOf } from './packing/options.js';
import { Profiles } from './packing/profiles.js';
import { designOf, launchOf } from './placing/launch.js';
import { widen } from './placing/widen.js';
import type { Launch } from './provision-plan.js';
import { Ledger } from './supply/allowance.js';
import type { LaunchPool } from './supply/launch-pool.js';
import { Meter } from './work.js';

/** The nodes that static pools lack, as far as their limits allow. */
export function staticLaunches(cluster: Cluster, mostForPool = Infinity): Launch[] {
  return cluster.snapshot.nodePools.filter(isStaticPool).flatMap((pool) => {
    const members = cluster.hosts.filter((host) => host.pool === pool && !isBeingDeleted(host));
    const missing = Math.min(mostForPool, (pool.spec.replicas ?? 0) - members.length);
    const usable = missing > 0 ? cluster.supply.pools.get(pool) : undefined;
    return typeof usable === 'object' ? emptyNodes(cluster, usable, missing) : [];
  });
}

/** Each is the cheapest that holds the pool's DaemonSets and has a slot to spare. */
export function emptyNodes({ supply }: Cluster, pool: LaunchPool, wanted: number): Launch[] {
  const ledger = new Ledger();
  const context: PackingContext = {
    ledger,
    meter: new Meter(),
    zones: supply.zones,
    floors: [],
    profiles: new Profiles(),
  };
  const scope = supply.scopeOf(Requirements.NONE, [pool]);
  const size = { cpu: 1, memory: 1, pods: 1, extras: [] };
  const spare: Item = {
    lots: [],
    size,
    priority: 0,
    scope,
    rules: [],
    marks: new Map(),
    wantsCompany: false,
    count: 1,
  };
  const nextBin = (): Bin | undefined => {
    for (const shape of scope.shapes.list) {
      const load = ledger.exceededBy(shape) ? undefined : Load.of(shape, [[spare, 1]]);
      const bin = load && binOf(load, load, [], ledger);
      if (bin) return bin;
    }
    return undefined;
  };
  const bins: Bin[] = [];
  for (let bin; bins.length < wanted && (bin = nextBin());) {
    ledger.book(ledger.chargeFor(bin.options));
    bins.push(bin);
  }
  const purpose = `One of the ${pool.pool.spec.replicas} replicas of a static pool.`;
  return bins.map((bin) => launchOf(designOf(widen(bin, context), { contents: new Map() }), [], purpose));
}
