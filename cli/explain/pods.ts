// Why a pod, or each pod of a workload, has a node or has none.
import type { PlannedNodeClaim, PodReport, ProvisionPlan } from '../../controller/plan/provision-plan.js';
import { CAPACITY_AVAILABLE } from '../../controller/plan/state/delays.js';
import { find } from '../../controller/plan/state/snapshot.js';
import { groupBy, unique } from '../../policies/model/collections.js';
import type { NodeClaim } from '../../policies/model/karpenter.js';
import type { KubeObject, Pod } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import {
  conditionOf,
  createdAt,
  groupOf,
  hasCondition,
  isDeleting,
  keyOf,
  valueAt,
} from '../../policies/model/objects.js';
import { isDaemonPod, isFinished, workloadOf } from '../../policies/model/pods.js';
import { count, listSome } from '../../policies/model/wording.js';
import { outcomeOf } from '../plan/outcome.js';
import { isStored } from '../plan/pods.js';
import type { Refusal } from '../plan/remedies.js';
import {
  ageOf,
  delayAsJson,
  type DelayOf,
  namedDelaysOf,
  describeDelay,
  type Evidence,
  type Explanation,
  indented,
  notFound,
  sinceAsJson,
} from './explanation.js';
import { describeAdvice, RemedyTester } from './advice.js';

/** A workload's explanation gives this many groups of pods in full. */
const MOST_GROUPS = 10;

/** The refusals that no object of the cluster shows. */
const ONLY_THE_CONTROLLERS = new Set<string | undefined>(['NoCapacity', 'Deferred']);

interface Answer {
  pod: Pod;
  /** `HasRoom` includes room on a node that is still on its way. */
  state: 'Unschedulable' | 'NeedsNode' | 'HasRoom' | 'NotWaiting';
  /** The rest of a sentence that starts with the pod. */
  says: string;
  details: string[];
  delays: DelayOf[];
  report?: Refusal;
}

export function explainPod(evidence: Evidence, key: string): Explanation {
  const { snapshot } = evidence;
  const pod = find(snapshot.pods, key);
  if (!pod) throw notFound('pod', key, snapshot.pods.map(keyOf));
  const answer = new Answers(evidence).of(pod);
  const { lines, json } = present([answer], evidence, new RemedyTester(snapshot));
  return {
    paragraphs: [[`Pod ${key} ${answer.says}`, ...indented(lines)]],
    json: { pod: key, ...json },
    isStuck: answer.state === 'Unschedulable',
  };
}

export function explainWorkload(evidence: Evidence, kind: string, key: string): Explanation {
  const { snapshot, objects } = evidence;
  const ofKind = objects.filter((object) => object.kind === kind && groupOf(object) === 'apps');
  const workload = ofKind.find((object) => keyOf(object) === key);
  const pods = snapshot.pods.filter((pod) => workloadOf(pod) === `${kind} ${key}` && !isFinished(pod));
  if (!workload && pods.length === 0) throw notFound(kind, key, ofKind.map(keyOf));

  const answers = new Answers(evidence);
  const all = pods.map((pod) => answers.of(pod));
  const isSettled = ({ state, delays }: Answer): boolean => state === 'NotWaiting' && delays.length === 0;
  const bound = all.filter(
    (answer) => isSettled(answer) && answer.pod.spec.nodeName && !isDeleting(answer.pod),
  );
  const others = new Set(all);
  for (const answer of bound) others.delete(answer);
  const groups = [...groupBy(others, ({ says, report }) => `${says} ${report?.reason}`).values()].sort(
    ([a], [b]) => Number(b.state === 'Unschedulable') - Number(a.state === 'Unschedulable'),
  );
  const tester = new RemedyTester(snapshot);
  const presented = groups.map((alike) => {
    const keys = alike.map(({ pod }) => keyOf(pod));
    const { lines, json } = present(alike, evidence, tester);
    const subject = keys.length > 1 ? `Each of ${keys.length} pods (${listSome(keys)})` : `Pod ${keys[0]}`;
    return { lines: [`${subject} ${alike[0].says}`, ...indented(lines)], json: { pods: keys, ...json } };
  });
  const nodes = unique(bound.flatMap(({ pod }) => pod.spec.nodeName ?? []));
  const placed = bound.length > 0 ? `, with ${bound.length} bound to ${count(nodes.length, 'node')}` : '';
  const notes = workload ? missingPods(workload, pods) : [];
  const left = groups.slice(MOST_GROUPS).flat().length;
  return {
    paragraphs: [
      [`${kind} ${key}: ${count(pods.length, 'pod')}${placed}.`, ...indented(notes)],
      ...presented.slice(0, MOST_GROUPS).map(({ lines }) => lines),
      left > 0 ? [`-o json also has the other ${count(left, 'pod')}.`] : [],
    ],
    json: {
      kind,
      workload: key,
      pods: pods.length,
      bound: bound.length,
      nodes,
      notes,
      groups: presented.map(({ json }) => json),
    },
    isStuck: all.some(({ state }) => state === 'Unschedulable'),
  };
}

