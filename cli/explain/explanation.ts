// What the explanations of all kinds have in common.
import { type Delay, delaysOf, withSince } from '../../controller/plan/state/delays.js';
import { formatDuration, SECOND } from '../../policies/model/duration.js';
import type { NodeClaim, NodePool } from '../../policies/model/karpenter.js';
import { nameOf, timestamp } from '../../policies/model/objects.js';
import { didYouMean, quote } from '../../policies/model/wording.js';
import type { Reading } from '../plan/input.js';
import type { ControllerEvents } from './controller-events.js';

export interface Evidence extends Reading {
  events: ControllerEvents;
  /** Files are laid over a cluster, so its controller has not seen all of the input. */
  isWhatIf: boolean;
}

export interface Explanation {
  paragraphs: string[][];
  json: object;
  /** A pod that no node can take, or a pool that cannot launch. */
  isStuck?: boolean;
}

/** A delay, with the object that has it, such as `NodeClaim default-x7k2p`. */
export interface DelayOf extends Delay {
  object: string;
}

export function namedDelaysOf(object: NodeClaim | NodePool | undefined): DelayOf[] {
  return object
    ? delaysOf(object).map((delay) => ({ object: `${object.kind} ${nameOf(object)}`, ...delay }))
    : [];
}

/** The conditions whose names read as part of a sentence. */
const STATES = new Set(['Launched', 'Registered', 'Initialized', 'Drained']);

export function describeDelay({ object, condition, reason, message, since }: DelayOf): string {
  const subject = STATES.has(condition) ? `${object} is not ${condition}` : object;
  return `${withSince(`${subject}: [${reason}] ${message}`, since)}.`;
}

export function delayAsJson({ since, ...delay }: DelayOf, now: number): object {
  return { ...delay, ...sinceAsJson(since, now) };
}

export function sinceAsJson(since: number | undefined, now: number): object {
  if (since === undefined || Number.isNaN(since)) return {};
  return { since: timestamp(since), seconds: Math.max(0, Math.round((now - since) / SECOND)) };
}

export function ageOf(time: number, now: number): string {
  return formatDuration(Math.max(0, now - time));
}

/** The controller's reasons say since when. A reader also wants to know for how long. */
export function withAges(line: string, now: number): string {
  return line.replace(/\(since (\d{4}-[\d-]+T[\d:]+Z)\)/g, (whole, time: string) =>
    Number.isNaN(Date.parse(time)) ? whole : `(for ${ageOf(Date.parse(time), now)}, since ${time})`,
  );
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function notFound(kind: string, name: string, known: string[]): Error {
  // A workload's name for one of its pods, a node's name without its domain, or the wrong namespace.
  const bare = (key: string): string => key.slice(key.indexOf('/') + 1);
  const likely =
    known.find((other) => other.startsWith(name)) ??
    known.find((other) => bare(other).startsWith(bare(name)));
  const hint = likely ? `Did you mean ${quote(likely)}?` : (didYouMean(name, known) ?? '');
  return new Error(`there is no ${kind} ${quote(name)}. ${hint}`.trim());
}
