import {
  discoverResources,
  isForbidden,
  type KubeClient,
  type Resource,
  RESOURCES,
} from '../../kube/index.js';
import { compilePolicy } from '../../policies/engine/compile.js';
import { FactIndex } from '../../policies/engine/fact-index.js';
import type { FactKind } from '../../policies/engine/facts.js';
import { audit, type Verdict } from '../../policies/engine/judge.js';
import { isKind, NODE_POOL, POD } from '../../policies/engine/kinds.js';
import { mutate } from '../../policies/engine/mutate.js';
import { PolicySet, type World } from '../../policies/engine/policy-set.js';
import { isOwnedByKubernetes } from '../../policies/engine/requesters.js';
import type { CompiledException, CompiledRule, Finding, KindRef } from '../../policies/engine/rule.js';
import {
  MARKET_CONFIG_MAP,
  marketFromConfigMap,
  settingsFromConfigMap,
} from '../../policies/model/catalog/market-config-map.js';
import type { KubeObject, Pod } from '../../policies/model/kubernetes.js';
import { nameOf, valueAt } from '../../policies/model/objects.js';
import { isFinished } from '../../policies/model/pods.js';
import { ReplicaCensus } from '../../policies/model/replica-census.js';
import { quote } from '../../policies/model/wording.js';
import { KNOWN_RESOURCES } from '../../webhook/facts/resources.js';
import { listClusterObjects } from '../input/cluster.js';
import type { Manifest } from '../input/index.js';
import { DEFAULT_PRESET, loadPolicies, type PolicyInput } from '../policy-input.js';
import type { PolicyOptions } from '../policy-options.js';
import { type ExceptionRemark, exceptionsHoldingBack, reviewExceptions } from './exception-review.js';

export interface AuditOptions extends PolicyOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  banisterNamespace: string;
  excludeNamespaces?: string[];
  output: 'text' | 'json' | 'exceptions';
  all?: boolean;
  expiresInDays: number;
}

export interface AuditFinding {
  object: Manifest;
  /** Its `mode` is the rule's mode today. Its `action` is what Enforce would do. */
  finding: Finding;
}

export interface AuditResult {
  policies: string[];
  judged: number;
  findings: AuditFinding[];
  unknown: AuditFinding[];
  /** Those that need a look. */
  exceptions: ExceptionRemark[];
  /** Kinds that the user may not list. */
  unreadable: string[];
  /** What the reader must know to trust the result. */
  notes: string[];
}

/** The policies that an audit goes by. */
export interface AuditPolicies extends Pick<PolicyInput, 'policies' | 'exceptions'> {
  /** As if every policy were in Enforce mode. A rule with its own mode keeps it. */
  enforced: PolicySet;
  /** Whether the preset stands in, for want of any policy. */
  isPreset: boolean;
  notes: string[];
}

/** What was read of a cluster or a dump. */
interface Audited {
  objects: readonly Manifest[];
  /** The kinds of which `objects` has all. With none, they are guessed as for `check`. */
  complete?: readonly FactKind[];
  /** The controller's ConfigMap of prices. */
  published?: KubeObject;
  census?: ReplicaCensus;
}

type AuditScope = Pick<
  AuditOptions,
  'namespace' | 'banisterNamespace' | 'excludeNamespaces' | 'nodeSettings'
>;

const excludedBy = (options: AuditScope): string[] => [
  options.banisterNamespace,
  ...(options.excludeNamespaces ?? []),
];

