import { offeringLabels } from '../../../policies/model/catalog/catalog.js';
import type { InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { CapacityType } from '../../../policies/model/karpenter.js';
import type { Labels } from '../../../policies/model/kubernetes.js';
import { OFFERING_LABELS } from '../../../policies/model/labels.js';
import { own } from '../../../policies/model/objects.js';
import type { PodGroup } from '../state/pod-group.js';
import type { Room } from '../state/room.js';
import type { Limit } from './allowance.js';
import type { NodeClaimTemplate } from './node-claim-template.js';
import { isZoneLabel } from './zones.js';

/** One kind of node: an instance type of a pool, bought in one way, in any of some zones. */
export interface Shape {
  /** Its place in the order of preference: by pool weight, then tier, then price. */
  index: number;
  readonly pool: NodeClaimTemplate;
  readonly type: InstanceType;
  readonly capacityType: CapacityType;
  /** Cheapest first. */
  readonly offerings: readonly [Offering, ...Offering[]];
  /** One bit for each zone. */
  readonly zones: number;
  readonly price: number;
  /** Reserved, spot, on-demand, and then metal and accelerators in the same order. */
  readonly tier: number;
  readonly daemons: readonly PodGroup[];
  /** What its daemons leave. Never changed. */
  readonly room: Room;
  readonly allowances: readonly Limit[];
  /** All the pool's shapes of this instance type, itself included. */
  readonly siblings: readonly Shape[];
  /** The type's offerings that the pool allows and policy's price cap does not. */
  readonly overpriced: readonly Offering[];
}

/** The labels that a new node of this shape gets. */
export function labelsOf({ pool, type }: Shape, offering: Offering): Labels {
  return { ...pool.labels, ...type.labels, ...offeringLabels(offering) };
}

/** What a shape adds toward a floor. As in Karpenter, a pod's own choice of zone or capacity type takes none away. */
export function valuesOf({ type, offerings, siblings }: Shape, key: string): string[] {
  const ofType = own(type.labels, key);
  if (!OFFERING_LABELS.has(key)) return ofType === undefined ? [] : [ofType];
  const sold = isZoneLabel(key) ? offerings : siblings.flatMap((sibling) => sibling.offerings);
  return sold.flatMap((offering) => own(offeringLabels(offering), key) ?? []);
}
