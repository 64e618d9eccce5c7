import {
  byPrice,
  decides,
  offeringKey,
  offeringLabels,
  optionsFor,
  type TypeOfferings,
} from '../../../policies/model/catalog/catalog.js';
import type { Offering } from '../../../policies/model/catalog/types.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import { INSTANCE_LABELS, isCloudLabel, LABEL, OFFERING_LABELS } from '../../../policies/model/labels.js';
import { memoize } from '../../../policies/model/memo.js';
import { nameOf } from '../../../policies/model/objects.js';
import { DaemonsOfPool } from '../../../policies/model/pool-daemons.js';
import { conflictWithPool, isStaticPool, lacksOptIn } from '../../../policies/model/pools.js';
import type { Requirements } from '../../../policies/model/requirements.js';
import { compareText, getOrAdd, groupBy, unique } from '../../../policies/model/collections.js';
import type { Cluster, DaemonSetPod } from '../state/cluster.js';
import type { ResourceVector } from '../state/resource-vector.js';
import { BASELINE_USES, type BaselineUse, isSteady, LaunchOption, ZoneBits } from './launch-option.js';
import { type LaunchLimit, limitsByPool, type NodePoolLimits, reservationLimit } from './limits.js';
import { isOpenLabel, type NodeClaimTemplate, nodeClaimTemplateOf } from './node-claim-template.js';

/** Some launch options, in order of preference. */
export class LaunchOptionSet {
  readonly members: ReadonlySet<LaunchOption>;
  /** Runs of options that only price tells apart. A pod gets a later rank only if no earlier one will do. */
  readonly ranks: LaunchOption[][];
  readonly byTemplate: ReadonlyMap<NodeClaimTemplate, readonly LaunchOption[]>;
  private readonly limitsByRank: LaunchLimit[][];
  private readonly candidates = new Map<string, LaunchOption[]>();

  constructor(
    readonly id: number,
    readonly list: readonly LaunchOption[],
  ) {
    this.members = new Set(list);
    this.ranks = [...groupBy(list, ({ template, tier }) => `${template.weight} ${tier}`).values()];
    this.byTemplate = groupBy(list, ({ template }) => template);
    this.limitsByRank = this.ranks.map((rank) => unique(unique(rank.map(({ limits }) => limits)).flat()));
  }

  /** The options of a rank that are affordable and hold the pod, less those that a cheaper one matches. */
  worthTrying(
    rank: number,
    zones: number,
    requests: ResourceVector,
    limits?: NodePoolLimits,
  ): LaunchOption[] {
    const extras = [...requests.extras.keys()];
    const sold = (): LaunchOption[] => this.ranks[rank]?.filter((option) => option.isSoldIn(zones)) ?? [];
    const fits = ({ available }: LaunchOption): boolean => available.fit(requests) > 0;
    const key = `${rank} ${zones} ${extras.join()}`;
    const usual = getOrAdd(this.candidates, key, () => undominated(sold(), extras)).filter(fits);
    const isAffordable = (option: LaunchOption): boolean => !limits?.exceededBy(option);
    if (!limits || usual.every(isAffordable)) return usual;
    // Most pools that a limit rules out stay as full as they are, so this answer is kept too.
    const left = limits
      .on({ limits: this.limitsByRank[rank] ?? [] })
      .map((limit) => [limit.name, limits.leftOf(limit)]);
    const affordable = (): LaunchOption[] => undominated(sold().filter(isAffordable), extras);
    return getOrAdd(this.candidates, `${key} ${left.join()}`, affordable).filter(fits);
  }
}

/** Drops each option that an earlier, so no dearer, one of its pool matches in every resource. */
function undominated(options: readonly LaunchOption[], extras: readonly string[]): LaunchOption[] {
  const kept: LaunchOption[] = [];
  for (const option of options) {
    const beats = (other: LaunchOption): boolean =>
      other.template === option.template && other.available.covers(option.available, extras);
    if (!kept.findLast(beats)) kept.push(option);
  }
  return kept;
}

/** The new nodes that a pod's labels and tolerations allow, whatever its size. */
export interface LaunchScope {
  readonly options: LaunchOptionSet;
  readonly zones: number;
  /** On the labels whose value pods choose. Pods that share a node must agree on them. */
  readonly open?: Requirements;
  /** Equal for equal scopes. */
  readonly id: string;
}

