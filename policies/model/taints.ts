import type { Taint, Toleration } from './kubernetes.js';

export const UNREGISTERED_TAINT: Taint = { key: 'karpenter.sh/unregistered', effect: 'NoExecute' };
export const DISRUPTED_TAINT: Taint = { key: 'karpenter.sh/disrupted', effect: 'NoSchedule' };

const STARTING_TAINTS = new Set([
  UNREGISTERED_TAINT.key,
  'node.kubernetes.io/not-ready',
  'node.kubernetes.io/unreachable',
  'node.cloudprovider.kubernetes.io/uninitialized',
]);

/** Whether these taints announce that the node is about to go. */
export function isDisrupted(taints: readonly Taint[] = []): boolean {
  return taints.some((taint) => isSameTaint(taint, DISRUPTED_TAINT));
}

/** Whether any node may have this taint while it starts, whatever its pool says. */
export function isStartingTaint({ key }: Taint): boolean {
  return STARTING_TAINTS.has(key) || key.startsWith('readiness.k8s.io/');
}

/** What the DaemonSet controller adds to its pods. Every pod gets the first two, and host-network ones the last. */
export const AUTOMATIC_TOLERATIONS: readonly Toleration[] = [
  { key: 'node.kubernetes.io/not-ready', operator: 'Exists', effect: 'NoExecute' },
  { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' },
  { key: 'node.kubernetes.io/disk-pressure', operator: 'Exists', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/memory-pressure', operator: 'Exists', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/pid-pressure', operator: 'Exists', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/unschedulable', operator: 'Exists', effect: 'NoSchedule' },
  { key: 'node.kubernetes.io/network-unavailable', operator: 'Exists', effect: 'NoSchedule' },
];

/** Kubernetes' own matching: an empty key or effect matches any, and no operator means `Equal`. */
export function tolerates(toleration: Toleration, taint: Taint): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.key && toleration.key !== taint.key) return false;
  switch (toleration.operator) {
    case 'Exists':
      return true;
    case 'Gt':
      return Number(taint.value || NaN) > Number(toleration.value || NaN);
    case 'Lt':
      return Number(taint.value || NaN) < Number(toleration.value || NaN);
    default:
      return (toleration.value ?? '') === (taint.value ?? '');
  }
}

export function isTolerated(taint: Taint, tolerations: readonly Toleration[] | undefined): boolean {
  return tolerations?.some((toleration) => tolerates(toleration, taint)) ?? false;
}

/** The first taint that keeps a pod off a node. `PreferNoSchedule` keeps nobody out. */
export function blockingTaint(
  taints: readonly Taint[] | undefined,
  tolerations: readonly Toleration[] | undefined,
): Taint | undefined {
  return taints?.find((taint) => taint.effect !== 'PreferNoSchedule' && !isTolerated(taint, tolerations));
}

/** Kubernetes tells taints apart by key and effect. */
export function isSameTaint(left: Taint, right: Taint): boolean {
  return left.key === right.key && left.effect === right.effect;
}

/** Names taints in a policy. An omitted value or effect stands for any. */
export interface TaintPattern {
  key: string;
  value?: string;
  effect?: Taint['effect'];
}

export function matchesTaint(pattern: TaintPattern, taint: Taint): boolean {
  return (
    pattern.key === taint.key &&
    (pattern.value === undefined || pattern.value === (taint.value ?? '')) &&
    (pattern.effect === undefined || pattern.effect === taint.effect)
  );
}

export function formatTaint({ key, value, effect }: TaintPattern): string {
  return `${key}${value ? `=${value}` : ''}${effect ? `:${effect}` : ''}`;
}
