// Reports to lay out. Their figures are invented, and add up.
import { groupBy, sum } from '../../../../policies/model/collections.js';
import type { Lever, Report, Saving, Share } from '../../report.js';

export const EMPTY_REPORT: Report = {
  ...{ generatedAt: '2026-07-20T09:30:00.000Z', groupBy: 'team', pricePerHour: 0, idlePerHour: 0 },
  ...{ teams: [], namespaces: [], workloads: [], pools: [], nodes: [], unpriced: [] },
  ...{ savings: [], blockers: [], staying: [], exposure: [], rightsizing: [] },
  guardrails: { policies: [], teams: [], findings: [] },
  ...{ unreadable: [], warnings: [], notes: [] },
};

/** The levers that take a bill of `today` to each of the prices in turn. */
export function savingsOf(today: number, prices: Partial<Record<Lever, number>>): Saving[] {
  const bills = [today, ...Object.values(prices)];
  return (Object.entries(prices) as [Lever, number][]).map(([lever, pricePerHour], index) => ({
    ...{ lever, pricePerHour, savingPerHour: bills[index]! - pricePerHour },
    ...{ nodes: 3, needs: 'A change.', plan: [], workloads: [], excluded: [] },
  }));
}

export interface Shape {
  nodes?: number;
  workloads?: number;
  teams?: number;
  /** Is applied to every string that could come from a user. */
  text?: (plain: string) => string;
}

/** Every list has something in it. Each node costs $1 an hour, and 40% of the bill is idle. */
export function fullReport({
  nodes = 10,
  workloads = 12,
  teams = 4,
  text = (plain) => plain,
}: Shape = {}): Report {
  const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
    Array.from({ length }, (_, index) => make(index));
  const weights = times(workloads, (index) => 1 / (index + 2));
  const perWeight = (0.6 * nodes) / sum(weights, (weight) => weight);
  const all = weights.map((weight, index) => ({
    ...{ workload: text(`space-${index % teams}/service-${index}`), kind: text('Deployment') },
    ...{ team: text(`team-${index % teams}`), pricePerHour: weight * perWeight, pods: 1 + (index % 11) },
  }));
  const shares = [...groupBy(all, ({ team }) => team)].map(([name, own]): Share => ({
    name,
    pricePerHour: sum(own, ({ pricePerHour }) => pricePerHour),
    pods: sum(own, ({ pods }) => pods),
  }));
  const some = all.filter((_, index) => index % 4 === 0);
  const nodeName = (index: number): string => text(`ip-10-0-${index}-17.ec2.internal`);
  const [pool, instanceType, capacityType] = [text('general'), text('m5.4xlarge'), text('on-demand')];
  const priced = times(nodes, (index) => {
    const full = 0.6 + (index % 2 ? 0.38 : -0.38) * ((index - (index % 2)) / nodes);
    return {
      ...{ name: nodeName(index), pool, instanceType, capacityType, zone: text('us-east-1a'), pods: 9 },
      ...{ pricePerHour: 1, idlePerHour: 1 - full, requested: { cpu: full, memory: full, full } },
    };
  });
  const unpriced = { name: text('metal-1'), pool, capacityType, pods: 0 };
  const prices = { repack: 0.8, unblock: 0.7, rightsize: 0.6, spot: 0.5, arm64: 0.4 };
  return {
    ...{ generatedAt: EMPTY_REPORT.generatedAt, groupBy: text('team') },
    ...{ pricePerHour: nodes, idlePerHour: 0.4 * nodes, teams: shares, workloads: all },
    namespaces: shares.map((share, index) => ({ ...share, name: text(`space-${index}`) })),
    pools: [{ name: pool, nodes, pricePerHour: nodes, idlePerHour: 0.4 * nodes }],
    nodes: [{ ...unpriced, requested: { cpu: 0, memory: 0, full: 0 } }, ...priced],
    unpriced: [{ node: unpriced.name, reason: text('it has no instance type') }],
    savings: savingsOf(
      nodes,
      Object.fromEntries(Object.entries(prices).map(([lever, share]) => [lever, share * nodes])),
    ).map((saving) => ({
      ...saving,
      needs: text(`What ${saving.lever} takes.`),
      plan: [
        { pool, instanceType: text('c6a.large'), capacityType, nodes: 3, pricePerHour: saving.pricePerHour },
      ],
      workloads: saving.lever === 'spot' ? all.slice(1) : [],
      excluded: saving.lever === 'spot' ? [{ ...all[0]!, reason: text('it has one replica') }] : [],
    })),
    blockers: some.map(({ workload, team }, index) => ({
      ...{
        object: text(`PodDisruptionBudget strict-${index}`),
        cause: text('it allows no disruption'),
        team,
      },
      ...{ workloads: [workload], nodes: [nodeName(index % nodes)], pricePerHour: 1 },
    })),
    staying: [{ node: nodeName(0), reason: text('a pod has no controller') }],
    assumedNodePools: `kind: NodePool
metadata:
  name: ${JSON.stringify(text('assumed'))}
spec:
  template:
    spec:
      requirements:
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}
`,
    exposure: [
      { scenario: `zone/${text('us-east-1a')}`, nodes, pods: 90, down: some.map(({ workload }) => workload) },
      { scenario: 'spot', nodes: 0, pods: 0, down: [] },
    ],
    guardrails: {
      policies: [text('baseline')],
      teams: [...groupBy(some, ({ team }) => team)].map(([name, own]) => ({
        name,
        refused: own.length,
        warned: 0,
      })),
      findings: some.map(({ team, kind }, index) => ({
        ...{ team, kind, policy: text('baseline'), rule: text('sized-pods'), namespace: text('space-0') },
        ...{ name: text(`service-${index}`), path: text('spec.template'), message: text('has no requests') },
        wouldBeRefused: true,
      })),
    },
    rightsizing: some.map(({ workload, kind, pods }, index) => ({
      ...{ workload, kind, pods, container: text('app'), cpu: 0.23, memoryMiB: 1035 },
      ...{ requested: index ? { cpu: 1, memoryMiB: 2048 } : {}, used: { cpu: 0.2, memoryMiB: 900 } },
      ...{ historyHours: index ? 168 : 72, isUnderRequested: index === 0, wasOomKilled: index === 0 },
      cautions: index ? [] : [text('It was killed for lack of memory.')],
    })),
    history: {
      ...{ windowHours: 168, cpuPercentile: 95 },
      skipped: [
        { ...all[0]!, container: text('proxy'), historyHours: 2, reason: text('too little history') },
      ],
    },
    unreadable: [text('HorizontalPodAutoscaler')],
    warnings: [text('2 pods are Pending.')],
    notes: [text('Prices are those of us-east-1.')],
  };
}
