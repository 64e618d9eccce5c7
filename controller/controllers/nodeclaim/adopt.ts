import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Context } from '../../operator/context.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { annotate } from '../../operator/writes.js';
import {
  classHashAnnotations,
  classHashKeys,
  HASH_ANNOTATION,
  HASH_VERSION,
  poolHash,
} from '../../plan/hashes.js';

/** Restamps a claim that Karpenter, or another version of Banister, hashed: taking it over is no drift. */
export function adopt(context: Context, claim: NodeClaim): Promise<NodeClaim> {
  const { nodePools, nodeClasses, provider } = context.state;
  const pool = nodePools.get(poolNameOf(claim));
  const nodeClass = nodeClasses.get(claim.spec.nodeClassRef.name);
  const stamps: Record<string, string> = {};
  if (pool && claim.metadata.annotations?.[HASH_ANNOTATION.poolVersion] !== HASH_VERSION) {
    stamps[HASH_ANNOTATION.pool] = poolHash(pool);
    stamps[HASH_ANNOTATION.poolVersion] = HASH_VERSION;
  }
  if (nodeClass && claim.metadata.annotations?.[classHashKeys(provider).version] !== HASH_VERSION) {
    Object.assign(stamps, classHashAnnotations(provider, nodeClass));
  }
  return annotate(context, claim, stamps);
}
