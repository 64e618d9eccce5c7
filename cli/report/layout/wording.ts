// What the report says first, whatever the format.
import { parseAllDocuments } from 'yaml';
import { sum, unique } from '../../../policies/model/collections.js';
import type { NodePool } from '../../../policies/model/karpenter.js';
import { listSome } from '../../../policies/model/wording.js';
import type { Lever, Report, Share } from '../report.js';
import { counted, isNothing, monthly, number, percent, timeSpan } from './figures.js';

export const PRICE_BASIS = 'Compute only, 730 hours a month.';

export const NO_PLAN = 'No plan could be priced.';
export const NO_LOSS = 'There is no node to lose.';
export const NO_NODE = 'No node was found.';
export const GAPS_TITLE = 'Warnings';

export const LEVERS: Record<Lever, { name: string; means: string }> = {
  repack: { name: 'Repack', means: 'repacking' },
  unblock: { name: 'Clear blockers', means: 'clearing blockers' },
  rightsize: { name: 'Right-size', means: 'right-sizing' },
  spot: { name: 'Use spot', means: 'spot' },
  arm64: { name: 'arm64 (needs images)', means: 'arm64 images' },
};

export interface Headline {
  title: string;
  /** The start of the first sentence, which the page sets in large type. */
  lead?: { figure: string; unit: string };
  sentences: string[];
  /** What the page sets in large type where there is no figure. */
  verdict?: 'Unknown' | 'None found';
  tone?: 'good' | 'bad';
}

const LIST = new Intl.ListFormat('en-GB');

/** Writes a price by the hour as one for a month. */
type Money = (perHour: number) => string;

export function headlineText({ lead, sentences }: Headline): string {
  return [...(lead ? [lead.figure, lead.unit] : []), ...sentences].join(' ');
}

export function billHeadline(
  { pricePerHour, idlePerHour, nodes, unpriced }: Report,
  money: Money = monthly,
): Headline {
  const title = 'Bill';
  const priced = nodes.filter((node) => node.pricePerHour !== undefined).length;
  if (priced === 0) {
    const why = unpriced.length > 0 ? 'No node could be priced.' : NO_NODE;
    return { title, verdict: 'Unknown', sentences: [why] };
  }
  const without = unpriced.length > 0 ? `, not counting ${number(unpriced.length)} unpriced` : '';
  return {
    title,
    lead: { figure: money(pricePerHour), unit: 'a month' },
    sentences: [
      `for ${counted(priced, 'node')}${without}.`,
      `${money(idlePerHour)} (${percent(idlePerHour, pricePerHour)}) is idle: no pod requests it.`,
    ],
  };
}

/** The figure leaves arm64 out, since nothing says that the images run there. */
export function savingHeadline({ pricePerHour, savings }: Report, money: Money = monthly): Headline {
  const title = 'Possible saving';
  if (savings.length === 0 || isNothing(pricePerHour))
    return { title, verdict: 'Unknown', sentences: [NO_PLAN] };
  const levers = savings.filter(({ lever }) => lever !== 'arm64');
  const saved = pricePerHour - (levers.at(-1)?.pricePerHour ?? pricePerHour);
  const moved = levers.filter(({ savingPerHour }) => !isNothing(savingPerHour));
  const means = (sign: number): string =>
    LIST.format(moved.filter((one) => one.savingPerHour * sign > 0).map(({ lever }) => LEVERS[lever].means));
  const onArm = savings.find(({ lever }) => lever === 'arm64')?.savingPerHour ?? 0;
  const hasSaving = saved > 0 && !isNothing(saved);
  const arm =
    onArm > 0 && !isNothing(onArm)
      ? [`With arm64 images, ${money(onArm)} ${hasSaving ? 'more' : 'a month could be saved'}.`]
      : [];
  if (!hasSaving) {
    const why = isNothing(saved)
      ? `No cheaper plan was found${arm.length > 0 ? " for today's images" : ''}.`
      : `The bill would rise by ${money(-saved)} a month, through ${means(-1)}.`;
    return { title, verdict: 'None found', sentences: [why, ...arm] };
  }
  const net = means(-1) && `, less what ${means(-1)} adds`;
  return {
    title,
    lead: { figure: money(saved), unit: `a month (${percent(saved, pricePerHour)})` },
    sentences: [`by ${means(1)}${net}.`, ...arm],
    tone: 'good',
  };
}

