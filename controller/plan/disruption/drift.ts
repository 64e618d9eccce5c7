// Finds the nodes that no longer match their pool or their class, and replaces them.
import type { Catalog } from '../../../policies/model/catalog/types.js';
import { parseDuration } from '../../../policies/model/duration.js';
import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { createdAt, hasCondition, nameOf, own } from '../../../policies/model/objects.js';
import { askedOf, isStaticPool } from '../../../policies/model/pools.js';
import type { Drift, InstanceDetails } from '../../../policies/model/provider.js';
import { formatRequirement } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { providerOf } from '../../../policies/providers/index.js';
import { classHash, classHashKeys, HASH_ANNOTATION, HASH_VERSION, poolHash } from '../hashes.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import { doNotDisruptUntil, gracePeriodOf, TIME_TO_LAUNCH } from '../state/eviction.js';
import { catalogIn, nodeClassIn, type Snapshot } from '../state/snapshot.js';
import { emptyNodes } from '../static-pools.js';
import { supplyOf } from '../supply/supply.js';
import type { Work } from '../work.js';
import { voluntaryBlocker } from './blockers.js';
import { type Candidate, isEmptyNode } from './candidates.js';
import type { Blocker } from './command.js';
import { whyPoolCannotLaunch } from './forceful.js';
import type { DisruptionPass, NodeFilter, SimulatedRemoval } from './pass.js';
import { podsToSurge } from './replicas.js';
import { savingOf } from './savings.js';

export interface DriftedNode extends Drift {
  /** Why it cannot be replaced now. It may still be consolidated. */
  blocker?: Blocker;
}

const requirementsOf = memoize((pool: NodePool) =>
  askedOf(pool, Requirements.of(pool.spec.template.spec.requirements)),
);

/** Why a node no longer matches its pool or its class. With no `instance`, what was last found of it stands. */
export function driftOf(
  nodeClaim: NodeClaim,
  pool: NodePool,
  snapshot: Snapshot,
  instance?: InstanceDetails,
): Drift | undefined {
  if (!hasCondition(nodeClaim, 'Launched')) return undefined;
  const { nodeClassRef } = nodeClaim.spec;
  const nodeClass = nodeClassIn(snapshot, nodeClassRef);
  const catalog = catalogIn(snapshot, nodeClassRef);
  const fromPool = poolDrift(nodeClaim, pool, catalog);
  const provider = providerOf(nodeClassRef);
  if (fromPool || !nodeClass || !provider) return fromPool;
  const keys = classHashKeys(provider);
  if (hashDiffers(nodeClaim, keys.hash, keys.version, classHash(provider, nodeClass))) {
    return {
      reason: 'NodeClassDrift',
      message: `${provider.nodeClass.kind} ${quote(nodeClassRef.name)} has changed`,
    };
  }
  // The status of a class that is not Ready may be incomplete.
  return catalog && provider.drift(nodeClaim, nodeClass, instance);
}

/** A hash of another version says nothing, until the controller stamps the NodeClaim again. */
function hashDiffers(nodeClaim: NodeClaim, hashKey: string, versionKey: string, current: string): boolean {
  const { annotations } = nodeClaim.metadata;
  return own(annotations, versionKey) === HASH_VERSION && (own(annotations, hashKey) ?? current) !== current;
}

function poolDrift(nodeClaim: NodeClaim, pool: NodePool, catalog: Catalog | undefined): Drift | undefined {
  if (hashDiffers(nodeClaim, HASH_ANNOTATION.pool, HASH_ANNOTATION.poolVersion, poolHash(pool))) {
    return {
      reason: 'NodePoolDrifted',
      message: `the template of NodePool ${quote(nameOf(pool))} has changed`,
    };
  }
  const { labels } = nodeClaim.metadata;
  const isKnown = (key: string): boolean =>
    own(labels, key) !== undefined || !catalog?.unknownLabels.has(key);
  const unmet = requirementsOf(pool)
    .filter(({ key }) => isKnown(key))
    .unmetBy(labels);
  return (
    unmet && { reason: 'RequirementsDrifted', message: `its pool now needs ${formatRequirement(unmet)}` }
  );
}

export function findDrifted({ candidates, snapshot }: DisruptionPass): Map<Candidate, DriftedNode> {
  const drifted = new Map<Candidate, DriftedNode>();
  for (const candidate of candidates) {
    const drift = candidate.stateNode.pool && driftOf(candidate.nodeClaim, candidate.pool, snapshot);
    if (drift) drifted.set(candidate, { ...drift });
  }
  return drifted;
}

/** Empty nodes go first, so that no pod moves onto one, and then the oldest. Each gets a command of its own. */
export function* replaceDrifted(
  pass: DisruptionPass,
  drifted: ReadonlyMap<Candidate, DriftedNode>,
  accepts: NodeFilter,
): Work<void> {
  const rank = (candidate: Candidate): number =>
    isEmptyNode(candidate) ? -1 : createdAt(candidate.nodeClaim);
  for (const [candidate, drift] of [...drifted].sort(([a], [b]) => rank(a) - rank(b))) {
    if (!pass.undecided.has(candidate)) continue;
    const launches =
      voluntaryBlocker(pass, candidate, 'Drifted') ??
      pass.budgets.blocker([candidate], 'Drifted') ??
      (yield* withinLimits(pass, candidate, accepts));
    if (Array.isArray(launches)) {
      const surge = podsToSurge(pass, candidate);
      const savingPerHour = savingOf([candidate], { launches });
      pass.command([candidate], {
        reason: 'Drifted',
        launches,
        surge,
        savingPerHour,
        message: drift.message,
      });
    } else {
      drift.blocker = launches;
    }
    yield;
  }
}

