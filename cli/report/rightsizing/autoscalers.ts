// What scales each workload by its requests. These objects are read as they come, in any of their versions.
import { append } from '../../../policies/model/collections.js';
import type { KubeObject } from '../../../policies/model/kubernetes.js';
import { controllerOf, keyOf, nameOf, valueAt } from '../../../policies/model/objects.js';
import { type Resource, RESOURCES } from './resources.js';

/** A target that is a percentage of requests. */
export interface UtilizationTarget {
  /** The name of the HorizontalPodAutoscaler. */
  hpa: string;
  /** The object in which the target is written, such as `ScaledObject cart`. */
  source: string;
  resource: Resource;
  /** Absent for a target on the whole pod. */
  container?: string;
  percent: number;
}

/** Each by the workload's id. */
export interface Autoscalers {
  targets: Map<string, UtilizationTarget[]>;
  sizedByVpa: Set<string>;
}

interface Written {
  resource: unknown;
  container?: unknown;
  percent: unknown;
}

/** What an HPA with no metrics aims for. */
const DEFAULT_CPU_PERCENT = 80;
const V1_METRICS = 'autoscaling.alpha.kubernetes.io/metrics';

export function autoscalersIn(objects: readonly KubeObject[]): Autoscalers {
  const found: Autoscalers = { targets: new Map(), sizedByVpa: new Set() };
  const scaledObjects = new Set(objects.filter(({ kind }) => kind === 'ScaledObject').map(keyOf));
  const add = (object: KubeObject, hpa: string, targets: Written[]): void => {
    for (const written of targets) {
      const [resource, percent] = [RESOURCES.find((it) => it === written.resource), Number(written.percent)];
      const target = {
        hpa,
        source: `${object.kind} ${nameOf(object)}`,
        container: textOf(written.container),
      };
      if (resource && percent > 0)
        append(found.targets, targetOf(object, 'spec.scaleTargetRef'), { ...target, resource, percent });
    }
  };
  for (const object of objects) {
    if (object.kind === 'HorizontalPodAutoscaler') {
      const owner = controllerOf(object);
      // KEDA would undo an edit of the HPA that it makes.
      const isKedas =
        owner?.kind === 'ScaledObject' && scaledObjects.has(`${object.metadata.namespace}/${owner.name}`);
      if (!isKedas) add(object, nameOf(object), hpaTargets(object));
    } else if (object.kind === 'ScaledObject') {
      const hpa = textOf(valueAt(object, 'status.hpaName')) ?? `keda-hpa-${nameOf(object)}`;
      add(object, hpa, kedaTargets(object));
    } else if (
      object.kind === 'VerticalPodAutoscaler' &&
      valueAt(object, 'spec.updatePolicy.updateMode') !== 'Off'
    ) {
      found.sizedByVpa.add(targetOf(object, 'spec.targetRef'));
    }
  }
  return found;
}

function hpaTargets(hpa: KubeObject): Written[] {
  const metrics = listOf(valueAt(hpa, 'spec.metrics'));
  if (metrics.length === 0) {
    const fallback = hpa.metadata.annotations?.[V1_METRICS] ? undefined : DEFAULT_CPU_PERCENT;
    return [{ resource: 'cpu', percent: valueAt(hpa, 'spec.targetCPUUtilizationPercentage') ?? fallback }];
  }
  return metrics.map((metric) => {
    const source = valueAt(metric, 'resource') ?? valueAt(metric, 'containerResource');
    const percent =
      valueAt(source, 'target.averageUtilization') ?? valueAt(source, 'targetAverageUtilization');
    return { resource: valueAt(source, 'name'), container: valueAt(source, 'container'), percent };
  });
}

function kedaTargets(scaledObject: KubeObject): Written[] {
  return listOf(valueAt(scaledObject, 'spec.triggers'))
    .filter((it) => (valueAt(it, 'metricType') ?? valueAt(it, 'metadata.type')) === 'Utilization')
    .map((it) => ({
      resource: valueAt(it, 'type'),
      container: valueAt(it, 'metadata.containerName'),
      percent: valueAt(it, 'metadata.value'),
    }));
}

function targetOf(object: KubeObject, path: string): string {
  const [kind = 'Deployment', name] = ['kind', 'name'].map((key) =>
    textOf(valueAt(object, `${path}.${key}`)),
  );
  return `${kind} ${object.metadata.namespace}/${name}`;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;
