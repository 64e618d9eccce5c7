// Splits the price of today's nodes among teams, namespaces, workloads and pools.
import { compareText, groupBy, sum } from '../../policies/model/collections.js';
import type { Pod } from '../../policies/model/kubernetes.js';
import { LABEL } from '../../policies/model/labels.js';
import { sizeWhileResized } from '../../policies/model/pod-resize.js';
import { podSize } from '../../policies/model/pods.js';
import { labelValue } from '../../policies/model/requirements.js';
import { addResources, amountOf } from '../../policies/model/resources.js';
import { rateOn, weightOf } from '../../simulation/bill.js';
import { instanceTypeOf, type RunningNode, whyUnpriced } from './nodes.js';
import type { NodeUse, Report, Share } from './report.js';
import { type Owners, splitId } from './workloads.js';

type Bill = Pick<
  Report,
  'pricePerHour' | 'idlePerHour' | 'teams' | 'namespaces' | 'workloads' | 'pools' | 'nodes' | 'unpriced'
>;

interface Charge {
  pod: Pod;
  pricePerHour: number;
}

export function billFor(running: readonly RunningNode[], { teamOf, workloadIdOf }: Owners): Bill {
  const uses = running.map(useOf);
  const [nodes, charges] = [uses.map(({ use }) => use), uses.flatMap((each) => each.charges)];
  const sharesBy = (nameOf: (pod: Pod) => string): Share[] =>
    [...groupBy(charges, ({ pod }) => nameOf(pod))]
      .map(([name, own]) => ({ name, pricePerHour: priceOf(own), pods: own.length }))
      .sort(dearestFirst);
  // The pods of one workload may be of two teams, as while its label is changed.
  const workloads = sharesBy((pod) => JSON.stringify([workloadIdOf(pod), teamOf(pod)])).map(
    ({ name, ...share }) => {
      const [id, team] = JSON.parse(name) as [string, string];
      return { ...splitId(id), team, ...share };
    },
  );
  const pools = [...groupBy(nodes, ({ pool }) => pool)].map(([name, own]) => ({
    name,
    nodes: own.length,
    pricePerHour: priceOf(own),
    idlePerHour: idleOf(own),
  }));
  return {
    pricePerHour: priceOf(nodes),
    idlePerHour: idleOf(nodes),
    teams: sharesBy(teamOf),
    namespaces: sharesBy(({ metadata }) => metadata.namespace ?? ''),
    workloads,
    pools: pools.sort(dearestFirst),
    nodes,
    unpriced: running
      .filter(({ pricePerHour }) => pricePerHour === undefined)
      .map((node) => ({ node: node.name, reason: whyUnpriced(node) })),
  };
}

function useOf(node: RunningNode): { use: NodeUse; charges: Charge[] } {
  const { name, pool, capacityType, allocatable, pricePerHour } = node;
  const sized = node.pods.map((pod) => ({ pod, size: sizeWhileResized(pod) ?? podSize(pod.spec) }));
  const requested = sized.map(({ size }) => size).reduce(addResources, {});
  const weight = sum(sized, ({ size }) => weightOf(size));
  const rate = rateOn(allocatable, weight);
  const full = Math.min(1, weight * rate);
  const shareOf = (resource: string): number =>
    Math.min(1, amountOf(requested, resource) / (amountOf(allocatable, resource) || 1));
  const use = {
    name,
    pool,
    instanceType: instanceTypeOf(node),
    zone: labelValue(node.labels, LABEL.zone),
    capacityType,
    pricePerHour,
    idlePerHour: pricePerHour && pricePerHour * (1 - full),
    pods: sized.length,
    requested: { cpu: shareOf('cpu'), memory: shareOf('memory'), full },
  };
  // A pod on a node with no price is in no share, or it would seem to run for free.
  const charges =
    pricePerHour === undefined
      ? []
      : sized.map(({ pod, size }) => ({ pod, pricePerHour: pricePerHour * weightOf(size) * rate }));
  return { use, charges };
}

export function priceOf(priced: Iterable<{ pricePerHour?: number }>): number {
  return sum(priced, ({ pricePerHour = 0 }) => pricePerHour);
}

function idleOf(nodes: readonly NodeUse[]): number {
  return sum(nodes, ({ idlePerHour = 0 }) => idlePerHour);
}

function dearestFirst(a: Omit<Share, 'pods'>, b: Omit<Share, 'pods'>): number {
  return b.pricePerHour - a.pricePerHour || compareText(a.name, b.name);
}
