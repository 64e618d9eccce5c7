import type { NodeClaim } from '../../../policies/model/karpenter.js';
import { isCloudLabel } from '../../../policies/model/labels.js';
import { someValue } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { amountOf, formatResources, type Resources } from '../../../policies/model/resources.js';
import { count, formatDollars, listSome } from '../../../policies/model/wording.js';
import type { TrialNode } from '../binpacking/trial-node.js';
import { nodeClaimFor, planAnnotations } from '../node-claims.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import { totalRequests } from '../state/resources.js';
import type { InstanceTypeOptions } from './instance-type-options.js';

/** Writes the NodeClaim for a packed node. `purpose` is the first sentence of its reason. */
export function plannedNodeClaimOf(
  { contents, open = Requirements.NONE }: Pick<TrialNode, 'contents' | 'open'>,
  types: InstanceTypeOptions,
  pods: string[],
  purpose = `For ${count(pods.length, 'pod')}: ${listSome(pods)}.`,
): PlannedNodeClaim {
  const { option, offering } = types;
  const { extras, ...usual } = totalRequests([
    ...contents,
    ...option.daemons.map((daemon) => [daemon, 1] as const),
  ]);
  const requested = Object.fromEntries(
    [...Object.entries(usual), ...extras].filter(([, amount]) => amount > 0),
  );
  const reason = `${purpose} ${describeChoice(types, requested)}`;
  const nodeClaim = nodeClaimOf(types, open);
  nodeClaim.metadata.annotations = { ...nodeClaim.metadata.annotations, ...planAnnotations(reason, pods) };
  nodeClaim.spec.resources = { requests: formatResources(requested) };
  return {
    nodePool: option.template.name,
    nodeClaim,
    instanceType: option.type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.price,
    requested,
    allocatable: option.type.allocatable,
    reason,
    pods,
  };
}

/** `open` is what the pods ask of the labels that they may choose. */
function nodeClaimOf(
  { option: { template }, requirements }: InstanceTypeOptions,
  open: Requirements,
): NodeClaim {
  const chosen = [...open].filter(({ key }) => isCloudLabel(key) || template.requirements.get(key));
  // A label that the catalog does not know is taken to be as the pods ask.
  const assumed = chosen.filter(({ key, allowsAbsent }) => isCloudLabel(key) && !allowsAbsent);
  return nodeClaimFor(template.pool, template.nodeClass, {
    requirements: requirements.and(chosen),
    labels: Object.fromEntries(assumed.map((requirement) => [requirement.key, someValue(requirement) ?? ''])),
  });
}

export function percentUsed(requested: Resources, allocatable: Resources, name: string): number {
  return Math.round((100 * amountOf(requested, name)) / (amountOf(allocatable, name) || 1));
}

function describeChoice({ option, offering, fallbacks }: InstanceTypeOptions, requested: Resources): string {
  const { name, allocatable } = option.type;
  const used = (resource: string): string => `${percentUsed(requested, allocatable, resource)}%`;
  // Only the first three are shown, and the rest are counted.
  const others = fallbacks.map(({ type, price }, index) =>
    index < 3 ? `${type.name} (${formatDollars(price)})` : '',
  );
  return [
    `Chose ${offering.capacityType} ${name} of pool ${option.template.name} at ${formatDollars(offering.price)} an hour,`,
    `with ${used('cpu')} of its CPU and ${used('memory')} of its memory requested.`,
    others.length > 0 ? `Also allowed: ${listSome(others)}.` : 'No other type fits the pods and the limits.',
  ].join(' ');
}
