import { isRecord, parsedOrNothing, valueAt } from '../../../../policies/model/objects.js';
import type { Notice, NoticeKind } from '../../cloud.js';

/** `Ignored` is a well-formed event that asks for nothing. */
export type Message = Pick<Notice, 'kind' | 'instanceIds'> | { kind: 'Ignored' | 'Malformed' };

/** The EventBridge events that Banister acts on. */
export const EVENTS: { source: string; detailType: string; kind: NoticeKind | 'StateChange' }[] = [
  { source: 'aws.ec2', detailType: 'EC2 Spot Instance Interruption Warning', kind: 'SpotInterruption' },
  { source: 'aws.ec2', detailType: 'EC2 Instance Rebalance Recommendation', kind: 'RebalanceRecommendation' },
  { source: 'aws.ec2', detailType: 'EC2 Instance State-change Notification', kind: 'StateChange' },
  {
    source: 'aws.ec2',
    detailType: 'EC2 Capacity Reservation Instance Interruption Warning',
    kind: 'ReservationInterruption',
  },
  { source: 'aws.health', detailType: 'AWS Health Event', kind: 'ScheduledChange' },
];

const ENDING_STATES = new Map<unknown, NoticeKind>([
  ['stopping', 'InstanceStop'],
  ['stopped', 'InstanceStop'],
  ['shutting-down', 'InstanceTermination'],
  ['terminated', 'InstanceTermination'],
]);

/** Never throws: anyone who can write to the queue chooses the text. */
export function parseMessage(body: string): Message {
  const event = parsedOrNothing(body);
  const source = valueAt(event, 'source');
  const detailType = valueAt(event, 'detail-type');
  if (typeof source !== 'string' || typeof detailType !== 'string') return { kind: 'Malformed' };
  const kind = EVENTS.find((known) => known.source === source && known.detailType === detailType)?.kind;
  if (!kind) return { kind: 'Ignored' };
  const detail = valueAt(event, 'detail');
  if (!isRecord(detail)) return { kind: 'Malformed' };
  if (kind === 'ScheduledChange') return parseHealthEvent(detail);
  const instanceId = detail['instance-id'];
  if (!isInstanceId(instanceId)) return { kind: 'Malformed' };
  const notice = kind === 'StateChange' ? ENDING_STATES.get(detail.state) : kind;
  return notice ? { kind: notice, instanceIds: [instanceId] } : { kind: 'Ignored' };
}

/** Its entities may also be volumes or hosts. */
function parseHealthEvent({
  service,
  eventTypeCategory,
  affectedEntities = [],
}: Record<string, unknown>): Message {
  if (service !== 'EC2' || eventTypeCategory !== 'scheduledChange') return { kind: 'Ignored' };
  if (!Array.isArray(affectedEntities)) return { kind: 'Malformed' };
  const ids = affectedEntities.map((entity) => valueAt(entity, 'entityValue')).filter(isInstanceId);
  return ids.length > 0 ? { kind: 'ScheduledChange', instanceIds: [...new Set(ids)] } : { kind: 'Ignored' };
}

function isInstanceId(value: unknown): value is string {
  return typeof value === 'string' && /^i-[0-9a-z]{1,64}$/.test(value);
}
