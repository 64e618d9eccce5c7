import { type Facts, UNKNOWN, type Unknown } from '../engine/facts.js';
import { placementKey, POOL_FACTS, poolsRevision, waysInto } from '../engine/reach.js';
import { defineRule, type Violation, type Workload } from '../engine/rule.js';
import { duration, flag, integer, object } from '../engine/schema.js';
import { formatDuration, parseDuration, SECOND } from '../model/duration.js';
import type { PodSpec } from '../model/kubernetes.js';
import { LABEL } from '../model/labels.js';
import { BoundedCache, memoize } from '../model/memo.js';
import { nameOf } from '../model/objects.js';
import { isCritical } from '../model/pods.js';
import { nodeAlternatives } from '../model/requirements.js';
import { count, listSome, quote } from '../model/wording.js';
import { canLaunch } from './pool-fit.js';
import { limitedTo, listedValues } from './pool-offer.js';

const schema = object(
  "A workload that can reach spot must survive losing a node at two minutes' notice. It can reach spot if it asks for it, or if its selectors and tolerations let it into a pool that can launch it. DaemonSets are not judged.",
  {
    optional: {
      minReplicas: integer('The fewest replicas of a replicated service.', { minimum: 1, default: 2 }),
      maxGracePeriod: duration('The longest `terminationGracePeriodSeconds`.', { default: '2m' }),
      allowStateful: flag('Lets StatefulSets, and services with a PersistentVolumeClaim, onto spot.', {
        default: false,
      }),
      allowCritical: flag('Lets pods of the two `system-*-critical` priority classes onto spot.', {
        default: false,
      }),
    },
  },
);

export interface Params {
  minReplicas: number;
  maxGracePeriod: number;
  allowStateful: boolean;
  allowCritical: boolean;
}

/** A way in which a workload is unfit, and the change that would make it fit, if there is one. */
type Weakness = Omit<Violation, 'fix'> & { remedy?: string };

const KEEP_OFF = `require ${LABEL.capacityType} NotIn ["spot"]`;

export const spotFitness = defineRule({
  schema,
  needs: POOL_FACTS,
  sideDoors: ['scale'],

  prepare({ minReplicas = 2, maxGracePeriod = '2m', allowStateful = false, allowCritical = false }): Params {
    return { minReplicas, maxGracePeriod: parseDuration(maxGracePeriod) ?? 0, allowStateful, allowCritical };
  },

  checkWorkload(workload, params, { facts }): Violation[] {
    const { isNodeAgent, pod } = workload;
    const weaknesses = isNodeAgent || pod.spec.nodeName ? [] : weaknessesOf(workload, params);
    const reach = weaknesses.length > 0 && spotReach(pod.spec, facts);
    if (!reach) return [];
    return weaknesses.map(({ remedy, message, ...fault }) =>
      reach === UNKNOWN
        ? { ...fault, message: `${message}, and may reach spot: could not find any NodePool`, unknown: true }
        : {
            ...fault,
            message: `${message}, and ${reach}`,
            fix: `${remedy ? `${remedy}, or` : 'Keep it off spot:'} ${KEEP_OFF}. ${offSpot(reach)}`,
          },
    );
  },
});

function offSpot(reach: string): string {
  const selector = reach === 'asks for spot' ? 'Its selector for spot must go then. ' : '';
  return `${selector}Off spot, it stays Pending unless other nodes take it.`;
}

export function weaknessesOf(
  {
    kind,
    pod,
    podPath,
    replicas,
    range,
    replicasPath = '',
  }: Pick<Workload, 'kind' | 'pod' | 'podPath' | 'replicas' | 'range' | 'replicasPath'>,
  params: Params,
): Weakness[] {
  const found: Weakness[] = [];
  const { terminationGracePeriodSeconds: grace = 30, volumes, priorityClassName } = pod.spec;
  if (replicas && range && range.fewest < params.minReplicas) {
    const { isAutoscaled } = range;
    const remedy = `${isAutoscaled ? "Raise its autoscaler's minimum to" : 'Run at least'} ${params.minReplicas}, under a PDB with maxUnavailable: 1`;
    const message = `${isAutoscaled ? 'may be scaled down to' : 'has only'} ${count(range.fewest, 'replica')}`;
    found.push({ path: replicasPath, message, remedy, awaitsSibling: true });
  }
  if (grace * SECOND > params.maxGracePeriod) {
    const most = params.maxGracePeriod;
    found.push({
      path: `${podPath}spec.terminationGracePeriodSeconds`,
      magnitude: grace,
      message: `needs ${grace} seconds to stop, longer than ${formatDuration(most)}`,
      remedy: `Lower it to ${Math.floor(most / SECOND)}`,
    });
  }
  const hasPvc = replicas !== undefined && volumes?.some((volume) => volume.persistentVolumeClaim);
  if (!params.allowStateful && (kind === 'StatefulSet' || hasPvc)) {
    const message = kind === 'StatefulSet' ? 'is a StatefulSet' : 'keeps state in a PersistentVolumeClaim';
    found.push({ path: `${podPath}spec`, key: 'stateful', message });
  }
  if (!params.allowCritical && isCritical(pod.spec))
    found.push({ path: `${podPath}spec.priorityClassName`, message: `is ${priorityClassName}` });
  return found;
}

const reaches = memoize<object, BoundedCache<string | Unknown>>(() => new BoundedCache(2048));

/** How the pod gets onto spot, as the end of a sentence. Empty if it cannot. */
function spotReach(spec: PodSpec, facts: Facts): string | Unknown {
  return reaches(poolsRevision(facts)).get(placementKey(spec), () => {
    const willing = nodeAlternatives(spec).filter((wanted) => wanted.allows(LABEL.capacityType, 'spot'));
    if (willing.length === 0) return '';
    if (willing.some((wanted) => listedValues(wanted, LABEL.capacityType))) return 'asks for spot';
    const pools = facts.list('NodePool');
    if (pools === UNKNOWN) return UNKNOWN;
    const reached = pools.filter((pool) =>
      waysInto(pool, spec).some((way) =>
        canLaunch(pool, limitedTo(way, LABEL.capacityType, ['spot']), facts),
      ),
    );
    const names = reached.map((pool) => quote(nameOf(pool)));
    return names.length > 0 ? `can run on spot in NodePool ${listSome(names)}` : '';
  });
}
