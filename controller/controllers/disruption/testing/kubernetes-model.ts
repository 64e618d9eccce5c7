// Models of the ReplicaSet controller, kube-scheduler, the kubelets and the PDB controller.
import { isDeepStrictEqual } from 'node:util';
import { LABEL } from '../../../../policies/model/labels.js';
import { memoize } from '../../../../policies/model/memo.js';
import { podSize } from '../../../../policies/model/pods.js';
import { parseResources } from '../../../../policies/model/resources.js';
import { isMadeFor } from '../../../plan/node-claims.js';
import { groupBy, lowest } from '../../../../policies/model/collections.js';
import { iso, isTrue, type MemoryCluster, ownersOf } from './memory-cluster.js';
import { type TopologyRules, topologyRules } from './topology-model.js';

const TAINT_WEIGHT = 3;
const isSoft = ({ effect }) => effect === 'PreferNoSchedule';
const sizeOf = memoize((containers: never[]) => podSize({ containers }));
const allocatableOf = memoize(parseResources);

export function podsByApp(cluster: MemoryCluster) {
  return groupBy(cluster.pods.values(), (pod) => pod.metadata.labels.app);
}

export function keepReplicas(cluster: MemoryCluster, random: () => number) {
  const byApp = podsByApp(cluster);
  for (const [app, { spec }] of cluster.workloads) {
    const owned = (byApp.get(app) ?? []).filter((pod) => pod.metadata.ownerReferences);
    const ranked = owned.map((pod) => ({ pod, rank: Number(isTrue(pod, 'Ready')) + random() }));
    for (const { pod } of ranked.sort((a, b) => b.rank - a.rank).slice(spec.replicas)) cluster.drop(pod);
    for (let made = owned.length; made < spec.replicas; made++) {
      const name = cluster.unique(`${app}-`);
      const metadata = {
        ...{ name, namespace: 'shop', uid: name, creationTimestamp: iso(cluster.time) },
        labels: { app, 'pod-template-hash': '5d8f' },
        annotations: spec.template.metadata?.annotations,
        ownerReferences: ownersOf(app),
      };
      const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
      cluster.put({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata,
        spec: spec.template.spec,
        status: { phase: 'Pending', conditions },
      });
    }
  }
}

/** Pods become Ready one step after they are bound. */
export function startPods(cluster: MemoryCluster) {
  for (const pod of cluster.pods.values()) {
    if (!pod.spec.nodeName || pod.status.phase === 'Running') continue;
    const conditions = [...pod.status.conditions, { type: 'Ready', status: 'True' }];
    cluster.put({ ...pod, status: { phase: 'Running', startTime: iso(cluster.time), conditions } });
  }
}

/**
 * Binds one pod at a time, in the order of creation, by kube-scheduler's default resource scores: least
 * allocated plus balanced allocation. It heeds soft taints, and a pod's own spreads and affinities.
 * A pod that was pending is steered to the node that was launched for it.
 * An evicted pod's replacement is not: it has a new name, and is bound before the controller sees it.
 */
export function schedule(cluster: MemoryCluster) {
  const pending = [...cluster.pods.values()].filter((pod) => !pod.spec.nodeName);
  if (pending.length === 0) return;
  const open = [...cluster.nodes.values()].filter(
    (node) => node.spec.taints.every(isSoft) && isTrue(node, 'Ready'),
  );
  const slots = open.map((node) => {
    const slot = { node, total: allocatableOf(node.status.allocatable), cpu: 0, memory: 0, pods: 0 };
    for (const { spec } of cluster.daemonSets.values()) take(slot, spec.template);
    for (const pod of cluster.podsOn(node.metadata.name)) take(slot, pod);
    return slot;
  });
  const byNodeClaim = new Map(slots.map((slot) => [slot.node.metadata.annotations.nodeClaim, slot]));
  const nominee = (pod) => {
    const key = `shop/${pod.metadata.name}`;
    const nodeClaim = cluster.nodeClaims.get(cluster.live.state.nominations.targetOf(key));
    return nodeClaim && isMadeFor(nodeClaim, key) ? byNodeClaim.get(nodeClaim.metadata.name) : undefined;
  };
  for (const pod of [...pending.filter(nominee), ...pending.filter((pod) => !nominee(pod))]) {
    const rules = topologyRules(cluster, pod);
    const slot = best(nominee(pod) ? [nominee(pod)] : [], pod, rules) ?? best(slots, pod, rules);
    if (!slot) continue;
    take(slot, pod);
    const conditions = [{ type: 'PodScheduled', status: 'True', lastTransitionTime: iso(cluster.time) }];
    const spec = { ...pod.spec, nodeName: slot.node.metadata.name };
    cluster.put({ ...pod, spec, status: { phase: 'Pending', conditions } });
  }
}

function take(slot, { spec }) {
  const { cpu = 0, memory = 0 } = sizeOf(spec.containers);
  slot.cpu += cpu;
  slot.memory += memory;
  slot.pods++;
}

function best(slots, { spec }, rules: TopologyRules) {
  const { cpu = 0, memory = 0 } = sizeOf(spec.containers);
  const pool = spec.nodeSelector?.[LABEL.nodePool];
  const feasible = [];
  for (const slot of slots) {
    const [cpuShare, memoryShare] = [
      (slot.cpu + cpu) / slot.total.cpu,
      (slot.memory + memory) / slot.total.memory,
    ];
    if (cpuShare > 1 || memoryShare > 1 || slot.pods >= slot.total.pods) continue;
    if (pool && slot.node.metadata.labels[LABEL.nodePool] !== pool) continue;
    if (!rules.allows(slot.node)) continue;
    const score = -(cpuShare + memoryShare) / 2 - Math.abs(cpuShare - memoryShare) / 2;
    feasible.push({ slot, score: slot.node.spec.taints.length > 0 ? score - TAINT_WEIGHT : score });
  }
  const bonuses = rules.scores(feasible.map(({ slot }) => slot.node));
  return lowest(feasible.entries(), ([index, { score }]) => -score - (bonuses[index] ?? 0))?.[1].slot;
}

/** Each PDB is named after its app, and has a whole `maxUnavailable`. */
export function updatePdbs(cluster: MemoryCluster) {
  if (cluster.pdbs.size === 0) return;
  const byApp = podsByApp(cluster);
  for (const [app, pdb] of cluster.pdbs) {
    const expectedPods = cluster.workloads.get(app).spec.replicas;
    const currentHealthy = (byApp.get(app) ?? []).filter((pod) => isTrue(pod, 'Ready')).length;
    const desiredHealthy = Math.max(0, expectedPods - pdb.spec.maxUnavailable);
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    const status = { expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed };
    if (!isDeepStrictEqual(status, pdb.status)) cluster.put({ ...pdb, status });
  }
}
