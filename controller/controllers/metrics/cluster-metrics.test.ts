import { expect, test } from '@jest/globals';
import { SECOND } from '../../../policies/model/duration.js';
import { MemoryApi } from '../../operator/testing/memory-api.js';
import { clusterMetrics } from './cluster-metrics.js';

function leading(now = () => 0) {
  const api = new MemoryApi(now);
  const term = new AbortController();
  const context = api.context({ signal: term.signal });
  const running = clusterMetrics(context);
  return { api, registry: context.metrics.registry, endTerm: () => (term.abort(), running) };
}

test("a pod's startup lasts until it is first Ready", async () => {
  let now = 0;
  const { api, registry } = leading(() => now);
  for (const [phase, status] of [
    ['Pending', 'False'],
    ['Running', 'False'],
    ['Running', 'True'],
    ['Running', 'False'],
    ['Running', 'True'],
  ]) {
    const metadata = { name: 'slow', uid: 'slow', creationTimestamp: new Date(0).toISOString() };
    now += 10 * SECOND;
    api.put({
      kind: 'Pod',
      metadata,
      spec: { containers: [] },
      status: { phase, conditions: [{ type: 'Ready', status }] },
    });
  }
  const text = await registry.getSingleMetricAsString('karpenter_pods_startup_duration_seconds');
  for (const line of ['{quantile="0"} 30', '{quantile="1"} 30', '_count 1']) expect(text).toContain(line);
});

test('scrapes that overlap count each pod once, and a replica that stops leading counts none', async () => {
  const { api, registry, endTerm } = leading();
  const metadata = { name: 'a', labels: { 'karpenter.sh/nodepool': 'default' } };
  const nodeClassRef = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };
  api.put({ kind: 'NodeClaim', metadata, spec: { nodeClassRef }, status: { providerID: 'id' } });
  api.put({ kind: 'Node', metadata, spec: { providerID: 'id' }, status: { allocatable: { cpu: '4' } } });
  const spec = { nodeName: 'a', containers: [{ name: 'app', resources: { requests: { cpu: '500m' } } }] };
  for (const name of ['one', 'two', 'three']) api.put({ kind: 'Pod', metadata: { name }, spec });
  for (const text of [
    ...(await Promise.all([registry.metrics(), registry.metrics()])),
    await registry.metrics(),
  ]) {
    expect(text).toMatch(/^karpenter_pods_state\{.*nodepool="default".*\} 3$/m);
    expect(text).toContain('banister_nodes_requested{nodepool="default",resource_type="cpu"} 1.5\n');
    expect(text).toContain('banister_nodes_allocatable{nodepool="default",resource_type="cpu"} 4\n');
  }
  await endTerm();
  expect(await registry.metrics()).not.toContain('nodepool="default"');
});
