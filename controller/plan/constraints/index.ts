import type { Constraint } from './constraint.js';
import { deviceClaims } from './device-claims.js';
import { gates } from './gates.js';
import { hostPorts } from './host-ports.js';
import { nodeAffinity } from './node-affinity.js';
import { podAffinity } from './pod-affinity.js';
import { podAntiAffinity } from './pod-anti-affinity.js';
import { sharedClaims } from './shared-claims.js';
import { spread } from './spread.js';
import { taints } from './taints.js';
import { volumes } from './volumes.js';

/** Adding a scheduling constraint is one new file and one line here. */
export const CONSTRAINTS: readonly Constraint[] = [
  deviceClaims,
  taints,
  nodeAffinity,
  volumes,
  sharedClaims,
  hostPorts,
  podAffinity,
  podAntiAffinity,
  spread,
  gates,
];
