// Reads the cluster or the dump that a report is about.
import { trimNode, trimPod, trimPodFor } from '../../controller/operator/state/trim.js';
import { type Resource, RESOURCES } from '../../kube/resources.js';
import { isKind, POD } from '../../policies/engine/kinds.js';
import { podReadsOf } from '../../policies/engine/pod-reads.js';
import { PolicySet } from '../../policies/engine/policy-set.js';
import { MARKET_CONFIG_MAP } from '../../policies/model/catalog/market-config-map.js';
import { treeOf } from '../../policies/model/field-reads.js';
import type { ContainerStatus, KubeObject, Pod } from '../../policies/model/kubernetes.js';
import { controllerOf, valueAt } from '../../policies/model/objects.js';
import { isFinished } from '../../policies/model/pods.js';
import { count } from '../../policies/model/wording.js';
import { type AuditPolicies, choosePolicies, resourcesFor } from '../audit/audit-cluster.js';
import { listClusterObjects, withReadOnlyClient } from '../input/cluster.js';
import { type Input, type InputProblem, type Manifest, readInput } from '../input/index.js';
import { type FullReading, readingOf, shapeProblems, worldOf } from '../plan/input.js';
import { type LiveCluster, PLAN_RESOURCES } from '../plan/live.js';
import { overlaid } from '../plan/overlay.js';
import { asRunning, isStored, titleOf } from '../plan/pods.js';
import { isBanisterObject, loadPolicies, type PolicyInput } from '../policy-input.js';
import type { PlanOptions } from '../policy-options.js';

export type ReadOptions = Omit<PlanOptions, 'output'>;

export interface ReportInput {
  reading: FullReading;
  /** The reading as it would be with these objects too. */
  readingWith: (more: KubeObject[]) => FullReading;
  policies: AuditPolicies;
  live?: Listed;
}

interface Listed extends LiveCluster {
  forbidden: string[];
}

const ESSENTIAL = [RESOURCES.nodes, RESOURCES.pods];
const POLICIES: Resource[] = [RESOURCES.guardrailPolicies, RESOURCES.guardrailExceptions];
const RESOURCES_READ = [...PLAN_RESOURCES, RESOURCES.jobs, RESOURCES.cronJobs];

/** With no path, the cluster of the kubeconfig. Beside a cluster, files add to it, such as a NodePool to try. */
export async function readReportInput(
  paths: string[],
  options: ReadOptions,
  onProgress: (what: string) => void,
): Promise<ReportInput | { problems: InputProblem[] }> {
  if (paths.length > 0) onProgress('Reading the files');
  const input: Input = paths.length > 0 ? await readInput(paths, options) : { objects: [], problems: [] };
  const given = await loadPolicies(options, input.objects);
  const problems = [...given.problems, ...input.problems];
  if (problems.length > 0) return { problems };

  const isLive = paths.length === 0 || options.kubeconfig !== undefined || options.context !== undefined;
  const live = isLive ? await listCluster(given, options, onProgress) : undefined;
  const policies = await choosePolicies(given, live?.objects ?? [], options);
  const written = input.objects.filter((each) => !isBanisterObject(each)).map(({ object }) => object);
  const all = overlaid([
    ...(live?.objects ?? []),
    ...written.filter(isWanted).map((object) => trimmed(object, trimPod)),
    ...given.policies,
    ...given.exceptions,
  ]);
  const objects = all.map(asStored);
  const world = worldOf(objects, options);
  const faults = shapeProblems(input.objects, world);
  if (faults.length > 0) return { problems: faults };

  const reading = readingOfRunning(objects, world, live);
  reading.notes.push(...(input.notes ?? []));
  if (reading.snapshot.nodes.length === 0)
    throw new Error(
      isLive
        ? 'the cluster has no Node, so it has no bill'
        : 'the input has no Node, so it has no bill. Give a dump of a cluster, or price manifests with banister plan',
    );
  const readingWith = (more: KubeObject[]): FullReading =>
    readingOfRunning([...objects, ...more], worldOf([...objects, ...more], options), live);
  return { reading, readingWith, policies, live };
}

