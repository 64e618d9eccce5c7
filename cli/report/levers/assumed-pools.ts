// The NodePools that a cluster of node groups would have with Karpenter.
import { compareText, groupBy, sum, unique } from '../../../policies/model/collections.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import type {
  Labels,
  NodeSelectorRequirement,
  PodController,
  PodSpec,
  Taint,
} from '../../../policies/model/kubernetes.js';
import { isCloudLabel, LABEL, LABEL_ALIASES } from '../../../policies/model/labels.js';
import type { ProviderModel } from '../../../policies/model/provider.js';
import { labelValue, nodeAlternatives } from '../../../policies/model/requirements.js';
import { amountOf } from '../../../policies/model/resources.js';
import { formatTaint } from '../../../policies/model/taints.js';
import { providerOfNode } from '../../../policies/providers/index.js';
import { usualRequirements } from '../../../policies/rules/advice/wider-pool.js';
import type { RunningNode } from '../nodes.js';

/** Kubernetes, the clouds and the autoscalers set these for a while, to say what state a node is in. */
const PASSING_TAINT =
  /^(node\.(cloudprovider\.)?kubernetes\.io|karpenter\.sh|banister\.dev)\/|ClusterAutoscaler$/;
/** No NodePool may set these. */
const RESERVED_LABEL = /^(kubernetes\.io\/hostname$|karpenter\.sh\/)/;

/** Nodes that one pool can stand for. */
interface Kind {
  provider: ProviderModel;
  taints: Taint[];
  labels: Labels;
  hasAccelerator: boolean;
  /** Where the input lacks a NodePool that its nodes name. Pods may select it. */
  nodePool?: string;
}

/**
 * One pool, and one more for each set of nodes that pods tell apart: by a taint, by a label that they select, or by
 * an accelerator. Each allows the architectures and capacity types that its nodes have today.
 */
export function assumedPoolsFor(
  running: readonly RunningNode[],
  daemonSets: readonly PodController[],
): NodePool[] {
  const selected = selectedKeysOf([
    ...running.flatMap(({ pods }) => pods.map(({ spec }) => spec)),
    ...daemonSets.map(({ spec }) => spec.template.spec),
  ]);
  const zones = unique(running.flatMap(({ labels }) => labelValue(labels, LABEL.zone) ?? [])).sort();
  const described = running.flatMap((node) => {
    const kind = kindOf(node, selected);
    return kind ? { node, kind } : [];
  });
  const groups = [
    ...groupBy(described, ({ kind }) => JSON.stringify({ ...kind, provider: kind.provider.name })).values(),
  ];
  const names = new Set<string>();
  return groups.map((group) => {
    const [{ kind, node }] = group;
    const isPlain = kind.taints.length + Object.keys(kind.labels).length === 0 && !kind.hasAccelerator;
    const stem = kind.nodePool ?? (isPlain || groups.length === 1 ? 'default' : asName(node.pool));
    let name = stem;
    for (let copy = 2; names.has(name); copy++) name = `${stem}-${copy}`;
    names.add(name);
    return poolOf(
      name,
      kind,
      group.map((each) => each.node),
      zones,
    );
  });
}

/** The labels that some pod needs, and that no instance has by itself. */
function selectedKeysOf(specs: readonly PodSpec[]): Set<string> {
  const keys = new Set<string>();
  for (const spec of specs)
    for (const wanted of nodeAlternatives(spec))
      for (const { key } of wanted) if (!wanted.allows(key, undefined)) keys.add(key);
  return new Set(
    [...keys].filter((key) => !isCloudLabel(key) && !LABEL_ALIASES.has(key) && !RESERVED_LABEL.test(key)),
  );
}

/** Nothing for a node whose like needs a class that cannot be guessed, or whose price is not known. */
function kindOf({ node, labels, type }: RunningNode, selected: ReadonlySet<string>): Kind | undefined {
  const provider = providerOfNode(labels);
  if (!provider || !type || labelValue(labels, LABEL.os) === 'windows') return undefined;
  const taints = (node.spec?.taints ?? [])
    .filter(({ key }) => !PASSING_TAINT.test(key))
    .map(({ key, value, effect }) => ({ key, value, effect }))
    .sort((a, b) => compareText(formatTaint(a), formatTaint(b)));
  const own = Object.entries(labels).filter(([key]) => selected.has(key));
  own.sort(([a], [b]) => compareText(a, b));
  return {
    provider,
    taints,
    labels: Object.fromEntries(own),
    hasAccelerator: type.accelerator !== undefined,
    nodePool: labelValue(labels, LABEL.nodePool),
  };
}

function poolOf(name: string, kind: Kind, nodes: readonly RunningNode[], zones: string[]): NodePool {
  const { provider, taints, labels } = kind;
  const types = unique(nodes.flatMap(({ type }) => type ?? [])).map((type) => ({ type }));
  const asToday = (key: string): NodeSelectorRequirement =>
    oneOf(
      key,
      types.flatMap(({ type }) => type.labels[key] ?? []),
    );
  const hasSpot = nodes.some(({ capacityType }) => capacityType === 'spot');
  const requirements = [
    ...(kind.hasAccelerator ? [asToday(provider.labels.family)] : usualRequirements(provider, types)),
    asToday(LABEL.arch),
    oneOf(LABEL.os, ['linux']),
    oneOf(LABEL.capacityType, hasSpot ? ['on-demand', 'spot'] : ['on-demand']),
    ...(zones.length > 0 ? [oneOf(LABEL.zone, zones)] : []),
  ];
  const nodeClassRef = { group: provider.nodeClass.group, kind: provider.nodeClass.kind, name: 'default' };
  const cores = sum(nodes, ({ type }) => amountOf(type?.capacity ?? {}, 'cpu')) / 1000;
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name },
    spec: {
      template: {
        metadata: Object.keys(labels).length > 0 ? { labels } : undefined,
        spec: { nodeClassRef, requirements, taints: taints.length > 0 ? taints : undefined },
      },
      // Room to grow, and to replace every node at once.
      limits: { cpu: String(Math.ceil((2 * cores) / 100) * 100) },
      disruption: { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '1m' },
    },
  };
}

function oneOf(key: string, values: string[]): NodeSelectorRequirement {
  return { key, operator: 'In', values: unique(values).sort() };
}

function asName(text: string): string {
  return (text.toLowerCase().match(/[a-z0-9]+/g) ?? ['pool']).join('-').slice(0, 50).replace(/-$/, '');
}
