// A disruption plan in words, for `banister plan` and `banister explain`.
import { HOURS_IN_A_MONTH } from '../../policies/model/duration.js';
import { timestamp } from '../../policies/model/objects.js';
import { count, formatDollars, listSome } from '../../policies/model/wording.js';
import { groupBy, sum } from '../../policies/model/collections.js';
import { EMPTY_COMMAND_LOG } from '../../controller/plan/disruption/command-log.js';
import {
  type BlockedNode,
  describeCommand,
  type DisruptionPlan,
  nodeNamesOf,
  type NodeRef,
} from '../../controller/plan/disruption/command.js';

/** Nothing for a cluster with no node of its own. */
export function formatDisruptionPlan({
  removals,
  commands,
  blocked,
  savingPerHour,
}: DisruptionPlan): string[] {
  if (removals.length + commands.length + blocked.length === 0) return [];
  const heading =
    commands.length > 0
      ? `${count(commands.length, 'move')}, ${change(savingPerHour)}:`
      : 'No node would be moved now.';
  return [
    heading,
    ...commands.map((command) => `  ${describeCommand(command)}`),
    ...(removals.length > 0 ? ['Removed whatever the budgets:'] : []),
    ...removals.map(({ reason, node, message }) => `  [${reason}] ${node}: ${message}.`),
    ...formatBlockers(blocked),
  ];
}

export function formatBlockers(all: readonly BlockedNode[]): string[] {
  const blocked = all.filter(({ code }) => code !== 'NoSaving');
  const costOf = (nodes: readonly BlockedNode[]): number => sum(nodes, ({ costPerHour }) => costPerHour);
  const groups = [...groupBy(blocked, ({ code, message }) => `[${code}] ${message}`)];
  const lines = groups
    .sort(([, a], [, b]) => costOf(b) - costOf(a))
    .map(
      ([why, nodes]) => `  ${formatDollars(costOf(nodes))} an hour  ${nodeNamesOf(nodes)}: ${withStop(why)}`,
    );
  return blocked.length > 0
    ? [`${count(blocked.length, 'node')} blocked, costing ${money(costOf(blocked))}:`, ...lines]
    : [];
}

/** `name` is a node's own, or its NodeClaim's. */
export function isNamed(name: string): (ref: NodeRef) => boolean {
  return ({ node, nodeClaim }) => node === name || nodeClaim === name;
}

/** Why a node was removed, is being removed, or stays. */
export function explainDisruption(
  plan: DisruptionPlan,
  name: string,
  log = EMPTY_COMMAND_LOG,
  isThere = false,
): string[] {
  const isIt = isNamed(name);
  const past = log.history.filter(isIt).map(({ at, failed, reason, message }) => {
    const removed = isThere ? 'Its removal began' : 'It was removed';
    const what = failed ? 'A move was undone' : removed;
    return `${what} at ${timestamp(at)}: [${reason}] ${withStop(message)}`;
  });
  const begun = log.commands
    .filter(({ nodes }) => nodes.some(isIt))
    .map(({ reason, message, replacements }) => {
      const waiting =
        replacements.length > 0 ? ` It is drained once ${listSome(replacements)} is Initialized.` : '';
      return `It is being removed: [${reason}] ${message}.${waiting}`;
    });
  return [
    ...past,
    ...begun,
    ...plan.removals
      .filter(isIt)
      .map(({ reason, message }) => `It is due to be removed: [${reason}] ${message}.`),
    ...plan.commands
      .filter(({ nodes }) => nodes.some(isIt))
      .map((command) => `It is due to be removed: ${describeCommand(command)}`),
    ...plan.blocked.filter(isIt).flatMap(explainBlocked),
  ];
}

function explainBlocked({ due, code, message, costPerHour }: BlockedNode): string[] {
  return [
    ...(due ? [`It is due to be replaced: ${due}.`] : []),
    `It is not being removed: [${code}] ${withStop(message)}`,
    ...(costPerHour > 0 ? [`Removing it would save ${money(costPerHour)}.`] : []),
  ];
}

/** A blocker may end by quoting a whole sentence of the planner's or a rule's. */
function withStop(text: string): string {
  return text.endsWith('.') ? text : `${text}.`;
}

function change(savingPerHour: number): string {
  return savingPerHour < 0 ? `adding ${money(-savingPerHour)}` : `saving ${money(savingPerHour)}`;
}

function money(perHour: number): string {
  return `${formatDollars(perHour)} an hour (${formatDollars(perHour * HOURS_IN_A_MONTH)} a month)`;
}
