// What a cluster would hold once files are applied to it.
import { isDeepStrictEqual } from 'node:util';
import { POD_DISRUPTION_BUDGET, isKind } from '../../policies/engine/kinds.js';
import type { KubeObject, PodController } from '../../policies/model/kubernetes.js';
import { ANNOTATION } from '../../policies/model/labels.js';
import { groupOf, keyOf, valueAt } from '../../policies/model/objects.js';
import { containersOf, podSize } from '../../policies/model/pods.js';
import { parseResources } from '../../policies/model/resources.js';
import { providerOfClass } from '../../policies/providers/index.js';
import { isStored } from './pods.js';

type Whole = KubeObject & { spec?: Record<string, unknown>; status?: unknown };

/** Of two objects with one name, a manifest wins over a cluster's, and otherwise the later wins. */
export function overlaid(objects: KubeObject[]): KubeObject[] {
  const byName = new Map<unknown, KubeObject>();
  for (const object of [...objects.filter(isStored), ...objects.filter((each) => !isStored(each))]) {
    const name = object.metadata.name ? `${groupOf(object)}/${object.kind} ${keyOf(object)}` : object;
    const current = byName.get(name);
    byName.set(name, current && isStored(current) ? applied(object, current) : object);
  }
  return [...byName.values()];
}

/** `written` may be a manifest, or the edited output of `kubectl get`. */
function applied(written: Whole, current: Whole): Whole {
  if (isStored(written) && isDeepStrictEqual(written.spec, current.spec)) return written;
  if (providerOfClass(written)) {
    // Applying a file leaves the controller's annotations in place.
    const annotations = { ...current.metadata.annotations, ...written.metadata.annotations };
    return { ...written, metadata: { ...written.metadata, annotations }, status: current.status };
  }
  if (isKind(written, POD_DISRUPTION_BUDGET)) return { ...written, status: undefined };
  if (valueAt(written, 'spec.template.spec.containers') === undefined) return written;
  // With no UID, it no longer counts as admitted, and its pods no longer speak for it.
  const metadata = { ...written.metadata, uid: undefined };
  if (written.kind === 'DaemonSet') {
    // Its pods still say what it takes, unless the file changes what it asks.
    const isResized = !isDeepStrictEqual(requestsIn(written), requestsIn(current));
    const generation = isResized ? 'next' : current.metadata.annotations?.[ANNOTATION.templateGeneration];
    if (generation)
      metadata.annotations = { ...metadata.annotations, [ANNOTATION.templateGeneration]: generation };
  }
  // A manifest leaves `replicas` out so that applying it keeps what an autoscaler chose.
  return { ...written, metadata, spec: { replicas: current.spec?.replicas, ...written.spec } };
}

function requestsIn(workload: Whole): unknown {
  const { spec } = (workload as PodController).spec.template;
  return [
    podSize(spec),
    containersOf(spec).map(({ container }) => parseResources(container.resources?.limits)),
  ];
}
