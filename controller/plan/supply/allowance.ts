// Pool limits, dollar limits and reservations are all one thing: an amount that launches use up.
import type { InstanceType, Offering } from '../../../policies/model/catalog/types.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import { LABEL } from '../../../policies/model/labels.js';
import { isDeleting, nameOf } from '../../../policies/model/objects.js';
import { isStaticPool } from '../../../policies/model/pools.js';
import { amountOf, formatAmount, parseAmount, parseResources } from '../../../policies/model/resources.js';
import { formatDollars } from '../../../policies/model/wording.js';
import { bump, getOrAdd, groupBy, sum } from '../collections.js';
import type { Cluster } from '../state/cluster.js';
import type { StateNode } from '../state/state-node.js';
import type { Shape } from './shape.js';

/** An instance type, with the offerings that it may be bought as. */
interface Purchase {
  type: InstanceType;
  offerings: readonly Offering[];
}

export interface Limit {
  /** Such as `spec.limits.cpu of 100`. */
  readonly name: string;
  left: number;
  costOf(purchase: Purchase): number;
  format(amount: number): string;
}

/** What a claim takes from each allowance. It is counted at its largest option, so it cannot overshoot. */
export type Charge = Map<Limit, number>;

// Sums of prices are not exact.
const ROUNDING = 1e-9;

/** The launches of one plan, set against the allowances. */
export class NodePoolLimits {
  private readonly spent: Charge = new Map();

  /** `extra` bounds the launches of every pool. */
  constructor(private readonly extra: readonly Limit[] = []) {}

  allowancesOf({ allowances }: Limited): readonly Limit[] {
    return this.extra.length === 0 ? allowances : [...allowances, ...this.extra];
  }

  /** Whether any allowance bears on the launches of this shape's pool. */
  bounds({ pool }: Pick<Shape, 'pool'>): boolean {
    return this.extra.length > 0 || pool.allowances.length > 0 || pool.hasReservations;
  }

  leftOf(allowance: Limit): number {
    return allowance.left - (this.spent.get(allowance) ?? 0);
  }

  /** The first allowance that the purchase would pass. */
  exceededBy(purchase: Limited): Limit | undefined {
    for (const allowance of this.allowancesOf(purchase)) {
      if (allowance.costOf(purchase) > this.leftOf(allowance) + ROUNDING) return allowance;
    }
    return undefined;
  }

  chargeFor(purchases: readonly Limited[]): Charge {
    const charge: Charge = new Map();
    for (const purchase of purchases) {
      for (const allowance of this.allowancesOf(purchase)) {
        charge.set(allowance, Math.max(charge.get(allowance) ?? 0, allowance.costOf(purchase)));
      }
    }
    return charge;
  }

  book(charge: Charge): void {
    for (const [allowance, amount] of charge) bump(this.spent, allowance, amount);
  }

  refund(charge: Charge): void {
    for (const [allowance, amount] of charge) bump(this.spent, allowance, -amount);
  }

  /** Takes what is booked out of the allowances themselves, for the plans that follow. */
  commit(cluster: Cluster): void {
    for (const [allowance, amount] of this.spent) {
      const { left } = allowance;
      allowance.left -= amount;
      cluster.onUndo(() => (allowance.left = left));
    }
    this.spent.clear();
  }
}

type Limited = Purchase & { allowances: readonly Limit[] };

function dearest({ offerings }: Purchase): number {
  return offerings.reduce((most, { price }) => Math.max(most, price), 0);
}

export function dollarAllowance(name: string, left: number): Limit {
  return { name, left, costOf: dearest, format: (amount) => `${formatDollars(amount)} an hour` };
}

export function nodeAllowance(name: string, left: number): Limit {
  return { name, left, costOf: () => 1, format: String };
}

/**
 * Each pool's allowances, less what its claims use. A claim that is being deleted frees its share of a dynamic
 * pool's limits, as in Karpenter: its drain may be waiting for its replacement. Dollars count until it is gone.
 */
export function allowancesByPool({ nodes: hosts, snapshot }: Cluster): Map<NodePool, Limit[]> {
  const hostsByPool = groupBy(hosts, ({ pool }) => pool);
  const totals = new Map<string, Limit>();
  const allowancesOf = (pool: NodePool): Limit[] => {
    const members = hostsByPool.get(pool) ?? [];
    const counted = members.filter(
      ({ nodeClaim: claim }) => isStaticPool(pool) || !claim || !isDeleting(claim),
    );
    const allowances = Object.entries(pool.spec.limits ?? {}).map(([name, text]) =>
      limitAllowance(name, parseAmount(name, text), counted),
    );
    const spend = sum(members, mostSpentOn);
    for (const { rule, maxPoolCost, maxTotalCost } of snapshot.guardrails.poolBounds(pool)) {
      const cap = (dollars: number, whose: string): Limit =>
        dollarAllowance(
          `the limit of ${formatDollars(dollars)} an hour for ${whose} in rule ${rule}`,
          dollars,
        );
      const caps = [
        ...(maxPoolCost === undefined ? [] : [cap(maxPoolCost, `pool ${nameOf(pool)}`)]),
        ...(maxTotalCost === undefined ? [] : [getOrAdd(totals, rule, () => cap(maxTotalCost, 'all pools'))]),
      ];
      for (const allowance of caps) allowance.left -= spend;
      allowances.push(...caps);
    }
    return allowances;
  };
  return new Map(snapshot.nodePools.map((pool) => [pool, allowancesOf(pool)]));
}

function limitAllowance(name: string, limit: number, members: readonly StateNode[]): Limit {
  const title = `spec.limits.${name} of ${formatAmount(name, limit)}`;
  if (name === 'nodes') return nodeAllowance(title, limit - members.length);
  const costOf = ({ type }: Purchase): number => amountOf(type.capacity, name);
  const usedBy = ({ options, nodeClaim: claim, node, type }: StateNode): number => {
    if (options) return Math.max(0, ...options.map(costOf));
    const reported = [claim?.status?.capacity, node?.status?.capacity].map(parseResources);
    return (
      Math.max(...reported.map((capacity) => amountOf(capacity, name))) ||
      amountOf(type?.capacity ?? {}, name)
    );
  };
  return {
    name: title,
    left: limit - sum(members, usedBy),
    costOf,
    format: (amount) => formatAmount(name, amount),
  };
}

function mostSpentOn({ options, pricePerHour = 0 }: StateNode): number {
  return options ? Math.max(0, ...options.map(dearest)) : pricePerHour;
}

/** The cloud's count of free places does not know yet of the claims that are about to take some. */
export function reservationAllowance(
  { id, available }: { id: string; available: number },
  hosts: readonly StateNode[],
): Limit {
  const claimed = hosts.filter(({ options, labels }) => options && labels[LABEL.reservationId] === id);
  return nodeAllowance(`capacity reservation ${id}`, available - claimed.length);
}
