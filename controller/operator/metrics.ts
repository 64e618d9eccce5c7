// `npm run generate` copies each name, label and help text into docs/monitoring.md.
import { Counter, Gauge, Histogram, Registry, Summary } from 'prom-client';

const DURATION_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120];
const BY_RESOURCE = ['nodepool', 'resource_type'];
const COMMAND = ['decision', 'reason', 'consolidation_type'];
const CLOUD_CALL = ['controller', 'method', 'provider'] as const;

/** What controllers count as they go. The `karpenter_` ones have Karpenter's types and label names. */
export class Metrics {
  readonly registry = new Registry();
  readonly nodeClaimsCreated = this.counter('karpenter_nodeclaims_created_total', 'NodeClaims created.', [
    'reason',
    'nodepool',
    'min_values_relaxed',
  ]);
  readonly nodeClaimsDisrupted = this.counter(
    'karpenter_nodeclaims_disrupted_total',
    'NodeClaims that the controller deleted.',
    ['reason', 'nodepool', 'capacity_type'],
  );
  readonly nodeClaimsTerminated = this.counter(
    'karpenter_nodeclaims_terminated_total',
    'NodeClaims whose termination has ended.',
    ['nodepool', 'capacity_type', 'zone'],
  );
  readonly nodesCreated = this.counter('karpenter_nodes_created_total', 'Nodes registered.', [
    'nodepool',
    'zone',
  ]);
  readonly nodesTerminated = this.counter('karpenter_nodes_terminated_total', 'Nodes terminated.', [
    'nodepool',
    'zone',
  ]);
  readonly podStartup = new Summary({
    name: 'karpenter_pods_startup_duration_seconds',
    help: 'From the creation of a pod until it is first Ready.',
    percentiles: [0, 0.5, 0.9, 0.99, 1],
    maxAgeSeconds: 600,
    ageBuckets: 5,
    registers: [this.registry],
  });
  readonly scheduling = this.histogram(
    'karpenter_scheduler_scheduling_duration_seconds',
    'Time for one provisioning plan.',
    ['controller'],
  );
  readonly cloudDuration = this.histogram(
    'karpenter_cloudprovider_duration_seconds',
    'Time for one call to the cloud. `controller` is always `banister`.',
    CLOUD_CALL,
  );
  readonly cloudErrors = this.counter('karpenter_cloudprovider_errors_total', 'Failed calls to the cloud.', [
    ...CLOUD_CALL,
    'error',
  ]);
  readonly pendingPods = this.gauge(
    'banister_pending_pods',
    'Pods that wait for a node. The reason `NodeStarting` means that it is on its way.',
    ['reason'],
  );
  readonly plannedNodes = this.gauge('banister_planned_nodes', 'Launches in the last plan.', ['nodepool']);
  readonly plannedSpend = this.gauge(
    'banister_planned_hourly_dollars',
    'The price of the launches in the last plan.',
    ['nodepool'],
  );
  readonly orphansCollected = this.counter(
    'banister_orphans_collected_total',
    'Instances terminated for having no NodeClaim.',
  );
  readonly loopErrors = this.counter(
    'banister_controller_errors_total',
    'Failed steps. Each is tried again.',
    ['loop'],
  );
  readonly leader = this.gauge('banister_controller_leader', '1 while this replica leads.');
  readonly restarts = this.counter('banister_controller_restarts_total', 'Restarts by the supervisor.');
  readonly synced: Gauge = new Gauge({
    name: 'karpenter_cluster_state_synced',
    help: '1 while the controller is ready, with current caches.',
    registers: [this.registry],
    collect: () => this.synced.set(Number(this.isSynced())),
  });
  /** These are worked out at each scrape, so that no series outlives its object. */
  readonly cluster = {
    usage: this.measured('karpenter_nodepools_usage', "The capacity of a pool's nodes.", BY_RESOURCE),
    limit: this.measured('karpenter_nodepools_limit', "A pool's limits.", BY_RESOURCE),
    allocatable: this.measured(
      'banister_nodes_allocatable',
      "What a pool's nodes have for pods.",
      BY_RESOURCE,
    ),
    requested: this.measured('banister_nodes_requested', "What a pool's pods request.", BY_RESOURCE),
    pods: this.measured(
      'karpenter_pods_state',
      "Pods that have not finished. Unlike Karpenter's, it has no `name`, `namespace`, `owner` or `node`.",
      ['phase', 'scheduled', 'ready', 'nodepool', 'capacity_type', 'zone', 'arch', 'instance_type'],
    ),
    spend: this.measured(
      'banister_hourly_spend_dollars',
      "The price of a pool's instances as NodeOverlays set it, without disks or traffic.",
      ['nodepool', 'capacity_type'],
    ),
    delay: this.measured(
      'banister_delay_seconds',
      'The longest that a pool, or one of its NodeClaims, has now been waiting for this reason.',
      ['nodepool', 'reason'],
    ),
    kept: this.measured(
      'banister_kept_nodes',
      'Nodes that run on with no NodeClaim, because a CRD was deleted.',
      [],
    ),
    backingOff: this.measured(
      'banister_nodepool_backing_off',
      '1 while a pool may not launch, because its nodes failed to launch or join.',
      ['nodepool'],
    ),
  };
  /** Fills the gauges of `cluster`. The leader sets it. */
  measureCluster: (() => Promise<void>) | undefined;
  readonly disruption = {
    decisions: this.counter('karpenter_voluntary_disruption_decisions_total', 'Commands started.', COMMAND),
    failures: this.counter(
      'karpenter_voluntary_disruption_queue_failures_total',
      'Commands that failed and were undone.',
      COMMAND,
    ),
    duration: new Histogram({
      name: 'karpenter_voluntary_disruption_decision_evaluation_duration_seconds',
      help: "Time for one decision. Unlike Karpenter's, it has no labels: a decision weighs every reason.",
      registers: [this.registry],
    }),
    eligible: this.gauge(
      'karpenter_voluntary_disruption_eligible_nodes',
      "Nodes that the last plan would disrupt. Karpenter's counts every candidate.",
      ['reason'],
    ),
    allowed: this.gauge(
      'karpenter_nodepools_allowed_disruptions',
      "Nodes that a pool's disruption budgets allow at once.",
      ['nodepool', 'reason'],
    ),
    blocked: this.gauge('banister_blocked_nodes', 'Nodes kept from disruption, by blocker code.', ['reason']),
    blockedFor: this.gauge('banister_blocked_seconds', 'The longest that this has kept a node.', ['reason']),
    blockedCost: this.gauge(
      'banister_blocked_hourly_dollars',
      'What removing the blocked nodes would save.',
      ['reason'],
    ),
    saving: this.gauge('banister_planned_saving_hourly_dollars', 'What the last disruption plan saves.'),
    /** The gauges describe one plan. */
    forgetPlan(): void {
      const { eligible, allowed, blocked, blockedFor, blockedCost, saving } = this;
      for (const gauge of [eligible, allowed, blocked, blockedFor, blockedCost, saving]) gauge.reset();
    },
  };

  constructor(private readonly isSynced: () => boolean = () => false) {}

  private counter<Label extends string>(
    name: string,
    help: string,
    labelNames: Label[] = [],
  ): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  private gauge<Label extends string>(name: string, help: string, labelNames: Label[] = []): Gauge<Label> {
    return new Gauge({ name, help, labelNames, registers: [this.registry] });
  }

  private measured(name: string, help: string, labelNames: string[]): Gauge {
    const collect = (): Promise<void> | undefined => this.measureCluster?.();
    return new Gauge({ name, help, labelNames, collect, registers: [this.registry] });
  }

  private histogram<Label extends string>(
    name: string,
    help: string,
    labelNames: readonly Label[],
  ): Histogram<Label> {
    return new Histogram({ name, help, labelNames, buckets: DURATION_BUCKETS, registers: [this.registry] });
  }
}
