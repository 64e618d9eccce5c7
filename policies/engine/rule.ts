import type { NodeClass, NodePool } from '../model/karpenter.js';
import type { IntOrPercent, KubeObject, Pod, PodDisruptionBudget, PodTemplate } from '../model/kubernetes.js';
import type { FactKind, Facts } from './facts.js';
import type { Gate, Pace, PoolBounds } from './guardrails.js';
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
  operation: 'CREATE' | 'UPDATE';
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

export interface Precedent {
  template: PodTemplate;
  /** When the workload last ran it. Absent for the template of the Rollout that makes this ReplicaSet. */
  ranAt?: number;
}

/** Where an object is met: on its way in, in a file, or already in the cluster. */
export type Setting = 'admission' | 'file' | 'cluster';

/** A rule in force, as other rules see it. */
export interface OtherRule {
  policy: string;
  name: string;
  type: string;
  mode: Mode;
  params: unknown;
}

export interface Context {
  facts: Facts;
  /** Milliseconds since the epoch. */
  now: number;
  /** While the old side of an UPDATE is judged, this is a CREATE of the old object. */
  request: Request;
  setting: Setting;
  mode: Mode;
  /** Every rule in force, for advice that must not lead into another rule's denial. */
  rules: readonly OtherRule[];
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

/** Ways to change a workload other than writing it, which the webhook registers for only on demand. */
export type SideDoor = 'scale' | 'resize' | 'binding' | 'podUpdate';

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
  sideDoors?: readonly SideDoor[];
  /** `checkWorkload` has nothing to say about pods, jobs and DaemonSets, so they are not sent to it. */
  replicatedOnly?: boolean;
  /** The kinds of which it never denies an object, so that they can be changed while the webhook is down. */
  onlyWarnsOn?: readonly KindRef[];
  /** Whether it compares a workload's age with `enforcedSince`. */
  sparesOlderWorkloads?(params: Params): boolean;

  checkWorkload?(workload: Workload, params: Params, context: Context): Violation[];
  checkNodePool?(pool: NodePool, params: Params, context: Context): Violation[];
  checkNodeClass?(nodeClass: NodeClass, params: Params, context: Context): Violation[];
  checkBudget?(budget: PodDisruptionBudget, params: Params, context: Context): Violation[];
  /** Judges objects of the `kinds` that its parameters name. For `Pod`, templates come to it as pods too. */
  checkObject?(object: KubeObject, params: Params, context: Context): Violation[];
  kinds?(params: Params): KindRef[];

  /** Whether these parameters turn the mutation on. */
  mutates?(params: Params): boolean;
  /**
   * Changes `draft.pod` in place, idempotently, and says what it set, each as `path: value`. A list, the labels
   * or the node selector must be replaced: see `draftOf`.
   */
  mutatePod?(draft: Workload, params: Params, context: Context): string[];
  /** Likewise. The schema has not been checked yet: only `spec` is sure to be an object. */
  mutateNodePool?(draft: NodePool, params: Params, context: Context): string[];

  /** The PodDisruptionBudget that the webhook makes for a replicated service with none, while the rule is enforced. */
  generates?(params: Params): { minReplicas: number; maxUnavailable: IntOrPercent } | undefined;

  // What the controller obeys while the rule is enforced.
  gate?(workload: Workload, params: Params, context: Context): Gate | undefined;
  poolBounds?(pool: NodePool, params: Params): PoolBounds;
  pace?(pool: NodePool, params: Params): Pace;
}

/** Infers a rule's types from its schema and its `prepare`. */
export function defineRule<Written, Params>(rule: Rule<Written, Params>): Rule<Written, Params> {
  return rule;
}

export type Mode = 'Audit' | 'Warn' | 'Enforce';

/** A violation, with where it comes from and what becomes of it. */
export interface Finding extends Pick<Violation, 'path' | 'message' | 'fix'> {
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
