import { matchesTaint } from '../../../policies/model/taints.js';
import type { Constraint, Need } from './constraint.js';

/** Policy's gates are the last thing given up: a pod that is already admitted must still run somewhere. */
export const policyGates: Constraint = {
  // They depend on a pod's namespace, labels and tolerations, which the pods of a group agree on already.
  reads: () => undefined,
  needs: ({ pod }, { snapshot }) =>
    snapshot.guardrails.gates(pod).flatMap(({ rule, taints, allowed }) => {
      const described = { text: `rule ${rule}`, soft: { kind: 'gate' } } as const;
      const needs: Need[] = allowed ? [{ ...described, kind: 'labels', anyOf: [allowed] }] : [];
      if (taints) {
        needs.push({
          ...described,
          kind: 'taints',
          refused: (present) => present?.find((taint) => taints.some((gate) => matchesTaint(gate, taint))),
        });
      }
      return needs;
    }),
};
