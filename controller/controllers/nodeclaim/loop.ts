// Takes each NodeClaim through Launched, Registered and Initialized, and through its termination.
import { isDeepStrictEqual } from 'node:util';
import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node } from '../../../policies/model/kubernetes.js';
import { hasCondition, isDeleting, nameOf } from '../../../policies/model/objects.js';
import {
  deleteNodeClaim,
  isManagedNodeClaim,
  isManagedNode,
  TERMINATION_FINALIZER,
} from '../../operator/node-claims.js';
import type { Context } from '../../operator/context.js';
import { follow, onChange, queueFor } from '../../operator/running.js';
import { addFinalizer } from '../../operator/writes.js';
import { Terminator } from '../termination/terminate.js';
import { adopt } from './adopt.js';
import { initialize } from './initialize.js';
import { launch } from './launch.js';
import { register, welcomeBack } from './register.js';

/** The claim as it now is, to go on with; or how many milliseconds to wait; or nothing, to wait for a change. */
export type Step = (context: Context, claim: NodeClaim) => Promise<NodeClaim | number | undefined>;

const STEPS: [condition: string, step: Step][] = [
  ['Launched', launch],
  ['Registered', register],
  ['Initialized', initialize],
];

export async function lifecycle(context: Context): Promise<void> {
  const { state, signal } = context;
  const terminator = new Terminator(context);
  const pace = { concurrency: 32, maxDelayMs: 10_000 };
  const claims = queueFor(context, {
    ...pace,
    name: 'nodeclaims',
    reconcile: (name) => reconcileClaim(context, terminator, state.nodeClaims.get(name)),
  });
  const nodes = queueFor(context, {
    ...pace,
    name: 'nodes',
    reconcile: (name) => reconcileNode(context, terminator, state.nodes.get(name)),
  });
  for (const claim of state.nodeClaims.list()) claims.add(nameOf(claim));
  onChange(context, state.nodeClaims, (claim, previous) => {
    const node = !claim && previous ? state.nodeOf(previous) : undefined;
    if (node) nodes.add(nameOf(node));
    // A status that reports a failure must not cut short the back-off from that failure.
    if (claim && !(previous && asksTheSame(claim, previous))) claims.add(nameOf(claim));
  });
  follow(context, state.nodes, (node) => {
    const claim = state.nodeClaimOf(node);
    if (claim) claims.add(nameOf(claim));
    if (isDeleting(node)) nodes.add(nameOf(node));
  });
  await Promise.all([claims.run(signal), nodes.run(signal)]);
}

function asksTheSame(left: NodeClaim, right: NodeClaim): boolean {
  const [one, other] = [left, right].map(({ metadata }) => [
    metadata.uid,
    metadata.deletionTimestamp,
    metadata.annotations,
    metadata.finalizers,
  ]);
  return isDeepStrictEqual(one, other);
}

async function reconcileClaim(
  context: Context,
  terminator: Terminator,
  found: NodeClaim | undefined,
): Promise<number | undefined> {
  if (!found || !isManagedNodeClaim(found)) return undefined;
  if (isDeleting(found)) return terminator.endClaim(found);
  let claim = await addFinalizer(context, found, TERMINATION_FINALIZER);
  claim = await adopt(context, claim);
  await welcomeBack(context, claim);
  for (const [condition, step] of STEPS) {
    if (hasCondition(claim, condition)) continue;
    const result = await step(context, claim);
    if (typeof result !== 'object') return result;
    claim = result;
  }
  return undefined;
}

/** Deleting a Node deletes its claim, which drains it. One that has lost its claim is drained here. */
async function reconcileNode(
  context: Context,
  terminator: Terminator,
  node: Node | undefined,
): Promise<number | undefined> {
  if (!node || !isDeleting(node)) return undefined;
  const claim = context.state.nodeClaimOf(node);
  if (claim && isManagedNodeClaim(claim)) await deleteNodeClaim(context, claim, 'node_deleted');
  const isHeld = node.metadata.finalizers?.includes(TERMINATION_FINALIZER);
  return !claim && isHeld && isManagedNode(node) ? terminator.endNode(node) : undefined;
}
