// A model of kube-scheduler's PodTopologySpread and InterPodAffinity plugins. Terms select pods by `app` alone.
import { bump, sum } from '../../../../policies/model/collections.js';
import { LABEL } from '../../../../policies/model/labels.js';
import type { MemoryCluster } from './memory-cluster.js';

export interface TopologyRules {
  allows(node): boolean;
  /** For each of the nodes, where a whole resource score is 1. */
  scores(nodes): number[];
}

const WEIGHT = 2;
const NO_RULES: TopologyRules = { allows: () => true, scores: () => [] };

const termFor = (app: string, topologyKey: string) => ({
  topologyKey,
  labelSelector: { matchLabels: { app } },
});

export function spreadOf(app: string, topologyKey: string, whenUnsatisfiable = 'ScheduleAnyway') {
  return { ...termFor(app, topologyKey), maxSkew: 1, whenUnsatisfiable };
}

export function required(app: string, topologyKey: string) {
  return { requiredDuringSchedulingIgnoredDuringExecution: [termFor(app, topologyKey)] };
}

export function preferred(app: string, topologyKey: string) {
  const term = { weight: 100, podAffinityTerm: termFor(app, topologyKey) };
  return { preferredDuringSchedulingIgnoredDuringExecution: [term] };
}

export function topologyRules(cluster: MemoryCluster, { spec }): TopologyRules {
  if (!spec.topologySpreadConstraints && !spec.affinity) return NO_RULES;
  const pool = spec.nodeSelector?.[LABEL.nodePool];
  const everywhere = [...cluster.nodes.values()];
  // A spread counts the nodes that the pod's selector allows, tainted ones too.
  const eligible = everywhere.filter(({ metadata }) => !pool || metadata.labels[LABEL.nodePool] === pool);
  const tally = (term, nodes) => {
    const counts = new Map<string, number>();
    const domainOf = ({ metadata }) => metadata.labels[term.topologyKey];
    const isMatch = ({ metadata }) => metadata.labels.app === term.labelSelector.matchLabels.app;
    for (const node of nodes)
      bump(counts, domainOf(node), cluster.podsOn(node.metadata.name).filter(isMatch).length);
    const at = (node) => counts.get(domainOf(node)) ?? 0;
    return { ...term, at, least: Math.min(...nodes.map(at)), domains: new Set(nodes.map(domainOf)).size };
  };
  const spreads = (spec.topologySpreadConstraints ?? []).map((term) => tally(term, eligible));
  const [hard, soft] = ['DoNotSchedule', 'ScheduleAnyway'].map((when) =>
    spreads.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === when),
  );
  const [near, apart] = [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity].map((terms) => ({
    must: (terms?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) =>
      tally(term, everywhere),
    ),
    may: (terms?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm }) =>
      tally(podAffinityTerm, everywhere),
    ),
  }));
  return {
    allows: (node) =>
      hard.every(({ at, least, maxSkew }) => at(node) + 1 - least <= maxSkew) &&
      near.must.every(({ at }) => at(node) > 0) &&
      apart.must.every(({ at }) => at(node) === 0),
    scores(nodes) {
      const crowding = nodes.map((node) => sum(soft, ({ at, domains }) => at(node) * Math.log(domains + 2)));
      const liking = nodes.map(
        (node) => sum(near.may, ({ at }) => at(node)) - sum(apart.may, ({ at }) => at(node)),
      );
      const [most, least] = [Math.max(...liking), Math.min(...liking)];
      return nodes.map(
        (_, index) =>
          WEIGHT *
          ((liking[index] - least) / (most - least || 1) - crowding[index] / (Math.max(...crowding) || 1)),
      );
    },
  };
}
