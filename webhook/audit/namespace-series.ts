import { bump, compareText, sum } from '../../policies/model/collections.js';
import type { GaugeSample } from '../metrics.js';
import type { NamespaceResults } from './scan.js';

export const MAX_NAMED_NAMESPACES = 500;

// No namespace's name has an underscore.
const CLUSTER_SCOPED = '_cluster';
const OTHERS = '_other';

/** An audit's violations by namespace and mode. The empty name is that of cluster-scoped objects. */
export function namespaceSeries(
  byNamespace: ReadonlyMap<string, Pick<NamespaceResults, 'byMode'>>,
  previous: readonly GaugeSample[],
): GaugeSample[] {
  const wasNamed = new Set(previous.map(([labels]) => labels.object_namespace));
  // A namespace keeps its series while it has violations, so that its alert does not come and go.
  const ranked = [...byNamespace]
    .map(([name, { byMode }]) => ({ name, byMode, total: sum(byMode.values(), (amount) => amount) }))
    .filter(({ total }) => total > 0)
    .sort(
      (a, b) =>
        Number(wasNamed.has(b.name)) - Number(wasNamed.has(a.name)) ||
        b.total - a.total ||
        compareText(a.name, b.name),
    );
  const series = new Map<string, ReadonlyMap<string, number>>();
  const others = new Map<string, number>();
  let room = MAX_NAMED_NAMESPACES;
  for (const { name, byMode } of ranked) {
    if (name === '') series.set(CLUSTER_SCOPED, byMode);
    else if (room-- > 0) series.set(name, byMode);
    else for (const [mode, amount] of byMode) bump(others, mode, amount);
  }
  // Prometheus gives the label `namespace` to the webhook's own, and would rename this one.
  return [...series.set(OTHERS, others)].flatMap(([name, byMode]) =>
    [...byMode].map(([mode, amount]): GaugeSample => [{ object_namespace: name, mode }, amount]),
  );
}