/** What two scopes both allow. */
export function commonScope(a: LaunchScope, b: LaunchScope): LaunchScope {
  const { members } = b.options;
  const options =
    a.options === b.options
      ? a.options
      : new LaunchOptionSet(
          -1,
          a.options.list.filter((each) => members.has(each)),
        );
  const open = a.open && b.open ? a.open.and(b.open) : (a.open ?? b.open);
  return { options, zones: a.zones & b.zones, open, id: `${a.id} and ${b.id}` };
}

/** It is worked out only when some pod needs a new node. */
export const supplyOf = memoize((cluster: Cluster) => new Supply(cluster));

/** Everything that the pools could launch. */
class Supply {
  /** For every pool, heaviest first: its template, or why it cannot launch. */
  readonly templates = new Map<NodePool, NodeClaimTemplate | string>();
  /** Those that launch for pods. A static pool keeps its number of nodes instead. */
  readonly dynamicTemplates: NodeClaimTemplate[];
  private readonly zoneBits = new ZoneBits();
  /** By reservation ID. Pools share them. */
  private readonly reservations = new Map<string, LaunchLimit>();
  private readonly options: LaunchOption[] = [];
  private readonly variants = new Map<string, NodeClaimTemplate>();
  private readonly sets = new Map<string, LaunchOptionSet>();

  constructor(private readonly cluster: Cluster) {
    const { snapshot } = cluster;
    const limits = limitsByPool(cluster);
    const byWeight = (a: NodePool, b: NodePool): number =>
      (b.spec.weight ?? 0) - (a.spec.weight ?? 0) || compareText(nameOf(a), nameOf(b));
    for (const pool of snapshot.nodePools.toSorted(byWeight)) {
      this.templates.set(pool, nodeClaimTemplateOf(pool, snapshot, limits.get(pool) ?? []));
    }
    const usable = [...this.templates.values()].filter((template) => typeof template !== 'string');
    this.dynamicTemplates = usable.filter(({ pool }) => !isStaticPool(pool));
    this.addOptions(usable, snapshot.unavailable);
  }

  /** For explanations: a pool as it would be if the cloud had every offering, under this cap on a node's price. */
  inStock(template: NodeClaimTemplate, maxNodePrice = template.maxNodePrice): NodeClaimTemplate {
    if (this.cluster.snapshot.unavailable.size === 0 && maxNodePrice === template.maxNodePrice)
      return template;
    const variant = { ...template, name: `${template.name} up to ${maxNodePrice}`, maxNodePrice };
    return getOrAdd(this.variants, variant.name, () => {
      this.addOptions([variant], new Set());
      return variant;
    });
  }

  private addOptions(templates: readonly NodeClaimTemplate[], unavailable: ReadonlySet<string>): void {
    const added = templates.flatMap((template) => {
      const daemons = new DaemonsOfPool(template, this.cluster.daemons);
      const allowed = optionsFor(template.catalog, template.requirements);
      // A static pool launches with no pod in mind.
      const hasChoice = allowed.some(isSteady) && !isStaticPool(template.pool);
      return allowed.flatMap((each) =>
        (hasChoice && each.type.baselineCpu ? BASELINE_USES : [undefined]).flatMap((baseline) =>
          this.launchOptionsOf(template, each, daemons, unavailable, baseline),
        ),
      );
    });
    added.sort(
      (a, b) =>
        b.template.weight - a.template.weight || a.tier - b.tier || byPrice(a.offerings[0], b.offerings[0]),
    );
    for (const option of added) option.index = this.options.push(option) - 1;
  }

  scopeOf(wanted: Requirements, among: readonly NodeClaimTemplate[]): LaunchScope {
    const compatible = among.filter(
      ({ requirements: offered }) => !lacksOptIn(offered, wanted) && !conflictWithPool(offered, wanted),
    );
    // A scope has one set of zones, so it takes what is asked of each provider that is left with any.
    const zoned = compatible.filter(({ catalog }) => this.zoneBits.allowedBy(wanted.on(catalog)) !== 0);
    const templates = zoned.length > 0 ? zoned : compatible;
    const [first = wanted, ...others] = unique(templates.map(({ catalog }) => wanted.on(catalog)));
    const requirements = others.reduce((all, each) => all.and(each), first);
    const onOption = requirements.filter(
      ({ key }) => isCloudLabel(key) && key !== LABEL.zone && key !== LABEL.zoneId,
    );
    const setKey = JSON.stringify([templates.map(({ name }) => name), onOption.toSelectors()]);
    const options = this.setOf(setKey, () => this.options.filter(optionFilter(onOption, templates)));
    const zones = this.zoneBits.allowedBy(requirements);
    const open = requirements.filter(({ key }) => templates.some((template) => isOpenLabel(template, key)));
    const id = `${options.id} ${zones} ${JSON.stringify(open.toSelectors())}`;
    return { options, zones, open: open.size > 0 ? open : undefined, id };
  }

