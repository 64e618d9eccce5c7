// The planner's peer: a model of the usual method, and not Karpenter itself.
import type { Snapshot } from '../../controller/plan/state/snapshot.js';
import { optionsFor } from '../../policies/model/catalog/catalog.js';
import { podSize } from '../../policies/model/pods.js';
import { poolRequirements } from '../../policies/model/pools.js';
import { addResources, fitsIn, type Resources } from '../../policies/model/resources.js';

/**
 * The largest pod goes first, into the emptiest node that some of its remaining types can still hold.
 * Each node then takes its cheapest type. Gives the price for an hour.
 */
export function firstFit({ pods, nodePools, daemonSets, catalogs }: Snapshot): number {
  const all = optionsFor(catalogs.get('EC2NodeClass/default')!, poolRequirements(nodePools[0]!));
  const daemons = daemonSets.map(({ spec }) => podSize(spec.template.spec)).reduce(addResources, {});
  const sizes = pods
    .map(({ spec }) => podSize(spec))
    .sort((a, b) => b.cpu! - a.cpu! || b.memory! - a.memory!);
  const nodes: { requested: Resources; options: typeof all }[] = [];
  const tryToAdd = (node: (typeof nodes)[number], size: Resources): boolean => {
    const requested = addResources(node.requested, size);
    const options = node.options.filter(({ type }) => fitsIn(requested, type.allocatable));
    if (options.length > 0) Object.assign(node, { requested, options });
    return options.length > 0;
  };
  for (const size of sizes) {
    nodes.sort((a, b) => a.requested.pods! - b.requested.pods!);
    if (nodes.some((node) => tryToAdd(node, size))) continue;
    const node = { requested: daemons, options: all };
    if (!tryToAdd(node, size)) throw new Error('First-fit found no type for a pod.');
    nodes.push(node);
  }
  const cheapest = ({ options }: (typeof nodes)[number]) =>
    Math.min(...options.flatMap(({ offerings }) => offerings.map(({ price }) => price)));
  return nodes.reduce((total, node) => total + cheapest(node), 0);
}