export async function auditCluster(
  client: KubeClient,
  given: PolicyInput,
  options: AuditOptions,
): Promise<AuditResult & { rules: readonly CompiledRule[] }> {
  const installed = await listClusterObjects(client, [
    RESOURCES.guardrailExceptions,
    ...(given.policies.length > 0 ? [] : [RESOURCES.guardrailPolicies]),
  ]);
  const chosen = await choosePolicies(given, installed.objects, options);
  const { policies, exceptions, enforced, notes } = chosen;
  const resources = await resourcesFor(client, enforced);
  const census = censusFor(enforced);
  if (census && !resources.some((resource) => serves(resource, POD))) resources.push(RESOURCES.pods);
  const { namespace } = options;
  const { objects, forbidden } = await listClusterObjects(client, resources, {
    namespace,
    keep(object) {
      if (isKind(object, POD)) census?.add(object as Pod);
      return speaksForItself(object);
    },
  });
  const judgeable = resources.filter((resource) => isJudged(resource, enforced));
  if (judgeable.length > 0 && judgeable.every(({ kind }) => forbidden.includes(kind))) {
    throw new Error(
      `you may not list any kind that the policy judges (${forbidden.join(', ')}). Try --namespace`,
    );
  }
  const complete = [...enforced.factKinds()].filter((kind) => !forbidden.includes(kind));
  const published = await readPublished(client, options.banisterNamespace);
  const { judged, world, used, ...verdicts } = auditObjects(
    { objects, complete, published, census },
    chosen,
    options,
  );
  const strict = {
    ...world,
    policies: PolicySet.of(policies, [], { excludedNamespaces: excludedBy(options), enforcePolicies: true }),
  };
  for (const object of judged)
    for (const name of exceptionsHoldingBack(object, world, strict)) used.add(name);
  // What was not read may need an exception.
  const isUnused = ({ name, match }: CompiledException): boolean =>
    !used.has(name) &&
    forbidden.length === 0 &&
    (namespace === undefined || (match?.namespaces?.every((it) => it === namespace) ?? false));
  // With policies from the flags, the cluster's exceptions to its own are not at fault.
  const reviewed = exceptions.filter(
    (it) =>
      given.policies.length === 0 ||
      given.exceptions.includes(it) ||
      policies.some((policy) => nameOf(policy) === valueAt(it, 'spec.policy')),
  );
  return {
    rules: enforced.rules,
    policies: policies.map(nameOf),
    judged: judged.length,
    ...verdicts,
    exceptions: reviewExceptions(reviewed, world, isUnused),
    unreadable: [...installed.forbidden, ...forbidden],
    notes,
  };
}

/** Only a floor asks where a workload's pods run. */
export function censusFor({ rules }: PolicySet): ReplicaCensus | undefined {
  return rules.some(({ definition }) => definition.floor !== undefined)
    ? new ReplicaCensus(Date.now())
    : undefined;
}

/** Judges the objects, which are also the facts. */
export function auditObjects(
  { objects, complete, published, census }: Audited,
  { policies, enforced }: AuditPolicies,
  { namespace, nodeSettings }: AuditScope,
): ReturnType<typeof judgeAll> & { judged: Manifest[]; world: World } {
  const facts = FactIndex.of(objects, complete);
  facts.market = published && marketFromConfigMap(published);
  facts.settings = settingsFromConfigMap(published, nodeSettings);
  const world = { policies: enforced, facts, now: Date.now(), census, listsLifted: true };
  const judged = objects
    .filter((object) => namespace === undefined || object.metadata.namespace === namespace)
    .filter((object) => enforced.judging(object, facts).length > 0);
  return { ...judgeAll(judged, world, PolicySet.of(policies)), judged, world };
}

/** The policies given, else those among the cluster's objects, else the preset. The cluster's exceptions always count. */
export async function choosePolicies(
  given: Pick<PolicyInput, 'policies' | 'exceptions'>,
  objects: readonly KubeObject[],
  options: AuditScope,
): Promise<AuditPolicies> {
  const installed = given.policies.length > 0 ? [] : objects.filter(({ kind }) => kind === 'GuardrailPolicy');
  const notes = installed
    .filter((policy) => compilePolicy(policy).problems.length > 0)
    .map(
      (policy) => `Policy ${quote(nameOf(policy))} is invalid. Only its last good version, if any, was used.`,
    );
  const policies = [...given.policies, ...installed];
  const isPreset = policies.length === 0;
  if (isPreset) {
    policies.push(...(await loadPolicies({ preset: [DEFAULT_PRESET] })).policies);
    notes.push(`No policy was given or found in the cluster, so the ${DEFAULT_PRESET} preset was used.`);
  }
  const exceptions = [...objects.filter(({ kind }) => kind === 'GuardrailException'), ...given.exceptions];
  const enforced = PolicySet.of(policies, exceptions, {
    excludedNamespaces: excludedBy(options),
    enforcePolicies: true,
  });
  return { policies, exceptions, enforced, isPreset, notes };
}