/** Where a dump has no pod at all, a plan would make up those that its workloads want. */
function readingOfRunning(...input: Parameters<typeof readingOf>): FullReading {
  const reading = readingOf(...input);
  return { ...reading, snapshot: { ...reading.snapshot, pods: reading.snapshot.pods.filter(isStored) } };
}

/** It needs only the verb `list`. */
function listCluster(
  given: PolicyInput,
  options: ReadOptions,
  onProgress: (what: string) => void,
): Promise<Listed> {
  return withReadOnlyClient(options, async (client) => {
    let seen = 0;
    const keep = (object: Manifest): boolean => {
      if (++seen % 100 === 1) onProgress(`Reading the cluster: ${count(seen, 'object')}`);
      return isWanted(object);
    };
    // The policies come first, since their rules decide what is kept of a pod.
    const installed = await listClusterObjects(client, POLICIES, { keep });
    const { enforced } = await choosePolicies(given, installed.objects, options);
    // Plans obey the installed policies, even where others are given for the findings.
    const { rules } = PolicySet.of(installed.objects.filter(({ kind }) => kind === 'GuardrailPolicy'));
    const reads = treeOf(podReadsOf([...enforced.rules, ...rules]));
    const planned = await listClusterObjects(
      client,
      RESOURCES_READ.filter((resource) => !POLICIES.includes(resource)),
      { keep, trim: (object) => trimmed(object, (pod) => trimPodFor(reads, pod)) },
    );
    const missing = ESSENTIAL.filter(({ kind }) => planned.forbidden.includes(kind));
    if (missing.length > 0)
      throw new Error(
        `a report needs permission to list ${missing.map(({ plural }) => plural).join(' and ')} in the whole cluster`,
      );

    const isRead = ({ group, kind }: Resource): boolean =>
      RESOURCES_READ.some((it) => it.group === group && it.kind === kind);
    const rest = (await resourcesFor(client, enforced)).filter((resource) => !isRead(resource));
    const audited = await listClusterObjects(client, rest, { keep });
    // Only Banister's controller publishes prices.
    const isInstalled = !installed.absent.includes(RESOURCES.guardrailPolicies.kind);
    const prices = await listClusterObjects(client, isInstalled ? [RESOURCES.configMaps] : [], {
      namespace: options.banisterNamespace,
      fieldSelector: `metadata.name=${MARKET_CONFIG_MAP}`,
    });
    const lists = [planned, installed, audited, prices];
    const forbidden = lists.flatMap((list) => list.forbidden).sort();
    return {
      objects: lists.flatMap((list) => list.objects),
      forbidden,
      unread: [...forbidden, ...[...planned.absent, ...installed.absent].sort()],
      notes: [],
    };
  });
}

/** A Deployment speaks for its ReplicaSets, and a finished pod holds nothing. */
function isWanted(object: Manifest): boolean {
  if (isKind(object, POD)) return !isFinished(object as Pod);
  return object.kind !== 'ReplicaSet' || controllerOf(object)?.kind !== 'Deployment';
}

function trimmed(object: Manifest, trim: (pod: Pod) => Pod): Manifest {
  if (object.apiVersion === 'v1' && object.kind === 'Node') return trimNode(object) as Manifest;
  if (!isKind(object, POD)) return object;
  const { status } = object as Pod;
  const pod = trim(asRunning(object as Pod));
  // Right-sizing never lowers the memory of a container that was killed for it.
  for (const list of ['containerStatuses', 'initContainerStatuses'] as const)
    if (pod.status && status?.[list]?.some(wasOomKilled)) pod.status[list] = status[list];
  return pod as Manifest;
}

function wasOomKilled(status: ContainerStatus): boolean {
  return ['state', 'lastState'].some(
    (state) => valueAt(status, `${state}.terminated.reason`) === 'OOMKilled',
  );
}

/** A report is of what runs. So in a dump that was written by hand too, pods are as given and no workload adds any. */
function asStored(object: KubeObject): KubeObject {
  const isLauncher = object.kind === 'NodePool' || object.kind?.endsWith('NodeClass');
  if (isStored(object) || isLauncher || object.kind === 'DaemonSet') return object;
  return { ...object, metadata: { ...object.metadata, uid: titleOf(object) } };
}
