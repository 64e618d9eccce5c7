import { whenAborted } from '../../../kube/index.js';
import { SECOND } from '../../../policies/model/duration.js';
import { createdAt, hasCondition } from '../../../policies/model/objects.js';
import type { Context } from '../context.js';
import { onChange } from '../running.js';

/** As in Karpenter, a pod has started when it is first Ready. */
export function podStartup(context: Context): Promise<void> {
  const starting = new Set<string | undefined>();
  onChange(context, context.state.pods, (pod, previous) => {
    if (previous?.status?.phase === 'Pending') starting.add(previous.metadata.uid);
    if (pod?.metadata.uid !== previous?.metadata.uid) starting.delete(previous?.metadata.uid);
    if (!pod || !hasCondition(pod, 'Ready') || !starting.delete(pod.metadata.uid)) return;
    context.metrics.podStartup.observe(Math.max(0, context.now() - createdAt(pod)) / SECOND);
  });
  return whenAborted(context.signal);
}
