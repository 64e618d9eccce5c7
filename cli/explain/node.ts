// Why a node was made, what it is waiting for, and why it goes or stays.
import { PLAN_ANNOTATION, plannedPods } from '../../controller/plan/node-claims.js';
import { readCluster } from '../../controller/plan/read-cluster.js';
import { withSince } from '../../controller/plan/state/delays.js';
import { drainDeadline, evictionBlockerIn, isEvictable } from '../../controller/plan/state/eviction.js';
import { isBeingDeleted, type StateNode } from '../../controller/plan/state/state-node.js';
import { finish } from '../../controller/plan/work.js';
import { HOUR } from '../../policies/model/duration.js';
import { ANNOTATION, LABEL } from '../../policies/model/labels.js';
import { keyOf, timestamp } from '../../policies/model/objects.js';
import { count, formatDollars, listSome } from '../../policies/model/wording.js';
import { disruptionOfNode } from '../plan/disruption.js';
import { describePrice } from '../plan/text.js';
import {
  ageOf,
  delayAsJson,
  namedDelaysOf,
  describeDelay,
  type Evidence,
  type Explanation,
  indented,
  notFound,
  sinceAsJson,
} from './explanation.js';

/** These hold a node for as long as nobody acts, so it matters how long they have. */
const LASTING = new Set(['TooFewSpotTypes', 'DoNotDisrupt', 'PodDisruptionBudget', 'SeveralBudgets']);

export function explainNode(evidence: Evidence, name: string): Explanation {
  const { nodes } = finish(readCluster(evidence.snapshot));
  const stateNode = nodes.find((each) => each.name === name || each.node?.metadata.name === name);
  const disruption = disruptionOfNode(evidence, name, stateNode !== undefined);
  if (!stateNode && !disruption) {
    const known = nodes.map((each) => each.node?.metadata.name ?? each.name);
    throw notFound('node', name, known);
  }
  const origin = stateNode && originOf(stateNode, name);
  const progress = stateNode && progressOf(stateNode, evidence);
  const word = stateNode && controllersWord(stateNode, evidence, disruption?.blockedBy);
  return {
    paragraphs: [
      ...(origin?.paragraphs ?? []),
      ...(progress?.paragraphs ?? []),
      [...(disruption?.lines ?? []), ...(word?.paragraphs.flat() ?? [])],
    ],
    json: { node: name, ...origin?.json, ...progress?.json, ...word?.json, disruption: disruption?.json },
  };
}

/** What a node that is starting or draining still waits for. */
function progressOf(stateNode: StateNode, { snapshot }: Evidence): Explanation {
  const { nodeClaim, node, pods, pricePerHour } = stateNode;
  const { now } = snapshot;
  const delays = namedDelaysOf(nodeClaim);
  const json = { delays: delays.map((delay) => delayAsJson(delay, now)) };
  if (!isBeingDeleted(stateNode)) return { paragraphs: [delays.map(describeDelay)], json };

  const since = Date.parse(nodeClaim?.metadata.deletionTimestamp ?? node?.metadata.deletionTimestamp ?? '');
  const cause = nodeClaim?.metadata.annotations?.[ANNOTATION.disruptionReason];
  const holds = pods.filter(isEvictable).flatMap((pod) => evictionBlockerIn(snapshot)(pod)?.message ?? []);
  const deadline = nodeClaim ? drainDeadline(nodeClaim) : Infinity;
  const spent = pricePerHour === undefined ? NaN : (pricePerHour * Math.max(0, now - since)) / HOUR;
  const lines = [
    ...delays.map(describeDelay),
    ...(delays.length === 0 && holds.length > 0 ? [`The drain is held: ${listSome(holds)}.`] : []),
    ...(pricePerHour === undefined || Number.isNaN(spent)
      ? ['Its cost is not known.']
      : [`Meanwhile it costs ${formatDollars(pricePerHour)} an hour, ${formatDollars(spent)} so far.`]),
    ...(deadline < Infinity ? [`At ${timestamp(deadline)} it goes, whatever still runs on it.`] : []),
    ...(deadline === Infinity && holds.length > 0
      ? ['It has no terminationGracePeriod, so the drain has no deadline.']
      : []),
  ];
  const doing = stateNode.pods.some(isEvictable) ? 'It is draining' : 'It is being terminated';
  const heading = `${withSince(doing, since)}${cause ? `: [${cause}]` : ''}.`;
  const draining = {
    cause,
    holds,
    cost: Number.isNaN(spent) ? undefined : spent,
    ...sinceAsJson(since, now),
  };
  return { paragraphs: [[heading, ...indented(lines)]], json: { ...json, draining } };
}

/** Only the controller knows how long a blocker has lasted, and it may know of another one. */
function controllersWord(
  { nodeClaim }: StateNode,
  evidence: Evidence,
  blockedBy?: string,
): Explanation | undefined {
  const { events, snapshot } = evidence;
  if (!nodeClaim || nodeClaim.metadata.deletionTimestamp) return undefined;
  const event = events.latest(nodeClaim, 'DisruptionBlocked');
  if (event && event.code !== blockedBy) {
    const said = `The controller said ${ageOf(event.at, snapshot.now)} ago that it stays: [${event.code}] ${event.message}`;
    return { paragraphs: [[said]], json: { controllerSaid: { code: event.code, message: event.message } } };
  }
  const since = Date.parse(/\(since (\S+)\)$/.exec(event?.message ?? '')?.[1] ?? '');
  if (!Number.isNaN(since)) {
    const line = `${withSince('The controller has seen this blocker', since)}.`;
    return { paragraphs: [[line]], json: { blocked: sinceAsJson(since, snapshot.now) } };
  }
  if (!LASTING.has(blockedBy ?? '')) return undefined;
  const why = events.whyUnknown ?? 'it has not said so lately';
  return {
    paragraphs: [[`How long this has lasted is not known: only the controller sees that, and ${why}.`]],
    json: {},
  };
}

function originOf({ nodeClaim, labels, pricePerHour, pods }: StateNode, name: string): Explanation {
  const {
    [LABEL.instanceType]: instanceType,
    [LABEL.zone]: zone,
    [LABEL.capacityType]: capacityType,
  } = labels;
  const facts = [
    instanceType,
    capacityType,
    zone,
    pricePerHour === undefined ? undefined : describePrice(pricePerHour),
  ];
  const planned = nodeClaim ? plannedPods(nodeClaim) : [];
  const reason = nodeClaim
    ? (nodeClaim.metadata.annotations?.[PLAN_ANNOTATION.reason] ??
      'Its NodeClaim records no reason: Banister did not plan it.')
    : 'It has no NodeClaim, so Banister counts its free room and never touches it.';
  const bound = new Set(pods.map(keyOf));
  const lines = [
    `Node ${name}: ${[...facts.filter(Boolean), count(pods.length, 'pod')].join(', ')}.`,
    `  ${reason}`,
    ...(planned.length > 0
      ? [`  It now holds ${planned.filter((pod) => bound.has(pod)).length} of the pods that it was made for.`]
      : []),
  ];
  const json = {
    nodeClaim: nodeClaim?.metadata.name,
    nodePool: labels[LABEL.nodePool],
    instanceType,
    zone,
    capacityType,
  };
  return { paragraphs: [lines], json: { ...json, pricePerHour, reason, plannedPods: planned } };
}