/** A pod that was never made waits for no node. */
function missingPods(workload: KubeObject, pods: readonly Pod[]): string[] {
  const wanted = valueAt(workload, 'spec.replicas');
  const made = pods.filter((pod) => isStored(pod) && !isDeleting(pod)).length;
  if (!isStored(workload) || typeof wanted !== 'number' || made >= wanted) return [];
  const planned =
    pods.some(isStored) || pods.length === 0 ? '' : ' Those below are planned from its template.';
  const failure = conditionOf(workload as Pod, 'ReplicaFailure')?.message;
  const cause = failure ? `Kubernetes says: ${failure}` : 'Banister does not know why: see its events.';
  return [`It wants ${count(wanted, 'replica')}, and has ${count(made, 'pod')}.${planned}`, cause];
}

/** For pods that have the same answer. */
function present(
  alike: readonly [Answer, ...Answer[]],
  { snapshot: { now } }: Evidence,
  tester: RemedyTester,
): { lines: string[]; json: object } {
  const [{ state, says, details, delays, report }] = alike;
  const waiting = alike.filter(({ pod }) => state !== 'NotWaiting' && !pod.spec.nodeName && isStored(pod));
  const since = waiting.reduce((oldest, { pod }) => Math.min(oldest, createdAt(pod) || Infinity), Infinity);
  const keys = alike.map(({ pod }) => keyOf(pod));
  const pools = report?.pools && tester.adviceFor(keys, report.pools);
  const lines = [
    ...(pools?.length ? pools.flatMap(describeAdvice) : report ? [report.reason] : []),
    ...delays.map(describeDelay),
    ...details,
    ...(since < Infinity
      ? [`${keys.length > 1 ? 'The oldest' : 'It'} has waited for ${ageOf(since, now)}.`]
      : []),
  ];
  const json = {
    state,
    code: report?.code ?? delays[0]?.reason,
    reason: report?.reason ?? `It ${says}`,
    pools,
    details,
    delays: delays.map((delay) => delayAsJson(delay, now)),
    ...sinceAsJson(since < Infinity ? since : undefined, now),
  };
  return { lines, json };
}

/** One plan, read pod by pod. */
class Answers {
  private readonly refusals: Map<string, Refusal>;
  private readonly launches: Map<string, PlannedNodeClaim>;
  private readonly placements: Map<string, ProvisionPlan['placements'][number]>;
  private readonly notes: Map<string, PodReport[]>;
  private readonly byProviderId: Map<string | undefined, NodeClaim>;

  constructor(private readonly evidence: Evidence) {
    const { unschedulable, launches, placements, notes } = outcomeOf(evidence.snapshot);
    this.refusals = new Map(unschedulable.map((report) => [report.pod, report]));
    this.launches = new Map(launches.flatMap((launch) => launch.pods.map((pod) => [pod, launch])));
    this.placements = new Map(placements.map((placement) => [placement.pod, placement]));
    this.notes = groupBy(notes, ({ pod }) => pod);
    this.byProviderId = new Map(evidence.snapshot.nodeClaims.map((each) => [each.status?.providerID, each]));
  }

