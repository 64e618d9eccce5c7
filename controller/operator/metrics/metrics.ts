import { Counter, Gauge, Histogram, type Registry, Summary } from 'prom-client';
import { describer } from './describer.js';
import { DisruptionMetrics } from './disruption-metrics.js';

const DURATION_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120];

/** What loops count as they go. The `karpenter_` ones have Karpenter's types and label names. */
export class Metrics {
  readonly nodeClaimsCreated: Counter<'reason' | 'nodepool' | 'min_values_relaxed'>;
  readonly nodeClaimsDisrupted: Counter<'reason' | 'nodepool' | 'capacity_type'>;
  readonly nodeClaimsTerminated: Counter<'nodepool' | 'capacity_type' | 'zone'>;
  readonly nodesCreated: Counter<'nodepool' | 'zone'>;
  readonly nodesTerminated: Counter<'nodepool' | 'zone'>;
  readonly podStartup: Summary;
  readonly scheduling: Histogram<'controller'>;
  readonly cloudDuration: Histogram<'controller' | 'method' | 'provider'>;
  readonly cloudErrors: Counter<'controller' | 'method' | 'provider' | 'error'>;
  readonly pendingPods: Gauge<'reason'>;
  readonly plannedNodes: Gauge<'nodepool'>;
  readonly plannedSpend: Gauge<'nodepool'>;
  readonly orphansCollected: Counter;
  readonly loopErrors: Counter<'loop'>;
  readonly leader: Gauge;
  readonly disruption: DisruptionMetrics;

  constructor(registry: Registry) {
    const about = describer(registry);
    const cloudLabels = ['controller', 'method', 'provider'] as const;
    this.nodeClaimsCreated = new Counter(
      about(
        'karpenter_nodeclaims_created_total',
        'NodeClaims created.',
        'reason',
        'nodepool',
        'min_values_relaxed',
      ),
    );
    this.nodeClaimsDisrupted = new Counter(
      about(
        'karpenter_nodeclaims_disrupted_total',
        'NodeClaims deleted by the controller.',
        'reason',
        'nodepool',
        'capacity_type',
      ),
    );
    this.nodeClaimsTerminated = new Counter(
      about(
        'karpenter_nodeclaims_terminated_total',
        'NodeClaims terminated.',
        'nodepool',
        'capacity_type',
        'zone',
      ),
    );
    this.nodesCreated = new Counter(
      about('karpenter_nodes_created_total', 'Nodes registered.', 'nodepool', 'zone'),
    );
    this.nodesTerminated = new Counter(
      about('karpenter_nodes_terminated_total', 'Nodes terminated.', 'nodepool', 'zone'),
    );
    this.podStartup = new Summary({
      ...about('karpenter_pods_startup_duration_seconds', 'From the creation of a pod until it is Ready.'),
      percentiles: [0, 0.5, 0.9, 0.99, 1],
      maxAgeSeconds: 600,
      ageBuckets: 5,
    });
    this.scheduling = new Histogram({
      ...about('karpenter_scheduler_scheduling_duration_seconds', 'Time for one plan.', 'controller'),
      buckets: DURATION_BUCKETS,
    });
    this.cloudDuration = new Histogram({
      ...about('karpenter_cloudprovider_duration_seconds', 'Time for one call to the cloud.', ...cloudLabels),
      buckets: DURATION_BUCKETS,
    });
    this.cloudErrors = new Counter(
      about('karpenter_cloudprovider_errors_total', 'Failed calls to the cloud.', ...cloudLabels, 'error'),
    );
    this.pendingPods = new Gauge(
      about('banister_pending_pods', 'Pods that wait for a node, by why.', 'reason'),
    );
    this.plannedNodes = new Gauge(about('banister_planned_nodes', 'Launches in the last plan.', 'nodepool'));
    this.plannedSpend = new Gauge(
      about('banister_planned_hourly_dollars', 'Price of the launches in the last plan.', 'nodepool'),
    );
    this.orphansCollected = new Counter(
      about('banister_orphans_collected_total', 'Instances terminated for having no NodeClaim.'),
    );
    this.loopErrors = new Counter(
      about('banister_controller_errors_total', 'Failed steps, each tried again.', 'loop'),
    );
    this.leader = new Gauge(about('banister_controller_leader', '1 while this process leads.'));
    this.disruption = new DisruptionMetrics(registry);
  }
}
