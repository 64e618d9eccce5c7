// Which pods a pod refuses to run beside.
import { EVERY_ADDRESS, hostPortsOf } from '../model/host-ports.js';
import type { Pod, PodAffinityTerm, PodSpec } from '../model/kubernetes.js';
import { LABEL } from '../model/labels.js';
import { memoize } from '../model/memo.js';
import { own } from '../model/objects.js';
import { selectorKeys, selects } from '../model/selector.js';

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

/** Kubernetes gives each replica its own value for these. */
const PER_POD_LABELS = ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'];
/** No template shows these, so a selector on them cannot be judged. */
const ADDED_LABELS = [
  ...PER_POD_LABELS,
  'pod-template-hash',
  'rollouts-pod-template-hash',
  'controller-revision-hash',
];

export function antiAffinityOf({ affinity }: PodSpec): readonly PodAffinityTerm[] {
  return affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

/** Whether a term of `pod` is sure to select another pod, which may be a replica from the same template. */
export function surelySelects(term: PodAffinityTerm, pod: Pod, other: Pod): boolean {
  const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const { labels } = other.metadata;
  if (!labelSelector || !selects(labelSelector, labels) || !coversNamespace(term, pod, other)) return false;
  if ([...selectorKeys(labelSelector), ...mismatchLabelKeys].some((key) => ADDED_LABELS.includes(key)))
    return false;
  const differingKeys = pod === other ? PER_POD_LABELS : ADDED_LABELS;
  // A key that the pod has no label for is ignored.
  const isShared = (key: string): boolean | undefined => {
    const value = own(pod.metadata.labels, key);
    return value === undefined ? undefined : value === own(labels, key);
  };
  return (
    matchLabelKeys.every((key) => !differingKeys.includes(key) && isShared(key) !== false) &&
    mismatchLabelKeys.every((key) => isShared(key) !== true)
  );
}

function coversNamespace(
  { namespaces = [], namespaceSelector }: PodAffinityTerm,
  pod: Pod,
  other: Pod,
): boolean {
  const { namespace = '' } = other.metadata;
  if (namespaces.includes(namespace)) return true;
  if (!namespaceSelector) return namespaces.length === 0 && namespace === (pod.metadata.namespace ?? '');
  const readsOnlyName = selectorKeys(namespaceSelector).every((key) => key === NAMESPACE_NAME);
  return readsOnlyName && selects(namespaceSelector, { [NAMESPACE_NAME]: namespace });
}

/** A quick first look, since most pods can run beside any other. */
export function mayConflict(spec: PodSpec): boolean {
  return antiAffinityOf(spec).length > 0 || addressesByPort(spec).size > 0;
}

/** What keeps `pod` off any node that `other` is on, if anything does. */
export function conflictBetween(pod: Pod, other: Pod): string | undefined {
  const isRepelled = antiAffinityOf(pod.spec).some(
    (term) => term.topologyKey === LABEL.hostname && surelySelects(term, pod, other),
  );
  if (isRepelled) return "the pod's anti-affinity rules out";
  const wanted = addressesByPort(pod.spec);
  for (const [port, taken] of addressesByPort(other.spec)) {
    const addresses = wanted.get(port);
    const overlaps = (address: string): boolean =>
      address === EVERY_ADDRESS || addresses?.has(address) === true;
    if (addresses && (addresses.has(EVERY_ADDRESS) || [...taken].some(overlaps)))
      return `uses the pod's host port ${port}`;
  }
  return undefined;
}

const addressesByPort = memoize((spec: PodSpec) => {
  const addresses = new Map<string, Set<string>>();
  for (const { port, address } of hostPortsOf(spec) ?? [])
    addresses.set(port, (addresses.get(port) ?? new Set<string>()).add(address));
  return addresses;
});
