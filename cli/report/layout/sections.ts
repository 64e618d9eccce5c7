// All of the report as sections of tables, for the page and for Markdown.
import { listSome } from '../../../policies/model/wording.js';
import type { Recommendation, Report, Saving, Share } from '../report.js';
import { counted, monthly, number, percent, timeSpan } from './figures.js';
import {
  assumedPoolGist,
  describeGuardrails,
  describeLoss,
  describeRightsizing,
  LEVERS,
  NO_LOSS,
  NO_NODE,
  NO_PLAN,
  PRICE_BASIS,
} from './wording.js';

/** A figure, and the value that it is sorted by. One that is not known has none. */
export interface Figure {
  text: string;
  value?: number;
}

export type Cell = string | Figure | string[];

export interface Table {
  title: string;
  columns: { heading: string; holds: 'name' | 'prose' | 'figure' }[];
  rows: Cell[][];
  /** A detail, which starts folded away. */
  isDetail: boolean;
}

export interface Section {
  id: 'cost' | 'savings' | 'nodes' | 'exposure' | 'guardrails' | 'rightsizing' | 'assumptions';
  title: string;
  paragraphs: string[];
  /** None is empty. */
  tables: Table[];
  yaml?: string;
}

type Column<Row> = Table['columns'][number] & { cellOf: (row: Row) => Cell };

function name<Row>(heading: string, cellOf: (row: Row) => string | undefined): Column<Row> {
  return { heading, holds: 'name', cellOf: (row) => cellOf(row) ?? '' };
}

function prose<Row>(heading: string, cellOf: (row: Row) => string | string[]): Column<Row> {
  return { heading, holds: 'prose', cellOf };
}

function figure<Row>(
  heading: string,
  valueOf: (row: Row) => number | undefined,
  format: (value: number) => string = number,
  absent = 'unknown',
): Column<Row> {
  const cellOf = (row: Row): Figure => {
    const value = valueOf(row);
    return { text: value === undefined ? absent : format(value), value };
  };
  return { heading, holds: 'figure', cellOf };
}

function table<Row>(title: string, rows: Row[], columns: Column<Row>[]): Table[] {
  const cells = rows.map((row) => columns.map(({ cellOf }) => cellOf(row)));
  return rows.length > 0 ? [{ title, columns, rows: cells, isDetail: false }] : [];
}

function detail<Row>(title: string, rows: Row[], columns: Column<Row>[]): Table[] {
  return table(title, rows, columns).map((one) => ({ ...one, isDetail: true }));
}

const PRICE = figure<{ pricePerHour?: number }>('A month', (row) => row.pricePerHour, monthly);
const IDLE = figure<{ idlePerHour?: number }>('Idle', (row) => row.idlePerHour, monthly);
const PODS = figure<{ pods: number }>('Pods', (row) => row.pods);
const NODES = figure<{ nodes: number }>('Nodes', (row) => row.nodes);
const WORKLOAD = name<{ workload: string }>('Workload', (row) => row.workload);
const KIND = name<{ kind: string }>('Kind', (row) => row.kind);
const NODE = name<{ node: string }>('Node', (row) => row.node);
const REASON = prose<{ reason: string }>('Reason', (row) => row.reason);
const CONTAINER = name<{ container: string }>('Container', (row) => row.container);
const HISTORY = figure<{ historyHours: number }>('History', (row) => row.historyHours, timeSpan);
const named = (heading: string): Column<{ name: string }> => name(heading, (row) => row.name);

export function sectionsOf(report: Report): Section[] {
  return [cost, savings, nodes, exposure, guardrails, rightsizing, assumptions].map((of) => of(report));
}