export function riskHeadline({ exposure: [worst], nodes }: Report): Headline {
  const title = 'Worst risk';
  if (!worst) return { title, verdict: 'Unknown', sentences: [NO_LOSS] };
  // The pods may only be hidden from this user, so it is no all-clear.
  if (nodes.every(({ pods }) => pods === 0))
    return { title, verdict: 'Unknown', sentences: ['No pod was found.'] };
  const { scenario, down } = worst;
  if (down.length === 0) {
    const sentences = ['No workload goes down with a zone, all spot or the largest node.'];
    return { title, verdict: 'None found', sentences };
  }
  return {
    title,
    lead: { figure: counted(down.length, 'workload'), unit: 'would go down' },
    sentences: [`on the loss of ${describeLoss(scenario)}: ${listSome(down)}.`],
    tone: 'bad',
  };
}

export function headlinesOf(report: Report, money: Money = monthly): Headline[] {
  return [billHeadline(report, money), savingHeadline(report, money), riskHeadline(report)];
}

export function describeLoss(scenario: string): string {
  return scenario === 'spot' ? 'all spot nodes' : scenario.replace('/', ' ');
}

/** At most `most` rows, of which the last may sum up the rest. */
export function dearestTeams({ teams }: Report, most: number): Share[] {
  if (teams.length <= most) return teams;
  const rest = teams.slice(most - 1);
  const others = {
    name: `(${counted(rest.length, 'other')})`,
    pricePerHour: sum(rest, ({ pricePerHour }) => pricePerHour),
    pods: sum(rest, ({ pods }) => pods),
  };
  return [...teams.slice(0, most - 1), others];
}

export function describeGuardrails({ guardrails: { policies, findings } }: Report): string {
  if (policies.length === 0) return 'No policy was applied.';
  const under = `under ${listSome(policies)}`;
  if (findings.length === 0) return `No findings ${under}.`;
  const teams = counted(unique(findings.map(({ team }) => team)).length, 'team');
  const refused = number(findings.filter(({ wouldBeRefused }) => wouldBeRefused).length);
  return `${counted(findings.length, 'finding')} in ${teams} (${refused} would be refused), ${under}.`;
}

export function describeRightsizing({ history, rightsizing }: Report): string {
  if (!history) return 'Not done. It needs the history that --prometheus gives.';
  const window = timeSpan(history.windowHours);
  const skipped =
    history.skipped.length > 0 ? ` ${counted(history.skipped.length, 'container')} skipped.` : '';
  if (rightsizing.length === 0) return `Nothing is recommended from the last ${window}.${skipped}`;
  const hours = rightsizing.map(({ historyHours }) => historyHours).sort((a, b) => a - b);
  const had = unique([hours[0], hours.at(-1)].map((one) => timeSpan(one ?? 0))).join(' to ');
  const under = number(rightsizing.filter(({ isUnderRequested }) => isUnderRequested).length);
  return `${counted(rightsizing.length, 'container')} sized (${under} under-requested), from ${had} of history in the last ${window}.${skipped}`;
}

/** What the assumed pools may launch, such as `instance-category c/m/r, arch amd64`. */
export function assumedPoolGist(yaml: string): string {
  const pools = parseAllDocuments(yaml).map((document) => document.toJS() as Partial<NodePool> | null);
  const requirements = pools.flatMap((pool) => pool?.spec?.template?.spec.requirements ?? []);
  const words: Record<string, string> = { In: '', NotIn: 'not ', Gt: '> ', Lt: '< ' };
  const terms = requirements.map(({ key, operator, values = [] }) => {
    const name = key.replace(/.*\/(instance-)?/, '');
    // The values of these say what they are.
    const subject = /^(arch|os|capacity-type)$/.test(name) ? '' : `${name} `;
    if (name === 'zone' && operator === 'In') return counted(values.length, 'zone');
    return `${subject}${words[operator] ?? `${operator} `}${values.join('/')}`.trim();
  });
  return unique(terms).join(', ') || 'any instance type';
}

/** The notes on prices belong beside the bill: they may be those of another region, or estimates. */
export function describePrices({ notes }: Report): string {
  return [PRICE_BASIS, ...notes.filter((note) => /\bprice[sd]\b/i.test(note))].join(' ');
}

/** What the figures leave out. */
export function gapsOf({ unpriced, unreadable, warnings }: Report): string[] {
  const nodes = listSome(unpriced.map(({ node }) => node));
  return [
    ...(unpriced.length > 0
      ? [`${counted(unpriced.length, 'node')} unpriced, and in no sum: ${nodes}.`]
      : []),
    ...(unreadable.length > 0
      ? [`May not list ${counted(unreadable.length, 'kind')}: ${unreadable.join(', ')}.`]
      : []),
    ...warnings,
  ];
}
