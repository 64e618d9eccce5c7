import { PLAN_ANNOTATION, plannedPods } from '../../controller/plan/node-claims.js';
import { readCluster } from '../../controller/plan/read-cluster.js';
import { find, type Snapshot } from '../../controller/plan/state/snapshot.js';
import type { StateNode } from '../../controller/plan/state/state-node.js';
import { finish as runToEnd } from '../../controller/plan/work.js';
import type { Pod } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { isDeleting, keyOf } from '../../policies/model/objects.js';
import { isDaemonPod, isFinished } from '../../policies/model/pods.js';
import { count, didYouMean, listSome, quote } from '../../policies/model/wording.js';
import { toJson } from '../check/json.js';
import { printResult } from '../output.js';
import type { PlanOptions } from '../policy-options.js';
import { type Reading, readPlanInput } from './input.js';
import { outcomeOf } from './outcome.js';
import { disruptionOfNode } from './disruption.js';
import { asText, describePrice, describeReport } from './text.js';

interface Explanation {
  paragraphs: string[][];
  json: object;
  /** A pod that no node can take. */
  isStuck?: boolean;
}

export async function runExplain(subject: string, paths: string[], options: PlanOptions): Promise<void> {
  const [, kind, name = ''] = /^(pod|node)(?:claim)?s?\/(.+)$/i.exec(subject) ?? [];
  if (!kind) throw new Error(`cannot explain ${quote(subject)}: write pod/NAME or node/NAME`);
  const isLive = paths.length === 0 || options.kubeconfig !== undefined || options.context !== undefined;
  const input = await readPlanInput(paths, options, isLive);
  if ('problems' in input) return printResult('', false, input.problems);

  const {
    paragraphs,
    json,
    isStuck = false,
  } = kind.toLowerCase() === 'pod'
    ? explainPod(input.snapshot, name.includes('/') ? name : `${options.namespace}/${name}`)
    : explainNode(input, name);
  printResult(options.output === 'json' ? toJson(json) : asText([...paragraphs, input.notes]), isStuck);
}

function notFound(kind: string, name: string, known: string[]): Error {
  // A workload's name for one of its pods, a node's name without its domain, or the wrong namespace.
  const bare = (key: string): string => key.slice(key.indexOf('/') + 1);
  const likely =
    known.find((other) => other.startsWith(name)) ??
    known.find((other) => bare(other).startsWith(bare(name)));
  const hint = likely ? `Did you mean ${quote(likely)}?` : (didYouMean(name, known) ?? '');
  return new Error(`there is no ${kind} ${quote(name)}. ${hint}`.trim());
}

function explainPod(snapshot: Snapshot, key: string): Explanation {
  const pod = find(snapshot.pods, key);
  if (!pod) throw notFound('pod', key, snapshot.pods.map(keyOf));
  const { unschedulable, launches, placements, notes } = outcomeOf(snapshot);
  const report = unschedulable.find((each) => each.pod === key);
  if (report) {
    const lines = [
      `Pod ${key} is pending, and no node can be launched for it.`,
      ...describeReport(report).map((line) => `  ${line}`),
    ];
    return { paragraphs: [lines], json: { state: 'Unschedulable', ...report }, isStuck: true };
  }
  const answer = (state: string, reason: string, more: string[] = []): Explanation => {
    const details = [...more, ...notes.filter((note) => note.pod === key).map((note) => note.reason)];
    return {
      paragraphs: [[`Pod ${key} ${reason}`, ...details.map((line) => `  ${line}`)]],
      json: { state, pod: key, reason: `It ${reason}`, details },
    };
  };
  const launch = launches.find(({ pods }) => pods.includes(key));
  if (launch)
    return answer('NeedsNode', `gets a new ${launch.instanceType} in ${launch.zone}.`, [launch.reason]);
  const placement = placements.find((each) => each.pod === key);
  if (placement) return answer('HasRoom', `has room on ${placement.target}, and needs no new node.`);
  return answer('NotWaiting', whyNotWaiting(pod));
}

function whyNotWaiting(pod: Pod): string {
  if (isFinished(pod)) return 'has finished.';
  if (isDeleting(pod)) return 'is being deleted.';
  if (pod.spec.nodeName) return `is bound to node ${pod.spec.nodeName}.`;
  if (isDaemonPod(pod)) return 'is of a DaemonSet, so it waits for room on its own node.';
  return `is held by the scheduling gates ${listSome(pod.spec.schedulingGates?.map(({ name }) => name) ?? [])}.`;
}

function explainNode(reading: Reading, name: string): Explanation {
  const { nodes } = runToEnd(readCluster(reading.snapshot));
  const stateNode = nodes.find((each) => each.name === name || each.node?.metadata.name === name);
  const disruption = disruptionOfNode(reading, name);
  if (!stateNode && !disruption)
    throw notFound(
      'node',
      name,
      nodes.map((each) => each.node?.metadata.name ?? each.name),
    );
  const origin = stateNode && originOf(stateNode, name);
  return {
    paragraphs: [...(origin?.paragraphs ?? []), ...(disruption ? [disruption.lines] : [])],
    json: {
      node: name,
      ...origin?.json,
      disruption: disruption?.json,
    },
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
