// A drill: some nodes vanish at once, and their like cannot be had again.
import { offeringKey, offeringLabels } from '../policies/model/catalog/catalog.js';
import { unique } from '../policies/model/collections.js';
import { isSpotNode } from '../policies/model/floor.js';
import type { Labels, Pod, PodDisruptionBudget } from '../policies/model/kubernetes.js';
import { LABEL } from '../policies/model/labels.js';
import { hasCondition, nameOf } from '../policies/model/objects.js';
import { isDaemonPod, isMirrorPod } from '../policies/model/pods.js';
import { labelValue } from '../policies/model/requirements.js';
import type { Simulation } from './simulation.js';
import { setIdOf } from './workloads.js';

export type Loss = { of: 'zone' | 'pool'; name: string } | { of: 'spot' };

/** How things stand just after the loss. Workloads are named by `setIdOf`. */
export interface Impact {
  nodes: number;
  pods: number;
  /** They had a Ready pod, and have none. */
  down: string[];
  belowPdb: { workload: string; pdb: string; healthy: number; desired: number }[];
}

export function isHit(labels: Labels | undefined, loss: Loss): boolean {
  if (loss.of === 'spot') return isSpotNode(labels);
  return labelValue(labels, loss.of === 'zone' ? LABEL.zone : LABEL.nodePool) === loss.name;
}

/** A node's own agents go with it, and are not missed. */
export function isServing(pod: Pod): boolean {
  return hasCondition(pod, 'Ready') && !isDaemonPod(pod) && !isMirrorPod(pod);
}

/** The cluster must remember an unavailable offering for ever. */
export function lose({ cluster, instances }: Simulation, losses: readonly Loss[]): Impact {
  const { state } = cluster.live;
  const isLost = (labels: Labels | undefined): boolean => losses.some((loss) => isHit(labels, loss));
  const { nodes, nodeClaims, nodePools, catalogs } = cluster.snapshot();
  const lostNodes = nodes.filter(({ metadata }) => isLost(metadata.labels));
  const pods = lostNodes.flatMap((node) => state.podsOn(nameOf(node)));
  const served = pods.filter(isServing);

  for (const object of [...pods, ...lostNodes]) cluster.drop(object);
  for (const nodeClaim of nodeClaims) if (isLost(nodeClaim.metadata.labels)) instances.lose(nodeClaim);
  for (const pool of nodePools) if (isLost({ [LABEL.nodePool]: nameOf(pool) })) cluster.drop(pool);
  const soldOut = new Set(
    [...catalogs.values()].flatMap(({ types }) =>
      types.flatMap(({ name, offerings }) =>
        offerings.filter((it) => isLost(offeringLabels(it))).map((it) => offeringKey(name, it)),
      ),
    ),
  );
  for (const key of soldOut) state.unavailable.add(key);
  instances.hasCapacity = (key) => !soldOut.has(key);

  cluster.podSets.reconcile();
  cluster.updatePdbs();
  const hit = new Map(served.map((pod) => [setIdOf(pod), pod]));
  const belowPdb = [...hit].flatMap(([workload, pod]) =>
    cluster.pdbKeysOf(pod).flatMap((pdb) => {
      const { currentHealthy = 0, desiredHealthy = 0 } =
        cluster.at<PodDisruptionBudget>('PodDisruptionBudget', pdb)?.status ?? {};
      return currentHealthy < desiredHealthy
        ? { workload, pdb, healthy: currentHealthy, desired: desiredHealthy }
        : [];
    }),
  );
  const down = unique(hit.keys()).filter(
    (id) => !cluster.podSets.podsOf(id).some((pod) => hasCondition(pod, 'Ready')),
  );
  return { nodes: lostNodes.length, pods: served.length, down: down.sort(), belowPdb };
}
