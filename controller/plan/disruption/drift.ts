import type { Catalog } from '../../../policies/model/catalog/types.js';
import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import { memoize } from '../../../policies/model/memo.js';
import { hasCondition, nameOf, own } from '../../../policies/model/objects.js';
import type { Drift, InstanceDetails } from '../../../policies/model/provider.js';
import { formatRequirement } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { providerOf } from '../../../policies/providers/index.js';
import { classHash, classHashKeys, HASH_ANNOTATION, HASH_VERSION, poolHash } from '../hashes.js';
import type { Snapshot } from '../state/snapshot.js';

type Sources = Pick<Snapshot, 'nodeClasses' | 'catalogs'>;

const requirementsOf = memoize((pool: NodePool) => Requirements.of(pool.spec.template.spec.requirements));

/** Why a node no longer matches its pool or its class. With no `instance`, what was last found of it stands. */
export function driftOf(
  claim: NodeClaim,
  pool: NodePool,
  sources: Sources,
  instance?: InstanceDetails,
): Drift | undefined {
  if (!hasCondition(claim, 'Launched')) return undefined;
  const className = claim.spec.nodeClassRef.name;
  const nodeClass = sources.nodeClasses.find((each) => nameOf(each) === className);
  const catalog = sources.catalogs.get(className);
  const fromPool = poolDrift(claim, pool, catalog);
  const provider = providerOf(claim.spec.nodeClassRef);
  if (fromPool || !nodeClass || !provider) return fromPool;
  const keys = classHashKeys(provider);
  if (hashDiffers(claim, keys.hash, keys.version, classHash(provider, nodeClass))) {
    return {
      reason: 'NodeClassDrift',
      message: `${provider.nodeClass.kind} ${quote(className)} has changed`,
    };
  }
  // The status of a class that is not Ready may be incomplete.
  return catalog && provider.drift(claim, nodeClass, instance);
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