/**
 * A replacement launches before its node goes, so in a full pool it takes over that node's share of `spec.limits`.
 * Only one at a time may, so the pool is never more than one node past them. A limit in dollars is never passed.
 */
function* withinLimits(
  pass: DisruptionPass,
  candidate: Candidate,
  accepts: NodeFilter,
): Work<PlannedNodeClaim[] | Blocker> {
  const {
    pool,
    stateNode: { type },
  } = candidate;
  const template = supplyOf(pass.cluster).templates.get(pool);
  const limits = typeof template === 'object' ? template.limits : [];
  const shares = limits.map((limit) => ({ limit, share: type ? limit.costOf({ type, offerings: [] }) : 0 }));
  const isBusy = shares.length > 0 && isReplacingIn(pass, nameOf(pool));
  const full = shares.find(({ limit, share }) => limit.left < share);
  if (isBusy && full && (isStaticPool(pool) || !isEmptyNode(candidate)))
    return atLimit(`under ${full.limit.name}, its pool replaces one node at a time`);
  const lent = isBusy ? [] : shares;
  for (const { limit, share } of lent) limit.left += share;
  const launches = yield* replacementsFor(pass, candidate, accepts, !isBusy);
  for (const { limit, share } of lent) limit.left -= share;
  return launches;
}

function isReplacingIn({ plan, snapshot }: DisruptionPass, pool: string): boolean {
  const isReplacement = ({ metadata: { labels, annotations } }: NodeClaim): boolean =>
    own(labels, LABEL.nodePool) === pool && own(annotations, ANNOTATION.replaces) !== undefined;
  const isPlanned = plan.commands.some(({ launches }) => launches.some(({ nodePool }) => nodePool === pool));
  return isPlanned || snapshot.nodeClaims.some(isReplacement);
}

function* replacementsFor(
  pass: DisruptionPass,
  candidate: Candidate,
  accepts: NodeFilter,
  isLastChance: boolean,
): Work<PlannedNodeClaim[] | Blocker> {
  if (isStaticPool(candidate.pool)) return staticReplacement(pass, candidate);
  const moving = { ...candidate, pods: candidate.pods.filter((pod) => !staysLong(pod, candidate)) };
  if (moving.pods.length < candidate.pods.length) {
    // The pods that stay must have somewhere to go as well, though nothing is launched for them yet.
    const blocker = blockerOf(yield* pass.simulate([{ ...candidate, chunks: [] }], { dryRun: true }));
    if (blocker) return blocker;
  }
  let removal = yield* pass.simulate([moving], { accepts });
  // Spare room is no reason to keep an outdated node.
  if (removal.blocker && moving.chunks.length > 0)
    return yield* replacementsFor(pass, { ...candidate, chunks: [] }, accepts, isLastChance);
  // Pods move twice only where a limit would otherwise stop the roll for good.
  if (isLastChance && blockerOf(removal)?.code === 'LimitReached') removal = yield* pass.simulate([moving]);
  return blockerOf(removal) ?? removal.plan.launches;
}

function blockerOf({ plan, blocker }: SimulatedRemoval): Blocker | undefined {
  const [unplaced] = plan.unschedulable;
  return unplaced?.code === 'LimitReached' ? atLimit(unplaced.reason) : blocker;
}

function atLimit(why: string): Blocker {
  const message = `its replacement must launch before it goes, and a limit leaves no room: ${why}`;
  return { code: 'LimitReached', message };
}

/** A node launched now for this pod would sit idle. Provisioning launches one as the grace period ends. */
function staysLong(pod: Pod, { nodeClaim }: Candidate): boolean {
  const forcedOutIn = (parseDuration(nodeClaim.spec.terminationGracePeriod) ?? 0) - gracePeriodOf(pod);
  return doNotDisruptUntil(pod) === Infinity && forcedOutIn > TIME_TO_LAUNCH;
}

function staticReplacement(pass: DisruptionPass, candidate: Candidate): PlannedNodeClaim[] | Blocker {
  const { cluster, plan } = pass;
  const template = supplyOf(cluster).templates.get(candidate.pool);
  const launches = plan.commands.flatMap((command) => command.launches);
  const earlier = launches.filter(({ nodePool }) => nodePool === candidate.ref.nodePool).length;
  if (typeof template === 'object') {
    // Asking for the earlier replacements again counts them against the pool's limits.
    const launch = emptyNodes(cluster, template, earlier + 1, { replacing: candidate.stateNode })[earlier];
    if (launch) return [launch];
  }
  const why = whyPoolCannotLaunch(pass, candidate);
  return why ? { code: 'NoReplacement', message: why } : atLimit('its pool can launch no further node');
}
