import type { NodePool } from '../model/karpenter.js';
import type { KubeObject, Pod } from '../model/kubernetes.js';
import { memoize } from '../model/memo.js';
import type { FromRule, Guardrails } from './guardrails.js';
import { audit } from './judge.js';
import { NODE_POOL, POD } from './kinds.js';
import { contextFor, mutate } from './mutate.js';
import { withPodDefaults } from './pod-defaults.js';
import { binds, type World } from './policy-set.js';
import { isOwnedByKubernetes, recreationOf } from './requesters.js';
import type { ActiveRule, Finding, Request } from './rule.js';
import { podWorkload, targetOf } from './targets.js';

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
