// Finds the nodes that no longer match their pool or their class, and replaces them.
import type { Catalog } from '../../../policies/model/catalog/types.js';
import { parseDuration } from '../../../policies/model/duration.js';
import type { NodeClaim, NodePool } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { memoize } from '../../../policies/model/memo.js';
import { createdAt, hasCondition, nameOf, own } from '../../../policies/model/objects.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import type { Drift, InstanceDetails } from '../../../policies/model/provider.js';
import { formatRequirement } from '../../../policies/model/requirement.js';
import { Requirements } from '../../../policies/model/requirements.js';
import { quote } from '../../../policies/model/wording.js';
import { providerOf } from '../../../policies/providers/index.js';
import { classHash, classHashKeys, HASH_ANNOTATION, HASH_VERSION, poolHash } from '../hashes.js';
import type { PlannedNodeClaim } from '../provision-plan.js';
import { doNotDisruptUntil, gracePeriodOf, TIME_TO_LAUNCH } from '../state/eviction.js';
import { catalogIn, nodeClassIn, type Snapshot } from '../state/snapshot.js';
import type { StateNode } from '../state/state-node.js';
import { emptyNodes } from '../static-pools.js';
import { supplyOf } from '../supply/supply.js';
import type { Work } from '../work.js';
import { voluntaryBlocker } from './blockers.js';
import { type Candidate, isEmptyNode } from './candidates.js';
import type { Blocker } from './command.js';
import { whyPoolCannotLaunch } from './forceful.js';
import type { DisruptionPass, SimulatedRemoval } from './pass.js';
import { podsToSurge } from './replicas.js';
import { savingOf } from './savings.js';

export interface DriftedNode extends Drift {
  /** Why it cannot be replaced now. It may still be consolidated. */
  blocker?: Blocker;
}

const requirementsOf = memoize((pool: NodePool) => Requirements.of(pool.spec.template.spec.requirements));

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
    const drift = driftOf(candidate.nodeClaim, candidate.pool, snapshot);
    if (drift) drifted.set(candidate, { ...drift });
  }
  return drifted;
}

/** Empty nodes go first, so that no pod moves onto one, and then the oldest. Each gets a command of its own. */
export function* replaceDrifted(
  pass: DisruptionPass,
  drifted: ReadonlyMap<Candidate, DriftedNode>,
): Work<void> {
  const stale = new Set([...drifted.keys()].map(({ stateNode }) => stateNode));
  const rank = (candidate: Candidate): number =>
    isEmptyNode(candidate) ? -1 : createdAt(candidate.nodeClaim);
  for (const [candidate, drift] of [...drifted].sort(([a], [b]) => rank(a) - rank(b))) {
    if (!pass.undecided.has(candidate)) continue;
    const launches =
      voluntaryBlocker(pass, candidate, 'Drifted') ??
      pass.budgets.blocker([candidate], 'Drifted') ??
      (yield* replacementsFor(pass, candidate, stale));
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

function* replacementsFor(
  pass: DisruptionPass,
  candidate: Candidate,
  stale: ReadonlySet<StateNode>,
): Work<PlannedNodeClaim[] | Blocker> {
  if (isStaticPool(candidate.pool)) return staticReplacement(pass, candidate);
  const moving = { ...candidate, pods: candidate.pods.filter((pod) => !staysLong(pod, candidate)) };
  if (moving.pods.length < candidate.pods.length) {
    // The pods that stay must have somewhere to go as well, though nothing is launched for them yet.
    const blocker = blockerOf(yield* pass.simulate([candidate], { dryRun: true }));
    if (blocker) return blocker;
  }
  // Pods go to another drifted node only as a last resort, since they would have to move again.
  let removal = yield* pass.simulate([moving], { accepts: (stateNode) => !stale.has(stateNode) });
  if (removal.blocker && !whyPoolCannotLaunch(pass, candidate)) removal = yield* pass.simulate([moving]);
  return blockerOf(removal) ?? removal.plan.launches;
}

function blockerOf({ plan, blocker }: SimulatedRemoval): Blocker | undefined {
  const [unplaced] = plan.unschedulable;
  return unplaced?.code === 'LimitReached' ? atLimit(unplaced.reason) : blocker;
}

/** As in Karpenter, a limit is never passed, not even for the time that both nodes run. */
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
