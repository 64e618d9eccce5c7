import { type Facts, UNKNOWN } from '../engine/facts.js';
import { NODE_POOL } from '../engine/kinds.js';
import { defineRule, type Violation, type Workload } from '../engine/rule.js';
import { choice, flag, type Infer, list, object, text } from '../engine/schema.js';
import type { PodSpec, Toleration } from '../model/kubernetes.js';
import { containersOf, isExtendedResource } from '../model/pods.js';
import {
  AUTOMATIC_TOLERATIONS,
  formatTaint,
  matchesTaint,
  type TaintPattern,
  tolerates,
} from '../model/taints.js';
import { listSome, quote } from '../model/wording.js';
import { hasNowhereToRun } from './advice/stranding.js';
import {
  ALLOWED_NAMESPACE_FIELDS,
  isAllowedNamespace,
  orMoveToAllowed,
  unlessAllowed,
} from './allowed-namespaces.js';
import { unguardedFaults } from './gated-pools.js';

const taint = object('A taint.', {
  required: { key: text('Its key.') },
  optional: {
    value: text('Its value. Any, if omitted.', { minLength: 0 }),
    effect: choice('Its effect. Any, if omitted.', ['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
  },
});

const schema = object(
  'Only some namespaces may tolerate a taint, or name a node that has it. It warns of a pool that the gate does not guard: one that has the taint with another effect or, where the taint is named for spot, a spot pool whose taints no gate names.',
  {
    required: { taints: list('The taints that are gated.', taint, { minItems: 1 }) },
    optional: {
      ...ALLOWED_NAMESPACE_FIELDS,
      allowDaemonSets: flag(
        'Lets DaemonSets through in every namespace: node agents often tolerate everything.',
        { default: false },
      ),
    },
  },
);

type Params = Infer<typeof schema>;

export const tolerationGate = defineRule({
  schema,
  needs: ['Node'],
  sideDoors: ['podUpdate', 'binding'],
  onlyWarnsOn: [NODE_POOL],
  prepare: (params) => params,

  checkNodePool: (pool, { taints }, context) => unguardedFaults(pool, taints, context),

  checkWorkload(workload, params, { facts }): Violation[] {
    if ((workload.isNodeAgent && params.allowDaemonSets) || !isConcerned(workload, params)) return [];
    const found: Violation[] = [];
    for (const gated of params.taints) {
      const way = wayPast(gated, workload, params, facts);
      if (way) found.push(way);
    }
    return unlessAllowed(found, workload.namespace, params, facts);
  },

  gate(workload, params, { facts }) {
    const isLetThrough =
      (workload.isNodeAgent && params.allowDaemonSets) ||
      isAllowedNamespace(workload.namespace, params, facts);
    return isLetThrough ? undefined : { taints: params.taints };
  },
});

/** A quick first look. A cluster may have a gate for each team, and most pods come near none of them. */
function isConcerned({ pod: { spec }, unknowns }: Workload, { taints }: Params): boolean {
  if (spec.nodeName || unknowns.runtimeClass) return true;
  for (const { key } of spec.tolerations ?? []) {
    for (const gated of taints) if (!key || key === gated.key) return true;
  }
  return false;
}

function opens(toleration: Toleration, { key, value, effect }: TaintPattern, isNodeAgent: boolean): boolean {
  const taint = {
    key,
    value: value ?? toleration.value,
    effect: effect ?? (toleration.effect || 'NoSchedule'),
  };
  return tolerates(toleration, taint) && !isAutomatic(toleration, isNodeAgent);
}

function isAutomatic({ key, operator, effect }: Toleration, isNodeAgent: boolean): boolean {
  const added = isNodeAgent ? AUTOMATIC_TOLERATIONS : AUTOMATIC_TOLERATIONS.slice(0, 2);
  return operator === 'Exists' && added.some((it) => it.key === key && it.effect === effect);
}

/** How the pod could get onto a node with this taint. All ways share a key: trading one for another is no worse. */
function wayPast(
  gated: TaintPattern,
  workload: Workload,
  params: Params,
  facts: Facts,
): Violation | undefined {
  const { pod, podPath, namespace, unknowns } = workload;
  const index = pod.spec.tolerations?.findIndex((it) => opens(it, gated, workload.isNodeAgent)) ?? -1;
  const { nodeName } = pod.spec;
  if (index < 0 && !nodeName && !unknowns.runtimeClass) return undefined;

  const key = formatTaint(gated);
  const forbidden = `${key}, which namespace ${quote(namespace)} may not use`;
  if (index >= 0) {
    const way =
      viaDevice(workload, gated, forbidden, params) ??
      viaToleration(workload, gated, forbidden, params, facts);
    return { key, ...way };
  }
  const node = nodeName ? facts.get('Node', nodeName) : undefined;
  const path = `${podPath}spec.nodeName`;
  if (node && node !== UNKNOWN && node.spec?.taints?.some((taint) => matchesTaint(gated, taint))) {
    const message = `node ${quote(nodeName ?? '')} has the taint ${forbidden}`;
    return { key, path, message, fix: `Let the scheduler choose the node${orMoveToAllowed(params)}` };
  }
  if (node === UNKNOWN)
    return {
      key,
      path,
      message: `node ${quote(nodeName ?? '')} was not found, and may have the taint ${key}`,
      unknown: true,
    };
  if (!unknowns.runtimeClass) return undefined;
  const message = `RuntimeClass ${quote(unknowns.runtimeClass)} was not found, and may add a toleration for ${key}`;
  return { key, path: `${podPath}spec.runtimeClassName`, message, unknown: true };
}

/** Removing this toleration would not help: EKS gives it to every pod that requests the resource. */
function viaDevice(
  { pod, podPath }: Workload,
  { key, effect = 'NoSchedule' }: TaintPattern,
  forbidden: string,
  params: Params,
): Violation | undefined {
  if (effect !== 'NoSchedule' || !isExtendedResource(key)) return undefined;
  const asking = containersOf(pod.spec).find(
    ({ container }) => container.resources?.requests?.[key] !== undefined,
  );
  return (
    asking && {
      path: `${podPath}${asking.path}.resources`,
      message: `requests ${key}, so EKS adds a toleration for ${forbidden}`,
      fix: `Remove ${key} from its requests and limits, and any toleration for it${orMoveToAllowed(params)}`,
    }
  );
}

function viaToleration(
  { pod, podPath, isNodeAgent }: Workload,
  gated: TaintPattern,
  forbidden: string,
  params: Params,
  facts: Facts,
): Violation {
  const { tolerations = [] } = pod.spec;
  const [index = 0, ...more] = tolerations.flatMap((it, at) => (opens(it, gated, isNodeAgent) ? at : []));
  const toleration = tolerations[index];
  const runtime = pod.spec.runtimeClassName ? facts.get('RuntimeClass', pod.spec.runtimeClassName) : UNKNOWN;
  const added = runtime === UNKNOWN ? [] : (runtime.scheduling?.tolerations ?? []);
  if (added.some(({ key, value }) => key === toleration?.key && value === toleration?.value)) {
    return {
      path: `${podPath}spec.runtimeClassName`,
      message: `RuntimeClass ${quote(pod.spec.runtimeClassName ?? '')} adds a toleration for ${forbidden}`,
      fix: `Use another RuntimeClass${orMoveToAllowed(params)}`,
    };
  }
  const isBlanket = !toleration?.key;
  const forAgents = isNodeAgent
    ? ' A node agent that must run everywhere needs allowDaemonSets on the rule, or an exception.'
    : '';
  const others = listSome(
    more.map((at) => `tolerations[${at}]`),
    5,
  );
  // For a RuntimeClass, the API server merges tolerations, so their places are not those in the file.
  const also = more.length > 0 && !pod.spec.runtimeClassName ? ` Do the same with ${others}.` : '';
  const rest = { ...pod.spec, tolerations: tolerations.filter((it) => !opens(it, gated, isNodeAgent)) };
  const stranding = isNodeAgent ? '' : strandingNote(rest, facts);
  return {
    path: `${podPath}spec.tolerations[${index}]`,
    message: isBlanket
      ? `has no key, so it tolerates every taint, among them ${forbidden}`
      : `tolerates ${forbidden}`,
    fix: `${isBlanket ? 'Name the taints that it needs' : 'Remove the toleration'}${orMoveToAllowed(params)}${also}${stranding}${forAgents}`,
  };
}

function strandingNote(without: PodSpec, facts: Facts): string {
  const isStranded = hasNowhereToRun(without, facts);
  if (isStranded === UNKNOWN) return ' Without it, the pod stays Pending unless other nodes take it.';
  return isStranded ? ' Removing it strands the pod: no NodePool takes it then.' : '';
}