function cost({ pricePerHour, idlePerHour, groupBy, teams, namespaces, workloads, pools }: Report): Section {
  const share = figure<Pick<Share, 'pricePerHour'>>(
    'Share',
    (row) => row.pricePerHour,
    (price) => percent(price, pricePerHour),
  );
  const idle = idlePerHour > 0 ? [{ name: '(idle)', pricePerHour: idlePerHour, pods: 0 }] : [];
  return {
    id: 'cost',
    title: 'Where the money goes',
    paragraphs: [
      `A pod pays for the part of its node that it requests, and the rest is idle. Its team is the label "${groupBy}" on the pod, else on its namespace, else the namespace's name.`,
    ],
    tables: [
      ...table('Teams', [...teams, ...idle], [named('Team'), PRICE, share, PODS]),
      ...table('Pools and node groups', pools, [named('Pool'), PRICE, IDLE, NODES]),
      ...detail('Namespaces', namespaces, [named('Namespace'), PRICE, share, PODS]),
      ...detail('Workloads', workloads, [
        WORKLOAD,
        KIND,
        name('Team', (row) => row.team),
        PRICE,
        share,
        PODS,
      ]),
    ],
  };
}

function savings({ savings: levers, blockers, staying, assumedNodePools }: Report): Section {
  const assumed = 'The cluster has no NodePool, so the plans use the one under "What this assumes".';
  return {
    id: 'savings',
    title: 'What could be saved',
    paragraphs:
      levers.length > 0
        ? [
            'Each lever is a plan for the same workloads, and builds on the levers before it.',
            ...(assumedNodePools ? [assumed] : []),
          ]
        : [NO_PLAN],
    tables: [
      ...table('Levers', levers, [
        name('Lever', (row) => LEVERS[row.lever].name),
        figure('Saves a month', (row) => row.savingPerHour, monthly),
        { ...PRICE, heading: 'Bill after' },
        NODES,
        prose('What it takes', (row) => row.needs),
      ]),
      ...table('What blocks consolidation', blockers, [
        name('Object', (row) => row.object),
        name('Owner', (row) => row.team),
        prose('Cause', (row) => row.cause),
        prose('Workloads', (row) => row.workloads),
        prose('Nodes held', (row) => row.nodes),
        { ...PRICE, heading: 'They cost a month' },
      ]),
      ...levers.flatMap(leverDetails),
      ...detail('Nodes that stay under every lever', staying, [NODE, REASON]),
    ],
  };
}

function leverDetails({ lever, plan, workloads, excluded }: Saving): Table[] {
  const title = LEVERS[lever].name;
  return [
    ...detail(`${title}: the plan`, plan, [
      name('Pool', (row) => row.pool),
      name('Type', (row) => row.instanceType),
      name('Capacity', (row) => row.capacityType),
      ...[NODES, PRICE],
    ]),
    ...detail(`${title}: workloads changed`, workloads, [WORKLOAD, KIND]),
    ...detail(`${title}: workloads left out`, excluded, [WORKLOAD, KIND, REASON]),
  ];
}

function nodes({ nodes: unsorted, unpriced }: Report): Section {
  // Paper and Markdown keep only the first rows, so these are the unpriced and the most idle.
  const all = unsorted.toSorted(
    (a, b) => (b.idlePerHour ?? Number.MAX_VALUE) - (a.idlePerHour ?? Number.MAX_VALUE),
  );
  return {
    id: 'nodes',
    title: 'How full the nodes are',
    paragraphs: [
      all.length > 0
        ? 'Full is the share of a node that its pods request, with CPU, memory and accelerators weighed together. It is not what they use.'
        : NO_NODE,
    ],
    tables: [
      ...table('Unpriced nodes, which are in no sum', unpriced, [NODE, REASON]),
      ...table('Nodes', all, [
        named('Node'),
        name('Pool', (row) => row.pool),
        name('Type', (row) => row.instanceType),
        name('Zone', (row) => row.zone),
        name('Capacity', (row) => row.capacityType),
        PODS,
        figure('CPU', (row) => row.requested.cpu, percent),
        figure('Memory', (row) => row.requested.memory, percent),
        figure('Full', (row) => row.requested.full, percent),
        ...[PRICE, IDLE],
      ]),
    ],
  };
}

