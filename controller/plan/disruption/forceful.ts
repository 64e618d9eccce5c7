// Expiry and repair. They ignore the pools' budgets, but expiry does not drain what cannot be replaced.
import { formatDuration, HOUR } from '../../../policies/model/duration.js';
import type { Condition, Node } from '../../../policies/model/kubernetes.js';
import { createdAt, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { count } from '../../../policies/model/wording.js';
import { groupBy } from '../../../policies/model/collections.js';
import { whyClassUnusable } from '../state/delays.js';
import { catalogIn, nodeClassIn } from '../state/snapshot.js';
import type { Work } from '../work.js';
import { admissionBlocker } from './blockers.js';
import { type Candidate, expiresAt, poolNameOn } from './candidates.js';
import type { Blocker } from './command.js';
import type { DisruptionPass } from './pass.js';

/** Reported by the kubelet and by a node monitoring agent, such as that of EKS. */
const HEALTH_CONDITIONS = new Set([
  'Ready',
  'AcceleratedHardwareReady',
  'ContainerRuntimeReady',
  'KernelReady',
  'NetworkingReady',
  'StorageReady',
]);
const MOST_UNHEALTHY_SHARE = 0.2;

function remaining({ undecided, uninitialized }: DisruptionPass): Candidate[] {
  return [...undecided, ...uninitialized.filter(({ stateNode }) => !stateNode.isGone)];
}

export function repair(pass: DisruptionPass, repairAfter: number): void {
  const registered = pass.cluster.nodes.filter(({ nodeClaim, node }) => nodeClaim && node);
  const pools = groupBy(registered, poolNameOn);
  for (const [pool, candidates] of groupBy(remaining(pass), ({ ref }) => ref.nodePool)) {
    const nodes = pools.get(pool) ?? [];
    const unhealthy = nodes.filter(({ node }) => node && faultsOf(node).length > 0).length;
    const isCutOff = unhealthy > Math.ceil(nodes.length * MOST_UNHEALTHY_SHARE);
    const message = `${unhealthy} of its pool's ${count(nodes.length, 'node')} are unhealthy, which is more than 20%`;
    for (const candidate of candidates) {
      const due = lastingFault(candidate.node, repairAfter, pass.snapshot.now);
      if (due && isCutOff) pass.block(candidate, { code: 'RepairCutOff', message }, due);
      else if (due) pass.remove(candidate, 'Unhealthy', due);
    }
  }
}

function faultsOf({ status }: Node): Condition[] {
  const isFault = ({ type, status }: Condition): boolean =>
    HEALTH_CONDITIONS.has(type) && (status === 'False' || (type === 'Ready' && status === 'Unknown'));
  return status?.conditions?.filter(isFault) ?? [];
}

function lastingFault(node: Node, repairAfter: number, now: number): string | undefined {
  const patienceFor = (type: string): number => repairAfter / (type === 'AcceleratedHardwareReady' ? 3 : 1);
  const fault = faultsOf(node).find(
    ({ type, lastTransitionTime }) => now - Date.parse(lastTransitionTime ?? '') >= patienceFor(type),
  );
  return (
    fault &&
    `its ${fault.type} condition has been ${fault.status} for ${formatDuration(patienceFor(fault.type))}`
  );
}

/** Within the last tenth of its life, and the last hour. */
export function expiresSoon(candidate: Candidate, now: number): boolean {
  const end = expiresAt(candidate);
  return end - now < Math.min(HOUR, (end - createdAt(candidate.nodeClaim)) / 10);
}

export function* expire(pass: DisruptionPass): Work<void> {
  for (const candidate of remaining(pass)) {
    if (!(pass.snapshot.now >= expiresAt(candidate))) continue;
    const due = `it is older than expireAfter (${candidate.nodeClaim.spec.expireAfter})`;
    const blocker = yield* expiryBlocker(pass, candidate);
    if (blocker) pass.block(candidate, blocker, due);
    else pass.remove(candidate, 'Expired', due);
    yield;
  }
}

function* expiryBlocker(pass: DisruptionPass, candidate: Candidate): Work<Blocker | undefined> {
  const { nodeClaim, pods } = candidate;
  const refusal = nodeClaim.spec.terminationGracePeriod ? undefined : admissionBlocker(pass.snapshot, pods);
  if (refusal) return refusal;
  // A pool that is gone will never launch, so there is nothing to wait for.
  const stalled = candidate.stateNode.pool && whyPoolCannotLaunch(pass, candidate);
  const { blocker, plan } = yield* pass.simulate([{ ...candidate, chunks: [] }]);
  if (plan.unschedulable.some(({ code }) => code === 'NoCapacity')) return blocker;
  // A limit alone holds nothing back: the pool has room for a replacement once this node is being deleted.
  if (!blocker || !stalled) return undefined;
  return { code: 'NoReplacement', message: `${stalled}, and no other node has room` };
}

export function whyPoolCannotLaunch({ snapshot }: DisruptionPass, { pool }: Candidate): string | undefined {
  const ref = pool.spec.template.spec.nodeClassRef;
  if (!catalogIn(snapshot, ref)) return whyClassUnusable(ref, nodeClassIn(snapshot, ref)).message;
  if (isDeleting(pool)) return 'its pool is being deleted';
  const pause = snapshot.pausedPools.get(nameOf(pool));
  return pause && `its pool is paused (${pause})`;
}
