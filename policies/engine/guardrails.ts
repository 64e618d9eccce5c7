// What the controller asks of the policy. Only enforced rules bind it.
import type { NodePool } from '../model/karpenter.js';
import type { KubeObject, Pod } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import { NO_FLOORS, replicasFrom, type Successors, successorsAmong } from './floors.js';
import { audit } from './judge.js';
import { NODE_POOL, POD } from './kinds.js';
import { contextFor, mutate } from './mutate.js';
import { withPodDefaults } from './pod-defaults.js';
import { binds, type World } from './policy-set.js';
import { isOwnedByKubernetes, recreationOf } from './requesters.js';
import type { ActiveRule, Finding, Gate, Pace, PoolBounds, Request } from './rule.js';
import { podWorkload, targetOf } from './targets.js';

/** `rule` is `policy/rule`, for reports. */
export type FromRule<Value> = Value & { rule: string };

export interface Guardrails {
  /** A pod as admission would leave it: with the API server's defaults and the policy's mutations. */
  admitted(pod: Pod): Pod;
  /** Gives each replica of an admitted pod by its index, pinned if an on-demand floor needs it. */
  replicas(pod: Pod): (index: number) => Pod;
  /** `pods` are all those of the cluster. */
  successors(pods: readonly Pod[]): Successors;
  /** Why admission would refuse this pod's replacement. Kubernetes' own controllers are never refused. */
  refusals(pod: Pod): Finding[];
  /** Whether the pod lacks fields that a rule reads, so that its `refusals` mean nothing. */
  lacksFields?(pod: Pod): boolean;
  gates(pod: Pod): FromRule<Gate>[];
  poolBounds(pool: NodePool): FromRule<PoolBounds>[];
  pace(pool: NodePool): FromRule<Pace>[];
  /** The rules that a pool breaks, in any mode. They earn an event, and never stop it scaling. */
  poolFindings(pool: NodePool): Finding[];
}

export const NO_GUARDRAILS: Guardrails = {
  admitted: (pod) => pod,
  replicas: (pod) => () => pod,
  successors: () => NO_FLOORS,
  refusals: () => [],
  gates: () => [],
  poolBounds: () => [],
  pace: () => [],
  poolFindings: () => [],
};

/** The controller's view of the same compiled rules that the webhook judges by. */
export function guardrailsOf(world: World): Guardrails {
  const { policies, facts, now } = world;
  const enforced = policies.rules.filter(({ mode }) => mode === 'Enforce');
  const hasGates = enforced.some(({ definition }) => definition.gate !== undefined);

  /** Puts a question to every enforced rule that binds the object. */
  function ask<Answer>(
    request: Request,
    question: (rule: ActiveRule) => Answer | undefined,
  ): FromRule<Answer>[] {
    const target = targetOf(request);
    return policies.in(target.namespace, facts).flatMap((rule) => {
      const answer = rule.mode === 'Enforce' ? question(rule) : undefined;
      const isBound = answer !== undefined && binds(rule, target, facts, now) === true;
      return isBound ? [{ ...answer, rule: `${rule.policy}/${rule.name}` }] : [];
    });
  }

  function admitted(pod: Pod): Pod {
    return mutate(recreationOf(withPodDefaults(asPod(pod), facts).pod), world).object as Pod;
  }

  function refusals(pod: Pod): Finding[] {
    if (enforced.length === 0 || isOwnedByKubernetes(pod)) return [];
    const metadata = { ...pod.metadata, deletionTimestamp: undefined };
    const replacement = admitted({ metadata, spec: { ...pod.spec, nodeName: undefined } });
    return audit(replacement, world).findings.filter(({ action }) => action === 'deny');
  }

  return {
    admitted,
    replicas: (pod) => replicasFrom(pod, world),
    successors: memoize((pods: readonly Pod[]) => successorsAmong(pods, world)),
    refusals,
    gates: (pod) => {
      if (!hasGates) return [];
      const request = recreationOf(asPod(pod));
      const workload = podWorkload(request);
      return ask(request, (rule) =>
        rule.definition.gate?.(workload, rule.params, contextFor(rule, request, world, 'cluster')),
      );
    },
    poolBounds: memoize((pool: NodePool) =>
      ask(recreationOf(asPool(pool)), ({ definition, params }) => definition.poolBounds?.(pool, params)),
    ),
    pace: memoize((pool: NodePool) =>
      ask(recreationOf(asPool(pool)), ({ definition, params }) => definition.pace?.(pool, params)),
    ),
    poolFindings: (pool) => audit(asPool(pool), world).findings,
  };
}

// Items of a list come without their kind.
function asPod(pod: Pod): Pod {
  return pod.kind && pod.apiVersion ? pod : { ...pod, apiVersion: 'v1', kind: POD.kind };
}

function asPool(pool: NodePool): KubeObject {
  return { ...pool, apiVersion: `${NODE_POOL.group}/v1`, kind: NODE_POOL.kind };
}
