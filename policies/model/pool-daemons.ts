// Which DaemonSets run on a pool's new nodes, and what they leave. The rules and the planner both go by it.
import { decides, offeringLabels } from './catalog/catalog.js';
import type { Catalog, InstanceType, Offering } from './catalog/types.js';
import { compareText, groupBy } from './collections.js';
import type { Pod, PodController, PodSpec, Taint } from './kubernetes.js';
import { ANNOTATION, INSTANCE_LABELS, OFFERING_LABELS } from './labels.js';
import { BoundedCache, memoize } from './memo.js';
import { controllerOf, isDeleting, own } from './objects.js';
import { isFinished, podSize } from './pods.js';
import { conflictWithPool } from './pools.js';
import { nodeAlternatives, type Requirements } from './requirements.js';
import { addResources, amountOf, maxResources, type Resources } from './resources.js';
import { AUTOMATIC_TOLERATIONS, blockingTaint } from './taints.js';

/** The pod that a DaemonSet gives each node. */
export interface DaemonPod {
  pod: Pod;
  size: Resources;
}

export function daemonPodTolerates(
  { tolerations = [] }: PodSpec,
  taints: readonly Taint[] | undefined,
): boolean {
  return !blockingTaint(taints, [...tolerations, ...AUTOMATIC_TOLERATIONS]);
}

const GENERATION_LABEL = 'pod-template-generation';

/**
 * The size of a DaemonSet's newest pod on each instance type. Webhooks and autoscalers can make that differ from
 * its template. Pods of an earlier template say nothing, and those of an unknown one only raise the size.
 */
export function daemonSizesByType(
  { metadata }: PodController,
  template: PodSpec,
  pods: readonly Pod[],
  typeOf: (pod: Pod) => string | undefined,
): Map<string | undefined, Resources> {
  const generation = own(metadata.annotations, ANNOTATION.templateGeneration);
  const generationOf = (pod: Pod): string | undefined =>
    generation && own(pod.metadata.labels, GENERATION_LABEL);
  const isCurrent = (pod: Pod): boolean =>
    !isFinished(pod) &&
    !isDeleting(pod) &&
    (metadata.uid === undefined || controllerOf(pod)?.uid === metadata.uid) &&
    (generationOf(pod) ?? generation) === generation;
  const age = ({ metadata: { creationTimestamp = '', name } }: Pod): string => `${creationTimestamp} ${name}`;
  const sizes = new Map<string | undefined, Resources>();
  for (const [type, alike] of groupBy(pods.filter(isCurrent), typeOf)) {
    const newest = alike.reduce((best, pod) => (compareText(age(pod), age(best)) > 0 ? pod : best));
    sizes.set(type, maxResources(podSize(newest.spec), generationOf(newest) ? {} : podSize(template)));
  }
  return sizes;
}

export interface PoolNodes {
  requirements: Requirements;
  taints?: readonly Taint[];
  catalog: Catalog;
}

/** One way in which a node can meet a DaemonSet's node selector and affinity. */
interface Term<Daemon> {
  daemon: Daemon;
  onType: Requirements;
  onOffering: Requirements;
}

type ByType<Daemon> = (type: InstanceType) => Daemon[];

const MOST_CACHED = 1024;

export class DaemonsOfPool<Daemon extends { pod: { spec: PodSpec } }> {
  /** Whether one instance type gets different DaemonSets by its zone or capacity type. */
  readonly variesByOffering: boolean;
  private readonly terms: Term<Daemon>[];
  private readonly byOffering = new BoundedCache<ByType<Daemon>>(MOST_CACHED);
  /** Most offerings leave the same terms standing, and so share their answers. */
  private readonly byTerms = new BoundedCache<ByType<Daemon>>(MOST_CACHED);

  constructor({ requirements, taints, catalog }: PoolNodes, daemons: readonly Daemon[]) {
    const termOf = (daemon: Daemon, wanted: Requirements): Term<Daemon> => {
      const known = wanted.on(catalog).filter(({ key }) => decides(catalog, key));
      return {
        daemon,
        onType: known.filter(({ key }) => INSTANCE_LABELS.has(key)),
        onOffering: known.filter(({ key }) => OFFERING_LABELS.has(key)),
      };
    };
    this.terms = daemons
      .filter(({ pod }) => daemonPodTolerates(pod.spec, taints))
      .flatMap((daemon) =>
        nodeAlternatives(daemon.pod.spec)
          .filter((wanted) => !conflictWithPool(requirements, wanted))
          .map((wanted) => termOf(daemon, wanted)),
      );
    this.variesByOffering = this.terms.some(({ onOffering }) => onOffering.size > 0);
  }

  /** The same array for the same question, so what is derived from it can be memoized. */
  on(type: InstanceType, offering: Offering): Daemon[] {
    const key = this.variesByOffering
      ? `${offering.zone} ${offering.reservation?.id ?? offering.capacityType}`
      : '';
    return this.byOffering.get(key, () => this.narrowedTo(offering))(type);
  }

  private narrowedTo(offering: Offering): ByType<Daemon> {
    const labels = offeringLabels(offering);
    const holds = this.terms.map(({ onOffering }) => !onOffering.unmetBy(labels));
    return this.byTerms.get(holds.join(), () => byType(this.terms.filter((_term, index) => holds[index])));
  }
}

function byType<Daemon>(terms: Term<Daemon>[]): ByType<Daemon> {
  const daemonsOf = (met: Term<Daemon>[]): Daemon[] => [...new Set(met.map(({ daemon }) => daemon))];
  if (terms.some(({ onType }) => onType.size > 0)) {
    const answers = new BoundedCache<Daemon[]>(MOST_CACHED);
    return memoize((type: InstanceType) => {
      const holds = terms.map(({ onType }) => onType.size === 0 || !onType.unmetBy(type.labels));
      return answers.get(holds.map(Number).join(''), () =>
        daemonsOf(terms.filter((_term, index) => holds[index])),
      );
    });
  }
  const everywhere = daemonsOf(terms);
  return () => everywhere;
}

const overheadOf = memoize((daemons: readonly DaemonPod[]): Resources =>
  daemons.reduce<Resources>((total, { size }) => addResources(total, size), {}),
);

/** How much of a resource these DaemonSets leave. Less than nothing, where they do not fit themselves. */
export function amountLeft(allocatable: Resources, daemons: readonly DaemonPod[], name: string): number {
  return amountOf(allocatable, name) - amountOf(overheadOf(daemons), name);
}

/** A node that cannot hold its own DaemonSets is of no use, even to a pod that requests nothing. */
export function fitsBeside(daemons: readonly DaemonPod[], size: Resources, allocatable: Resources): boolean {
  const overhead = overheadOf(daemons);
  const lacks = (name: string, amount: number): boolean =>
    amountOf(overhead, name) + amount > amountOf(allocatable, name);
  for (const name in size) if (amountOf(size, name) > 0 && lacks(name, amountOf(size, name))) return false;
  return !lacks('cpu', 0) && !lacks('memory', 0);
}
