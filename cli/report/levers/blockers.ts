// What keeps nodes from being consolidated: first what an owner can clear, then what nobody should.
import { evictionBlockerIn, isReschedulable, pdbsAmong } from '../../../controller/plan/state/eviction.js';
import { find, type Snapshot } from '../../../controller/plan/state/snapshot.js';
import { compareText, groupBy, unique } from '../../../policies/model/collections.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { ANNOTATION, LABEL } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { isAlwaysActive, nodeBudgetsOf } from '../../../policies/model/node-budgets.js';
import { keyOf, own } from '../../../policies/model/objects.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import { priceOf } from '../bill.js';
import type { RunningNode } from '../nodes.js';
import type { ConsolidationBlocker } from '../report.js';
import { type Owners, splitId } from '../workloads.js';

const CLUSTER_AUTOSCALER = 'cluster-autoscaler.kubernetes.io/';
const SAFE_TO_EVICT = `${CLUSTER_AUTOSCALER}safe-to-evict`;
const SCALE_DOWN_DISABLED = `${CLUSTER_AUTOSCALER}scale-down-disabled`;
const CONTROL_PLANE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];

interface Hold {
  object: string;
  cause: string;
  pod?: Pod;
}

/** `nodes` are those that could otherwise go. */
export function blockersOf(
  nodes: readonly RunningNode[],
  snapshot: Snapshot,
  owners: Owners,
): ConsolidationBlocker[] {
  const isFrozen = memoize((pool: NodePool) => allowsNoConsolidation(pool, snapshot.now));
  const holds = nodes.flatMap((node) =>
    [
      ...holdsOfNode(node),
      ...holdsOfPool(node, poolOf(node, snapshot), isFrozen),
      ...node.pods.flatMap((pod) => holdsOfPod(pod, node, snapshot, owners)),
    ].map((hold) => ({ ...hold, node })),
  );
  const blockers = [...groupBy(holds, ({ object, cause }) => `${object}\n${cause}`).values()].map((all) => {
    const [{ object, cause, pod }] = all;
    const held = unique(all.map(({ node }) => node));
    const workloads = unique(
      all.flatMap((it) => (it.pod ? splitId(owners.workloadIdOf(it.pod)).workload : [])),
    );
    return {
      object,
      cause,
      team: pod && owners.teamOf(pod),
      workloads: workloads.sort(),
      nodes: held.map(({ name }) => name),
      pricePerHour: priceOf(held),
    };
  });
  return blockers.sort((a, b) => b.pricePerHour - a.pricePerHour || compareText(a.object, b.object));
}

/** Why a priced node is no part of any plan. */
export function whyFixed(node: RunningNode, snapshot: Snapshot): string | undefined {
  const pool = poolOf(node, snapshot);
  if (CONTROL_PLANE_LABELS.some((key) => own(node.labels, key) !== undefined))
    return 'it runs the control plane';
  if (node.capacityType === 'reserved') return 'it is in a capacity reservation, which is paid for anyway';
  return pool && isStaticPool(pool) ? `NodePool ${node.pool} has a fixed number of replicas` : undefined;
}

function poolOf({ labels }: RunningNode, { nodePools }: Snapshot): NodePool | undefined {
  return find(nodePools, own(labels, LABEL.nodePool) ?? '');
}

/** Karpenter reads none of Cluster Autoscaler's annotations. */
function isInNodeGroup({ labels }: RunningNode): boolean {
  return own(labels, LABEL.nodePool) === undefined;
}

function holdsOfNode(node: RunningNode): Hold[] {
  const isSet = (key: string): boolean =>
    [node.node, node.nodeClaim].some((object) => own(object?.metadata.annotations, key) === 'true');
  return [ANNOTATION.doNotDisrupt, ...(isInNodeGroup(node) ? [SCALE_DOWN_DISABLED] : [])]
    .filter(isSet)
    .map((key) => ({ object: `Node ${node.name}`, cause: `it has ${key}` }));
}

function holdsOfPool(
  { pool: name, pods }: RunningNode,
  pool: NodePool | undefined,
  isFrozen: (pool: NodePool) => boolean,
): Hold[] {
  if (!pool) return [];
  const { consolidateAfter, consolidationPolicy } = pool.spec.disruption ?? {};
  const isEmpty = !pods.some(isReschedulable);
  const causes = [
    consolidateAfter === 'Never' && 'it has consolidateAfter: Never',
    !isEmpty && consolidationPolicy === 'WhenEmpty' && 'it consolidates only WhenEmpty',
    !isEmpty && isFrozen(pool) && 'its budgets never allow an underutilized node to be disrupted',
  ];
  return causes.flatMap((cause) => (cause ? { object: `NodePool ${name}`, cause } : []));
}

function allowsNoConsolidation(pool: NodePool, now: number): boolean {
  const closed = nodeBudgetsOf(pool).filter(
    ({ problem, nodes, reasons }) =>
      problem ?? (Number.parseInt(nodes) === 0 && reasons.includes('Underutilized')),
  );
  return closed.length > 0 && isAlwaysActive(closed, now);
}

function holdsOfPod(pod: Pod, node: RunningNode, snapshot: Snapshot, { workloadIdOf }: Owners): Hold[] {
  const annotated = (annotation: string): Hold => ({
    object: workloadIdOf(pod),
    cause: `its pods have ${annotation}`,
    pod,
  });
  const isUnsafe =
    isInNodeGroup(node) && isReschedulable(pod) && own(pod.metadata.annotations, SAFE_TO_EVICT) === 'false';
  const holds = isUnsafe ? [annotated(`${SAFE_TO_EVICT}: "false"`)] : [];
  let blocker = evictionBlockerIn(snapshot)(pod);
  if (blocker?.code === 'DoNotDisrupt') {
    holds.push(annotated(ANNOTATION.doNotDisrupt));
    // The lever clears all that holds a pod, so a PDB behind the annotation is named too.
    blocker = evictionBlockerIn(snapshot)({ ...pod, metadata: { ...pod.metadata, annotations: undefined } });
  }
  if (!blocker) return holds;
  const cause =
    blocker.code === 'SeveralBudgets'
      ? 'it shares its pods with another PodDisruptionBudget, so they cannot be evicted'
      : `it allows no eviction${blocker.isLasting ? '' : ' at present'}`;
  const pdbs = pdbsAmong(snapshot.pdbs)(pod);
  return [...holds, ...pdbs.map((pdb) => ({ object: `PodDisruptionBudget ${keyOf(pdb)}`, cause, pod }))];
}
