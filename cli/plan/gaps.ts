// What a plan's input lacks, where that would make the result mislead.
import type { Snapshot } from '../../controller/plan/state/snapshot.js';
import type { PolicySet } from '../../policies/engine/policy-set.js';
import type { KubeObject } from '../../policies/model/kubernetes.js';
import { valueAt } from '../../policies/model/objects.js';
import { listSome } from '../../policies/model/wording.js';
import { describeObject } from '../check/report.js';
import { isStored } from './pods.js';

export function gapsOfDump({ nodes, nodeClaims }: Snapshot, objects: KubeObject[]): string[] {
  if (nodes.length > 0 && !objects.some(({ kind }) => kind === 'Pod'))
    return ['The input has nodes but no Pod, so its nodes count as empty.'];
  if (nodes.length === 0 && nodeClaims.some(({ status }) => status?.nodeName))
    return ['The input has NodeClaims but no Node, so the pods on them are planned again.'];
  return [];
}

export function unplannedWorkloads(objects: KubeObject[], policies: PolicySet): string[] {
  const left = objects.filter(
    (object) =>
      !isStored(object) &&
      valueAt(object, 'spec.template.spec.containers') !== undefined &&
      !policies.workloadKindOf(object),
  );
  if (left.length === 0) return [];
  return [
    `Not planned, since no policy lists the kind in workloadKinds: ${listSome(left.map(describeObject))}.`,
  ];
}
