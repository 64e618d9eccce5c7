// Puts a report together from its parts, with all that must be said beside its figures.
import { isReschedulable } from '../../controller/plan/state/eviction.js';
import type { Work } from '../../controller/plan/work.js';
import { PolicySet } from '../../policies/engine/policy-set.js';
import {
  OF_ANOTHER_REGION,
  priceStatementsOf,
  withoutRepeats,
} from '../../policies/model/catalog/offline-market.js';
import { unique } from '../../policies/model/collections.js';
import { controllerOf, timestamp } from '../../policies/model/objects.js';
import { isMirrorPod } from '../../policies/model/pods.js';
import { count } from '../../policies/model/wording.js';
import { toYaml } from '../yaml.js';
import { billFor } from './bill.js';
import { exposureOf } from './exposure.js';
import { guardrailFindingsOf } from './guardrails.js';
import { assumedPoolsFor } from './levers/assumed-pools.js';
import { whyFixed } from './levers/blockers.js';
import { withGapsFilled } from './levers/gaps.js';
import { type Savings, savingsOf } from './levers/index.js';
import { type RunningNode, runningNodesOf } from './nodes.js';
import type { ReadOptions, ReportInput } from './read.js';
import type { Report } from './report.js';
import type { Rightsizing } from './rightsizing/index.js';
import type { PrometheusOptions } from './rightsizing/options.js';
import { warningsOn } from './warnings.js';
import { type Owners, teamsIn, workloadIdsIn } from './workloads.js';

export interface BuildOptions extends ReadOptions, PrometheusOptions {
  groupBy: string;
}

const NO_SAVINGS: Savings = { savings: [], blockers: [], staying: [], warnings: [] };

const ASSUMPTIONS = [
  'The bill is for nodes alone, as they run now. It leaves out the control plane, volumes, traffic, and any discount that no NodeOverlay states.',
  "Each saving is a plan by Banister's planner for today's pods, all moved at once. Consolidation gets there step by step, and may stop a little short.",
  'Fewer nodes, and spot, raise the exposure. A plan is bound to keep replicas apart only where their spreads or anti-affinity say so.',
];

export async function buildReport(
  input: ReportInput,
  options: BuildOptions,
  onProgress: (what: string) => void,
): Promise<Report> {
  const { reading, live } = input;
  const { snapshot, objects } = reading;
  const owners = {
    teamOf: teamsIn(snapshot.namespaces, options.groupBy),
    workloadIdOf: workloadIdsIn(objects),
  };
  const nodes = runningNodesOf(snapshot);
  const pods = nodes.flatMap((node) => node.pods);
  const sizes: Rightsizing = options.prometheus
    ? await (
        await import('./rightsizing/index.js')
      ).rightsize({ pods, objects, now: snapshot.now, onProgress }, options)
    : { rightsizing: [], warnings: [] };
  onProgress('Judging by the policies');
  const { undecided, ...guardrails } = guardrailFindingsOf(input, owners, options);
  const levers = leversOf(input, nodes, { ...owners, ...sizes, onProgress });
  const { savings, blockers, staying, assumedNodePools } = levers;
  const prices = withoutRepeats([...snapshot.catalogs.values()].flatMap(priceStatementsOf));
  const isForeign = (statement: string): boolean => statement.startsWith(OF_ANOTHER_REGION);
  const unjudged =
    undecided > 0
      ? [`For want of a fact, ${count(undecided, 'verdict')} of the audit could not be given.`]
      : [];
  return {
    generatedAt: timestamp(snapshot.now),
    groupBy: options.groupBy,
    ...billFor(nodes, owners),
    savings,
    blockers,
    staying,
    assumedNodePools,
    exposure: exposureOf(nodes, owners),
    guardrails,
    rightsizing: sizes.rightsizing,
    history: sizes.history,
    unreadable: live?.forbidden ?? [],
    warnings: [
      ...warningsOn(reading, nodes, owners),
      ...prices.filter(isForeign),
      ...sizes.warnings,
      ...levers.warnings,
    ],
    notes: unique([
      ...prices.filter((statement) => !isForeign(statement)),
      ...ASSUMPTIONS,
      ...reading.notes,
      ...levers.notes,
      ...input.policies.notes,
      ...unjudged,
    ]),
  };
}

function leversOf(
  { reading, readingWith, policies }: ReportInput,
  nodes: readonly RunningNode[],
  { onProgress, rightsizing, ...owners }: Owners & Rightsizing & { onProgress: (what: string) => void },
): Savings & Pick<Report, 'assumedNodePools' | 'notes'> {
  // With no pod in sight, every node would seem to be waste.
  if (nodes.every(({ pods }) => pods.length === 0)) return { ...NO_SAVINGS, notes: [] };
  const movable = nodes.filter((node) => !whyFixed(node, reading.snapshot));
  const assumed =
    reading.snapshot.nodePools.length === 0 ? assumedPoolsFor(movable, reading.snapshot.daemonSets) : [];
  const planned = assumed.length > 0 ? readingWith(assumed) : reading;
  const { snapshot, notes } = withGapsFilled(planned.snapshot);
  // The preset that stands in for a missing policy is nobody's word on who may use spot.
  const own = policies.isPreset ? [] : policies.policies;
  const world = { ...planned.world, policies: PolicySet.of(own, policies.exceptions, { enforceAll: true }) };
  let doing = '';
  const onLever = (lever: string): void => onProgress((doing = `Planning the lever ${lever}`));
  const work = savingsOf({ ...owners, snapshot, nodes, world, recommendations: rightsizing, onLever });
  const bare = nodes.flatMap(({ pods }) => pods.filter((pod) => isReschedulable(pod) && !controllerOf(pod)));
  if (bare.length > 0)
    notes.push(`The plans move ${count(bare.length, 'pod')} that no controller would make again.`);
  const statics = movable.flatMap(({ pods }) => pods.filter(isMirrorPod));
  if (statics.length > 0) notes.push(`New nodes keep no room for ${count(statics.length, 'static pod')}.`);
  return {
    ...finishWith(work, () => onProgress(doing)),
    assumedNodePools: assumed.length > 0 ? assumed.map(toYaml).join('---\n') : undefined,
    notes,
  };
}

function finishWith<Result>(work: Work<Result>, onPause: () => void): Result {
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    onPause();
  }
}
