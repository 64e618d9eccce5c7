// Works out the remedies that take a search of the catalog. Only the commands print remedies, so the
// controller leaves this to them.
import type { Change, PodReport } from '../../controller/plan/provision-plan.js';
import { firstLevelOf, type RelaxationLevel } from '../../controller/plan/scheduling/preferences.js';
import type { Cluster } from '../../controller/plan/state/cluster.js';
import { catalogIn, find, isManagedIn } from '../../controller/plan/state/snapshot.js';
import type { NodeClaimTemplate } from '../../controller/plan/supply/node-claim-template.js';
import { supplyOf } from '../../controller/plan/supply/supply.js';
import { optionsFor } from '../../policies/model/catalog/catalog.js';
import type { InstanceType } from '../../policies/model/catalog/types.js';
import { getOrAdd, lowest } from '../../policies/model/collections.js';
import type { NodePool } from '../../policies/model/karpenter.js';
import type { NodeSelectorRequirement } from '../../policies/model/kubernetes.js';
import {
  classLabelOf,
  INSTANCE_LABELS,
  isProviderAlias,
  LABEL,
  OFFERING_LABELS,
} from '../../policies/model/labels.js';
import { isDeleting } from '../../policies/model/objects.js';
import { DaemonsOfPool, fitsBeside } from '../../policies/model/pool-daemons.js';
import { conflictWithPool, lacksOptIn, poolRequirements } from '../../policies/model/pools.js';
import { formatSelector } from '../../policies/model/requirement.js';
import { NODE_NAME_FIELD } from '../../policies/model/requirements.js';
import { formatDollars } from '../../policies/model/wording.js';

type Planned = NonNullable<PodReport['pools']>[number];

export interface PoolRefusal extends Omit<Planned, 'change'> {
  change?: Change | { launch: string };
}

export interface Refusal extends Omit<PodReport, 'pools'> {
  pools?: PoolRefusal[];
}

type Remedy = Pick<PoolRefusal, 'remedy' | 'change'>;

export function withRemedies(cluster: Cluster, reports: readonly PodReport[]): Refusal[] {
  // The pods of one group share their list of pools.
  const done = new Map<Planned[], PoolRefusal[]>();
  return reports.map((report) => {
    const { pools } = report;
    const pod = find(cluster.snapshot.pods, report.pod);
    if (!pools || !pod) return report;
    const complete = (): PoolRefusal[] => {
      const level = firstLevelOf(cluster.groupOf(pod), cluster).last;
      return pools.map((refusal) => ({ ...refusal, ...remedyFor(cluster, level, refusal) }));
    };
    return { ...report, pools: getOrAdd(done, pools, complete) };
  });
}

function remedyFor(cluster: Cluster, level: RelaxationLevel, refusal: Planned): Remedy {
  const { snapshot } = cluster;
  const { nodePool, code, change, reason } = refusal;
  const pool = find(snapshot.nodePools, nodePool);
  if (!pool) return {};
  const { nodeClassRef } = pool.spec.template.spec;
  const lacksClass = isManagedIn(snapshot, nodeClassRef) && !catalogIn(snapshot, nodeClassRef);
  if (code === 'PoolUnavailable' && lacksClass && !isDeleting(pool))
    return { remedy: 'Create or mend the node class, or name another in nodeClassRef.' };
  if (!change) return {};
  if ('allow' in change) return otherLabel(pool, change.allow);
  const template = supplyOf(cluster).templates.get(pool);
  if (typeof template !== 'object') return {};
  if ('raiseCap' in change) {
    const allowed = suitableTypes(cluster, level, template).filter(({ type }) => !isRuledOut(template, type));
    const price = lowest(allowed, (each) => each.price)?.price ?? 0;
    const to = price > change.raiseCap ? ` to ${formatDollars(Math.ceil(price * 1000) / 1000)} or more` : '';
    return { remedy: `Raise the cap${to}.` };
  }
  if (!('otherType' in change)) return {};
  const others = suitableTypes(cluster, level, template).filter(({ type }) => isRuledOut(template, type));
  const launch = lowest(others, ({ price }) => price)?.type.name;
  if (launch) return { remedy: `Let the pool launch ${launch}.`, change: { launch } };
  const isDisk =
    level.group.size['ephemeral-storage'] && reason.startsWith('the pod needs ephemeral-storage');
  return {
    change: undefined,
    ...(isDisk && { remedy: 'Give the node class a larger volume, or request less.' }),
  };
}

/** `wanted` are all on one label. */
function otherLabel(pool: NodePool, wanted: readonly NodeSelectorRequirement[]): Remedy {
  const key = wanted[0]?.key ?? '';
  const needed = wanted.map(formatSelector).join(' and ');
  // No requirement changes the name of a pool, of its class or of its nodes.
  const names = [
    LABEL.nodePool,
    classLabelOf(pool.spec.template.spec.nodeClassRef),
    LABEL.hostname,
    NODE_NAME_FIELD,
  ];
  if (names.includes(key)) return { remedy: `Change what the pod asks of ${key}.`, change: undefined };
  // A label alone would bring the pod to a node that lacks the other provider's CSI driver.
  if (isProviderAlias(key))
    return { remedy: `Use a pool of the provider whose nodes have ${key}.`, change: undefined };
  return poolRequirements(pool).get(key)
    ? { remedy: `Widen the pool's requirement on ${key} to allow ${needed}.` }
    : { remedy: `Give the pool a label that meets ${needed}.` };
}

function isRuledOut({ requirements }: NodeClaimTemplate, { labels }: InstanceType): boolean {
  return Object.entries(labels).some(([key, value]) => !requirements.allows(key, value));
}

/** The types of the whole catalog that hold the pod, in the pool's zones and capacity types. */
function suitableTypes(
  cluster: Cluster,
  level: RelaxationLevel,
  template: NodeClaimTemplate,
): { type: InstanceType; price: number }[] {
  const { catalog, requirements } = template;
  const onOffering = requirements.filter(({ key }) => OFFERING_LABELS.has(key));
  const daemons = new DaemonsOfPool(
    { ...template, requirements: requirements.filter(({ key }) => !INSTANCE_LABELS.has(key)) },
    cluster.daemons,
  );
  return level
    .alternatives()
    .filter((wanted) => !lacksOptIn(requirements, wanted) && !conflictWithPool(requirements, wanted))
    .flatMap((wanted) => optionsFor(catalog, wanted.and(onOffering)))
    .flatMap(({ type, offerings }) => {
      const cheapest = lowest(offerings, ({ price }) => price);
      const holds =
        cheapest &&
        fitsBeside(
          daemons.on(type, cheapest).map(({ group }) => group),
          level.group.size,
          type.allocatable,
        );
      return holds ? [{ type, price: cheapest.price }] : [];
    });
}
