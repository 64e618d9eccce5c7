// What a type of rule is given, what it may answer, and how it looks once a policy has been compiled.
import type { FieldRead } from '../model/field-reads.js';
import type { Share } from '../model/floor.js';
import type { CapacityType, DisruptionReason, NodeClass, NodePool } from '../model/karpenter.js';
import type { IntOrPercent, KubeObject, Pod, PodDisruptionBudget, PodTemplate } from '../model/kubernetes.js';
import type { ReplicaCensus } from '../model/replica-census.js';
import type { Requirements } from '../model/requirements.js';
import type { TaintPattern } from '../model/taints.js';
import type { FactKind, Facts } from './facts.js';
import type { Mend } from './mend.js';
import type { ExceptionSpec, Match, PolicySpec } from './policy-schema.js';
import type { Schema } from './schema.js';

/** How many pods a replicated service can have, when it has any. */
export interface ReplicaRange {
  fewest: number;
  most: number;
  isAutoscaled?: boolean;
}

/** A bare Pod, or anything with a pod template. */
export interface Workload {
  object: KubeObject;
  kind: string;
  name: string;
  namespace: string;
  /** The pod as it will really be: with the API server's defaults, and for a template the policy's mutations. */
  pod: Pod;
  /** Turns a path from the pod's root into one from the object's: `spec.template.`, or empty for a Pod. */
  podPath: string;
  /** Only for replicated services. It is within the range of an autoscaler that targets it. */
  replicas?: number;
  range?: ReplicaRange;
  replicasPath?: string;
  /** A DaemonSet, or a pod that Kubernetes itself made for one or for a kubelet. */
  isNodeAgent: boolean;
  /** Why `pod` may not be the whole truth, such as a RuntimeClass that was not found. */
  unknowns: { runtimeClass?: string; limitRanges?: boolean };
}

/** An admission request. `check` and the audit make one up for each object. */
export interface Request {
  /** Only a NodePool's DELETE is judged. Its `object` and `oldObject` are both the stored pool. */
  operation: 'CREATE' | 'UPDATE' | 'DELETE';
  /** With `apiVersion`, `kind` and, if it has one, `metadata.namespace`. For `/scale` and `pods/binding`, the parent as it would be. */
  object: KubeObject;
  oldObject?: KubeObject;
  subResource?: string;
  userInfo?: { username?: string; groups?: string[] };
  dryRun?: boolean;
  /** The tool that sends it, such as `kustomize-controller`. The sender chooses the text. */
  fieldManager?: string;
  /** A pod template whose faults are not new. The webhook looks for one before it denies. */
  precedent?: Precedent;
}

/** An edit of a stored NodePool, or with no `after` its deletion. */
export interface NodePoolChange {
  before: NodePool;
  after?: NodePool;
}

export interface Precedent {
  template: PodTemplate;
  /** When the workload last ran it. Absent for the template of the Rollout that makes this ReplicaSet. */
  ranAt?: number;
}

/** Where an object is met: on its way in, in a file, or already in the cluster. */
export type Setting = 'admission' | 'file' | 'cluster';

export interface RuleContext {
  facts: Facts;
  /** Milliseconds since the epoch. */
  now: number;
  /** Where the pods are. Only an audit knows. */
  census?: ReplicaCensus;
  /** While the old side of an UPDATE is judged, this is a CREATE of the old object. */
  request: Request;
  setting: Setting;
  mode: Mode;
  /** Every rule in force, for advice that must not lead into another rule's denial. */
  rules: readonly ActiveRule[];
  /** When this rule came to be enforced, if it is and the policy's status says. */
  enforcedSince?: number;
  /** Whether this rule binds another object too, for rules that add objects up. */
  binds: (other: KubeObject) => boolean;
  /** Another workload's pod, as the policies' mutations would leave it. */
  mutated: (pod: Pod) => Pod;
}

