import { groupNode, replicas } from '../../testing/dumps.js';

export const MiB = 2 ** 20;
export const NODE = groupNode('node');

/** A running pod of the workload, with a container named `app` that requests 1 CPU and 1 GiB. */
export function podOf(workload: string, name = `${workload}-5d9c7b8f64-x7k2p`, options = {}, status = {}) {
  const pod = replicas(workload, [NODE.metadata.name], options)[0]!;
  return { ...pod, metadata: { ...pod.metadata, name }, status: { ...pod.status, ...status } };
}

export const OOM_KILLED = {
  containerStatuses: [{ name: 'app', lastState: { terminated: { reason: 'OOMKilled' } } }],
};

export function objectOf(apiVersion: string, kind: string, name: string, spec: object, metadata = {}) {
  return { apiVersion, kind, metadata: { name, namespace: 'shop', ...metadata }, spec };
}

export function hpaOf(workload: string, spec = {}, metadata = {}) {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: workload };
  const whole = { scaleTargetRef, maxReplicas: 9, ...spec };
  return objectOf('autoscaling/v2', 'HorizontalPodAutoscaler', 'scaler', whole, metadata);
}
