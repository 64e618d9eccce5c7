import { daemonCount, factsOf } from '../binpacking/load.js';
import { unique } from '../collections.js';
import { type CountNeed, headroomIn, headroomUnder } from '../constraints/constraint.js';
import type { Cluster } from '../state/cluster.js';
import type { Tally } from '../state/tally.js';
import type { NodePoolLimits } from '../supply/allowance.js';
import type { Shape } from '../supply/shape.js';
import { type Site, sitesOf } from '../supply/sites.js';
import type { Scope } from '../supply/supply.js';
import type { Stage } from './demand.js';

/** A site where a node could be launched for one pod of a class. */
export interface Opening {
  /** Which of the stage's alternatives it meets. */
  alternative: number;
  site: Site;
  /** The most preferred shape there that holds the pod. */
  shape: Shape;
  scope(): Scope;
}

/** The tallies wider than a node that count a class or bound it. Its pods' domains are fixed before packing. */
export function domainTalliesOf({ podClass, domainRules }: Stage): Tally[] {
  const counting = [...podClass.weights.keys()].filter(({ isPerNode }) => !isPerNode);
  return unique([...domainRules.map(({ tally }) => tally), ...counting]);
}

/** In order of preference. */
export function openingsOf(
  { supply, daemons }: Cluster,
  stage: Stage,
  ledger: NodePoolLimits,
  among = supply.dynamicPools,
): Opening[] {
  const { podClass, firmRules } = stage;
  const pools = among.filter(({ taints }) => stage.tolerates(taints));
  const keys = unique(domainTalliesOf(stage).map(({ key }) => key)).sort();
  const onDaemons = firmRules.filter(({ tally }) =>
    daemons.some((daemon) => daemon.podClass.weights.has(tally)),
  );
  const narrow = (scope: Scope): Scope =>
    onDaemons.length === 0
      ? scope
      : supply.narrowed(
          scope,
          `${podClass.id}/${stage.dropped.length}`,
          (shape) => !brokenAlone(stage, onDaemons, shape),
        );
  const canLaunch = (shape: Shape): boolean => shape.room.fit(podClass.size) > 0 && !ledger.exceededBy(shape);

  return stage.alternatives().flatMap((requirements, alternative) => {
    const scope = narrow(supply.scopeOf(requirements, pools));
    const openings = sitesOf(supply, scope, keys).flatMap((site) => {
      const shape = site.shapes.find(canLaunch);
      const pinned = (): Scope =>
        keys.length === 0 ? scope : narrow(supply.scopeOf(requirements.and(site.pins), pools));
      return shape ? [{ alternative, site, shape, scope: pinned }] : [];
    });
    return openings.sort((a, b) => a.shape.index - b.shape.index);
  });
}

/** The first rule that one pod breaks on a node that has only its DaemonSet pods. */
export function brokenAlone(
  { podClass }: Stage,
  rules: readonly CountNeed[],
  shape: Shape,
): CountNeed | undefined {
  return rules.find((rule) => {
    const weight = podClass.weights.get(rule.tally) ?? 0;
    return headroomUnder(rule.ceiling(factsOf(shape)), daemonCount(shape, rule.tally), weight) === 0;
  });
}

export function headroomAt({ site, shape }: Opening, rule: CountNeed, { podClass }: Stage): number {
  return headroomIn(rule, podClass, site.domains.get(rule.tally.key), factsOf(shape));
}

/** Makes each spread count the domains where its pods could be given a node, so that they are used. */
export function expectDomains(rules: readonly CountNeed[], openings: readonly Opening[]): void {
  for (const { domains, tally } of rules) {
    for (const { site } of openings) {
      const domain = site.domains.get(tally.key);
      if (domain !== undefined) domains?.add(domain);
    }
  }
}
