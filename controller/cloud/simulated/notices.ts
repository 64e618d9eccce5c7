// Users inject interruptions by annotating a Node. The annotation goes once the notice has been acted on.
import { Counter } from 'prom-client';
import { ignoreNotFound, RESOURCES, sleep } from '../../../kube/index.js';
import type { Node } from '../../../policies/model/kubernetes.js';
import { nameOf } from '../../../policies/model/objects.js';
import { instanceIdOf, type Notice, type NoticeKind } from '../cloud.js';
import type { CloudOptions } from '../index.js';

const INTERRUPT = 'simulator.banister.dev/interrupt';
const POLL_MS = 250;
const REDELIVERY_MS = 5000;

/** By the annotation's value: the notice, and Karpenter's name for it in metrics. */
const NOTICES = new Map<string, { kind: NoticeKind; messageType: string }>([
  ['spot', { kind: 'SpotInterruption', messageType: 'spot_interrupted' }],
  ['rebalance', { kind: 'RebalanceRecommendation', messageType: 'rebalance_recommendation' }],
  ['stop', { kind: 'StateChange', messageType: 'instance_stopped' }],
  ['maintenance', { kind: 'ScheduledChange', messageType: 'scheduled_change' }],
]);

export async function* injectedNotices(options: CloudOptions, signal: AbortSignal): AsyncGenerator<Notice> {
  const sentAt = new WeakMap<Node, number>();
  while (!signal.aborted) {
    for (const node of options.cluster.nodes.list()) {
      const value = node.metadata.annotations?.[INTERRUPT];
      if (value === undefined || Date.now() < (sentAt.get(node) ?? 0) + REDELIVERY_MS) continue;
      sentAt.set(node, Date.now());
      const notice = noticeFor(options, node, value);
      if (notice) yield notice;
    }
    await sleep(POLL_MS, signal);
  }
}

function noticeFor(options: CloudOptions, node: Node, value: string): Notice | undefined {
  const { client, logger, cluster } = options;
  const known = NOTICES.get(value);
  if (!known) {
    logger.warn({ node: nameOf(node), value }, `${INTERRUPT} needs one of ${[...NOTICES.keys()].join(', ')}`);
    return undefined;
  }
  messages(options, 'received', ['message_type']).inc({ message_type: known.messageType });
  const acknowledge = async (): Promise<void> => {
    const patch = { metadata: { annotations: { [INTERRUPT]: null } } };
    const written = await client
      .mergePatch<Node>(RESOURCES.nodes, node.metadata, patch)
      .catch(ignoreNotFound);
    if (written) cluster.nodes.record(written);
    messages(options, 'deleted', []).inc();
  };
  return { kind: known.kind, instanceIds: [instanceIdOf(node.spec?.providerID ?? '')], acknowledge };
}

function messages({ registry }: CloudOptions, what: 'received' | 'deleted', labelNames: string[]): Counter {
  const name = `karpenter_interruption_${what}_messages_total`;
  const existing = registry.getSingleMetric(name) as Counter | undefined;
  return (
    existing ??
    new Counter({ name, help: `Interruption messages ${what}.`, labelNames, registers: [registry] })
  );
}
