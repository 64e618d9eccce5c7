// What the controller remembers of its moves. It is stored in one ConfigMap, so that a restart loses nothing.
import { HOUR } from '../../../policies/model/duration.js';
import type { DisruptionReason } from '../../../policies/model/karpenter.js';
import { isRecord } from '../../../policies/model/objects.js';
import type { ForcefulReason, NodeRef } from './types.js';

export const LEDGER_NAME = 'banister-disruption';

/** Times are milliseconds since the epoch. */
export interface Ledger {
  version: 1;
  moves: MoveRecord[];
  /** Oldest first. */
  history: Outcome[];
}

export interface MoveRecord {
  reason: DisruptionReason;
  message: string;
  startedAt: number;
  nodes: NodeRef[];
  replacements: string[];
  /** The ends of the UIDs of the pods that were planned for. Any other pod came later. */
  pods: string[];
  surge: string[];
}

export interface Outcome extends NodeRef {
  at: number;
  reason: DisruptionReason | ForcefulReason;
  /** The move was undone, and the node stayed. It says what is left alone for a while. */
  failed?: 'Node' | 'Pool';
  message: string;
}

export interface LedgerData {
  data?: Record<string, string>;
}

export const EMPTY_LEDGER: Ledger = { version: 1, moves: [], history: [] };

const KEY = 'ledger.json';
const HISTORY_AGE = 24 * HOUR;
// With these, history takes at most about half of the 1 MiB that a ConfigMap may hold.
const MOST_OUTCOMES = 1000;
const LONGEST_MESSAGE = 300;

export function ledgerData(ledger: Ledger): LedgerData {
  return { data: { [KEY]: JSON.stringify(ledger) } };
}

/** A ledger of another version, or a damaged one, counts as empty: its moves are then undone as strays. */
export function parseLedger(configMap: LedgerData | undefined): Ledger {
  try {
    const { version, moves, history } = JSON.parse(configMap?.data?.[KEY] ?? '') as Ledger;
    return version === 1 && moves.every(isMove) && history.every(isOutcome)
      ? { version, moves, history }
      : EMPTY_LEDGER;
  } catch {
    return EMPTY_LEDGER;
  }
}

function isRef(ref: NodeRef): boolean {
  return isRecord(ref) && [ref.nodeClaim, ref.node, ref.nodePool].every((name) => typeof name === 'string');
}

function isMove({ startedAt, nodes, replacements, pods, surge }: MoveRecord): boolean {
  return Number.isFinite(startedAt) && nodes.every(isRef) && [replacements, pods, surge].every(Array.isArray);
}

function isOutcome(outcome: Outcome): boolean {
  return isRef(outcome) && Math.abs(outcome.at) < 8e15 && typeof outcome.message === 'string';
}

export function withOutcomes(ledger: Ledger, outcomes: readonly Outcome[], now: number): Ledger {
  const added = outcomes.map((each) => ({ ...each, message: each.message.slice(0, LONGEST_MESSAGE) }));
  const history = [...ledger.history.filter(({ at }) => now - at < HISTORY_AGE), ...added];
  return { ...ledger, history: history.slice(-MOST_OUTCOMES) };
}
