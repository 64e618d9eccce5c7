// The controller's main path. It runs on Banister's CRDs, and on Karpenter's own.
import { expect, test } from '@jest/globals';
import { eventually } from '../../cli/sandbox/wait.js';
import type { BanisterProcess } from './banister-process.js';
import { nodeClass, requirement } from './builders.js';
import type { Cluster } from './cluster.js';
import { CLAIMS, CLASSES, conditionIn, Fleet, namesOf, POOLS } from './fleet.js';

export function controllerPath(cluster: Cluster, controller: () => BanisterProcess): void {
  const web = new Fleet(cluster, 'web');

  test('30 replicas of 1.5 CPU reach Running, bound by the real scheduler, with no node left empty', async () => {
    const requirements = [
      requirement('karpenter.sh/capacity-type', 'In', 'on-demand'),
      requirement('karpenter.k8s.aws/instance-category', 'In', 'c', 'm', 'r'),
    ];
    await cluster.apply([
      nodeClass('web'),
      web.pool({
        nodeClass: 'web',
        requirements,
        labels: { team: 'shop' },
        spec: { limits: { cpu: '200' } },
      }),
      web.deployment({ replicas: 30, requests: { cpu: '1500m', memory: '1Gi' } }),
    ]);
    const pods = await web.running(30);
    const nodes = await web.nodes();
    const claims = await web.claimsThatAre('Ready', nodes.length);
    expect([...new Set(pods.map(({ spec }) => spec.nodeName))].sort()).toEqual(namesOf(nodes));
    expect(await web.instances()).toHaveLength(nodes.length);
    for (const { metadata, spec, status } of await web.nodes()) {
      const claim = claims.find((claim) => claim.status.providerID === spec.providerID);
      expect(claim.status).toMatchObject({
        nodeName: metadata.name,
        allocatable: { pods: status.allocatable.pods },
      });
      expect(metadata.labels).toMatchObject({
        ...claim.metadata.labels,
        team: 'shop',
        'karpenter.sh/initialized': 'true',
      });
      expect(metadata.finalizers).toEqual(['karpenter.sh/termination']);
      expect(spec.taints).toBeUndefined();
    }
    expect(await web.event('Planned')).toMatch(
      /on-demand, us-east-1[a-f], \$[\d.]+ an hour\) for \d+ pods?\. \w/,
    );
    expect(await web.event('Nominated')).toMatch(/nodeclaim\/web-/);
  });

  test('the pool, the class and the metrics show the fleet', async () => {
    const nodes = await web.nodes();
    const cores = nodes.reduce((sum, { status }) => sum + Number(status.capacity.cpu), 0);
    await eventually(async () => {
      const pool = await cluster.api('GET', `${POOLS}/web`);
      expect(pool.status).toMatchObject({ nodes: nodes.length, resources: { cpu: String(cores) } });
      for (const type of ['Ready', 'NodeRegistrationHealthy'])
        expect(conditionIn(pool, type).status).toBe('True');
    });
    const resolved = await cluster.api('GET', `${CLASSES}/web`);
    expect(conditionIn(resolved, 'Ready').status).toBe('True');
    expect(resolved.status.subnets).toHaveLength(6);
    const metric = (name: string, labels = {}) => controller().metric(name, { nodepool: 'web', ...labels });
    expect(await metric('karpenter_nodepools_usage', { resource_type: 'cpu' })).toBe(cores);
    expect(await metric('karpenter_nodepools_limit', { resource_type: 'cpu' })).toBe(200);
    expect(await metric('karpenter_nodeclaims_created_total', { reason: 'provisioned' })).toBe(nodes.length);
    expect(await metric('karpenter_nodes_created_total')).toBe(nodes.length);
    expect(await metric('karpenter_pods_state', { phase: 'Running' })).toBe(30);
    expect(await metric('banister_nodes_requested', { resource_type: 'cpu' })).toBe(45);
    expect(await metric('banister_nodes_allocatable', { resource_type: 'cpu' })).toBeGreaterThanOrEqual(45);
    expect(await metric('banister_hourly_spend_dollars', { capacity_type: 'on-demand' })).toBeGreaterThan(1);
    expect(await controller().metric('karpenter_pods_startup_duration_seconds_count')).toBe(30);
    expect(await controller().metric('karpenter_cluster_state_synced')).toBe(1);
  });

  test('a deleted NodeClaim drains and terminates, and its pods run elsewhere', async () => {
    const solo = new Fleet(cluster, 'solo');
    await cluster.apply([solo.pool({ nodeClass: 'web' }), solo.deployment({ replicas: 2 })]);
    await solo.running(2);
    const [{ metadata, status }] = await solo.claimsThatAre('Ready', 1);
    await cluster.api('DELETE', `${CLAIMS}/${metadata.name}`);
    await eventually(async () => expect(namesOf(await solo.claims())).not.toContain(metadata.name));
    for (const { spec } of await solo.running(2)) expect(spec.nodeName).not.toBe(status.nodeName);
    expect(namesOf(await solo.nodes())).not.toContain(status.nodeName);
    expect(await solo.instances()).toHaveLength(1);
    await eventually(async () =>
      expect(await controller().metric('karpenter_nodeclaims_terminated_total', { nodepool: 'solo' })).toBe(
        1,
      ),
    );
  });

  test('an empty node goes after consolidateAfter', async () => {
    const idle = new Fleet(cluster, 'idle');
    const disruption = { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1s' };
    await cluster.apply([idle.pool({ nodeClass: 'web', spec: { disruption } }), idle.deployment()]);
    await idle.running(1);
    await cluster.kubectl(['delete', 'deployment', 'idle']);
    await idle.gone();
    expect(await web.nodes()).not.toHaveLength(0);
  });

  test('a class cannot go while nodes use it, and deleting their pools ends them', async () => {
    await cluster.kubectl(['delete', 'deployment', 'web', 'solo']);
    await cluster.api('DELETE', `${CLASSES}/web`);
    expect(await web.event('WaitingOnNodeClaimTermination')).toMatch(/waits for NodeClaims/);
    await cluster.kubectl(['delete', 'nodepool', 'web', 'solo']);
    await web.gone();
    await eventually(() => expect(cluster.api('GET', `${CLASSES}/web`)).rejects.toThrow(/404/));
  });
}
