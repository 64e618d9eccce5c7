// What the input hides from a report, and which of its figures that makes less sure.
import { isReschedulable } from '../../controller/plan/state/eviction.js';
import { isOwnedByKubernetes } from '../../policies/engine/requesters.js';
import { unique } from '../../policies/model/collections.js';
import { LABEL } from '../../policies/model/labels.js';
import { isDeleting, own } from '../../policies/model/objects.js';
import { isMirrorPod, podSize } from '../../policies/model/pods.js';
import { labelValue } from '../../policies/model/requirements.js';
import { amountOf } from '../../policies/model/resources.js';
import { listSome } from '../../policies/model/wording.js';
import type { FullReading } from '../plan/input.js';
import { titleOf } from '../plan/pods.js';
import type { RunningNode } from './nodes.js';
import type { Owners } from './workloads.js';

export function warningsOn(
  { snapshot, objects }: FullReading,
  nodes: readonly RunningNode[],
  { workloadIdOf }: Owners,
): string[] {
  const known = new Set(nodes.map(({ name }) => name));
  const active = snapshot.pods.filter((pod) => !isDeleting(pod));
  const pending = active.filter(({ spec }) => !spec.nodeName).length;
  const astray = active.filter(({ spec }) => spec.nodeName && !known.has(spec.nodeName)).length;
  const running = nodes.flatMap(({ pods }) => pods);
  const unsized = running.filter(isReschedulable).filter(({ spec }) => {
    const size = podSize(spec);
    return amountOf(size, 'cpu') === 0 || amountOf(size, 'memory') === 0;
  }).length;
  const titles = new Set(objects.map(titleOf));
  const owned = running.filter((pod) => isOwnedByKubernetes(pod) && !isMirrorPod(pod));
  const unjudged = unique(owned.map(workloadIdOf)).filter((id) => !titles.has(id)).length;
  const priced = nodes.filter(({ pricePerHour }) => pricePerHour !== undefined);
  const windows = priced.filter(({ labels }) => labelValue(labels, LABEL.os) === 'windows').length;
  const roomless = priced.filter(({ allocatable }) => amountOf(allocatable, 'cpu') === 0).length;
  const poolNames = unique(nodes.flatMap(({ labels }) => own(labels, LABEL.nodePool) ?? []));
  const lacking = poolNames.filter((name) => !titles.has(`NodePool ${name}`));
  return [
    running.length === 0 && 'No pod runs on these nodes, so all is idle and no saving was planned.',
    unsized > 0 &&
      `Pods with no CPU or memory request: ${unsized}. What they use counts as idle, so savings may be too high.`,
    pending > 0 && `Pods with no node yet: ${pending}. They are in no figure.`,
    astray > 0 && `Pods on nodes that the input lacks: ${astray}. They are in no figure.`,
    unjudged > 0 && `Workloads of which the input has only the pods: ${unjudged}. No policy judged them.`,
    lacking.length > 0 && `The input lacks NodePool ${listSome(lacking)}, so no plan follows it.`,
    windows > 0 && `Windows nodes: ${windows}. They are priced as Linux, with no licence.`,
    roomless > 0 && `Nodes that state no allocatable: ${roomless}. Their pods pay for all of them.`,
  ].filter((warning) => warning !== false);
}
