// The real planner and the real move logic, among models of the cloud, the lifecycle and the drain.
import { offeringKey, offeringLabels, optionsFor } from '../../../../policies/model/catalog/catalog.js';
import { MINUTE, SECOND } from '../../../../policies/model/duration.js';
import { ANNOTATION } from '../../../../policies/model/labels.js';
import { Requirements } from '../../../../policies/model/requirements.js';
import { formatResources } from '../../../../policies/model/resources.js';
import { budget, workload } from '../../../../policies/testing/objects.js';
import { lowest, sum } from '../../../plan/collections.js';
import { pinnedUntil, waitsForSibling } from '../../../plan/disruption/pod-protection.js';
import { provision } from '../../../plan/provision.js';
import { interrupt } from '../../interruption/interruptions.js';
import { Disrupter } from '../disrupter.js';
import { keepReplicas, podsByApp, schedule, startPods, updateBudgets } from './kubernetes-model.js';
import { iso, isTrue, MemoryCluster } from './memory-cluster.js';

const JOIN_TIME = 45 * SECOND;

/** Set TEST_SEED to explore other runs. */
export function seedOr(usual: number): number {
  return Number(process.env.TEST_SEED ?? usual);
}

export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

export class Simulation {
  readonly cluster = new MemoryCluster();
  readonly random: () => number;
  disrupter: Pick<Disrupter, 'advance' | 'sweep' | 'decide' | 'isPlanDue' | 'journal'> | undefined;
  hasCapacity: (offering: string) => boolean = () => true;
  joins = () => true;
  capacityErrors = 0;
  /** By claim: when EC2 takes the instance. */
  private readonly doomed = new Map<string, number>();
  private readonly prices = new Map<string, number>();

  constructor(
    seed: number,
    readonly stepMs = 15 * SECOND,
  ) {
    this.random = seededRandom(seed);
    this.disrupter = new Disrupter(this.cluster, false);
  }

  get price(): number {
    return sum(this.cluster.claims.keys(), (name) => this.prices.get(name) ?? 0);
  }

  get isAtRest(): boolean {
    const { claims, pods, nodes } = this.cluster;
    return (
      [...claims.values()].every(
        (claim) => isTrue(claim, 'Initialized') && !claim.metadata.deletionTimestamp,
      ) &&
      [...nodes.values()].every((node) => node.spec.taints.length === 0) &&
      [...pods.values()].every((pod) => isTrue(pod, 'Ready'))
    );
  }

  setPool(pool) {
    this.cluster.pools.set(pool.metadata.name, pool);
  }

  deploy(
    name: string,
    replicas: number,
    requests: object,
    { maxUnavailable = undefined, annotations = undefined, spec = {} } = {},
  ) {
    const deployment = workload({
      name,
      replicas,
      spec: { containers: [{ name, resources: { requests } }], ...spec },
    });
    Object.assign(deployment.spec.template.metadata, { annotations });
    this.cluster.workloads.set(name, deployment);
    if (maxUnavailable === undefined) return;
    this.cluster.budgets.set(
      name,
      budget({ selector: { matchLabels: { app: name } }, maxUnavailable }, name),
    );
  }

  scale(name: string, replicas: number) {
    const deployment = this.cluster.workloads.get(name);
    this.cluster.workloads.set(name, { ...deployment, spec: { ...deployment.spec, replicas } });
  }

  async warnOfSpotLoss(claim) {
    const { cluster } = this;
    this.doomed.set(claim.metadata.name, cluster.time + 2 * MINUTE);
    const outcome = await interrupt(cluster, claim, 'SpotInterruption', (offering) => this.avoid(offering));
    if (outcome) await this.disrupter?.journal.end([], [outcome]);
  }

  async runFor(duration: number, afterStep = () => {}) {
    for (const end = this.cluster.time + duration; this.cluster.time < end;) {
      await this.step();
      afterStep();
    }
  }

  async step() {
    const { cluster, disrupter } = this;
    cluster.time += this.stepMs;
    startPods(cluster);
    for (const claim of cluster.claims.values()) this.bringUp(claim);
    keepReplicas(cluster, this.random);
    updateBudgets(cluster);
    await this.drain();
    keepReplicas(cluster, this.random);
    schedule(cluster);
    updateBudgets(cluster);
    await this.provide();
    await disrupter?.advance();
    if (!disrupter?.isPlanDue) return;
    await disrupter.sweep();
    await disrupter.decide();
  }

  private avoid(offering: string) {
    this.cluster.avoided.set(offering, this.cluster.time + this.cluster.timings.unavailable);
  }

