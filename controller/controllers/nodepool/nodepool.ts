// Keeps each NodePool's hash, usage and conditions, and reports the rules that it breaks.
import { formatFinding } from '../../../policies/engine/messages.js';
import type { NodeClass, NodePool } from '../../../policies/model/karpenter.js';
import { conditionOf, isDeleting, nameOf } from '../../../policies/model/objects.js';
import { poolRequirements } from '../../../policies/model/pools.js';
import { formatResources } from '../../../policies/model/resources.js';
import { quote } from '../../../policies/model/wording.js';
import type { Context } from '../../operator/context.js';
import { poolNameOf } from '../../operator/node-claims.js';
import { follow, onChange, onSpecChange, queueFor } from '../../operator/running.js';
import { isRecent } from '../../operator/shortages.js';
import { annotate, type ConditionChange, patchStatus, readiness } from '../../operator/writes.js';
import { hashAnnotations } from '../../plan/hashes.js';
import { CAPACITY_AVAILABLE, whyClassUnusable } from '../../plan/state/delays.js';
import { registrationHealth } from './registration-health.js';

// Lets a burst of NodeClaims share one write.
const SETTLE_MS = 250;

export function nodePoolStatus(context: Context): Promise<void> {
  const { state } = context;
  const queue = queueFor(context, {
    name: 'nodepools',
    concurrency: 4,
    reconcile: (name) => reconcile(context, state.nodePools.get(name)),
  });
  const addAll = (): void => state.nodePools.list().forEach((pool) => queue.add(nameOf(pool)));
  follow(context, state.nodePools, (pool) => queue.add(nameOf(pool)));
  follow(context, state.nodeClaims, (nodeClaim) => queue.addAfter(poolNameOf(nodeClaim), SETTLE_MS));
  for (const classes of state.nodeClasses.values()) onChange(context, classes, addAll);
  return queue.run(context.signal);
}

/** A pool that breaks a rule gets an event and keeps scaling, so that a new policy never starves a cluster. */
export function nodePoolFindings(context: Context): Promise<void> {
  const { state, events, timings, now } = context;
  const report = (name: string): Promise<number | undefined> => {
    const pool = state.nodePools.get(name);
    if (!pool || !state.isManaged(pool)) return Promise.resolve(undefined);
    for (const finding of state.policy.guardrails(now()).poolFindings(pool))
      events.warning(pool, 'PolicyViolation', `policy "${finding.policy}": ${formatFinding(finding)}`);
    const unpriced = state.overlays().unpricedChoiceOf(pool, state.usable(state.classOf(pool))?.catalog);
    if (unpriced) events.warning(pool, 'PricedTooLow', `${unpriced}.`);
    return Promise.resolve(timings.refresh);
  };
  const queue = queueFor(context, { name: 'pool-findings', reconcile: report });
  const addAll = (): void => state.nodePools.list().forEach((pool) => queue.add(nameOf(pool)));
  addAll();
  onChange(context, state.policy.policies, addAll);
  for (const classes of state.nodeClasses.values()) onChange(context, classes, addAll);
  onSpecChange(context, state.nodePools, (name) => queue.add(name));
  return queue.run(context.signal);
}

async function reconcile(context: Context, found: NodePool | undefined): Promise<number | undefined> {
  if (!found || !context.state.isManaged(found)) return undefined;
  const { state, timings } = context;
  // Seeing a hash version that is not its own, Karpenter restamps the NodeClaims if it ever takes over again.
  const pool = await annotate(context, found, hashAnnotations(found));
  const nodeClass = state.classOf(pool);
  const usage = state.usageOf(pool);
  const resources = formatResources(usage);
  const gone = Object.keys(pool.status?.resources ?? {}).filter((name) => !Object.hasOwn(resources, name));
  const fields = {
    nodes: usage.nodes,
    resources: { ...Object.fromEntries(gone.map((name) => [name, null])), ...resources },
    nodeClassObservedGeneration: nodeClass?.metadata.generation,
  };
  const needed = [validation(pool), classReadiness(pool, nodeClass)];
  const health = [registrationHealth(context, pool, nodeClass), capacity(context, pool)];
  await patchStatus(context, pool, fields, [...needed, ...health, readiness(needed)]);
  return timings.refresh;
}

function validation(pool: NodePool): ConditionChange {
  const type = 'ValidationSucceeded';
  const impossible = poolRequirements(pool).contradiction();
  if (!impossible) return { type, status: 'True' };
  const message = `spec.template: no node can meet its requirements and labels on ${quote(impossible.key)}`;
  return { type, status: 'False', reason: 'NodePoolValidationFailed', message };
}

function classReadiness(pool: NodePool, nodeClass: NodeClass | undefined): ConditionChange {
  const type = 'NodeClassReady';
  const status = nodeClass && !isDeleting(nodeClass) ? conditionOf(nodeClass, 'Ready')?.status : 'False';
  if (status === 'True') return { type, status };
  const cause = whyClassUnusable(pool.spec.template.spec.nodeClassRef, nodeClass);
  return { type, status: status ?? 'Unknown', ...cause };
}

function capacity(context: Context, pool: NodePool): ConditionChange {
  const { message, at } = context.state.shortages.get(nameOf(pool)) ?? {};
  const isShort = isRecent(context, at);
  return { type: CAPACITY_AVAILABLE, ...(isShort && { status: 'False', reason: 'NoCapacity', message }) };
}
