// A model of the cloud and of a node's start: a NodeClaim launches in one step, and its node joins a little later.
import { learnFromLaunch } from '../controller/operator/shortages.js';
import { catalogKeyOf } from '../controller/plan/state/snapshot.js';
import { NoCapacityError } from '../controller/providers/cloud.js';
import { choose } from '../controller/providers/simulated/launch.js';
import { offeringLabels, sizeAsLaunched } from '../policies/model/catalog/catalog.js';
import { SECOND } from '../policies/model/duration.js';
import type { NodeClaim } from '../policies/model/karpenter.js';
import type { Condition, Node, ResourceList } from '../policies/model/kubernetes.js';
import { LABEL } from '../policies/model/labels.js';
import { createdAt, hasCondition, isDeleting, nameOf, timestamp } from '../policies/model/objects.js';
import { formatResources } from '../policies/model/resources.js';
import type { SimulatedCluster } from './cluster.js';

export const JOIN_TIME = 45 * SECOND;

export function isStarting(nodeClaim: NodeClaim): boolean {
  return !isDeleting(nodeClaim) && !hasCondition(nodeClaim, 'Initialized');
}

export class Instances {
  /** Takes an `offeringKey`. */
  hasCapacity: (offering: string) => boolean = () => true;

  constructor(protected readonly cluster: SimulatedCluster) {}

  bringUp(): void {
    for (const nodeClaim of this.cluster.list<NodeClaim>('NodeClaim').filter(isStarting)) {
      const age = this.cluster.time - createdAt(nodeClaim);
      if (age > this.cluster.timings.registrationTimeout) this.lose(nodeClaim);
      else if (!hasCondition(nodeClaim, 'Launched')) this.launch(nodeClaim);
      else if (age >= JOIN_TIME) this.join(nodeClaim, nodeClaim.status?.allocatable);
    }
  }

  /** Takes the NodeClaim, its node and its pods away at once. */
  lose(nodeClaim: NodeClaim): void {
    const node = this.cluster.live.state.nodeOf(nodeClaim);
    this.cluster.endInstance(nodeClaim.status?.providerID ?? '');
    if (node) this.cluster.drop(node);
    this.cluster.drop(nodeClaim);
  }

  protected launch(nodeClaim: NodeClaim): void {
    const { cluster } = this;
    const { state } = cluster.live;
    const catalog = state.catalogAt(catalogKeyOf(nodeClaim.spec.nodeClassRef));
    if (!catalog) return this.lose(nodeClaim);
    const request = { nodeClaim, nodeClass: { metadata: {}, spec: {} }, unavailable: new Set<string>() };
    try {
      const { choice, exhausted } = choose(request, state.overlaid(catalog, nodeClaim), this);
      const { type, offering } = choice;
      const { capacity, allocatable } = sizeAsLaunched(type, nodeClaim);
      const providerID = `simulated:///${offering.zone}/${nameOf(nodeClaim)}`;
      learnFromLaunch(cluster.live, nodeClaim, catalog, exhausted, offering.capacityType);
      cluster.instances.add(providerID);
      const labels = { ...nodeClaim.metadata.labels, ...type.labels, ...offeringLabels(offering) };
      const sizes = { capacity: formatResources(capacity), allocatable: formatResources(allocatable) };
      const status = { providerID, ...sizes, conditions: [this.become('Launched')] };
      cluster.put({ ...nodeClaim, metadata: { ...nodeClaim.metadata, labels }, status });
    } catch (error) {
      if (!(error instanceof NoCapacityError)) throw error;
      learnFromLaunch(cluster.live, nodeClaim, catalog, error.exhausted);
      this.lose(nodeClaim);
    }
  }

  /** The node comes up with its startup taints already gone. */
  protected join(nodeClaim: NodeClaim, allocatable: ResourceList | undefined): void {
    const { metadata, spec, status } = nodeClaim;
    const registered = this.cluster.live.state.nodeOf(nodeClaim);
    const name = registered ? nameOf(registered) : `node-${nameOf(nodeClaim)}`;
    const joined = { [LABEL.hostname]: name, [LABEL.registered]: 'true', [LABEL.initialized]: 'true' };
    this.cluster.put<Node>({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels: { ...registered?.metadata.labels, ...metadata.labels, ...joined } },
      spec: { providerID: status?.providerID, taints: spec.taints ?? [] },
      status: { capacity: status?.capacity, allocatable, conditions: [this.become('Ready')] },
    });
    const conditions = ['Launched', 'Registered', 'Initialized'].map((type) => this.become(type));
    this.cluster.put({ ...nodeClaim, status: { ...status, nodeName: name, conditions } });
  }

  private become(type: string): Condition {
    return { type, status: 'True', lastTransitionTime: timestamp(this.cluster.time) };
  }
}
