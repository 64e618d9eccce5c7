import { expect } from '@jest/globals';
import { eventually } from '../../cli/sandbox/wait.js';
import { rulesIn } from './admission.js';
import type { Cluster, Json } from './cluster.js';

export const SPOT = { key: 'capacity-type', value: 'spot', effect: 'NoSchedule' };
export const SIZED = { name: 'sized-pods', podRequests: { requests: ['cpu', 'memory'] } };
export const SPOT_GATE = {
  name: 'spot-for-batch',
  tolerationGate: { taints: [SPOT], allowedNamespaces: ['batch-*'] },
};

interface Outcome {
  code: number | null;
  stderr: string;
}

export function expectDenied({ code, stderr }: Outcome, ...rules: string[]): void {
  const denial = stderr
    .split('\n')
    .filter((line) => !line.startsWith('Warning:'))
    .join('\n');
  expect({ code, rules: rulesIn(denial), stderr }).toMatchObject({
    code: 1,
    rules,
    stderr: expect.stringContaining('denied the request'),
  });
}

export function expectWarned({ code, stderr }: Outcome, ...rules: string[]): void {
  expect({ code, rules: rulesIn(stderr), stderr }).toMatchObject({ code: 0, rules });
}

/** A namespace in which bare pods can be made at once. */
export async function namespaceForPods(
  cluster: Cluster,
  name: string,
  labels: Record<string, string> = {},
): Promise<void> {
  await cluster.createNamespace(name, labels);
  await cluster
    .api('POST', `/api/v1/namespaces/${name}/serviceaccounts`, { metadata: { name: 'default' } })
    .catch((error: Error) => {
      if (!error.message.includes('AlreadyExists')) throw error;
    });
}

/** Waits until a namespace has exactly this many pods that are not being deleted, and gives them. */
export function livePods(
  cluster: Cluster,
  namespace: string,
  count: number,
  also: (pod: Json) => unknown = () => true,
): Promise<Json[]> {
  return eventually(async () => {
    const { items } = await cluster.api('GET', `/api/v1/namespaces/${namespace}/pods`);
    const pods = (items as Json[]).filter((pod) => !pod.metadata.deletionTimestamp && also(pod));
    expect(pods).toHaveLength(count);
    return pods;
  });
}

/** A Ready node with no kubelet, which the scheduler will use for about the next minute. */
export async function addNode(
  cluster: Cluster,
  name: string,
  labels: object = {},
  taints: object[] = [],
): Promise<void> {
  const size = { cpu: '64', memory: '256Gi', pods: '110' };
  const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
  await cluster.api('POST', '/api/v1/nodes', {
    metadata: { name, labels },
    spec: { taints },
    status: { capacity: size, allocatable: size, conditions },
  });
}