  /** The scope of a pod of some size. If no steady type holds it, it is not held to a burstable one's baseline. */
  scopeFor(
    requests: ResourceVector,
    requirements: Requirements,
    among: readonly NodeClaimTemplate[],
    keepsBaselines = false,
  ): LaunchScope {
    const scope = this.scopeOf(requirements, among);
    const hasChoice = scope.options.list.some(
      (option) => isSteady(option) && option.available.fit(requests) > 0,
    );
    if (!hasChoice) return this.narrowed(scope, 'burstable', ({ baseline }) => baseline !== 'within');
    if (!keepsBaselines) return scope;
    const within = this.narrowed(scope, 'baseline', ({ baseline }) => baseline !== 'past');
    // A scope with no burstable type stays the same one, and keeps what was worked out for it.
    return within.options.list.length < scope.options.list.length ? within : scope;
  }

  /** A scope without some of its options. `why` tells this narrowing from others. */
  narrowed(scope: LaunchScope, why: string, keep: (option: LaunchOption) => boolean): LaunchScope {
    const options = this.setOf(`${scope.options.id} ${why}`, () => scope.options.list.filter(keep));
    return { ...scope, options, id: `${scope.id} ${why}` };
  }

  private setOf(key: string, select: () => LaunchOption[]): LaunchOptionSet {
    return getOrAdd(this.sets, key, () => new LaunchOptionSet(this.sets.size, select()));
  }

  /** Splits an instance type's offerings so that those of one option differ only in zone and price. */
  private launchOptionsOf(
    template: NodeClaimTemplate,
    { type, offerings }: TypeOfferings,
    daemons: DaemonsOfPool<DaemonSetPod>,
    unavailable: ReadonlySet<string>,
    baseline?: BaselineUse,
  ): LaunchOption[] {
    const overpriced = offerings.filter(({ price }) => price > template.maxNodePrice);
    const isOnSale = (offering: Offering): boolean =>
      offering.price <= template.maxNodePrice &&
      this.zoneBits.bitOf(offering) !== 0 &&
      (unavailable.size === 0 || !unavailable.has(offeringKey(type.name, offering)));
    const kindOf = (offering: Offering): string => {
      const bought = offering.reservation?.id ?? offering.capacityType;
      return daemons.variesByOffering
        ? [bought, ...daemons.on(type, offering).map(({ group }) => group.id)].join()
        : bought;
    };
    const onSale = offerings.filter(isOnSale).sort((a, b) => a.price - b.price);
    const siblings = [...groupBy(onSale, kindOf).values()].map((alike) => {
      const [cheapest] = alike;
      const limits = this.limitsOn(template, cheapest);
      const groups = daemons.on(type, cheapest).map(({ byType, group }) => byType.get(type.name) ?? group);
      return new LaunchOption(template, type, alike, groups, limits, this.zoneBits, baseline);
    });
    for (const option of siblings) [option.siblings, option.overpriced] = [siblings, overpriced];
    return siblings;
  }

  private limitsOn({ limits }: NodeClaimTemplate, { reservation }: Offering): readonly LaunchLimit[] {
    if (!reservation) return limits;
    const { id, available } = reservation;
    return [...limits, getOrAdd(this.reservations, id, () => reservationLimit(id, available, this.cluster))];
  }
}

function optionFilter(
  requirements: Requirements,
  templates: readonly NodeClaimTemplate[],
): (option: LaunchOption) => boolean {
  const on = (keys: ReadonlySet<string>, { catalog }: NodeClaimTemplate): Requirements =>
    requirements.filter(({ key }) => keys.has(key) && decides(catalog, key));
  const byTemplate = new Map(templates.map((it) => [it, [on(INSTANCE_LABELS, it), on(OFFERING_LABELS, it)]]));
  return ({ template, type, offerings }) => {
    const [onType, onOffering] = byTemplate.get(template) ?? [];
    if (!onType || !onOffering || onType.unmetBy(type.labels)) return false;
    return onOffering.size === 0 || !onOffering.unmetBy(offeringLabels(offerings[0]));
  };
}
