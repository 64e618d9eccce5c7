import type { Catalog } from '../../../policies/model/catalog/types.js';
import type { NodeClaim, NodeClass, NodePool } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { conditionOf, hasCondition, nameOf, own } from '../../../policies/model/objects.js';
import { formatRequirement } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { classHash, HASH_ANNOTATION, HASH_VERSION, poolHash } from '../hashes.js';
import type { Snapshot } from '../state/snapshot.js';

/** As the `Drifted` condition shows it. */
export interface Drift {
  reason: string;
  message: string;
}

/** What only the cloud knows of an instance. */
export interface Network {
  subnetId?: string;
  securityGroupIds?: string[];
}

type Sources = Pick<Snapshot, 'nodeClasses' | 'catalogs'>;

const SUBNET_DRIFT = 'SubnetDrift';
const GROUP_DRIFT = 'SecurityGroupDrift';

const requirementsOf = memoize((pool: NodePool) => Requirements.of(pool.spec.template.spec.requirements));

/** Why a node no longer matches its pool or its class. With no `network`, what was last found of it stands. */
export function driftOf(
  claim: NodeClaim,
  pool: NodePool,
  sources: Sources,
  network?: Network,
): Drift | undefined {
  if (!hasCondition(claim, 'Launched')) return undefined;
  const className = claim.spec.nodeClassRef.name;
  const nodeClass = sources.nodeClasses.find((each) => nameOf(each) === className);
  const catalog = sources.catalogs.get(className);
  const fromPool = poolDrift(claim, pool, catalog);
  if (fromPool || !nodeClass) return fromPool;
  if (hashDiffers(claim, HASH_ANNOTATION.nodeClass, HASH_ANNOTATION.nodeClassVersion, classHash(nodeClass))) {
    return { reason: 'NodeClassDrift', message: `EC2NodeClass ${quote(className)} has changed` };
  }
  // The status of a class that is not Ready may be incomplete.
  if (!catalog) return undefined;
  return (
    resolvedDrift(claim, nodeClass) ?? (network ? networkDrift(network, nodeClass) : lastNetworkDrift(claim))
  );
}

/** A hash of another version says nothing, until the controller stamps the claim again. */
function hashDiffers(claim: NodeClaim, hashKey: string, versionKey: string, current: string): boolean {
  const { annotations } = claim.metadata;
  return own(annotations, versionKey) === HASH_VERSION && (own(annotations, hashKey) ?? current) !== current;
}

function poolDrift(claim: NodeClaim, pool: NodePool, catalog: Catalog | undefined): Drift | undefined {
  if (hashDiffers(claim, HASH_ANNOTATION.pool, HASH_ANNOTATION.poolVersion, poolHash(pool))) {
    return {
      reason: 'NodePoolDrifted',
      message: `the template of NodePool ${quote(nameOf(pool))} has changed`,
    };
  }
  const { labels } = claim.metadata;
  const isKnown = (key: string): boolean =>
    own(labels, key) !== undefined || !catalog?.unknownLabels.has(key);
  const unmet = requirementsOf(pool)
    .filter(({ key }) => isKnown(key))
    .unmetBy(labels);
  return (
    unmet && { reason: 'RequirementsDrifted', message: `its pool now needs ${formatRequirement(unmet)}` }
  );
}

function isDropped(id: string | undefined, selected: readonly { id: string }[] = []): boolean {
  return id !== undefined && selected.length > 0 && !selected.some((each) => each.id === id);
}

function resolvedDrift(claim: NodeClaim, { status }: NodeClass): Drift | undefined {
  const image = claim.status?.imageID || undefined;
  if (isDropped(image, status?.amis)) {
    return { reason: 'AMIDrift', message: `its class no longer selects image ${image}` };
  }
  const reservation = own(claim.metadata.labels, LABEL.reservationId);
  if (reservation && !status?.capacityReservations?.some(({ id }) => id === reservation)) {
    return { reason: 'CapacityReservationDrift', message: `its class no longer selects ${reservation}` };
  }
  return undefined;
}

function networkDrift({ subnetId, securityGroupIds }: Network, { status }: NodeClass): Drift | undefined {
  if (isDropped(subnetId, status?.subnets)) {
    return { reason: SUBNET_DRIFT, message: `its class no longer selects ${subnetId}` };
  }
  const wanted = (status?.securityGroups ?? []).map(({ id }) => id).sort();
  const attached = [...(securityGroupIds ?? [])].sort();
  if (wanted.length === 0 || attached.length === 0 || wanted.join() === attached.join()) return undefined;
  return { reason: GROUP_DRIFT, message: `its class now selects security groups ${wanted.join(', ')}` };
}

function lastNetworkDrift(claim: NodeClaim): Drift | undefined {
  const { status, reason, message = '' } = conditionOf(claim, 'Drifted') ?? {};
  return status === 'True' && (reason === SUBNET_DRIFT || reason === GROUP_DRIFT)
    ? { reason, message }
    : undefined;
}
