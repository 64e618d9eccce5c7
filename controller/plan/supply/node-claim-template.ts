import { offeringKey } from '../../../policies/model/catalog/catalog.js';
import type { Catalog, InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType, NodeClass, NodePool } from '../../../policies/model/karpenter.js';
import type { Labels, Taint } from '../../../policies/model/kubernetes.js';
import { INSTANCE_LABELS, isCloudLabel, LABEL, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { poolRequirements } from '../../../policies/model/pools.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { providerOfMarket, providerOfPool } from '../../../policies/providers/index.js';
import { customLabels } from '../node-claims.js';
import { find } from '../state/find.js';
import type { Snapshot } from '../state/snapshot.js';
import type { Limit } from './allowance.js';

/** The fewest values of an instance's or an offering's label that a claim's options must have among them. */
export interface Floor {
  key: string;
  least: number;
  /** Given up where the pods do not allow it. */
  isSoft?: boolean;
  /** It holds only for these. */
  capacityTypes?: readonly CapacityType[];
}

/** A pool that can launch nodes now. */
export interface NodeClaimTemplate {
  name: string;
  pool: NodePool;
  nodeClass?: NodeClass;
  catalog: Catalog;
  requirements: Requirements;
  /** Its custom labels, with some value for those that pods may choose. */
  labels: Labels;
  taints: readonly Taint[];
  weight: number;
  allowances: readonly Limit[];
  hasReservations: boolean;
  floors: Floor[];
  /** Dollars an hour, by policy. */
  maxNodePrice: number;
  /** Dollars an hour that a node costs besides its instance. It steers choices, and is in no price shown. */
  nodeCost: number;
  /** Whether the offering lately had no capacity. */
  isSoldOut(type: InstanceType, offering: Offering): boolean;
}

/** The pool as the planner uses it, or why it cannot launch. */
export function launchPoolOf(
  pool: NodePool,
  snapshot: Snapshot,
  allowances: readonly Limit[],
): NodeClaimTemplate | string {
  const name = nameOf(pool);
  const { nodeClassRef, taints = [] } = pool.spec.template.spec;
  const catalog = snapshot.catalogs.get(nodeClassRef.name);
  if (!providerOfPool(pool)) return `its node class is another provider's ${nodeClassRef.kind}`;
  if (isDeleting(pool)) return 'it is being deleted';
  if (!catalog) return `its node class ${quote(nodeClassRef.name)} is missing or not Ready`;
  const pause = snapshot.pausedPools.get(name);
  if (pause !== undefined) return `it is paused: ${pause}`;

  const requirements = poolRequirements(pool);
  const contradiction = requirements.contradiction();
  if (contradiction) return `its requirements on ${contradiction.key} contradict each other`;
  const nodeClass = find(snapshot.nodeClasses, nodeClassRef.name);
  const { unavailable } = snapshot;
  const bounds = snapshot.guardrails.poolBounds(pool);
  return {
    name,
    pool,
    nodeClass,
    catalog,
    requirements,
    labels: customLabels(requirements),
    taints,
    weight: pool.spec.weight ?? 0,
    allowances,
    hasReservations: hasReservations(catalog),
    floors: floorsOf(pool, catalog, snapshot),
    maxNodePrice: Math.min(...bounds.map(({ maxNodePrice }) => maxNodePrice ?? Infinity)),
    // A node class gives all its types the same disks.
    nodeCost: catalog.types[0]?.diskPrice ?? 0,
    isSoldOut: (type, offering) => unavailable.size > 0 && unavailable.has(offeringKey(type.name, offering)),
  };
}

const hasReservations = memoize(({ types }: Catalog) =>
  types.some(({ offerings }) => offerings.some(({ reservation }) => reservation)),
);

function floorsOf(pool: NodePool, catalog: Catalog, { guardrails }: Snapshot): Floor[] {
  const minValues = [...poolRequirements(pool)].flatMap(({ key, minValues: least }) =>
    least !== undefined && (INSTANCE_LABELS.has(key) || OFFERING_LABELS.has(key)) ? [{ key, least }] : [],
  );
  const byPolicy = guardrails.poolBounds(pool).flatMap(({ diversity }) => {
    if (!diversity) return [];
    const soft = { isSoft: true, capacityTypes: diversity.capacityTypes };
    return [
      { ...soft, key: LABEL.instanceType, least: diversity.minInstanceTypes },
      { ...soft, key: providerOfMarket(catalog).labels.family, least: diversity.minFamilies },
      { ...soft, key: LABEL.zone, least: diversity.minZones },
    ];
  });
  return [...minValues, ...byPolicy].filter(({ least }) => least > 1);
}

/** Whether pods choose this label's value for a node of the pool, since neither pool nor instance fixes it. */
export function isOpenLabel({ requirements, catalog }: NodeClaimTemplate, key: string): boolean {
  if (isCloudLabel(key)) return catalog.unknownLabels.has(key);
  const requirement = requirements.get(key);
  return requirement !== undefined && (requirement.complement || requirement.values.size > 1);
}
