import { expect, test } from '@jest/globals';
import { SECOND } from '../../../policies/model/duration.js';
import { NoticeMetrics } from '../../providers/notice-metrics.js';
import { registerClusterGauges } from './cluster-gauges.js';
import { Metrics } from './metrics.js';
import { podStartup } from './pod-startup.js';

test("the karpenter_ metrics have Karpenter's types and label names", () => {
  const { registry } = new Metrics();
  new NoticeMetrics(registry);
  registerClusterGauges(registry, {} as never, () => false);
  const shapes = registry
    .getMetricsAsArray()
    .filter(({ name }) => name.startsWith('karpenter_'))
    .map(({ name, type, labelNames }) => [
      name.replace('karpenter_', ''),
      [type, ...labelNames.toSorted()].join(' '),
    ]);

  expect(Object.fromEntries(shapes)).toEqual({
    cloudprovider_duration_seconds: 'histogram controller method provider',
    cloudprovider_errors_total: 'counter controller error method provider',
    cluster_state_synced: 'gauge',
    interruption_deleted_messages_total: 'counter',
    interruption_received_messages_total: 'counter message_type',
    nodeclaims_created_total: 'counter min_values_relaxed nodepool reason',
    nodeclaims_disrupted_total: 'counter capacity_type nodepool reason',
    nodeclaims_terminated_total: 'counter capacity_type nodepool zone',
    nodepools_allowed_disruptions: 'gauge nodepool reason',
    nodepools_limit: 'gauge nodepool resource_type',
    nodepools_usage: 'gauge nodepool resource_type',
    nodes_created_total: 'counter nodepool zone',
    nodes_terminated_total: 'counter nodepool zone',
    pods_startup_duration_seconds: 'summary',
    // Without name, namespace, owner and node, which have no bound.
    pods_state: 'gauge arch capacity_type instance_type nodepool phase ready scheduled zone',
    scheduler_scheduling_duration_seconds: 'histogram controller',
    // Without reason and consolidation_type: one decision weighs them all.
    voluntary_disruption_decision_evaluation_duration_seconds: 'histogram',
    voluntary_disruption_decisions_total: 'counter consolidation_type decision reason',
    voluntary_disruption_eligible_nodes: 'gauge reason',
    voluntary_disruption_queue_failures_total: 'counter consolidation_type decision reason',
  });
});

test("a pod's startup lasts until it is first Ready", async () => {
  const metrics = new Metrics();
  const term = new AbortController();
  let [now, previous, handle] = [0, undefined, undefined];
  const pods = { onChange: (handler) => ((handle = handler), () => {}) };
  const context = { signal: term.signal, state: { pods }, metrics, now: () => now };
  const watching = podStartup(context as never);
  for (const [phase, status] of [
    ['Pending', 'False'],
    ['Running', 'False'],
    ['Running', 'True'],
    ['Running', 'False'],
    ['Running', 'True'],
  ]) {
    const metadata = { uid: 'slow', creationTimestamp: new Date(0).toISOString() };
    const pod = { metadata, status: { phase, conditions: [{ type: 'Ready', status }] } };
    now += 10 * SECOND;
    handle(pod, previous);
    previous = pod;
  }
  term.abort();
  await watching;
  const text = await metrics.registry.getSingleMetricAsString('karpenter_pods_startup_duration_seconds');
  for (const line of ['{quantile="0"} 30', '{quantile="1"} 30', '_count 1']) expect(text).toContain(line);
});