export interface Violation {
  /** The field, from the object's root. */
  path: string;
  /** What is wrong, with its values. Lower case, no full stop: it follows the path and a colon. */
  message: string;
  /** What to do about it, as a sentence. */
  fix?: string;
  /** The same as data, where there is one safe answer. Only a file's finding keeps it. */
  mend?: Mend;
  /** Tells on UPDATE whether this is the same fault as before. Defaults to the path: avoid list indexes. */
  key?: string;
  /** On UPDATE, a greater number than before makes the same fault worse. */
  magnitude?: number;
  /** Whom the fault harms. On UPDATE, one who was not harmed before makes it worse. */
  victims?: readonly string[];
  /** Another object of the same change could cure it, so a policy's `incompleteChanges` decides. */
  awaitsSibling?: boolean;
  /** What the rule threw. It comes with `unknown`. */
  error?: unknown;
  /** A fact was missing, so this is neither a pass nor a violation. */
  unknown?: boolean;
  /**
   * Overrides "deny what is new or worse". `warn` never denies, `warnInCluster` denies only in a file, and
   * `deny` does even for an old fault.
   */
  treat?: 'warn' | 'warnInCluster' | 'deny';
}

/** What tells one violation from another, and how bad it is. */
export type Fault = Pick<Violation, 'path' | 'key' | 'magnitude' | 'victims'>;

/** Tells whether a violation is one of these, no greater and with no new victim. */
export function isAmong(known: readonly Fault[]): (violation: Fault) => boolean {
  const byKey = new Map<string, Fault>();
  for (const violation of known) {
    const key = violation.key ?? violation.path;
    if ((violation.magnitude ?? 0) >= (byKey.get(key)?.magnitude ?? -Infinity)) byKey.set(key, violation);
  }
  return ({ key, path, magnitude = 0, victims = [] }) => {
    const before = byKey.get(key ?? path);
    if (!before || magnitude > (before.magnitude ?? 0)) return false;
    const harmed = new Set(before.victims);
    return victims.every((victim) => harmed.has(victim));
  };
}

/** Something wrong with a rule's parameters that its schema cannot express. */
export class ParamError extends Error {
  constructor(
    /** From the rule's parameters, or empty for all of them. */
    readonly path: string,
    message: string,
  ) {
    super(message);
  }
}

/** An API kind. With no group, any group that has the kind. */
export interface KindRef {
  kind: string;
  group?: string;
}

/**
 * A subresource that changes a workload, or `podUpdate` for an UPDATE of a Pod. The webhook registers only for
 * those that a rule lists in `sideDoors`, a name that the package's types fix.
 */
export type Subresource = 'scale' | 'resize' | 'binding' | 'podUpdate';

/** Capacity that a pod could reach, but may not use. */
export interface Gate {
  /** A node with one of these taints is gated. */
  taints?: readonly TaintPattern[];
  /** A node that fails these is gated. */
  allowed?: Requirements;
}

export interface PoolBounds {
  /** Dollars an hour, for one node. */
  maxNodePrice?: number;
  /** Dollars an hour, for the pool. */
  maxPoolCost?: number;
  /** Dollars an hour, for all the pools that the same rule matches. */
  maxTotalCost?: number;
  diversity?: {
    capacityTypes: readonly CapacityType[];
    minInstanceTypes: number;
    minFamilies: number;
    minZones: number;
  };
}

/** Limits on voluntary disruption, beyond the pool's own budgets. */
export interface Pace {
  /** Dollars an hour. */
  minSaving?: number;
  minSavingPercent?: number;
  /** Milliseconds. */
  minNodeAge?: number;
  maxPerHour?: number;
  singleReplicas?: 'Leave' | 'Surge' | 'Evict';
  /** Describes the quiet hours that hold at this time for this reason, if any do. */
  quietAt?(now: number, reason: DisruptionReason): string | undefined;
}

/**
 * One type of rule. `Written` is its parameters as in YAML, and `Params` what `prepare` makes of them.
 * The methods that it has decide what the webhook registers for.
 */
export interface Rule<Written, Params = Written> {
  schema: Schema<Written>;
  /** Runs once, when the policy is compiled. Throws `ParamError`. */
  prepare(written: Written): Params;
  /** The facts that its checks read, so that only those are watched. */
  needs?: readonly FactKind[];
  sideDoors?: readonly Subresource[];
  /** `checkWorkload` has nothing to say about pods, jobs and DaemonSets, so they are not sent to it. */
  replicatedOnly?: boolean;
  /** The kinds of which it never denies an object, so that they can be changed while the webhook is down. */
  onlyWarnsOn?: readonly KindRef[];
  /** Each of its violations has `treat: 'warn'`, so every kind can be changed while the webhook is down. */
  neverDenies?: boolean;
  /** Whether it compares a workload's age with `enforcedSince`. */
  sparesOlderWorkloads?(params: Params): boolean;

