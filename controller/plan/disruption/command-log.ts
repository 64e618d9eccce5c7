// The commands under way and the recent removals, as one ConfigMap stores them across restarts.
import { HOUR } from '../../../policies/model/duration.js';
import type { Pod } from '../../../policies/model/kubernetes.js';
import { isRecord, keyOf } from '../../../policies/model/objects.js';
import type { Command, ForcefulRemoval, NodeRef } from './command.js';

export const COMMAND_LOG_NAME = 'banister-disruption';

/** Times are milliseconds since the epoch. */
export interface CommandLog {
  commands: StartedCommand[];
  /** Oldest first. */
  history: NodeOutcome[];
}

export interface StartedCommand extends Pick<Command, 'reason' | 'message' | 'nodes' | 'surge'> {
  startedAt: number;
  /** The names of the new NodeClaims. */
  replacements: string[];
  /** The `shortUid` of each pod that was planned for. Any other pod came later. */
  pods: string[];
}

export interface NodeOutcome extends NodeRef {
  at: number;
  reason: Command['reason'] | ForcefulRemoval['reason'];
  /** The command failed and the node stayed. This says what is left alone for a while. */
  failed?: 'Node' | 'Pool';
  message: string;
}

export interface StoredCommandLog {
  data?: Record<string, string>;
}

export const EMPTY_COMMAND_LOG: CommandLog = { commands: [], history: [] };

const KEY = 'ledger.json';
const HISTORY_AGE = 24 * HOUR;
// With these, history takes at most about half of the 1 MiB that a ConfigMap may hold.
const MOST_OUTCOMES = 1000;
const LONGEST_MESSAGE = 300;

/** Tells a pod from a later one of the same name, in few bytes. */
export function shortUid(pod: Pod): string {
  return pod.metadata.uid?.slice(-8) ?? keyOf(pod);
}

export function formatCommandLog({ commands, history }: CommandLog): StoredCommandLog {
  return { data: { [KEY]: JSON.stringify({ version: 1, moves: commands, history }) } };
}

/** A log of another version, or a damaged one, counts as empty. The controller then undoes its commands. */
export function parseCommandLog(configMap: StoredCommandLog | undefined): CommandLog {
  type Stored = { version: number; moves: StartedCommand[]; history: NodeOutcome[] };
  try {
    const { version, moves, history } = JSON.parse(configMap?.data?.[KEY] ?? '') as Stored;
    const isValid = version === 1 && moves.every(isCommand) && history.every(isOutcome);
    return isValid ? { commands: moves, history } : EMPTY_COMMAND_LOG;
  } catch {
    return EMPTY_COMMAND_LOG;
  }
}

function isRef(ref: NodeRef): boolean {
  return isRecord(ref) && [ref.nodeClaim, ref.node, ref.nodePool].every((name) => typeof name === 'string');
}

function isCommand({ startedAt, nodes, replacements, pods, surge }: StartedCommand): boolean {
  return Number.isFinite(startedAt) && nodes.every(isRef) && [replacements, pods, surge].every(Array.isArray);
}

function isOutcome(outcome: NodeOutcome): boolean {
  return isRef(outcome) && Math.abs(outcome.at) < 8e15 && typeof outcome.message === 'string';
}

export function withOutcomes(log: CommandLog, outcomes: readonly NodeOutcome[], now: number): CommandLog {
  const added = outcomes.map((each) => ({ ...each, message: each.message.slice(0, LONGEST_MESSAGE) }));
  const history = [...log.history.filter(({ at }) => now - at < HISTORY_AGE), ...added];
  return { ...log, history: history.slice(-MOST_OUTCOMES) };
}
