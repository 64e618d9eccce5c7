import { messageOf } from '../../../kube/index.js';
import {
  offeringKey,
  offeringLabels,
  optionsFor,
  sizeAsLaunched,
} from '../../../policies/model/catalog/catalog.js';
import type { Catalog } from '../../../policies/model/catalog/types.js';
import { formatDuration } from '../../../policies/model/duration.js';
import type { CapacityType, NodeClaim } from '../../../policies/model/karpenter.js';
import type { Labels } from '../../../policies/model/kubernetes.js';
import { classLabelOf, DEFAULT_LABEL_VALUES, LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { conditionOf, createdAt, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { allows, type Requirement, someValue } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { formatResources } from '../../../policies/model/resources.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim, NO_CAPACITY } from '../../operator/node-claims.js';
import { learnFromLaunch } from '../../operator/shortages.js';
import { ExpiringSet } from '../../operator/state/expiring-set.js';
import { type ConditionChange, patch, patchStatus } from '../../operator/writes.js';
import { whyClassUnusable } from '../../plan/state/delays.js';
import { type Instance, isThrottling, NoCapacityError, TooSoonError } from '../../providers/cloud.js';
import { recordJoinFailure } from '../nodepool/registration-health.js';

/** The event for each reason to give up on a NodeClaim. */
const GIVE_UP_EVENTS = {
  insufficient_capacity: NO_CAPACITY,
  nodeclass_not_ready: 'NodeClassNotReady',
  launch_timeout: 'LaunchTimeout',
};

/** The UIDs of the NodeClaims that the cloud has throttled. Their timeout runs from the last time that it did. */
const throttledIn = memoize(({ timings, now }: Context) => new ExpiringSet(timings.launchTimeout, now));

/** Safe to repeat: the cloud never makes a second instance for a NodeClaim. */
export async function launch(
  context: Context,
  nodeClaim: NodeClaim,
  inheritedAt?: number,
): Promise<number | undefined> {
  const { state, cloud } = context;
  const { reason, message = '' } = conditionOf(nodeClaim, 'Launched') ?? {};
  if (reason === NO_CAPACITY) return giveUp(context, nodeClaim, 'insufficient_capacity', message);
  const usable = state.usable(state.classOf(nodeClaim));
  if (!usable) return waitForNodeClass(context, nodeClaim);
  const overlay = (catalog: Catalog): Catalog => state.overlaid(catalog, nodeClaim);
  const request = {
    nodeClaim,
    nodeClass: usable.nodeClass,
    unavailable: state.unavailable.current(),
    overlay,
    inheritedAt,
  };
  const launched = await cloud
    .launch(request, nodeClaim.metadata.uid ?? '')
    .catch((error: unknown) => handleFailure(context, nodeClaim, usable.catalog, error));
  if (typeof launched !== 'object') return launched;
  learnFromLaunch(context, nodeClaim, usable.catalog, launched.exhausted, launched.instance.capacityType);
  await recordLaunch(context, nodeClaim, launched.instance, overlay(usable.catalog));
  return 0;
}

async function waitForNodeClass(context: Context, nodeClaim: NodeClaim): Promise<number | undefined> {
  const nodeClass = context.state.classOf(nodeClaim);
  const isHopeless =
    !nodeClass || isDeleting(nodeClass) || conditionOf(nodeClass, 'Ready')?.status === 'False';
  const { message } = whyClassUnusable(nodeClaim.spec.nodeClassRef, nodeClass);
  if (isHopeless || isOverdue(context, nodeClaim))
    return giveUp(context, nodeClaim, 'nodeclass_not_ready', message);
  await patchStatus(context, nodeClaim, {}, pending(['Launched', 'Ready'], 'NodeClassNotReady', message));
  return context.timings.batchIdle;
}

async function handleFailure(
  context: Context,
  nodeClaim: NodeClaim,
  catalog: Catalog,
  error: unknown,
): Promise<number | undefined> {
  const { state, events, timings } = context;
  const message = messageOf(error);
  if (error instanceof TooSoonError) return error.waitMs;
  if (isThrottling(error)) {
    throttledIn(context).add(nodeClaim.metadata.uid ?? '');
    await patchStatus(context, nodeClaim, {}, pending(['Launched', 'Ready'], 'Throttled', message));
    throw error;
  }
  if (error instanceof NoCapacityError) {
    // With nothing to avoid, the next plan would make the very same NodeClaim.
    if (error.exhausted.length === 0) state.unavailable.add(...offeringsOf(nodeClaim, catalog));
    learnFromLaunch(context, nodeClaim, catalog, error.exhausted);
    const refusal = { type: 'Launched', status: 'False', reason: NO_CAPACITY, message } as const;
    const refused = await patchStatus(context, nodeClaim, {}, [refusal]);
    return giveUp(context, refused, 'insufficient_capacity', message);
  }
  if (isOverdue(context, nodeClaim)) {
    await recordJoinFailure(context, nodeClaim);
    const waited = formatDuration(timings.launchTimeout);
    return giveUp(context, nodeClaim, 'launch_timeout', `no launch in ${waited}: ${message}`);
  }
  events.warning(nodeClaim, 'LaunchFailed', message);
  await patchStatus(context, nodeClaim, {}, pending(['Launched', 'Ready'], 'LaunchFailed', message));
  throw error;
}

async function giveUp(
  context: Context,
  nodeClaim: NodeClaim,
  reason: keyof typeof GIVE_UP_EVENTS,
  message: string,
): Promise<undefined> {
  context.events.warning(nodeClaim, GIVE_UP_EVENTS[reason], message);
  context.logger.warn({ nodeClaim: nameOf(nodeClaim), cause: message }, 'cannot launch');
  await deleteNodeClaim(context, nodeClaim, reason);
}

function isOverdue(context: Context, nodeClaim: NodeClaim): boolean {
  const isLate = context.now() >= createdAt(nodeClaim) + context.timings.launchTimeout;
  return isLate && !throttledIn(context).has(nodeClaim.metadata.uid ?? '');
}

/** Keeps launches away from the node's type and zone for a while. */
export function avoidOfferingOf({ state }: Context, { metadata }: NodeClaim, bought?: CapacityType): void {
  const {
    [LABEL.instanceType]: type = '',
    [LABEL.zone]: zone = '',
    [LABEL.capacityType]: own,
  } = metadata.labels ?? {};
  state.unavailable.add(offeringKey(type, { zone, capacityType: bought ?? (own as CapacityType) }));
}

function pending(types: string[], reason: string, message: string): ConditionChange[] {
  return types.map((type) => ({ type, status: 'Unknown', reason, message }));
}

function offeringsOf(nodeClaim: NodeClaim, catalog: Catalog): string[] {
  return optionsFor(catalog, Requirements.of(nodeClaim.spec.requirements)).flatMap(({ type, offerings }) =>
    offerings.map((offering) => offeringKey(type.name, offering)),
  );
}

async function recordLaunch(
  context: Context,
  nodeClaim: NodeClaim,
  instance: Instance,
  catalog: Catalog,
): Promise<void> {
  const { events, logger } = context;
  const { providerId, instanceType, capacityType, zone, imageId } = instance;
  const type = catalog.byName.get(instanceType);
  const labels = labelsOf(nodeClaim, instance, catalog);
  const labelled = await patch(context, nodeClaim, { metadata: { labels } });
  const has = type && sizeAsLaunched(type, nodeClaim);
  const size = has && {
    capacity: formatResources(has.capacity),
    allocatable: formatResources(has.allocatable),
  };
  const message = 'the instance has not joined the cluster yet';
  await patchStatus(context, labelled, { providerID: providerId, imageID: imageId, ...size }, [
    { type: 'Launched', status: 'True' },
    ...pending(['Registered', 'Initialized', 'Ready'], 'NodeNotFound', message),
  ]);
  events.normal(nodeClaim, 'Launched', `${instanceType} (${capacityType}, ${zone}): ${providerId}`);
  logger.info({ nodeClaim: nameOf(nodeClaim), providerId, instanceType, capacityType, zone }, 'launched');
}

function labelsOf(nodeClaim: NodeClaim, instance: Instance, catalog: Catalog): Labels {
  const { instanceType, zone, capacityType, reservation } = instance;
  const type = catalog.byName.get(instanceType);
  const offering = type?.offerings.find(
    (offered) =>
      offered.zone === zone &&
      offered.capacityType === capacityType &&
      offered.reservation?.id === reservation?.id,
  );
  // The plan took these on trust. Without them, the pods that asked for them would never bind.
  const trusted = [...Requirements.of(nodeClaim.spec.requirements)]
    .filter(({ key, allowsAbsent }) => catalog.unknownLabels.has(key) && !allowsAbsent)
    .map((requirement): [string, string] => [requirement.key, trustedValue(requirement)]);
  return {
    ...Object.fromEntries(trusted),
    ...type?.labels,
    ...offeringLabels(offering ?? { zone, capacityType, price: 0 }),
    ...(reservation && { [LABEL.reservationId]: reservation.id }),
    [LABEL.instanceType]: instanceType,
    [classLabelOf(nodeClaim.spec.nodeClassRef)]: nodeClaim.spec.nodeClassRef.name,
  };
}

/** A label with a default, such as tenancy, gets another value only where it has to. */
function trustedValue(requirement: Requirement): string {
  const usual = DEFAULT_LABEL_VALUES.get(requirement.key);
  return usual !== undefined && allows(requirement, usual) ? usual : (someValue(requirement) ?? '');
}