  checkWorkload?(workload: Workload, params: Params, context: RuleContext): Violation[];
  checkNodePool?(pool: NodePool, params: Params, context: RuleContext): Violation[];
  /** A rule with this judges nothing else. Files, audits and new pools are no change, so its faults are never old. */
  checkNodePoolChange?(change: NodePoolChange, params: Params, context: RuleContext): Violation[];
  checkNodeClass?(nodeClass: NodeClass, params: Params, context: RuleContext): Violation[];
  checkBudget?(pdb: PodDisruptionBudget, params: Params, context: RuleContext): Violation[];
  /** Judges objects of the `kinds` that its parameters name. For `Pod`, templates come to it as pods too. */
  checkObject?(object: KubeObject, params: Params, context: RuleContext): Violation[];
  kinds?(params: Params): KindRef[];
  /** The fields that `checkObject` reads, so that a cache can drop the others. Without it, all of them. */
  objectReads?(params: Params): FieldRead[];

  /** Whether these parameters turn the mutation on. */
  mutates?(params: Params): boolean;
  /**
   * Changes `draft.pod` in place, idempotently, and says what it set, each as `path: value`. A list, the labels
   * or the node selector must be replaced: see `draftOf`.
   */
  mutatePod?(draft: Workload, params: Params, context: RuleContext): string[];
  /** Likewise. The schema has not been checked yet: only `spec` is sure to be an object. */
  mutateNodePool?(draft: NodePool, params: Params, context: RuleContext): string[];

  /** The share of each replicated service that is pinned to on-demand, while the rule is enforced. */
  floor?(params: Params): Share;

  /** The PodDisruptionBudget that the webhook makes for a replicated service with none, while the rule is enforced. */
  generates?(params: Params): { minReplicas: number; maxUnavailable: IntOrPercent } | undefined;

  // What the controller obeys while the rule is enforced.
  gate?(workload: Workload, params: Params, context: RuleContext): Gate | undefined;
  poolBounds?(pool: NodePool, params: Params): PoolBounds;
  pace?(pool: NodePool, params: Params): Pace;
}

/** Infers a rule's types from its schema and its `prepare`. */
export function defineRule<Written, Params>(rule: Rule<Written, Params>): Rule<Written, Params> {
  return rule;
}

export type Mode = 'Audit' | 'Warn' | 'Enforce';

/** One entry of a policy's `spec.rules`, with the settings of its policy. */
export interface CompiledRule {
  policy: string;
  name: string;
  type: string;
  mode: Mode;
  /** Whether the rule sets `mode` itself, and so does not follow its policy's. */
  hasOwnMode?: boolean;
  /** The policy's and the rule's own. Both must hold. */
  matches: Match[];
  definition: Rule<unknown>;
  params: unknown;
  workloadKinds: NonNullable<PolicySpec['workloadKinds']>;
  trustedOperators: NonNullable<PolicySpec['trustedOperators']>;
  incompleteChanges?: PolicySpec['incompleteChanges'];
  hookJobs?: PolicySpec['hookJobs'];
  /** Milliseconds. */
  rollbackWindow?: number;
  breakGlass?: PolicySpec['breakGlass'];
  /** Milliseconds. */
  maxExceptionLife?: number;
  enforcedSince?: number;
}

export interface CompiledException extends Omit<ExceptionSpec, 'expiresAt'> {
  name: string;
  /** Milliseconds since the epoch. */
  expiresAt: number;
  /** Only one that is stored has it. */
  createdAt?: number;
}

/** What a rule has to be shown. The webhook registers for this and no more. */
export interface Coverage {
  judges: KindRef[];
  /** Pod or NodePool, and only while the rule is enforced. */
  mutates: KindRef[];
  sideDoors: readonly Subresource[];
  facts: FactKind[];
}

/** A rule in force, with the exceptions that name it. */
export interface ActiveRule extends CompiledRule {
  coverage: Coverage;
  exceptions: CompiledException[];
}

/** A violation, with where it comes from and what becomes of it. Only in a file has it more of `Fault` than `path`. */
export interface Finding extends Fault, Pick<Violation, 'message' | 'fix' | 'mend'> {
  policy: string;
  rule: string;
  /** The rule's type, such as `podRequests`. */
  type: string;
  mode: Mode;
  /** `record` only counts it. */
  action: 'deny' | 'warn' | 'record';
  /** The field of the policy that made a warning of a denial. */
  excuse?: 'breakGlass' | 'hookJobs' | 'rollbackWindow' | 'incompleteChanges';
}
