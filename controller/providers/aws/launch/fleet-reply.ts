import type { CreateFleetResult, LaunchTemplateAndOverridesResponse } from '@aws-sdk/client-ec2';
import { AwsError } from '../errors.js';
import type { Fleet, Override } from './fleet-request.js';

export const SPOT_NOT_PERMITTED = 'AuthFailure.ServiceLinkedRoleCreationNotPermitted';

const NO_CAPACITY = [
  'InstanceLimitExceeded',
  'InsufficientCapacity',
  'InsufficientFreeAddressesInSubnet',
  'InsufficientHostCapacity',
  'InsufficientInstanceCapacity',
  'InsufficientVolumeCapacity',
  'MaxFleetCountExceeded',
  'MaxSpotInstanceCountExceeded',
  'ReservationCapacityExceeded',
  'SpotMaxPriceTooLow',
  'UnfulfillableCapacity',
  'Unsupported',
  'VcpuLimitExceeded',
  SPOT_NOT_PERMITTED,
];

/** Whether another type, zone or capacity type could do better. */
export function isShortage({ code, message }: AwsError): boolean {
  // A zone can offer a type on demand and not as spot, which EC2 calls a fault of the request.
  const isNotSoldThere =
    code === 'InvalidFleetConfiguration' &&
    /not supported in your requested Availability Zone/i.test(message);
  return isNotSoldThere || NO_CAPACITY.includes(code);
}

/** A fleet reports failure inside an HTTP 200, and can have both an instance and errors. */
export interface FleetOutcome {
  /** The overrides that the reply's description of the instance fits: one, unless the reply is thin. */
  launched?: { instanceId: string; matches: Override[] };
  soldOut: Override[];
  errors: AwsError[];
}

export function readReply({ overrides }: Fleet, reply: CreateFleetResult): FleetOutcome {
  const failures = (reply.Errors ?? []).map(({ ErrorCode = 'Unknown', ErrorMessage = '', ...about }) => ({
    error: new AwsError('ec2:CreateFleet', ErrorCode, ErrorMessage, 200),
    matches: matching(overrides, about.LaunchTemplateAndOverrides?.Overrides),
  }));
  const soldOut = failures.filter(({ error }) => isShortage(error)).flatMap(({ matches }) => matches);
  const outcome = { soldOut: [...new Set(soldOut)], errors: failures.map(({ error }) => error) };
  const bought = reply.Instances?.find(({ InstanceIds }) => InstanceIds?.length);
  const instanceId = bought?.InstanceIds?.[0];
  if (!bought || !instanceId) return outcome;
  const named = bought.LaunchTemplateAndOverrides?.Overrides;
  const matches = matching(overrides, {
    InstanceType: bought.InstanceType ?? named?.InstanceType,
    SubnetId: bought.SubnetId ?? named?.SubnetId,
    AvailabilityZone: bought.AvailabilityZone ?? named?.AvailabilityZone,
  });
  return { ...outcome, launched: { instanceId, matches } };
}

/** What the reply leaves out matches anything: an error that names no type is about them all. */
function matching(overrides: Override[], named: LaunchTemplateAndOverridesResponse['Overrides']): Override[] {
  const { InstanceType, SubnetId, AvailabilityZone } = named ?? {};
  const isThere = ({ subnetId, offering }: Override): boolean =>
    SubnetId ? SubnetId === subnetId : !AvailabilityZone || AvailabilityZone === offering.zone;
  return overrides.filter((each) => (!InstanceType || InstanceType === each.type.name) && isThere(each));
}
