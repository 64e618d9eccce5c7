import { setImmediate as nextTurn } from 'node:timers/promises';
import { isForbidden, isNotFound, type KubeClient, type Resource, RESOURCES } from '../../kube/index.js';
import { audit, type Verdict } from '../../policies/engine/judge.js';
import { explanationOf, oneLine } from '../../policies/engine/messages.js';
import type { World } from '../../policies/engine/policy-set.js';
import { isOwnedByKubernetes } from '../../policies/engine/requesters.js';
import type { Finding, Mode } from '../../policies/engine/rule.js';
import { bump, getOrAdd } from '../../policies/model/collections.js';
import type { KubeObject, Pod } from '../../policies/model/kubernetes.js';
import { ReplicaCensus } from '../../policies/model/replica-census.js';
import { shorten } from '../wire/warnings.js';

/** One object and one rule, however many of its fields break the rule. */
export interface Result extends Pick<Finding, 'policy' | 'rule' | 'type' | 'mode'> {
  isUnknown: boolean;
  message: string;
  object: { apiVersion?: string; kind?: string; namespace?: string; name?: string; uid?: string };
}

export interface RuleCount {
  violations: number;
  unknown: number;
  sample: Result[];
}

export interface NamespaceResults {
  violations: number;
  unknown: number;
  /** The violations again, by their rule's mode. */
  byMode: Map<Mode, number>;
  /** The first `MAX_REPORT_RESULTS`. */
  results: Result[];
}

export const MAX_SAMPLE = 20;
/** With the longest messages and names, a report stays under half of etcd's limit. */
const MAX_REPORT_RESULTS = 400;
const MAX_MESSAGE_LENGTH = 512;
const MAX_RESULTS_IN_ALL = 30_000;

/** What one audit finds. Counts are exact, and everything else is bounded. */
export class AuditCounts {
  /** Cluster-scoped objects are under the empty name. */
  readonly byNamespace = new Map<string, NamespaceResults>();
  /** Kinds that RBAC does not let Banister list. */
  readonly unreadable = new Set<string>();
  private readonly byRule = new Map<string, RuleCount>();
  private room: number;

  constructor(forReports: boolean) {
    this.room = forReports ? MAX_RESULTS_IN_ALL : 0;
  }

  of(policy: string, rule: string): RuleCount {
    const key = `${policy}/${rule}`;
    const counted = this.byRule.get(key) ?? { violations: 0, unknown: 0, sample: [] };
    this.byRule.set(key, counted);
    return counted;
  }

  add({ apiVersion, kind, metadata }: KubeObject, { findings, unknown }: Verdict): void {
    const seen = new Set<RuleCount>();
    for (const finding of [...findings, ...unknown]) {
      const { policy, rule, type, mode, path } = finding;
      const counted = this.of(policy, rule);
      if (seen.has(counted)) continue;
      seen.add(counted);
      const text = oneLine(`${path}${path && ': '}${explanationOf(finding)}`);
      // A copy, since V8 keeps the whole of a text alive for as long as a slice of it lives.
      const message = Buffer.from(shorten(text, MAX_MESSAGE_LENGTH)).toString();
      const object = {
        apiVersion,
        kind,
        namespace: metadata.namespace,
        name: metadata.name,
        uid: metadata.uid,
      };
      this.count(counted, {
        policy,
        rule,
        type,
        mode,
        isUnknown: unknown.includes(finding),
        message,
        object,
      });
    }
  }

  private count(ofRule: RuleCount, result: Result): void {
    const { namespace = '' } = result.object;
    const ofNamespace = getOrAdd(this.byNamespace, namespace, (): NamespaceResults => ({
      violations: 0,
      unknown: 0,
      byMode: new Map(),
      results: [],
    }));
    for (const counts of [ofRule, ofNamespace]) counts[result.isUnknown ? 'unknown' : 'violations']++;
    if (!result.isUnknown) bump(ofNamespace.byMode, result.mode, 1);
    if (!result.isUnknown && ofRule.sample.length < MAX_SAMPLE) ofRule.sample.push(result);
    if (ofNamespace.results.length < MAX_REPORT_RESULTS && this.room-- > 0) ofNamespace.results.push(result);
  }
}

// The audit shares its thread with admissions, so it works in short slices and holds one batch at a time.
// The text of a larger page of real pods would stay as garbage until the next full collection.
const PAGE_SIZE = 40;
const SLICE_MS = 5;
const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** Nothing if RBAC does not let Banister list pods. */
export async function takeCensus(
  client: KubeClient,
  now: number,
  auditCounts: AuditCounts,
): Promise<ReplicaCensus | undefined> {
  const census = new ReplicaCensus(now);
  const selection = { pageSize: PAGE_SIZE, fieldSelector: UNFINISHED };
  try {
    for await (const { items } of client.batches<Pod>(RESOURCES.pods, selection))
      for (const pod of items) census.add(pod);
    return census;
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return void auditCounts.unreadable.add(RESOURCES.pods.kind);
  }
}

/** Judges every stored object of a resource. What Kubernetes made is left out: its workload speaks for it. */
export async function scan(
  client: KubeClient,
  resource: Resource,
  world: World,
  auditCounts: AuditCounts,
): Promise<void> {
  const selection = {
    pageSize: PAGE_SIZE,
    fieldSelector: resource === RESOURCES.pods ? UNFINISHED : undefined,
  };
  try {
    for await (const { items } of client.batches<KubeObject>(resource, selection)) {
      let sliceEnd = 0;
      for (const object of items) {
        if (performance.now() > sliceEnd)
          sliceEnd = await nextTurn().then(() => performance.now() + SLICE_MS);
        if (!isOwnedByKubernetes(object)) auditCounts.add(object, audit(object, world));
      }
    }
  } catch (error) {
    if (isForbidden(error)) auditCounts.unreadable.add(resource.kind);
    else if (!isNotFound(error)) throw error;
  }
}
