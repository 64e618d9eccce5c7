// Expiry and repair. They ask no budget, but never drain what cannot be replaced.
import { formatDuration, parseDuration } from '../../../policies/model/duration.js';
import type { Condition, Node } from '../../../policies/model/kubernetes.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { count, quote } from '../../../policies/model/wording.js';
import { groupBy } from '../collections.js';
import type { Work } from '../work.js';
import { timeOf } from './node-blockers.js';
import type { Round } from './round.js';
import { tryWithout } from './trial.js';
import type { Blocker, Candidate } from './types.js';

/** Reported by the kubelet and by EKS's node monitoring agent. */
const HEALTH_CONDITIONS = new Set([
  'Ready',
  'AcceleratedHardwareReady',
  'ContainerRuntimeReady',
  'KernelReady',
  'NetworkingReady',
  'StorageReady',
]);
const MOST_UNHEALTHY_SHARE = 0.2;

export function repair(round: Round, repairAfter: number): void {
  const registered = round.cluster.nodes.filter(({ nodeClaim: claim, node }) => claim && node);
  const pools = groupBy(registered, ({ pool }) => pool);
  for (const [pool, candidates] of groupBy(round.forceable, (candidate) => candidate.pool)) {
    const hosts = pools.get(pool) ?? [];
    const unhealthy = hosts.filter(({ node }) => node && faultsOf(node).length > 0).length;
    const isCutOff = unhealthy > Math.ceil(hosts.length * MOST_UNHEALTHY_SHARE);
    const message = `${unhealthy} of its pool's ${count(hosts.length, 'node')} are unhealthy, which is more than 20%`;
    for (const candidate of candidates) {
      const due = lastingFault(candidate.node, repairAfter, round.snapshot.now);
      if (due && isCutOff) round.block(candidate, { code: 'RepairCutOff', message }, { due });
      else if (due) round.remove(candidate, 'Unhealthy', due);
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

export function* expire(round: Round): Work<void> {
  for (const candidate of round.forceable) {
    const { metadata, spec } = candidate.claim;
    const lifetime = parseDuration(spec.expireAfter) ?? Infinity;
    if (!metadata.creationTimestamp || round.snapshot.now - timeOf(metadata.creationTimestamp) < lifetime)
      continue;
    const due = `it is older than expireAfter (${spec.expireAfter})`;
    const blocker = yield* expiryBlocker(round, candidate);
    if (blocker) round.block(candidate, blocker, { due });
    else round.remove(candidate, 'Expired', due);
  }
}

function* expiryBlocker(round: Round, candidate: Candidate): Work<Blocker | undefined> {
  const { claim, pods } = candidate;
  const refusal = claim.spec.terminationGracePeriod ? undefined : round.podBlockers.admission(pods);
  if (refusal) return refusal;
  const stalled = whyPoolCannotLaunch(round, candidate);
  const { blocker, plan } = yield* tryWithout(round, [candidate]);
  if (plan.unschedulable.some(({ code }) => code === 'NoCapacity')) return blocker;
  // A limit alone holds nothing back: the pool has room for a replacement once this node is being deleted.
  if (!blocker || !stalled) return undefined;
  return { code: 'NoReplacement', message: `${stalled}, and no other node has room` };
}

export function whyPoolCannotLaunch({ snapshot }: Round, { pool }: Candidate): string | undefined {
  const { kind, name } = pool.spec.template.spec.nodeClassRef;
  if (!snapshot.catalogs.has(name)) return `${kind} ${quote(name)} is not Ready`;
  if (isDeleting(pool)) return 'its pool is being deleted';
  const pause = snapshot.pausedPools.get(nameOf(pool));
  return pause && `its pool is paused (${pause})`;
}