  of(pod: Pod): Answer {
    const answer = this.planned(pod);
    const { nodeName } = pod.spec;
    const node = nodeName ? find(this.evidence.snapshot.nodes, nodeName) : undefined;
    const ofItsNode = namedDelaysOf(this.byProviderId.get(node?.spec?.providerID ?? ''));
    const isMoving = nodeName && answer.state !== 'NotWaiting';
    return {
      ...answer,
      says: isMoving ? `is leaving node ${nodeName}. Its replacement ${answer.says}` : answer.says,
      details: [...answer.details, ...(this.notes.get(keyOf(pod)) ?? []).map(({ reason }) => reason)],
      delays: [...answer.delays, ...ofItsNode],
    };
  }

  private planned(pod: Pod): Answer {
    const key = keyOf(pod);
    const [report, launch] = [this.refusals.get(key), this.launches.get(key)];
    const { target, isHeld } = this.placements.get(key) ?? {};
    const plain = { pod, details: [], delays: [] };
    if (report) return this.refused(pod, report);
    if (launch) return this.onNewNode(pod, launch);
    if (target === undefined) return { ...plain, state: 'NotWaiting', says: whyNotWaiting(pod) };
    const nodeClaim = find(this.evidence.snapshot.nodeClaims, target);
    const delays = namedDelaysOf(nodeClaim);
    const isStarting = nodeClaim && (delays.length > 0 || !nodeClaim.status?.providerID || isHeld);
    if (!isStarting)
      return { ...plain, state: 'HasRoom', says: `has room on ${target}, and needs no new node.` };
    const ofPool = this.delaysOfPool(nodeClaim.metadata.labels?.[LABEL.nodePool] ?? '').filter(
      ({ condition }) => condition !== CAPACITY_AVAILABLE || !hasCondition(nodeClaim, 'Launched'),
    );
    const says = `waits for NodeClaim ${target}, whose node is not ready for it.`;
    return { ...plain, state: 'HasRoom', says, delays: [...delays, ...ofPool] };
  }

  private refused(pod: Pod, report: Refusal): Answer {
    const { events, snapshot } = this.evidence;
    const event = events.latest(pod, 'FailedScheduling');
    const isNews = event && ONLY_THE_CONTROLLERS.has(event.code);
    const details = isNews
      ? [`The controller said ${ageOf(event.at, snapshot.now)} ago: ${event.message}`]
      : [];
    const says = 'is pending, and no node can be launched for it.';
    return { pod, state: 'Unschedulable', says, details, delays: [], report };
  }

  private onNewNode(pod: Pod, launch: PlannedNodeClaim): Answer {
    const { events, isWhatIf, snapshot } = this.evidence;
    const event = events.latest(pod, 'FailedScheduling', 'WouldLaunch');
    const delays = this.delaysOfPool(launch.nodePool);
    const node = `a new ${launch.instanceType} in ${launch.zone}`;
    const ago = event && `${ageOf(event.at, snapshot.now)} ago`;
    if (event && ONLY_THE_CONTROLLERS.has(event.code) && !isWhatIf) {
      const report = { pod: keyOf(pod), code: event.code ?? '', reason: event.message };
      const says = 'is pending, and the controller has found no node for it.';
      const details = [
        `That is from its event of ${ago}. By the cluster's objects alone, the pod would get ${node}.`,
      ];
      return { pod, state: 'Unschedulable', says, details, delays, report };
    }
    const unknown =
      events.whyUnknown &&
      `Whether the cloud has capacity is not known: only the controller learns that, and ${events.whyUnknown}.`;
    const word = event ? `The controller said ${ago}: ${event.message}` : unknown;
    const isSure = delays.length === 0 && !event;
    const says = isSure ? `gets ${node}.` : `would get ${node}.`;
    return {
      pod,
      state: 'NeedsNode',
      says,
      details: [launch.reason, ...(word && isStored(pod) ? [word] : [])],
      delays,
    };
  }

  private delaysOfPool(name: string): DelayOf[] {
    return namedDelaysOf(find(this.evidence.snapshot.nodePools, name));
  }
}

function whyNotWaiting(pod: Pod): string {
  if (isFinished(pod)) return 'has finished.';
  if (isDeleting(pod)) return 'is being deleted.';
  if (pod.spec.nodeName) return `is bound to node ${pod.spec.nodeName}.`;
  if (isDaemonPod(pod)) return 'is of a DaemonSet, so it waits for room on its own node.';
  return `is held by the scheduling gates ${listSome(pod.spec.schedulingGates?.map(({ name }) => name) ?? [])}.`;
}
