// Acts on the cloud's notices. Deleting a claim starts its drain, and makes provisioning launch for its pods.
import { offeringKey } from '../../../policies/model/catalog/catalog.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { isDeleting, nameOf, own } from '../../../policies/model/objects.js';
import type { NoticeKind } from '../../cloud/cloud.js';
import { type Outcome } from '../../plan/disruption/ledger.js';
import { poolNameOf } from '../claims.js';
import { disruptClaim } from './advance.js';
import type { Changes, Stage } from './stage.js';

interface Response {
  event: string;
  message: string;
  /** Karpenter's name for it in metrics. With none, the node stays. */
  label?: string;
  /** The instance has minutes at most, so replicas with no PDB do not wait for each other. */
  isUrgent?: boolean;
}

const RESPONSES: Record<NoticeKind, Response> = {
  SpotInterruption: {
    event: 'SpotInterrupted',
    message: 'EC2 takes the spot instance back in two minutes',
    label: 'spot_interrupted',
    isUrgent: true,
  },
  ReservationInterruption: {
    event: 'CapacityReservationInterrupted',
    message: 'EC2 takes the reserved capacity back',
    label: 'capacity_reservation_interrupted',
    isUrgent: true,
  },
  StateChange: {
    event: 'InstanceStopping',
    message: 'the instance is stopping or terminating',
    label: 'instance_stopped',
    isUrgent: true,
  },
  ScheduledChange: {
    event: 'InstanceUnhealthy',
    message: 'AWS has scheduled maintenance of the instance',
    label: 'scheduled_change',
  },
  RebalanceRecommendation: {
    event: 'SpotRebalanceRecommendation',
    message: 'EC2 may soon take the spot instance back',
  },
};

/** `avoid` takes an `offeringKey`. Gives what to remember, if this notice is what removed the node. */
export async function interrupt(
  stage: Stage,
  claim: NodeClaim,
  kind: NoticeKind,
  avoid: (offering: string) => void,
): Promise<Outcome | undefined> {
  const { event, message, label, isUrgent } = RESPONSES[kind];
  const ref = { nodeClaim: nameOf(claim), node: claim.status?.nodeName ?? '', nodePool: poolNameOf(claim) };
  // Every instance that the controller ends is announced too.
  if (kind === 'StateChange' && isDeleting(claim)) return undefined;
  stage.tell(ref, label ? 'warning' : 'normal', event, message);
  if (!label) return undefined;
  if (kind === 'SpotInterruption' || kind === 'ReservationInterruption') avoid(offeringOf(claim, kind));
  // A drain that is already under way must hurry as well.
  const haste: Changes = isUrgent ? { [ANNOTATION.urgent]: 'true' } : {};
  await disruptClaim(stage, claim, 'Interrupted', haste, label);
  return isDeleting(claim) ? undefined : { ...ref, at: stage.now(), reason: 'Interrupted', message };
}

function offeringOf({ metadata: { labels } }: NodeClaim, kind: NoticeKind): string {
  const capacityType = kind === 'SpotInterruption' ? 'spot' : 'reserved';
  return offeringKey(own(labels, LABEL.instanceType) ?? '', {
    zone: own(labels, LABEL.zone) ?? '',
    capacityType,
  });
}
