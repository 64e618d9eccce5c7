import type { Rule } from '../engine/rule.js';
import { capacityGate } from './capacity-gate.js';
import { disruptionPace } from './disruption-pace.js';
import { drainablePDB } from './drainable-pdb.js';
import { nodePoolDiversity } from './node-pool-diversity.js';
import { nodePoolLimits } from './node-pool-limits.js';
import { podRequests } from './pod-requests.js';
import { requirePDB } from './require-pdb.js';
import { tolerationGate } from './toleration-gate.js';

/** Every type of rule, under the name that policies use for it. */
export const RULES: Readonly<Record<string, Rule<unknown>>> = {
  nodePoolDiversity,
  nodePoolLimits,
  podRequests,
  requirePDB,
  drainablePDB,
  tolerationGate,
  capacityGate,
  disruptionPace,
};