function exposure({ exposure: losses }: Report): Section {
  return {
    id: 'exposure',
    title: 'What an outage takes down',
    paragraphs: [
      losses.length > 0
        ? 'A workload goes down if it has a Ready pod now, and would have none right after the loss.'
        : NO_LOSS,
    ],
    tables: table('Losses', losses, [
      name('Loss of', (row) => describeLoss(row.scenario)),
      ...[NODES, PODS],
      figure('Down', (row) => row.down.length),
      prose('Workloads', (row) => row.down),
    ]),
  };
}

function guardrails(report: Report): Section {
  const { teams, findings } = report.guardrails;
  return {
    id: 'guardrails',
    title: 'Guardrails',
    paragraphs: [describeGuardrails(report)],
    tables: [
      ...table('Findings by team', teams, [
        named('Team'),
        figure('Would be refused', (row) => row.refused),
        figure('Warned', (row) => row.warned),
      ]),
      ...detail('Findings', findings, [
        name('Team', (row) => row.team),
        name('Object', (row) => `${row.kind} ${row.namespace ? `${row.namespace}/` : ''}${row.name}`),
        name('Rule', (row) => `${row.policy}/${row.rule}`),
        name('Under Enforce', (row) => (row.wouldBeRefused ? 'refused' : 'warned')),
        prose('Finding', (row) => (row.path ? `${row.path}: ${row.message}` : row.message)),
      ]),
    ],
  };
}

function rightsizing(report: Report): Section {
  const { history } = report;
  const cores = (amount: number): string => `${number(Math.round(amount * 1000))}m`;
  const mebibytes = (amount: number): string => `${number(Math.round(amount))}Mi`;
  const method = `CPU used is percentile ${history?.cpuPercentile}, and memory used is the peak.`;
  return {
    id: 'rightsizing',
    title: 'Right-sizing',
    paragraphs: [describeRightsizing(report), ...(report.rightsizing.length > 0 ? [method] : [])],
    tables: [
      ...table('Recommended requests', report.rightsizing, [
        name('Workload', (row) => `${row.kind} ${row.workload}`),
        ...[CONTAINER, PODS],
        figure('CPU now', (row) => row.requested.cpu, cores, 'not set'),
        figure('CPU used', (row) => row.used.cpu, cores),
        figure('CPU advised', (row) => row.cpu, cores),
        figure('Memory now', (row) => row.requested.memoryMiB, mebibytes, 'not set'),
        figure('Memory used', (row) => row.used.memoryMiB, mebibytes),
        figure('Memory advised', (row) => row.memoryMiB, mebibytes),
        HISTORY,
        prose('Cautions', cautionsOf),
      ]),
      ...detail('Containers skipped', history?.skipped ?? [], [WORKLOAD, KIND, CONTAINER, HISTORY, REASON]),
    ],
  };
}

function cautionsOf({ isUnderRequested, cautions }: Recommendation): string {
  return [...(isUnderRequested ? ['Under-requested.'] : []), ...cautions].join(' ');
}

function assumptions({ notes, assumedNodePools: yaml }: Report): Section {
  const assumed = yaml ? [`The plans assume this NodePool (${assumedPoolGist(yaml)}):`] : [];
  return {
    id: 'assumptions',
    title: 'What this assumes',
    paragraphs: [PRICE_BASIS, ...notes, ...assumed],
    tables: [],
    yaml,
  };
}

/** A cell on one line. A long list is cut short, with a count of the rest. */
export function cellText(cell: Cell, mostItems: number): string {
  if (typeof cell === 'string') return cell;
  return Array.isArray(cell) ? listSome(cell, mostItems) : cell.text;
}

export function describeRest(rows: number, where: string): string {
  return `And ${counted(rows, 'more row')}: ${where} has all.`;
}
