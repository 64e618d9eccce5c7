// Compares what events, metrics, alerts and `explain` say of one cause.
import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import { parse } from 'yaml';
import { eventually } from '../../cli/sandbox/wait.js';
import { banister } from '../../cli/testing/banister.js';
import type { BanisterProcess } from './banister-process.js';
import { CHART } from './chart.js';
import type { Cluster, Json } from './cluster.js';

export const PROMPT_EVENTS = '--timings=delayEvent=1s,delayWarning=2s';

const RULES: Json[] = parse(readFileSync(`${CHART}/monitoring/alerts.yaml`, 'utf8')).groups.flatMap(
  (group: Json) => group.rules,
);

export interface Cause {
  nodepool: string;
  reason: string;
  words: RegExp;
  alert: string;
  /** The kinds of object that get an event for it. */
  eventsOn: string[];
  /** What to ask `explain` about. */
  subjects: string[];
}

export function explain(cluster: Cluster, ...args: string[]) {
  return banister(['explain', '--kubeconfig', cluster.kubeconfig, ...args]);
}

/** Waits for Banister's event on an object of this kind whose message matches, and gives the message. */
export function eventOn(
  cluster: Cluster,
  kind: string,
  reason: string,
  ...patterns: RegExp[]
): Promise<string> {
  const selector = `source=banister,reason=${reason},involvedObject.kind=${kind}`;
  return eventually(async () => {
    const { items } = await cluster.api('GET', `/api/v1/events?fieldSelector=${selector}`);
    const messages: string[] = items.map(({ message }: Json) => message);
    const found = messages.find((message) => patterns.every((pattern) => pattern.test(message)));
    if (!found) throw new Error(`no ${reason} event on a ${kind} matches ${patterns}: ${messages}`);
    return found;
  });
}

export function expectAlertFor(alert: string, metric: string, reason: string): void {
  const { expr } = RULES.find((rule) => rule.alert === alert);
  const [, selected] = new RegExp(`${metric}\\{[^}]*reason=~?"([^"]+)"`).exec(expr)!;
  expect(reason).toMatch(new RegExp(`^(${selected})$`));
}

/** Gives what `explain` printed for each subject. */
export async function expectSameReason(
  cluster: Cluster,
  controller: BanisterProcess,
  cause: Cause,
): Promise<string[]> {
  const { nodepool, reason, words, alert, eventsOn, subjects } = cause;
  const messages = await Promise.all(
    eventsOn.map((kind) => eventOn(cluster, kind, reason, words, /\(since /, new RegExp(` ${nodepool}\\b`))),
  );
  expect(new Set(messages).size).toBe(1);
  const [, since] = /\(since (\S+)\)$/.exec(messages[0]!)!;

  const before = Date.now();
  const seconds = await controller.metric('banister_delay_seconds', { nodepool, reason });
  expect(Date.parse(since!) + seconds * 1000).toBeGreaterThanOrEqual(before - 1);
  expect(Date.parse(since!) + seconds * 1000).toBeLessThanOrEqual(Date.now() + 1);
  expectAlertFor(alert, 'banister_delay_seconds', reason);

  const printed: string[] = [];
  for (const subject of subjects) {
    const { stdout } = await explain(cluster, subject);
    expect(stdout).toMatch(words);
    expect(stdout).toMatch(new RegExp(`\\(for \\d\\w+, since ${since}\\)`));
    expect(stdout).not.toMatch(/has room|gets a new|was removed/);
    printed.push(stdout);
  }
  return printed;
}
