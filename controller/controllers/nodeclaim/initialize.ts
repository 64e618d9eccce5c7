import type { NodeClaim } from '../../../policies/model/karpenter.js';
import type { Node } from '../../../policies/model/kubernetes.js';
import { LABEL } from '../../../policies/model/labels.js';
import { hasCondition, nameOf } from '../../../policies/model/objects.js';
import { amountOf, parseResources } from '../../../policies/model/resources.js';
import { formatTaint, isSameTaint, isStartingTaint } from '../../../policies/model/taints.js';
import { patch, patchStatus } from '../../operator/writes.js';
import type { Step } from './loop.js';

export const initialize: Step = async (context, claim) => {
  const { state, logger } = context;
  const node = state.nodeOf(claim);
  if (!node) return undefined;
  const obstacle = whyNotInitialized(claim, node);
  if (!obstacle) {
    await patch(context, node, { metadata: { labels: { [LABEL.initialized]: 'true' } } });
    logger.info({ nodeClaim: nameOf(claim), node: nameOf(node) }, 'initialized');
  }
  const status = obstacle ? 'Unknown' : 'True';
  const conditions = ['Initialized', 'Ready'].map((type) => ({ type, status, ...obstacle }) as const);
  await patchStatus(context, claim, {}, conditions);
  return undefined;
};

export function whyNotInitialized(
  { spec }: NodeClaim,
  node: Node,
): { reason: string; message: string } | undefined {
  if (!hasCondition(node, 'Ready')) return { reason: 'NodeNotReady', message: 'the node is not Ready' };
  const taint = node.spec?.taints?.find(
    (taint) => isStartingTaint(taint) || spec.startupTaints?.some((startup) => isSameTaint(startup, taint)),
  );
  if (taint)
    return { reason: 'StartupTaintsExist', message: `the node still has the taint ${formatTaint(taint)}` };
  const allocatable = parseResources(node.status?.allocatable);
  const [missing] =
    Object.entries(parseResources(spec.resources?.requests)).find(
      ([name, amount]) => amount > 0 && amountOf(allocatable, name) === 0,
    ) ?? [];
  if (missing === undefined) return undefined;
  return { reason: 'ResourceNotRegistered', message: `the node does not offer ${missing} yet` };
}
