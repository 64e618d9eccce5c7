// What a NodePool has, whether it can launch, and what its nodes and the pods for it are waiting for.
import { readCluster } from '../../controller/plan/read-cluster.js';
import { CAPACITY_AVAILABLE } from '../../controller/plan/state/delays.js';
import type { Cluster } from '../../controller/plan/state/cluster.js';
import { find } from '../../controller/plan/state/snapshot.js';
import { limitsByPool } from '../../controller/plan/supply/limits.js';
import { supplyOf } from '../../controller/plan/supply/supply.js';
import { finish } from '../../controller/plan/work.js';
import { groupBy, sum, unique } from '../../policies/model/collections.js';
import type { NodePool } from '../../policies/model/karpenter.js';
import { nameOf } from '../../policies/model/objects.js';
import { Requirements } from '../../policies/model/requirements.js';
import { count, listSome } from '../../policies/model/wording.js';
import { blockedNodesOf } from '../plan/disruption.js';
import { formatBlockers } from '../plan/disruption-text.js';
import { outcomeOf } from '../plan/outcome.js';
import { describePrice } from '../plan/text.js';
import {
  delayAsJson,
  namedDelaysOf,
  describeDelay,
  type Evidence,
  type Explanation,
  indented,
  notFound,
} from './explanation.js';

const MOST_REASONS = 10;

export function explainPool(evidence: Evidence, name: string): Explanation {
  const { snapshot } = evidence;
  const pool = find(snapshot.nodePools, name);
  if (!pool) throw notFound('NodePool', name, snapshot.nodePools.map(nameOf));
  const cluster = finish(readCluster(snapshot));
  const nodes = cluster.nodes.filter((node) => node.pool === pool);
  const pricePerHour = sum(nodes, (node) => node.pricePerHour ?? 0);
  const { problem, offer } = offerOf(cluster, pool);
  const limits = (limitsByPool(cluster).get(pool) ?? []).map(
    (limit) => `${limit.name} has ${limit.format(Math.max(0, limit.left))} left.`,
  );
  const own = namedDelaysOf(pool);
  const ofNodes = nodes
    .flatMap(({ nodeClaim }) => namedDelaysOf(nodeClaim))
    .sort((a, b) => a.since - b.since);
  const blocked = blockedNodesOf(evidence).filter(({ nodePool }) => nodePool === name);
  const pods = podsFor(evidence, name);
  return {
    paragraphs: [
      [
        `NodePool ${name}: ${count(nodes.length, 'node')}${nodes.length > 0 ? `, ${describePrice(pricePerHour)}` : ''}.`,
        ...indented([
          problem ? `It cannot launch: ${problem}.` : `It may launch ${offer}.`,
          ...own.filter(({ message }) => !problem?.includes(message)).map(describeDelay),
          ...limits,
        ]),
      ],
      [...groupBy(ofNodes, ({ reason }) => reason).values()].flatMap(([oldest, ...others]) => [
        describeDelay(oldest),
        ...(others.length > 0 ? [`  That also holds up ${count(others.length, 'other NodeClaim')}.`] : []),
      ]),
      ...pods.paragraphs,
      formatBlockers(blocked),
    ],
    json: {
      nodePool: name,
      nodes: nodes.length,
      pricePerHour,
      canLaunch: !problem,
      reason: problem,
      limits,
      delays: [...own, ...ofNodes].map((delay) => delayAsJson(delay, snapshot.now)),
      ...pods.json,
      blocked,
    },
    isStuck: problem !== undefined || own.some(({ condition }) => condition === CAPACITY_AVAILABLE),
  };
}

function offerOf(cluster: Cluster, pool: NodePool): { problem?: string; offer?: string } {
  const supply = supplyOf(cluster);
  const template = supply.templates.get(pool);
  if (typeof template !== 'object') return { problem: template };
  const options = supply.scopeOf(Requirements.NONE, [template]).options.list;
  if (options.length === 0) return { problem: 'no instance type meets its requirements and the policies' };
  const types = unique(options.map(({ type }) => type.name));
  const zones = unique(options.flatMap(({ offerings }) => offerings.map(({ zone }) => zone)));
  const bought = unique(options.map(({ capacityType }) => capacityType)).join(' or ');
  return { offer: `${count(types.length, 'instance type')}, ${bought}, in ${count(zones.length, 'zone')}` };
}

/** The nodes that the plan adds to the pool, and why the pool does not take the pods that no pool takes. */
function podsFor({ snapshot }: Evidence, name: string): Explanation {
  const outcome = outcomeOf(snapshot);
  const launches = outcome.launches.filter(({ nodePool }) => nodePool === name);
  const planned = {
    nodes: launches.length,
    pods: sum(launches, ({ pods }) => pods.length),
    pricePerHour: sum(launches, ({ pricePerHour }) => pricePerHour),
  };
  const refusals = outcome.unschedulable.flatMap(({ pod, pools = [] }) =>
    pools.filter(({ nodePool }) => nodePool === name).map((refusal) => ({ ...refusal, pod })),
  );
  const refused = [...groupBy(refusals, ({ reason }) => reason).values()].map((alike) => {
    const { code, reason, remedy } = alike[0];
    return { pods: alike.map(({ pod }) => pod), code, reason, remedy };
  });
  const lines = refused
    .slice(0, MOST_REASONS)
    .flatMap(({ pods, reason, remedy }) => [
      `${listSome(pods)}: ${reason}.`,
      ...indented(remedy ? [remedy] : []),
    ]);
  const wanted = `The plan asks it for ${count(planned.nodes, 'new node')} for ${count(planned.pods, 'pod')}`;
  return {
    paragraphs: [
      planned.nodes > 0 ? [`${wanted}: ${describePrice(planned.pricePerHour)}.`] : [],
      refusals.length > 0
        ? [`No pool takes ${count(refusals.length, 'pod')}. This pool's reasons:`, ...indented(lines)]
        : [],
    ],
    json: { planned, refused },
  };
}
