import { offeringLabels } from '../../../policies/model/catalog/catalog.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import { INSTANCE_LABELS, isCloudLabel, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { nameOf } from '../../../policies/model/objects.js';
import { conflictWithPool, isStaticPool, poolOptIn } from '../../../policies/model/pools.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import { collect, compareText, getOrAdd } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import { allowancesByPool, type Limit } from './allowance.js';
import { isOpenLabel, launchPoolOf, type NodeClaimTemplate } from './node-claim-template.js';
import type { Shape } from './shape.js';
import { ShapeMaker } from './shape-maker.js';
import { ShapeSet } from './shape-set.js';
import { isZoneLabel, Zones } from './zones.js';

/** The new nodes that a pod's labels and tolerations allow, whatever its size. */
export interface Scope {
  readonly shapes: ShapeSet;
  readonly zones: number;
  /** On the labels whose value pods choose. Pods that share a node must agree on them. */
  readonly open?: Requirements;
  /** Equal for equal scopes. */
  readonly id: string;
}

/** Everything that the pools could launch. */
export class Supply {
  /** Every pool, heaviest first, as the planner uses it or with the reason that it cannot launch. */
  readonly pools = new Map<NodePool, NodeClaimTemplate | string>();
  /** Those that launch for pods. A static pool keeps its number of nodes instead. */
  readonly dynamicPools: NodeClaimTemplate[];
  readonly zones = new Zones();
  private readonly shapes: Shape[];
  private readonly sets = new Map<string, ShapeSet>();

  constructor(cluster: Cluster) {
    const { snapshot } = cluster;
    const allowances = allowancesByPool(cluster);
    const byWeight = (a: NodePool, b: NodePool): number =>
      (b.spec.weight ?? 0) - (a.spec.weight ?? 0) || compareText(nameOf(a), nameOf(b));
    for (const pool of snapshot.nodePools.toSorted(byWeight)) {
      this.pools.set(pool, launchPoolOf(pool, snapshot, allowances.get(pool) ?? []));
    }
    const usable = [...this.pools.values()].filter((pool) => typeof pool !== 'string');
    const reservations = new Map<string, Limit>();
    this.dynamicPools = usable.filter(({ pool }) => !isStaticPool(pool));
    this.shapes = collect(usable, (pool) => new ShapeMaker(pool, cluster, this.zones, reservations).all());
    this.shapes.sort(byPreference);
    this.shapes.forEach((shape, index) => (shape.index = index));
  }

  scopeOf(requirements: Requirements, candidates: readonly NodeClaimTemplate[]): Scope {
    // Only a pool can ask for dedicated instances, and a pod cannot.
    const isPossible = !poolOptIn(requirements);
    const pools = candidates.filter(
      (pool) => isPossible && !conflictWithPool(pool.requirements, requirements),
    );
    const onShape = requirements.filter(({ key }) => isCloudLabel(key) && !isZoneLabel(key));
    const key = JSON.stringify([pools.map(({ name }) => name), onShape.toSelectors()]);
    const shapes = this.setOf(key, () => this.shapes.filter(shapeFilter(onShape, pools)));
    const zones = this.zones.allowedBy(requirements);
    const open = requirements.filter((requirement) =>
      pools.some((pool) => isOpenLabel(pool, requirement.key)),
    );
    if (open.size === 0) return { shapes, zones, id: `${shapes.id} ${zones}` };
    return { shapes, zones, open, id: `${shapes.id} ${zones} ${JSON.stringify(open.toSelectors())}` };
  }

  /** A scope without some of its shapes. `why` tells this narrowing from others. */
  narrowed(scope: Scope, why: string, keep: (shape: Shape) => boolean): Scope {
    const shapes = this.setOf(`${scope.shapes.id} ${why}`, () => scope.shapes.list.filter(keep));
    return { ...scope, shapes, id: `${scope.id} ${why}` };
  }

  private setOf(key: string, select: () => Shape[]): ShapeSet {
    return getOrAdd(this.sets, key, () => new ShapeSet(this.sets.size, select()));
  }
}

function byPreference(a: Shape, b: Shape): number {
  return b.pool.weight - a.pool.weight || a.tier - b.tier || Math.sign(a.price - b.price);
}

function shapeFilter(
  requirements: Requirements,
  pools: readonly NodeClaimTemplate[],
): (shape: Shape) => boolean {
  const onOffering = requirements.filter(({ key }) => OFFERING_LABELS.has(key));
  const onTypeIn = new Map(
    pools.map((pool) => [
      pool,
      requirements.filter(({ key }) => INSTANCE_LABELS.has(key) && !isOpenLabel(pool, key)),
    ]),
  );
  return ({ pool, type, offerings }) => {
    const onType = onTypeIn.get(pool);
    if (!onType || (onType.size > 0 && onType.unmetBy(type.labels))) return false;
    return onOffering.size === 0 || !onOffering.unmetBy(offeringLabels(offerings[0]));
  };
}
