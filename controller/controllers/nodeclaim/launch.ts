import { messageOf } from '../../../kube/index.js';
import { offeringKey, optionsFor } from '../../../policies/model/catalog/catalog.js';
import { offeringLabels } from '../../../policies/model/catalog/instance-labels.js';
import type { Catalog } from '../../../policies/model/catalog/types.js';
import { formatDuration } from '../../../policies/model/duration.js';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Labels } from '../../../policies/model/kubernetes.js';
import { classLabelOf, DEFAULT_LABEL_VALUES, LABEL } from '../../../policies/model/labels.js';
import { conditionOf, createdAt, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { allows, type Requirement, someValue } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { formatResources } from '../../../policies/model/resources.js';
import { quote } from '../../../policies/model/wording.js';
import type { Context } from '../../operator/context.js';
import { deleteNodeClaim } from '../../operator/node-claims.js';
import type { UsableClass } from '../../operator/state/cluster-state.js';
import { type ConditionChange, patch, patchStatus } from '../../operator/writes.js';
import { type Instance, NoCapacityError } from '../../providers/cloud.js';
import { recordJoinFailure } from '../nodepool/registration-health.js';
import type { Step } from './loop.js';

/** The reason of a claim that surely has no instance. */
export const NO_CAPACITY = 'InsufficientCapacityError';

/** Safe to repeat: the cloud never makes a second instance for a claim. */
export const launch: Step = async (context, claim) => {
  const { state, timings } = context;
  const { reason, message: cause = '' } = conditionOf(claim, 'Launched') ?? {};
  if (reason === NO_CAPACITY) return giveUp(context, claim, 'insufficient_capacity', cause);
  const { kind, name } = claim.spec.nodeClassRef;
  const nodeClass = state.nodeClasses.get(name);
  const usable = state.usable(nodeClass);
  if (usable) return launchFrom(context, claim, usable);
  const isHopeless =
    !nodeClass || isDeleting(nodeClass) || conditionOf(nodeClass, 'Ready')?.status === 'False';
  const message = `${kind} ${quote(name)} is ${nodeClass ? 'not Ready' : 'missing'}`;
  if (isHopeless || isOverdue(context, claim)) return giveUp(context, claim, 'nodeclass_not_ready', message);
  await patchStatus(context, claim, {}, notLaunched('NodeClassNotReady', message));
  return timings.batchIdle;
};

async function launchFrom(context: Context, claim: NodeClaim, usable: UsableClass): ReturnType<Step> {
  const { cloud, state } = context;
  const request = { claim, nodeClass: usable.nodeClass, unavailable: state.unavailable.current() };
  const launched = await cloud
    .launch(request, claim.metadata.uid ?? '')
    .catch((error: unknown) => handleFailure(context, claim, usable.catalog, error));
  if (!launched) return undefined;
  state.unavailable.add(...launched.exhausted);
  return recordLaunch(context, claim, launched.instance, usable.catalog);
}

async function handleFailure(
  context: Context,
  claim: NodeClaim,
  catalog: Catalog,
  error: unknown,
): Promise<undefined> {
  const { state, events, timings } = context;
  const message = messageOf(error);
  if (error instanceof NoCapacityError) {
    // With nothing to avoid, the next plan would make the very same claim.
    const exhausted = error.exhausted.length > 0 ? error.exhausted : offeringsOf(claim, catalog);
    for (const key of exhausted) state.unavailable.add(key);
    const refused = await patchStatus(context, claim, {}, [
      { type: 'Launched', status: 'False', reason: NO_CAPACITY, message },
    ]);
    return giveUp(context, refused, 'insufficient_capacity', message);
  }
  if (isOverdue(context, claim)) {
    await recordJoinFailure(context, claim);
    return giveUp(
      context,
      claim,
      'launch_timeout',
      `no launch in ${formatDuration(timings.launchTimeout)}: ${message}`,
    );
  }
  events.warning(claim, 'LaunchFailed', message);
  await patchStatus(context, claim, {}, notLaunched('LaunchFailed', message));
  throw error;
}

const GIVE_UP_EVENTS = {
  insufficient_capacity: NO_CAPACITY,
  nodeclass_not_ready: 'NodeClassNotReady',
  launch_timeout: 'LaunchTimeout',
};

async function giveUp(
  context: Context,
  claim: NodeClaim,
  reason: keyof typeof GIVE_UP_EVENTS,
  message: string,
): Promise<undefined> {
  context.events.warning(claim, GIVE_UP_EVENTS[reason], message);
  context.logger.warn({ nodeClaim: nameOf(claim), cause: message }, 'cannot launch');
  await deleteNodeClaim(context, claim, reason);
}

function isOverdue({ now, timings }: Context, claim: NodeClaim): boolean {
  return now() >= createdAt(claim) + timings.launchTimeout;
}

function notLaunched(reason: string, message: string): ConditionChange[] {
  return ['Launched', 'Ready'].map((type) => ({ type, status: 'Unknown', reason, message }));
}

function offeringsOf(claim: NodeClaim, catalog: Catalog): string[] {
  return optionsFor(catalog, Requirements.of(claim.spec.requirements)).flatMap(({ type, offerings }) =>
    offerings.map((offering) => offeringKey(type.name, offering)),
  );
}

async function recordLaunch(
  context: Context,
  claim: NodeClaim,
  instance: Instance,
  catalog: Catalog,
): Promise<NodeClaim> {
  const { state, events, logger } = context;
  const { providerId, instanceType, capacityType, zone, imageId } = instance;
  const type = catalog.byName.get(instanceType);
  const labels = labelsOf(claim, instance, catalog);
  const labelled = await patch(context, claim, { metadata: { labels } });
  const size = type && {
    capacity: formatResources(type.capacity),
    allocatable: formatResources(type.allocatable),
  };
  const waiting = {
    status: 'Unknown',
    reason: 'NodeNotFound',
    message: 'the instance has not joined the cluster yet',
  } as const;
  const launched = await patchStatus(
    context,
    labelled,
    { providerID: providerId, imageID: imageId, ...size },
    [
      { type: 'Launched', status: 'True' },
      ...['Registered', 'Initialized', 'Ready'].map((type) => ({ type, ...waiting })),
    ],
  );
  events.normal(claim, 'Launched', `${instanceType} (${capacityType}, ${zone}): ${providerId}`);
  logger.info({ nodeClaim: nameOf(claim), providerId, instanceType, capacityType, zone }, 'launched');
  return launched;
}

function labelsOf(claim: NodeClaim, instance: Instance, catalog: Catalog): Labels {
  const { instanceType, zone, capacityType, reservation } = instance;
  const type = catalog.byName.get(instanceType);
  const offering = type?.offerings.find(
    (offered) =>
      offered.zone === zone &&
      offered.capacityType === capacityType &&
      offered.reservation?.id === reservation?.id,
  );
  // The plan took these on trust. Without them, the pods that asked for them would never bind.
  const trusted = [...Requirements.of(claim.spec.requirements)]
    .filter(({ key, allowsAbsent }) => catalog.unknownLabels.has(key) && !allowsAbsent)
    .map((requirement): [string, string] => [requirement.key, trustedValue(requirement)]);
  return {
    ...Object.fromEntries(trusted),
    ...type?.labels,
    ...offeringLabels(offering ?? { zone, capacityType, price: 0 }),
    ...(reservation && { [LABEL.reservationId]: reservation.id }),
    [LABEL.instanceType]: instanceType,
    [classLabelOf(claim.spec.nodeClassRef)]: claim.spec.nodeClassRef.name,
  };
}

/** A label with a default, such as tenancy, gets another value only where it has to. */
function trustedValue(requirement: Requirement): string {
  const usual = DEFAULT_LABEL_VALUES.get(requirement.key);
  return usual !== undefined && allows(requirement, usual) ? usual : (someValue(requirement) ?? '');
}
