// What a cluster's nodes cost, and whose pods that is for.
import { cpuEquivalent } from '../controller/plan/disruption/savings.js';
import type { Cluster } from '../controller/plan/state/cluster.js';
import { bump, getOrAdd, sum } from '../policies/model/collections.js';
import { LABEL } from '../policies/model/labels.js';
import { own } from '../policies/model/objects.js';
import type { Resources } from '../policies/model/resources.js';
import { isAcceleratorResource } from '../policies/rules/pool-offer.js';
import { setIdOf } from './workloads.js';

/** An accelerator counts as 30 cores, as in OpenCost's default prices. */
const ACCELERATOR_IN_MILLICORES = 30_000;

/** In dollars an hour. The workloads and the idle share add up to the whole, and so do the pools. */
export interface Bill {
  pricePerHour: number;
  nodes: number;
  /** The names of the nodes whose price is not known. They are in no sum. */
  unpriced: string[];
  /** Nodes of no NodePool are under the empty name. */
  byPool: Map<string, { nodes: number; pricePerHour: number }>;
  /** By `setIdOf`. */
  byWorkload: Map<string, number>;
  idle: number;
}

/** What resources are worth, in millicores. */
export function weightOf(resources: Resources): number {
  const devices = Object.entries(resources).filter(([name]) => isAcceleratorResource(name));
  // A Neuron device is also offered as its cores.
  return (
    cpuEquivalent(resources) + ACCELERATOR_IN_MILLICORES * Math.max(0, ...devices.map(([, amount]) => amount))
  );
}

/**
 * A pod pays for the share of its node's allocatable that it requests, and the rest is idle. This gives what one
 * unit of weight pays of the node's price. Pods that together request more than there is share the whole.
 */
export function rateOn(allocatable: Resources, requestedWeight: number): number {
  return 1 / (Math.max(requestedWeight, weightOf(allocatable)) || 1);
}

export function billOf({ nodes }: Cluster): Bill {
  const bill: Bill = {
    pricePerHour: 0,
    nodes: nodes.length,
    unpriced: [],
    byPool: new Map(),
    byWorkload: new Map(),
    idle: 0,
  };
  for (const { name, labels, allocatable, podGroups, pricePerHour } of nodes) {
    if (pricePerHour === undefined) bill.unpriced.push(name);
    const price = pricePerHour ?? 0;
    const pool = getOrAdd(bill.byPool, own(labels, LABEL.nodePool) ?? '', () => ({
      nodes: 0,
      pricePerHour: 0,
    }));
    pool.nodes++;
    pool.pricePerHour += price;
    bill.pricePerHour += price;
    const requested = sum(podGroups, ([{ size }, count]) => weightOf(size) * count);
    const rate = rateOn(allocatable, requested);
    for (const [{ pod, size }, count] of podGroups)
      bump(bill.byWorkload, setIdOf(pod), price * weightOf(size) * count * rate);
    bill.idle += price * Math.max(0, 1 - requested * rate);
  }
  return bill;
}
