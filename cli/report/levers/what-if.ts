// One plan: the planner's answer to where the pods would go if all their nodes that can go were gone.
import type { PlannedNodeClaim, ProvisionPlan } from '../../../controller/plan/provision-plan.js';
import { readCluster } from '../../../controller/plan/read-cluster.js';
import { placeBuffers } from '../../../controller/plan/scheduling/buffers.js';
import { simulateScheduling } from '../../../controller/plan/simulate-scheduling.js';
import { isReschedulable } from '../../../controller/plan/state/eviction.js';
import { find, type Snapshot } from '../../../controller/plan/state/snapshot.js';
import { Meter, type Work } from '../../../controller/plan/work.js';
import type { Node } from '../../../policies/model/kubernetes.js';
import { nameOf } from '../../../policies/model/objects.js';
import type { RunningNode } from '../nodes.js';

/** Each try keeps the nodes of the pods that the last could not place, which may use up room that others had. */
const MOST_TRIES = 6;

/** The priced nodes that a cluster has under a plan. */
export interface Arrangement {
  kept: readonly RunningNode[];
  launches: readonly PlannedNodeClaim[];
}

export interface Outcome {
  /** Nothing if the tries ran out. */
  arrangement?: Arrangement;
  /** The nodes that stay because a pod of theirs has nowhere else to run, each with the reason. */
  stuck: Map<string, string>;
}

/** `snapshot` has the pods as a lever changes them, still bound to today's nodes. The nodes in `held` stay. */
export function* whatIf(
  snapshot: Snapshot,
  nodes: readonly RunningNode[],
  held: ReadonlySet<string>,
): Work<Outcome> {
  const stuck = new Map<string, string>();
  const priced = nodes.filter(({ pricePerHour }) => pricePerHour !== undefined);
  const stays = ({ name }: RunningNode): boolean => held.has(name) || stuck.has(name);
  const isPriced = new Set(priced.map(({ name }) => name));
  const closed = snapshot.nodes.map((node) => (isPriced.has(nameOf(node)) ? node : withNoRoom(node)));
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const leaving = priced.filter((node) => !stays(node));
    // A pool's limits count its NodeClaims, and those of the nodes that go are gone in the end.
    const nodeClaims = nodes.flatMap((node) =>
      stays(node) || !isPriced.has(node.name) ? (node.nodeClaim ?? []) : [],
    );
    const cluster = yield* readCluster({ ...snapshot, nodes: closed, nodeClaims, nominations: new Map() });
    const without = leaving.flatMap(({ name }) => cluster.nodeNamed(name) ?? []);
    const meter = new Meter(Infinity);
    const pods = without.flatMap((node) => node.pods.filter(isReschedulable));
    const isWhole = ({ unschedulable }: ProvisionPlan): boolean => unschedulable.length === 0;
    const plan = yield* simulateScheduling(cluster, { pods, without, meter, keep: isWhole });
    if (isWhole(plan)) {
      const { launches } = yield* placeBuffers(cluster, meter);
      return {
        arrangement: { kept: priced.filter(stays), launches: [...plan.launches, ...launches] },
        stuck,
      };
    }
    for (const { pod, reason } of plan.unschedulable) {
      const home = find(snapshot.pods, pod)?.spec.nodeName ?? '';
      if (!stuck.has(home)) stuck.set(home, `pod ${pod} has nowhere else to run: ${reason}`);
    }
  }
  return { stuck };
}

/** Room on a node with no price would seem to be free. Its pods still count in spreads and affinities. */
function withNoRoom(node: Node): Node {
  return { ...node, status: { ...node.status, allocatable: { ...node.status?.allocatable, pods: '0' } } };
}
