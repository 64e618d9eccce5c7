// Finds the pod template, if there is one, that shows a request's faults to be nothing new.
import { isDeepStrictEqual } from 'node:util';
import { RESOURCES } from '../../kube/index.js';
import { workloadSelector } from '../../policies/engine/fact-kinds.js';
import { isOfRollout } from '../../policies/engine/requesters.js';
import type { Precedent, Request } from '../../policies/engine/rule.js';
import type { KubeObject, LabelSelector, PodTemplate } from '../../policies/model/kubernetes.js';
import { controllerOf, groupOf, nameOf, valueAt } from '../../policies/model/objects.js';
import { labelPairs } from '../../policies/model/selector.js';
import type { Lookups } from '../facts/lookups.js';

type Reader = Pick<Lookups, 'object' | 'list'>;

interface Templated extends KubeObject {
  spec?: { replicas?: number; template?: PodTemplate; workloadRef?: { name?: string } };
}

interface ControllerRevision extends KubeObject {
  revision?: number;
  data?: Pick<Templated, 'spec'>;
}

/** A template of a workload, and when it last had pods. */
interface Run {
  template: PodTemplate | undefined;
  ranAt: number;
}

const CONTROLLER_MANAGER = 'kube-controller-manager';
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** The template of the Rollout for which a controller makes this ReplicaSet. */
export async function rolloutTemplate(request: Request, reader: Reader): Promise<Precedent | undefined> {
  const owner = isOfRollout(request) && controllerOf(request.object);
  if (!owner) return undefined;
  const { namespace } = request.object.metadata;
  const rollout: Templated | undefined = await reader.object(RESOURCES.rollouts, {
    namespace,
    name: owner.name,
  });
  if (rollout?.metadata.uid !== owner.uid) return undefined;
  const name = rollout.spec?.workloadRef?.name;
  const holder: Templated | undefined = name
    ? await reader.object(RESOURCES.deployments, { namespace, name })
    : rollout;
  const template = holder?.spec?.template;
  return template && { template };
}

/** The last time that the workload ran the template to which this update returns. */
export async function earlierRun(
  request: Request,
  reader: Reader,
  now: number,
): Promise<Precedent | undefined> {
  const [wanted, current] = [request.object, request.oldObject].map((it?: Templated) => it?.spec?.template);
  const { oldObject } = request;
  if (!oldObject || !wanted || groupOf(oldObject) !== 'apps' || isSameTemplate(wanted, current))
    return undefined;
  const runs = (await historyOf(oldObject, reader, now)).filter(({ template }) =>
    isSameTemplate(wanted, template),
  );
  return runs.length > 0
    ? { template: wanted, ranAt: Math.max(...runs.map(({ ranAt }) => ranAt)) }
    : undefined;
}

async function historyOf(workload: KubeObject, reader: Reader, now: number): Promise<Run[]> {
  const isDeployment = workload.kind === 'Deployment';
  if (!isDeployment && workload.kind !== 'StatefulSet' && workload.kind !== 'DaemonSet') return [];
  const { namespace, uid } = workload.metadata;
  const labelSelector = queryOf(workloadSelector(workload));
  const resource = isDeployment ? RESOURCES.replicaSets : RESOURCES.controllerRevisions;
  const listed = (await reader.list(resource, { namespace, labelSelector })) ?? [];
  const own = listed.filter((it) => controllerOf(it)?.uid === uid && writtenByKubernetesAt(it) > -Infinity);
  return isDeployment ? own.flatMap((it) => runOfReplicaSet(it, now)) : runsOfRevisions(own, workload, now);
}

/** With its expressions, or a selector that has only those would list the whole namespace. */
function queryOf({ matchLabels, matchExpressions = [] }: LabelSelector = {}): string {
  const terms = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === 'Exists') return key;
    return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  });
  return [...labelPairs(matchLabels), ...terms].join(',');
}

/** Kubernetes last writes a ReplicaSet when its last pod goes. One whose size never changed from zero never ran. */
function runOfReplicaSet(replicaSet: Templated, now: number): Run[] {
  const { template, replicas = 0 } = replicaSet.spec ?? {};
  if (replicas > 0) return [{ template, ranAt: now }];
  return replicaSet.metadata.generation === 1 ? [] : [{ template, ranAt: writtenByKubernetesAt(replicaSet) }];
}

/** A revision ran until the next one took over. A StatefulSet whose rollout is stuck still runs an earlier one. */
function runsOfRevisions(revisions: ControllerRevision[], workload: KubeObject, now: number): Run[] {
  const inOrder = revisions.toSorted((a, b) => (a.revision ?? 0) - (b.revision ?? 0));
  return inOrder.map((revision, index) => {
    const next = inOrder[index + 1];
    const isRunning = !next || nameOf(revision) === valueAt(workload, 'status.currentRevision');
    return { template: revision.data?.spec?.template, ranAt: isRunning ? now : writtenByKubernetesAt(next) };
  });
}

function writtenByKubernetesAt({ metadata: { managedFields = [] } }: KubeObject): number {
  const times = managedFields.flatMap(({ manager, time }) =>
    manager === CONTROLLER_MANAGER && time ? Date.parse(time) : [],
  );
  return Math.max(...times);
}

/** A ReplicaSet's template has a hash, and Helm keeps the mark of a later restart when it rolls back. */
function isSameTemplate(left: PodTemplate, right: PodTemplate | undefined): boolean {
  const essenceOf = ({ metadata, spec }: PodTemplate): object => ({
    labels: { ...metadata?.labels, 'pod-template-hash': undefined },
    annotations: { ...metadata?.annotations, [RESTARTED_AT]: undefined },
    spec,
  });
  return right !== undefined && isDeepStrictEqual(essenceOf(left), essenceOf(right));
}
