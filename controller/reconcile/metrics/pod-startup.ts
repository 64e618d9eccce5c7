import { whenAborted } from '../../../kube/index.js';
import { SECOND } from '../../../policies/model/duration.js';
import type { Context } from '../context.js';
import { onChange } from '../running.js';

export function podStartup(context: Context): Promise<void> {
  onChange(context, context.state.pods, (pod, previous) => {
    if (pod?.status?.phase !== 'Running' || previous?.status?.phase !== 'Pending') return;
    const waited = context.now() - Date.parse(pod.metadata.creationTimestamp ?? '');
    context.metrics.podStartup.observe(Math.max(0, waited) / SECOND);
  });
  return whenAborted(context.signal);
}
