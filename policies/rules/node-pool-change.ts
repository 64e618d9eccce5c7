import { nodeClassFactOf, UNKNOWN, type Facts, type WorkloadFact } from '../engine/facts.js';
import { catalogOf, nodeClassOf, POOL_FACTS } from '../engine/reach.js';
import { defineRule, type NodePoolChange, type RuleContext, type Violation } from '../engine/rule.js';
import { object } from '../engine/schema.js';
import { compareText, groupBy } from '../model/collections.js';
import type { NodePool } from '../model/karpenter.js';
import type { Node } from '../model/kubernetes.js';
import { LABEL } from '../model/labels.js';
import { describeExcess, poolExcesses } from '../model/limits.js';
import { memoize } from '../model/memo.js';
import { isDeleting, keyOf, nameOf, own } from '../model/objects.js';
import { canonical, driftingFieldsOf } from '../model/pool-drift.js';
import { askedOf, isStaticPool, isUnready } from '../model/pools.js';
import { Requirements } from '../model/requirements.js';
import {
  accumulate,
  amountOf,
  formatAmount,
  parseAmount,
  parseResources,
  type Resources,
} from '../model/resources.js';
import { count, listSome, quote } from '../model/wording.js';
import { providerOfPool } from '../providers/index.js';
import { WORKLOAD_FACTS } from './advice/stranding.js';
import type { Obstacle } from './misfit-wording.js';
import { findStranded, type Places, type Stranded } from './stranded-workloads.js';

const schema = object(
  "Names the running workloads, in all namespaces, that an edit or a deletion of a NodePool would leave with nowhere to run: by a taint, narrower requirements or labels, a node class that does not exist, or a limit below what is in use. Other pools count as places, and so do nodes that Karpenter does not manage, however full. The pool's own nodes do not, since they linger only until they are replaced. Unfinished Jobs and CronJobs count as running unless they are suspended. It also says how many nodes an edit would drift, which by itself only warns. It does not see bare pods, `workloadKinds`, volumes or topology, and judges only at admission: for files, use `banister diff`.",
  {},
);

const MOST_NAMES = 10;
const MOST_REASONS = 3;

export const nodePoolChange = defineRule({
  schema,
  needs: [...POOL_FACTS, 'Node', 'LimitRange', 'RuntimeClass', ...WORKLOAD_FACTS],
  // A static pool can be scaled to zero.
  sideDoors: ['scale'],
  prepare: (written) => written,

  checkNodePoolChange(change, _params, context): Violation[] {
    const { before, after } = change;
    if (isDeleting(before)) return [];
    const path = after ? 'spec' : '';
    const cut = after ? limitsCut(before, after) : [];
    const mayStrand = !after || cut.length > 0 || mayTakeFewerPods(before, after);
    const driftsAll = !!after && !isSame(driftingFieldsOf(before), driftingFieldsOf(after));
    if (!mayStrand && !driftsAll) return [];
    const [excess] = [before, after ?? before].flatMap(poolExcesses);
    if (excess) return [{ path: excess.path, message: describeExcess(excess), unknown: true }];

    const drifting = after ? driftingNodes(before, after, driftsAll, context.facts) : 0;
    const drift = drifting === undefined ? '' : `would drift ${count(drifting, 'node')}`;
    const { stranded = [], doubt = undefined } = mayStrand ? strandedBy(change, cut, context) : {};
    const found: Violation[] = [];
    const subject = after ? 'this edit' : 'deleting this pool';
    if (stranded.length > 0) {
      found.push({
        path,
        message: `${subject} ${drifting ? `${drift}, and ` : ''}would leave ${describe(stranded, doubt)}`,
        fix: 'First give them another pool, change them to fit, or scale them to zero.',
      });
    } else if (drifting) {
      found.push({
        path,
        message: `${subject} ${drift}, to be replaced as disruption budgets allow`,
        treat: 'warn',
      });
    }
    if (doubt)
      found.push({
        path,
        message: `${subject} may leave workloads with nowhere to run: ${doubt}`,
        unknown: true,
      });
    else if (drifting === undefined && stranded.length === 0)
      found.push({ path, message: `${subject} may drift nodes, which could not be listed`, unknown: true });
    return found;
  },
});

function describe(stranded: Stranded[], doubt: string | undefined): string {
  const nameIn = (it: WorkloadFact): string => `${it.kind} ${keyOf(it)}`;
  const names = stranded.map(({ workload }) => nameIn(workload)).sort(compareText);
  const reasons = [...new Set(stranded.flatMap(({ reason }) => reason ?? []))];
  const why = reasons.length > 0 ? ` (the pool ${reasons.slice(0, MOST_REASONS).join('; it ')})` : '';
  const amount = `${doubt ? 'at least ' : ''}${count(names.length, 'workload')}`;
  return `${amount} with nowhere to run: ${listSome(names, MOST_NAMES)}${why}`;
}

function isSame(left: unknown, right: unknown): boolean {
  return JSON.stringify(canonical(left)) === JSON.stringify(canonical(right));
}

function mayTakeFewerPods(before: NodePool, after: NodePool): boolean {
  const placementOf = (pool: NodePool): unknown => {
    const { metadata, spec } = pool.spec.template;
    return [metadata?.labels, spec.requirements, spec.taints, spec.nodeClassRef, isStaticPool(pool)];
  };
  const isEmptied = after.spec.replicas === 0 && before.spec.replicas !== 0;
  return isEmptied || !isSame(placementOf(before), placementOf(after));
}

type Limit = [name: string, amount: number];

function limitsOf(pool: NodePool): Limit[] {
  return Object.entries(parseResources(pool.spec.limits));
}

