// Acts on the cloud's notices. Deleting a NodeClaim starts its drain, and makes provisioning launch for its pods.
import { offeringKey } from '../../../policies/model/catalog/catalog.js';
import type { CapacityType, NodeClaim } from '../../../policies/model/karpenter.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import type { Context } from '../../operator/context.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { inParallel, repeat, reportFailure } from '../../operator/running.js';
import { patchUnlocked } from '../../operator/writes.js';
import { instanceIdOf, type Notice, NOTICE_LABELS, type NoticeKind } from '../../providers/cloud.js';
import type { CommandStore } from '../disruption/command-store.js';
import { announce } from '../disruption/report.js';
import { disruptNodeClaim, WRITES_AT_ONCE } from '../termination/actions.js';

interface Response {
  event: string;
  message: string;
  /** The instance has minutes at most, so replicas with no PDB do not wait for each other. */
  isUrgent?: boolean;
  /** The node's offering of this capacity type is avoided for a while. */
  avoids?: CapacityType;
}

const RESPONSES: Record<NoticeKind, Response> = {
  SpotInterruption: {
    event: 'SpotInterrupted',
    message: 'the cloud is about to take the spot instance back',
    isUrgent: true,
    avoids: 'spot',
  },
  ReservationInterruption: {
    event: 'CapacityReservationInterrupted',
    message: 'the cloud takes the reserved capacity back',
    isUrgent: true,
    avoids: 'reserved',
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

export function interruptions(context: Context, store: CommandStore): Promise<void> {
  const { state, cloud, timings, signal } = context;
  const handleNotice = async (notice: Notice): Promise<void> => {
    const ids = new Set(notice.instanceIds);
    const isMeant = ({ status }: NodeClaim): boolean =>
      !!status?.providerID && ids.has(instanceIdOf(status.providerID));
    const nodeClaims = state.nodeClaims.list().filter(state.isManaged).filter(isMeant);
    await inParallel(nodeClaims, WRITES_AT_ONCE, (each) =>
      handleInterruption(context, store, each, notice.kind),
    );
    await notice.acknowledge();
  };
  return repeat(context, 'interruption', timings.drainPoll, async () => {
    for await (const notice of cloud.notices(signal))
      await handleNotice(notice).catch((error: unknown) => reportFailure(context, 'interruption', error));
  });
}

export async function handleInterruption(
  context: Context,
  store: CommandStore,
  nodeClaim: NodeClaim,
  kind: NoticeKind,
): Promise<void> {
  const { event, message, isUrgent, avoids } = RESPONSES[kind];
  const { labels = {} } = nodeClaim.metadata;
  const ref = {
    nodeClaim: nameOf(nodeClaim),
    node: nodeClaim.status?.nodeName ?? '',
    nodePool: poolNameOf(nodeClaim),
  };
  if (kind === 'RebalanceRecommendation') return announce(context, ref, 'normal', event, message);
  // The cloud also sends a notice for every instance that the controller itself terminates.
  const isExpected = kind === 'InstanceTermination' && isDeleting(nodeClaim);
  if (!isExpected) announce(context, ref, 'warning', event, message);
  if (avoids) {
    const { [LABEL.instanceType]: type = '', [LABEL.zone]: zone = '' } = labels;
    context.state.unavailable.add(offeringKey(type, { zone, capacityType: avoids }));
  }
  const annotations = isUrgent ? { [ANNOTATION.urgent]: 'true' } : {};
  if (!isDeleting(nodeClaim)) {
    await disruptNodeClaim(context, nodeClaim, 'Interrupted', { annotations, label: NOTICE_LABELS[kind] });
    await store.record([{ ...ref, at: context.now(), reason: 'Interrupted', message }]);
  } else if (isUrgent && !hasCondition(nodeClaim, 'InstanceTerminating')) {
    // A drain that is already under way keeps its reason, but must hurry as well.
    await patchUnlocked(context, nodeClaim, { metadata: { annotations } });
  }
}
