// Acts on the cloud's notices. Deleting a claim starts its drain, and makes provisioning launch for its pods.
import { offeringKey } from '../../../policies/model/catalog/catalog.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { hasCondition, isDeleting, nameOf, own } from '../../../policies/model/objects.js';
import { poolNameOf } from '../../operator/node-claims.js';
import type { Outcome } from '../../plan/disruption/ledger.js';
import { NOTICE_LABELS, type NoticeKind } from '../../providers/cloud.js';
import { disruptClaim } from '../disruption/advance.js';
import type { Changes, Stage } from '../disruption/stage.js';

interface Response {
  event: string;
  message: string;
  /** The instance has minutes at most, so replicas with no PDB do not wait for each other. */
  isUrgent?: boolean;
}

const RESPONSES: Record<NoticeKind, Response> = {
  SpotInterruption: {
    event: 'SpotInterrupted',
    message: 'the cloud is about to take the spot instance back',
    isUrgent: true,
  },
  ReservationInterruption: {
    event: 'CapacityReservationInterrupted',
    message: 'the cloud takes the reserved capacity back',
    isUrgent: true,
  },
  InstanceStop: { event: 'InstanceStopping', message: 'the instance is stopping', isUrgent: true },
  InstanceTermination: {
    event: 'InstanceTerminating',
    message: 'the instance is terminating',
    isUrgent: true,
  },
  ScheduledChange: {
    event: 'InstanceUnhealthy',
    message: 'the cloud has scheduled maintenance of the instance',
  },
  RebalanceRecommendation: {
    event: 'SpotRebalanceRecommendation',
    message: 'the cloud may soon take the spot instance back',
  },
};

/** `avoid` takes an `offeringKey`. Gives what to remember, if this notice is what removed the node. */
export async function interrupt(
  stage: Stage,
  claim: NodeClaim,
  kind: NoticeKind,
  avoid: (offering: string) => void,
): Promise<Outcome | undefined> {
  const { event, message, isUrgent } = RESPONSES[kind];
  const ref = { nodeClaim: nameOf(claim), node: claim.status?.nodeName ?? '', nodePool: poolNameOf(claim) };
  if (kind === 'RebalanceRecommendation') {
    stage.tell(ref, 'normal', event, message);
    return undefined;
  }
  // Every instance that the controller ends is announced too.
  const isExpected = kind === 'InstanceTermination' && isDeleting(claim);
  if (!isExpected) stage.tell(ref, 'warning', event, message);
  if (kind === 'SpotInterruption' || kind === 'ReservationInterruption') avoid(offeringOf(claim, kind));
  const haste: Changes = isUrgent ? { [ANNOTATION.urgent]: 'true' } : {};
  if (isDeleting(claim)) {
    // A drain that is already under way keeps its reason, but must hurry as well.
    if (isUrgent && !hasCondition(claim, 'InstanceTerminating')) await stage.annotateClaim(claim, haste);
    return undefined;
  }
  await disruptClaim(stage, claim, 'Interrupted', haste, NOTICE_LABELS[kind]);
  return { ...ref, at: stage.now(), reason: 'Interrupted', message };
}

function offeringOf({ metadata: { labels } }: NodeClaim, kind: NoticeKind): string {
  const capacityType = kind === 'SpotInterruption' ? 'spot' : 'reserved';
  return offeringKey(own(labels, LABEL.instanceType) ?? '', {
    zone: own(labels, LABEL.zone) ?? '',
    capacityType,
  });
}
