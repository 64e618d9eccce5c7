import type { Json } from './cluster.js';

export function namespace(name: string, labels: Record<string, string> = {}): Json {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

export function nodeClass(name = 'default', spec: object = {}): Json {
  const selector = [{ tags: { 'karpenter.sh/discovery': 'sandbox' } }];
  return {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name },
    spec: {
      role: 'node',
      amiSelectorTerms: [{ alias: 'al2023@latest' }],
      subnetSelectorTerms: selector,
      securityGroupSelectorTerms: selector,
      ...spec,
    },
  };
}

export function requirement(key: string, operator: string, ...values: string[]): Json {
  return { key, operator, ...(values.length > 0 && { values }) };
}

export interface PoolOptions {
  nodeClass?: string;
  /** On-demand by default. */
  requirements?: object[];
  labels?: Record<string, string>;
  /** More of `spec.template.spec`: taints, expireAfter and so on. */
  nodeSpec?: object;
  /** More of `spec`: limits, weight, disruption and so on. */
  spec?: object;
}

export function nodePool(name = 'default', options: PoolOptions = {}): Json {
  const { requirements = [requirement('karpenter.sh/capacity-type', 'In', 'on-demand')], labels } = options;
  const nodeClassRef = {
    group: 'karpenter.k8s.aws',
    kind: 'EC2NodeClass',
    name: options.nodeClass ?? 'default',
  };
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: {
      template: {
        ...(labels && { metadata: { labels } }),
        spec: { nodeClassRef, requirements, ...options.nodeSpec },
      },
      ...options.spec,
    },
  };
}

export interface WorkloadOptions {
  namespace?: string;
  replicas?: number;
  /** 100m and 128Mi by default. `{}` asks for nothing. */
  requests?: Record<string, string>;
  annotations?: Record<string, string>;
  /** More of the pod's spec: tolerations, affinity and so on. */
  podSpec?: object;
}

/** Its pods have the label `app: NAME`. */
export function deployment(name: string, options: WorkloadOptions = {}): Json {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: options.namespace ?? 'default' },
    spec: {
      replicas: options.replicas ?? 1,
      selector: { matchLabels: { app: name } },
      template: podTemplate(name, options),
    },
  };
}

export function pod(name: string, options: WorkloadOptions = {}): Json {
  const { metadata, spec } = podTemplate(name, options);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: options.namespace ?? 'default', ...metadata },
    spec,
  };
}

function podTemplate(app: string, options: WorkloadOptions): Json {
  const { requests = { cpu: '100m', memory: '128Mi' }, annotations, podSpec } = options;
  return {
    metadata: { labels: { app }, ...(annotations && { annotations }) },
    spec: { containers: [{ name: 'app', image: 'example.com/app:1', resources: { requests } }], ...podSpec },
  };
}

/** Covers the pods labelled `app: NAME`. */
export function disruptionBudget(
  name: string,
  spec: object = { maxUnavailable: 1 },
  namespace = 'default',
): Json {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace },
    spec: { selector: { matchLabels: { app: name } }, ...spec },
  };
}

/** In Enforce, unless `spec` says otherwise. */
export function policy(name: string, rules: object[], spec: object = {}): Json {
  return {
    apiVersion: 'banister.dev/v1',
    kind: 'GuardrailPolicy',
    metadata: { name },
    spec: { mode: 'Enforce', rules, ...spec },
  };
}