function serves(resource: Resource, { kind, group }: KindRef): boolean {
  return resource.kind === kind && (group === undefined || group === resource.group);
}

function isJudged(resource: Resource, { rules }: PolicySet): boolean {
  return rules.some(({ coverage }) => coverage.judges.some((kind) => serves(resource, kind)));
}

/** Those that the policies judge, and those that they read. */
export async function resourcesFor(client: KubeClient, policies: PolicySet): Promise<Resource[]> {
  const facts: ReadonlySet<string> = policies.factKinds();
  const factsOnly = KNOWN_RESOURCES.filter(
    (resource) => facts.has(resource.kind) && !isJudged(resource, policies),
  );
  const served = (await discoverResources(client)).filter((resource) => isJudged(resource, policies));
  return [...served, ...factsOnly];
}

/** A Deployment speaks for its ReplicaSets and pods, and a finished pod will never be made again. */
export function speaksForItself(object: Manifest): boolean {
  return !isOwnedByKubernetes(object) && !(isKind(object, POD) && isFinished(object as Pod));
}

async function readPublished(client: KubeClient, namespace: string): Promise<KubeObject | undefined> {
  try {
    return await client.get<KubeObject>(RESOURCES.configMaps, { namespace, name: MARKET_CONFIG_MAP });
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

function judgeAll(
  objects: Manifest[],
  world: World,
  asWritten: PolicySet,
): Pick<AuditResult, 'findings' | 'unknown'> & { used: Set<string> } {
  const used = new Set<string>();
  const modes = new Map(asWritten.rules.map(({ policy, name, mode }) => [`${policy}/${name}`, mode]));
  const result: Pick<AuditResult, 'findings' | 'unknown'> = { findings: [], unknown: [] };
  for (const object of objects) {
    const verdict = isKind(object, NODE_POOL)
      ? auditPool(object, world)
      : audit(asMadeAgain(object, world), world);
    const each = (finding: Finding): AuditFinding => {
      const mode = modes.get(`${finding.policy}/${finding.rule}`) ?? finding.mode;
      return { object, finding: { ...finding, mode } };
    };
    result.findings.push(...verdict.findings.map(each));
    result.unknown.push(...verdict.unknown.map(each));
    for (const name of verdict.lifted?.flatMap(({ exceptions }) => exceptions) ?? []) used.add(name);
  }
  return { ...result, used };
}

/** A pool is mutated only when it is made. So it keeps a fault that mutation would mend, but is not refused for it. */
function auditPool(stored: KubeObject, world: World): Verdict {
  const verdict = audit(stored, world);
  const { object, changes } = mutate({ operation: 'CREATE', object: stored }, world);
  if (changes.length === 0) return verdict;
  const idOf = ({ policy, rule, path }: Finding): string => `${policy}/${rule} ${path}`;
  const anew = audit(object, world);
  const lasting = new Set(anew.findings.map(idOf));
  const mended = verdict.findings.filter((finding) => !lasting.has(idOf(finding)));
  return {
    ...anew,
    findings: [...anew.findings, ...mended.map((it): Finding => ({ ...it, action: 'warn' }))],
  };
}

/** A pod that mutation would mend breaks nothing. */
function asMadeAgain(stored: KubeObject, world: World): KubeObject {
  if (!isKind(stored, POD)) return stored;
  const unbound = { ...stored, spec: { ...(stored as Pod).spec, nodeName: undefined } };
  const { object, changes } = mutate({ operation: 'CREATE', object: unbound }, world);
  return changes.length > 0 ? object : stored;
}