function limitsCut(before: NodePool, after: NodePool): Limit[] {
  const earlier = parseResources(before.spec.limits);
  return limitsOf(after).filter(([name, amount]) => amount < (own(earlier, name) ?? Infinity));
}

const nodesByPool = memoize((nodes: readonly Node[]) =>
  groupBy(nodes, ({ metadata }) => own(metadata.labels, LABEL.nodePool)),
);

function nodesOf(pool: NodePool, facts: Facts): readonly Node[] | undefined {
  const nodes = facts.list('Node');
  return nodes === UNKNOWN ? undefined : (nodesByPool(nodes).get(nameOf(pool)) ?? []);
}

/** Nothing where nodes could drift, and are not known. */
function driftingNodes(
  before: NodePool,
  after: NodePool,
  driftsAll: boolean,
  facts: Facts,
): number | undefined {
  const nodes = nodesOf(before, facts);
  if (driftsAll) return nodes?.length;
  const [earlier, later] = [before.spec.template.spec.requirements, after.spec.template.spec.requirements];
  if (isSame(earlier, later)) return 0;
  const unknownLabels = catalogOf(after, facts)?.unknownLabels;
  const meets = (wanted: Requirements, { metadata: { labels } }: Node): boolean =>
    !wanted.filter(({ key }) => own(labels, key) !== undefined || !unknownLabels?.has(key)).unmetBy(labels);
  const [was, is] = [askedOf(before, Requirements.of(earlier)), askedOf(after, Requirements.of(later))];
  return nodes?.filter((node) => !meets(is, node) && meets(was, node)).length;
}

function strandedBy(
  { before, after }: NodePoolChange,
  cut: Limit[],
  context: RuleContext,
): ReturnType<typeof findStranded> {
  const { facts } = context;
  // A pool that launches nothing today is no workload's place.
  if (classObstacle(before, facts)) return { stranded: [] };
  const pools = facts.list('NodePool');
  if (pools === UNKNOWN) return { stranded: [], doubt: 'the other NodePools could not be listed' };
  const isOpen = (pool: NodePool): boolean =>
    !isUnready(pool) &&
    !classObstacle(pool, facts) &&
    !limitObstacle(pool, limitsOf(pool), usageOf(pool, facts));
  const others = pools.filter((pool) => nameOf(pool) !== nameOf(before) && isOpen(pool));
  const places: Places = { before, after, others, closed: after && closedBy(before, after, cut, facts) };
  return findStranded(places, context);
}

/** What would stop the edited pool from launching for any pod. */
function closedBy(before: NodePool, after: NodePool, cut: Limit[], facts: Facts): Obstacle | undefined {
  const obstacle = classObstacle(after, facts) ?? limitObstacle(after, cut, usageOf(before, facts));
  if (obstacle) return obstacle;
  const doubting = (reason: string): Obstacle => ({ reason, isDoubtful: true });
  const [earlier, later] = [before.spec.template.spec, after.spec.template.spec];
  if (!isSame(earlier.nodeClassRef, later.nodeClassRef)) {
    const nodeClass = nodeClassOf(after, facts);
    const named = `names ${later.nodeClassRef.kind} ${quote(later.nodeClassRef.name)}`;
    if (nodeClass === UNKNOWN) return doubting(`${named}, which could not be looked up`);
    if (nodeClass && isUnready(nodeClass)) return { reason: `${named}, which is not Ready` };
  }
  if (cut.length > 0 && !before.status?.resources && nodesOf(before, facts)?.length !== 0)
    return doubting('does not say in its status how much it uses');
  return !providerOfPool(after) && narrows(before, after)
    ? doubting('has no catalog of instance types')
    : undefined;
}

/** Whether the new requirements ask for anything that the old ones did not. */
function narrows(before: NodePool, after: NodePool): boolean {
  const earlier = Requirements.of(before.spec.template.spec.requirements);
  const both = earlier.and(Requirements.of(after.spec.template.spec.requirements));
  return !isSame(earlier.toSelectors(), both.toSelectors());
}

function classObstacle(pool: NodePool, facts: Facts): Obstacle | undefined {
  const provider = providerOfPool(pool);
  if (!provider || nodeClassOf(pool, facts) !== UNKNOWN || facts.list(nodeClassFactOf(provider)) === UNKNOWN)
    return undefined;
  const { kind, name } = pool.spec.template.spec.nodeClassRef;
  return { reason: `names ${kind} ${quote(name)}, which does not exist` };
}

/** A pool that is exactly full can still replace its nodes. One that is over a limit cannot. */
function limitObstacle(pool: NodePool, limits: Limit[], used: Resources): Obstacle | undefined {
  // A static pool sheds the nodes beyond its replicas.
  const usage = { ...used, nodes: Math.min(amountOf(used, 'nodes'), pool.spec.replicas ?? Infinity) };
  const [name, amount = 0] = limits.find(([name, amount]) => amountOf(usage, name) > amount) ?? [];
  if (name === undefined) return undefined;
  return {
    reason: `uses ${formatAmount(name, amountOf(usage, name))} of ${name}, above its limit of ${formatAmount(name, amount)}`,
  };
}

/** The facts keep no pool's status, so other pools go by their nodes' allocatable, which is a little less. */
function usageOf(pool: NodePool, facts: Facts): Resources {
  const nodes = nodesOf(pool, facts) ?? [];
  const { resources, nodes: counted = nodes.length } = pool.status ?? {};
  if (resources)
    return { ...parseResources(resources), nodes: parseAmount('nodes', resources.nodes) || counted };
  return nodes.reduce<Record<string, number>>((total, { status }) => accumulate(total, status?.allocatable), {
    nodes: counted,
  });
}