  private async provide() {
    const { cluster } = this;
    const isDraining = [...cluster.claims.values()].some(({ metadata }) => metadata.deletionTimestamp);
    if (!isDraining && [...cluster.pods.values()].every(({ spec }) => spec.nodeName)) return;
    const { launches, placements } = provision(cluster.snapshot());
    for (const launch of launches) await cluster.createClaim(launch);
    for (const { pod, target } of placements) {
      cluster.nominations.set(pod, { target, until: cluster.time + cluster.timings.nomination });
    }
  }

  private bringUp(claim) {
    const { cluster } = this;
    const { name, creationTimestamp, deletionTimestamp } = claim.metadata;
    if (deletionTimestamp || isTrue(claim, 'Initialized')) return;
    const age = cluster.time - Date.parse(creationTimestamp);
    if (age > cluster.timings.registrationTimeout) this.terminate(claim);
    else if (!isTrue(claim, 'Launched')) this.launch(claim);
    else if (age >= JOIN_TIME && this.joins()) this.join(name);
  }

  private launch(claim) {
    const { name, labels } = claim.metadata;
    const offers = optionsFor(this.cluster.catalog, Requirements.of(claim.spec.requirements)).flatMap(
      ({ type, offerings }) =>
        offerings.map((offering) => ({ type, offering, key: offeringKey(type.name, offering) })),
    );
    const chosen = lowest(
      offers.filter(({ key }) => this.hasCapacity(key)),
      ({ offering }) => offering.price,
    );
    const refused = offers.filter(({ offering }) => offering.price < (chosen?.offering.price ?? Infinity));
    for (const { key } of refused) this.avoid(key);
    if (refused.length > 0) this.capacityErrors++;
    if (!chosen) return this.terminate(claim);
    const { type, offering } = chosen;
    this.prices.set(name, offering.price);
    this.cluster.changeClaim(
      name,
      { labels: { ...labels, ...type.labels, ...offeringLabels(offering) } },
      {
        providerID: `aws:///${offering.zone}/i-${name}`,
        capacity: formatResources(type.capacity),
        allocatable: formatResources(type.allocatable),
        conditions: [{ type: 'Launched', status: 'True' }],
      },
    );
  }

  private join(claimName: string) {
    const { cluster } = this;
    const { metadata, status } = cluster.claim(claimName);
    const name = `node-${claimName}`;
    const become = (type: string) => ({ type, status: 'True', lastTransitionTime: iso(cluster.time) });
    cluster.nodes.set(name, {
      metadata: {
        name,
        labels: { ...metadata.labels, 'kubernetes.io/hostname': name },
        annotations: { claim: claimName },
      },
      spec: { providerID: status.providerID, taints: [] },
      status: { capacity: status.capacity, allocatable: status.allocatable, conditions: [become('Ready')] },
    });
    cluster.changeClaim(
      claimName,
      {},
      { nodeName: name, conditions: [...status.conditions, become('Initialized')] },
    );
    for (const nomination of cluster.nominations.values()) {
      if (nomination.target === claimName) nomination.until = cluster.time + cluster.timings.nomination;
    }
  }

  private async drain() {
    const { cluster } = this;
    const draining = [...cluster.claims.values()].filter(({ metadata }) => metadata.deletionTimestamp);
    const byApp = draining.length > 0 ? podsByApp(cluster) : new Map();
    const moved = new Set<string>();
    for (const claim of draining) {
      const node = cluster.nodeOf(claim);
      if (node?.spec.taints.length === 0) await cluster.setTainted(node, true);
      const isUrgent = claim.metadata.annotations[ANNOTATION.urgent];
      for (const pod of cluster.podsOn(claim.status?.nodeName)) {
        const { app } = pod.metadata.labels;
        const takesTurns = !isUrgent && !cluster.budgets.has(app);
        if (takesTurns && (moved.has(app) || waitsForSibling(pod, byApp.get(app), cluster.time))) continue;
        if (pinnedUntil(pod) <= cluster.time && (await cluster.evict(pod))) moved.add(app);
      }
      const isTaken = cluster.time >= (this.doomed.get(claim.metadata.name) ?? Infinity);
      if (isTaken || cluster.podsOn(claim.status?.nodeName).length === 0) this.terminate(claim);
    }
  }

  private terminate({ metadata, status }) {
    const { cluster } = this;
    for (const pod of cluster.podsOn(status?.nodeName)) cluster.removePod(pod);
    cluster.nodes.delete(status?.nodeName);
    cluster.claims.delete(metadata.name);
    for (const [pod, { target }] of cluster.nominations) {
      if (target === metadata.name) cluster.nominations.delete(pod);
    }
  }
}
